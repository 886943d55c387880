package formats

import (
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
)

// NewSpeller is NewConverter for comparing what a schema writes: a value with a
// `format` or a decimal comma comes as its text. ok is false unless the
// schema's `fields` alone say what it writes.
func NewSpeller(def schemas.Definition, from record.Layout) (_ Converter, layout record.Layout, ok bool) {
	if def.Fields == nil || def.Copybook != "" {
		return nil, nil, false
	}
	set, err := field.Compile(&def)
	if err == nil {
		set, err = set.Bind(from)
	}
	if err != nil {
		return nil, nil, false
	}
	return func(row []record.Value, env *formula.Env) ([]record.Value, *record.Error) {
		values, fault := set.Fit(row, env)
		if fault != nil {
			return nil, fault
		}
		return spell(set, values), nil
	}, set.Layout, true
}

func spell(set *field.Set, values []record.Value) []record.Value {
	spelt := make([]record.Value, len(values))
	for i, value := range values {
		spelt[i] = spellValue(set.Fields[i], value)
	}
	return spelt
}

func spellValue(f *field.Field, value record.Value) record.Value {
	switch kind := value.Kind(); {
	case kind == record.Group && f.Members != nil:
		return record.NewGroup(spell(f.Members, value.Items()))
	case kind == record.List && f.Item != nil:
		items := make([]record.Value, len(value.Items()))
		for i, item := range value.Items() {
			items[i] = spellValue(f.Item, item)
		}
		return record.NewList(items)
	case kind == record.Null && f.Null() != "":
		return record.NewString(f.Null())
	case kind != record.Null && kind < record.Group && (f.Def.Format != nil || f.DecimalMark() == ','):
		if text, flaw := f.AppendText(nil, value); flaw == nil {
			return record.NewString(string(text))
		}
	}
	return value
}
