package mapping_test

import (
	"strings"
	"testing"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/record"
)

func TestNestedKeysMakeAGroup(t *testing.T) {
	input := record.Layout{{Name: "n", Type: record.Type{Kind: record.Int}}}
	for keys, want := range map[string]string{
		"a: let m = n; m + 1 // more\n        b c: {d: n}": "group of a, b c",
		"a: n\n        b: {c: nn}":                         `m.yaml:5: steps.0.map.g.b.c: unknown name "nn"`,
		"a: n +":                                           "m.yaml:4: steps.0.map.g.a:",
		"a: [n]":                                           "put it in quotes",
	} {
		var given mapping.Definition
		document, err := definition.Read("m.yaml", []byte("steps:\n  - map:\n      g:\n        "+keys), &given, nil)
		if err == nil {
			err = document.Locate(given.Check())
		}
		var got string
		if err == nil {
			plan, bindErr := given.Bind(input, mapping.Surroundings{})
			if err = document.Locate(bindErr); err == nil {
				got = plan.Output[0].Type.String()
			}
		}
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", keys, got, want)
		}
	}
}
