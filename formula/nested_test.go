package formula

import (
	"slices"
	"strings"
	"testing"

	"github.com/chute/chute/record"
)

func TestANestedFieldIsNamedAlone(t *testing.T) {
	fields := func(names ...string) (layout record.Layout) {
		for _, name := range names {
			layout = append(layout, record.Field{Name: name, Type: of(record.String)})
		}
		return layout
	}
	address := record.GroupOf(fields("city", "id", "file"))
	address.Sensitive = true
	scope := Scope{Context: fields("file"), Fields: record.Layout{
		{Name: "id", Type: of(record.String)},
		{Name: "payer", Type: record.GroupOf(append(fields("name"), record.Field{Name: "address", Type: address}))},
		{Name: "payee", Type: record.GroupOf(fields("name", "bank"))},
		{Name: "lines", Type: record.ListOf(record.GroupOf(fields("sku", "city")))},
	}}
	env := &Env{Arena: new(record.Arena), Context: []record.Value{text("context")}, Row: []record.Value{
		text("top"), group(text("Ann"), group(text("Oslo"), text("inner"), text("inner"))), null, list(),
	}}
	for source, want := range map[string]string{
		"city": "Oslo", "address.id": "inner", "id": "top", "file": "context", `bank ?? "none"`: "none", `$env["city"]`: "Oslo",
		`let city = "mine"; city`: "mine",
	} {
		if got, err := must(Compile(source, scope)).Eval(env); err != nil || got.String() != want {
			t.Errorf("%s is %s, %v; want %s", source, got, err, want)
		}
	}
	city := must(Compile("city", scope))
	if _, whole := city.Field(); whole || !city.Type().Sensitive || !slices.Equal(city.Reads().Fields, []int{1}) {
		t.Errorf("city is %+v, and reads %v", city.Type(), city.Reads())
	}
	for source, want := range map[string]string{
		"name": "such as payer.name or payee.name", "sku": "lines.sku is in a list", "citty": `did you mean "city"?`,
	} {
		if _, err := Compile(source, scope); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v; want %s", source, err, want)
		}
	}
}
