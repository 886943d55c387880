package flow

import (
	"encoding/json"
	"fmt"
)

const pinFormat = 1

// pin is all that decides a flow's output, beside the file and the routes. It has no secrets.
type pin struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	Spec   Spec   `json:"spec"`
	Texts  Texts  `json:"texts"`
}

// Pin returns the flow as text for the ledger, from which FromPin makes a flow
// with the same output, whatever has become of the project.
func (f *Flow) Pin() string {
	text, _ := json.Marshal(pin{pinFormat, f.Name, f.Spec, f.Catalog.Texts}) // plain values can't fail
	return string(text)
}

// FromPin is the inverse of Pin.
func FromPin(text string) (*Flow, error) {
	var p pin
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		return nil, err
	}
	if p.Format != pinFormat {
		return nil, fmt.Errorf("the pinned definitions are in format %d, which needs a newer chute", p.Format)
	}
	catalog, err := NewCatalog(p.Texts)
	if err != nil {
		return nil, err
	}
	return New(p.Name, p.Spec, catalog)
}
