package flow

import (
	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/schemas"
)

// Texts is a project's definitions as they were written, by name.
type Texts struct {
	Schemas  map[string]Text `json:"schemas"`
	Mappings map[string]Text `json:"mappings"`
	Subflows map[string]Text `json:"subflows"`
}

// Text is one definition's file.
type Text struct {
	File    string `json:"file"`
	Content string `json:"content"`

	// The content of the copybook that a schema names, or why it could not be read.
	Copybook string `json:"copybook,omitempty"`
	Unread   error  `json:"-"`
}

func (t Text) read(into any) (*definition.Document, error) {
	return definition.Read(t.File, []byte(t.Content), into, nil)
}

// WithCopybook returns a schema's text with the copybook that it names, if any.
func (t Text) WithCopybook(read func(file string) ([]byte, error)) Text {
	var given schemas.Definition
	if _, _ = t.read(&given); given.Copybook != "" { // NewCatalog reports its mistakes
		content, err := read(given.Copybook)
		t.Copybook, t.Unread = string(content), err
	}
	return t
}

// AddCalled adds, from all of a project's texts, the subflows that t's mappings
// call and the schemas that those read. Mistakes are left for NewCatalog.
func (t *Texts) AddCalled(all Texts) {
	subflows, _ := readSubflows(all.Subflows)
	t.Subflows = map[string]Text{}
	for _, text := range t.Mappings {
		var given mapping.Definition
		_, _ = text.read(&given)
		called, err := subflows.Reached(given.Steps)
		if err != nil {
			t.Subflows = all.Subflows
		}
		for _, name := range called {
			t.Subflows[name] = all.Subflows[name]
			if source := subflows[name].Source; source != nil && all.Schemas[source.Schema] != (Text{}) {
				t.Schemas[source.Schema] = all.Schemas[source.Schema]
			}
		}
	}
}
