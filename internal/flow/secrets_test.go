package flow

import (
	"slices"
	"strings"
	"testing"

	"github.com/chute/chute/record"
)

func TestWhatASensitiveFieldIsMadeFromIsSecret(t *testing.T) {
	var source record.Layout
	for _, name := range []string{"a", "b", "Tax No"} {
		source = append(source, record.Field{Name: name, Type: record.Type{Kind: record.String}})
	}
	const target = "{format: json, fields: {id: string, ssn: {type: string, sensitive: true}, made: string, own: {type: string, sensitive: true, value: made}}}"
	for steps, want := range map[string]string{
		`map: {id: a}`:                                    "",
		`map: {id: a, ssn: '$env["Tax No"]'}`:             "Tax No",
		`set: {x: trim(b)}, map: {id: a, ssn: x + "1"}`:   "b",
		`map: {id: a, who: {name: a, ssn: b}}`:            "b",
		`map: {id: a, made: b}`:                           "b",
		`each: {of: 'split(b, ",")', as: ssn}`:            "b",
		`aggregate: {by: [a], fields: {ssn: first(b)}}`:   "b",
		`aggregate: {fields: {ssn: "sum(int(b))", n: 1}}`: "b",
		`lookup: {query: "SELECT :k SSN", with: {k: b}}`:  "b",
		`{call: renames, with: {x: b}}`:                   "b",
		`call: pairs`:                                     "a",
		`automap: position`:                               "b,Tax No",
		`lookup: {query: SELECT 1}, automap: position`:    "a,b,Tax No",
	} {
		catalog, err := NewCatalog(Texts{
			Schemas: map[string]Text{"out": {Content: target}}, Mappings: map[string]Text{"m": {Content: "steps: [" + steps + "]"}},
			Subflows: map[string]Text{
				"renames": {Content: "{input: {x: string}, output: {ssn: string}, steps: [map: {ssn: x}]}"},
				"pairs":   {Content: "{input: {a: string}, output: {pin: {type: string, sensitive: true}}, steps: [automap: position]}"},
			},
		})
		if err != nil {
			t.Fatal(steps, err)
		}
		secrets := catalog.Secrets(source)
		if got := slices.DeleteFunc(source.Names(), func(name string) bool { return !slices.Contains(secrets, name) }); strings.Join(got, ",") != want {
			t.Errorf("with %s, the secrets are %q, want %s", steps, got, want)
		}
	}
}
