package flow

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
)

const maxKeyBytes = 200

// keyFor compiles the lookup key for the input. It is nil if the flow has none.
func (f *Flow) keyFor(in input) (*formula.Formula, error) {
	if f.Lookup == nil || f.Lookup.Key == "" {
		return nil, nil
	}
	return f.keys.get(in.signature, func() (*formula.Formula, error) {
		key, err := formula.Compile(f.Lookup.Key, formula.Scope{Fields: in.layout, Context: runctx.Layout(nil)})
		switch {
		case err != nil:
			return nil, err
		case key.Type().Kind == record.Group || key.Type().Kind == record.List:
			return nil, fmt.Errorf("the key is a %s; it must be one value", key.Type())
		case key.Type().Sensitive:
			return nil, errors.New("the key is made from a sensitive field, and keys are shown in logs, headers and queue names; " +
				"use another key, and put the sensitive field in the routes' conditions")
		case slices.Contains(key.Reads().Context, "run.partner"):
			return nil, errors.New("run.partner is what the key finds, so the key can't use it")
		}
		return key, nil
	})
}

// keyWithoutRecord is the key if it is the same for all of a file, or else nil.
func (f *Flow) keyWithoutRecord() *formula.Formula {
	key, _ := f.fileKey.get(struct{}{}, func() (*formula.Formula, error) {
		var declared record.Layout
		if schema, err := f.Catalog.Schema(f.Schema); err == nil {
			declared = schema.Layout()
		}
		key, _ := f.keyFor(newInput(declared)) // a file's own fields may yet fit it
		if key == nil {
			return nil, nil
		}
		if reads := key.Reads(); len(reads.Fields) > 0 || slices.Contains(reads.Context, "run.record") || slices.Contains(reads.Context, "run") {
			return nil, nil
		}
		return key, nil
	})
	return key
}

// checkKey refuses what no route could be written for.
func checkKey(text string, key *formula.Formula) *record.Error {
	text = strings.TrimSpace(text)
	var problem string
	switch {
	case text == "":
		problem = "is empty, so there is no partner to look up"
	case len(text) > maxKeyBytes:
		problem = fmt.Sprintf("is longer than the %d bytes that a partner's key may have", maxKeyBytes)
	case strings.ContainsFunc(text, unicode.IsControl):
		problem = "has a control character, which a partner's key may not"
	default:
		return nil
	}
	return &record.Error{
		Field: key.String(), Value: record.Show(text, false), Problem: problem, Remedy: "correct the file, or the flow's lookup key",
	}
}

// StoredKey is the form of a partner's key that the ledger keeps: folded, and
// never something that passes for a card number.
func StoredKey(name string) string {
	key := lookup.Fold(name)
	if masked := record.MaskCards(key); masked != key {
		sum := sha256.Sum256([]byte(key))
		return fmt.Sprintf("%s#%x", masked, sum[:3])
	}
	return key
}
