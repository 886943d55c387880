package formula

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/chute/chute/record"
	"github.com/chute/chute/record/strftime"
)

const testCard = "4111111111111111"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func text(s string) record.Value    { return record.NewString(s) }
func decimal(s string) record.Value { return must(record.ParseDecimal(s)) }

func list(items ...record.Value) record.Value  { return record.NewList(items) }
func group(items ...record.Value) record.Value { return record.NewGroup(items) }

func of(kind record.Kind) record.Type     { return record.Type{Kind: kind} }
func secret(kind record.Kind) record.Type { return record.Type{Kind: kind, Sensitive: true} }

// fixture is a record with a field of every sort, and its context.
func fixture() (Scope, *Env) {
	line := record.GroupOf(record.Layout{{Name: "sku", Type: of(record.String)}, {Name: "price", Type: of(record.Decimal)}, {Name: "pin", Type: secret(record.String)}})
	payer := record.GroupOf(record.Layout{{Name: "name", Type: of(record.String)}, {Name: "ssn", Type: secret(record.String)}})
	scope, env := Scope{}, &Env{Arena: new(record.Arena)}
	add := func(name string, typ record.Type, v record.Value) {
		scope.Fields, env.Row = append(scope.Fields, record.Field{Name: name, Type: typ}), append(env.Row, v)
	}
	add("card_number", secret(record.String), text(testCard))
	add("amount", of(record.Decimal), decimal("19.99"))
	add("currency", of(record.String), text("usd"))
	add("merchant", of(record.String), text("  Corner Cafe "))
	add("name", of(record.String), text("Bäckerei Müller"))
	add("Order ID", of(record.String), text("00042"))
	add("empty", of(record.String), text(""))
	add("pattern", of(record.String), text("^u"))
	add("mcc", of(record.Int), record.NewInt(5812))
	add("zero", of(record.Int), record.NewInt(0))
	add("most", of(record.Int), record.NewInt(1<<63-1))
	add("heldAsInt", of(record.Decimal), record.NewInt(1<<63-1))
	add("salary", secret(record.Decimal), decimal("98765.43"))
	add("password", secret(record.String), text("(hunter2"))
	add("yes", of(record.Bool), record.NewBool(true))
	add("date", of(record.Date), must(strftime.ParseISO("2026-03-14", record.Date)))
	add("clock", of(record.Time), must(strftime.ParseISO("09:30:00", record.Time)))
	add("local", of(record.Timestamp), must(strftime.ParseISO("2026-03-14T09:30:00", record.Timestamp)))
	add("zoned", of(record.Timestamp), must(strftime.ParseISO("2026-03-14T23:30:00-05:00", record.Timestamp)))
	add("lines", record.ListOf(line), list(group(text("b"), decimal("2.50"), text("1234")), group(text("a"), decimal("10"), null), group(text("c"), null, null)))
	add("payer", payer, group(text("Ann"), text("078-05-1120")))
	add("noText", of(record.String), null)
	add("noInt", of(record.Int), null)
	add("noDecimal", of(record.Decimal), null)
	add("noBool", of(record.Bool), null)
	add("noDate", of(record.Date), null)
	add("noList", record.ListOf(of(record.Int)), null)
	add("noPayer", payer, null)
	add("anyText", of(record.Any), text("12"))
	add("anyInt", of(record.Any), record.NewInt(12))
	add("anyList", of(record.Any), list(record.NewInt(1), text("a")))
	add("anyNull", of(record.Any), null)
	scope.Context = record.Layout{
		{Name: "file", Type: record.GroupOf(record.Layout{{Name: "name", Type: of(record.String)}, {Name: "size", Type: of(record.Int)}})},
		{Name: "vars", Type: record.GroupOf(record.Layout{{Name: "fee_rate", Type: of(record.Decimal)}})},
	}
	env.Context = []record.Value{group(text("ACME-1.csv"), record.NewInt(300)), group(decimal("0.029"))}
	return scope, env
}

// written spells a value as a formula would, but dates without quotes.
func written(v record.Value, typ record.Type) string {
	var parts []string
	switch v.Kind() {
	case record.Null:
		return "nil"
	case record.String:
		return strconv.Quote(v.Text())
	case record.List:
		if typ.Kind == record.List {
			typ = *typ.Item
		}
		for _, item := range v.Items() {
			parts = append(parts, written(item, typ))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case record.Group:
		for i, field := range typ.Fields {
			parts = append(parts, field.Name+": "+written(v.Items()[i], field.Type))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return v.String()
}

// misfit says how a value breaks the promise of its type, if it does.
func misfit(v record.Value, typ record.Type) error {
	switch kind := v.Kind(); {
	case kind == record.Null, typ.Kind == record.Any && kind != record.Group, typ.Kind == record.Decimal && kind == record.Int:
		return nil
	case kind != typ.Kind, kind == record.Group && len(v.Items()) != len(typ.Fields):
		return fmt.Errorf("the %s %s is not a %s", kind, v, typ)
	case kind == record.List, kind == record.Group:
		for i, item := range v.Items() {
			inner := typ.Item
			if kind == record.Group {
				inner = &typ.Fields[i].Type
			}
			if err := misfit(item, *inner); err != nil {
				return err
			}
		}
	}
	return nil
}

// expectResults checks a table of lines that read "formula → result".
func expectResults(t *testing.T, table string) {
	t.Helper()
	scope, env := fixture()
	eachCase(table, func(source, want string) {
		f, err := Compile(source, scope)
		if err != nil {
			t.Errorf("%s does not compile: %v", source, err)
			return
		}
		v, err := f.Eval(env)
		if err == nil {
			err = misfit(v, f.Type())
		}
		if got := written(v, f.Type()); err != nil || got != want {
			t.Errorf("%s = %s, %v; want %s", source, got, err, want)
		}
	})
}

func eachCase(table string, check func(source, want string)) {
	for line := range strings.Lines(table) {
		if source, want, ok := strings.Cut(line, "→"); ok {
			check(strings.TrimSpace(source), strings.TrimSpace(want))
		}
	}
}
