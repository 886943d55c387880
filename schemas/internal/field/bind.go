package field

import (
	"errors"
	"fmt"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
)

// Bind returns a copy of the fields that takes its values, by name, from rows
// of the given layout.
func (s *Set) Bind(from record.Layout) (*Set, error) { return s.bind(from, false) }

func (s *Set) bind(from record.Layout, sensitive bool) (*Set, error) {
	if s.asGiven {
		return s, nil
	}
	bound := &Set{Fields: make([]*Field, len(s.Fields)), scope: s.scope}
	var errs []error
	for i, declared := range s.Fields {
		f := *declared
		bound.Fields[i], f.from = &f, -1
		if f.IsComputed() || f.Def.Total != "" {
			continue
		}
		switch f.from = from.Index(f.Name); {
		case f.from >= 0:
			given := from[f.from].Type
			given.Sensitive = given.Sensitive || sensitive
			for _, err := range definition.Split(f.accept(given)) {
				errs = append(errs, fmt.Errorf("field %s: %w", f.Name, err))
			}
		case !f.Def.Optional:
			errs = append(errs, fmt.Errorf("field %s: the input has no such field, and it is not `optional`; %s",
				f.Name, record.Safe(definition.Hint(f.Name, from.Names()))))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	bound.inOrder = true
	for i, f := range bound.Fields {
		bound.inOrder = bound.inOrder && f.from == i
	}
	// Compiled again, the formulas know which of the input's values are sensitive.
	return bound, bound.compileFormulas()
}

// accept readies the field for values of the given type, or says why none would fit.
func (f *Field) accept(given record.Type) (err error) {
	want := f.Type.Kind
	if !converts(given.Kind, want) {
		return fmt.Errorf("a value of the type %s does not fit the type %s; convert it, or change the field's `type`", given.Kind, want)
	}
	f.given, f.plain = &given, record.Any
	f.Type.Sensitive = f.Type.Sensitive || given.Sensitive || want == record.String && given.HoldsSensitive()
	if want == record.String {
		f.Type.Mark = given.Mark
	}
	switch {
	case given.Kind == record.Group && want == record.Group:
		if f.Members, err = f.Members.bind(given.Fields, f.Type.Sensitive); err == nil {
			f.Type.Fields = f.Members.Layout
		}
	case want == record.List:
		item, items := *f.Item, record.Type{Kind: given.Kind} // of Any or Null, the items are too
		if given.Item != nil {
			items = *given.Item
		}
		if items.Sensitive = items.Sensitive || f.Type.Sensitive; f.Def.Fields == nil && f.Def.Item == nil {
			item = *mirror(f.Name, items)
		}
		err = item.accept(items)
		f.Item, f.Type.Item = &item, &item.Type
	case want < record.Group && !f.Def.Required && f.scale < 0 && f.zone == nil:
		f.plain = want
	}
	return err
}

// converts reports whether some values of one kind fit a field of another.
func converts(from, to record.Kind) bool {
	return from == to || from == record.Null || to == record.String || to == record.Any ||
		from == record.Any && to != record.Group || from == record.String && to < record.Group ||
		from.IsNumber() && to.IsNumber() || from.IsDated() && to.IsDated()
}
