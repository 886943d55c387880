// Package field is what a field means in every format: its type, how its text
// is read and written, and the rules that its values must keep.
package field

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/record/strftime"
	"github.com/chute/chute/schemas"
)

// Field is a checked field. It never changes.
type Field struct {
	record.Field
	Def     *schemas.Field
	Members *Set   // of a group
	Item    *Field // of a list

	scale    int // -1 for any
	mark     byte
	nulls    []string
	formats  []*strftime.Format
	mismatch *Flaw // worded once, as a wrong format spoils every row
	zone     *time.Location
	value    *formula.Formula
	check    *formula.Formula

	// What Bind found out.
	from  int          // the place in the input, or -1
	given *record.Type // the type there
	plain record.Kind  // a value of this kind needs neither converting nor checking
}

// Set is the fields of a record or group, without those that are skipped.
type Set struct {
	Fields []*Field
	Layout record.Layout

	computed, checked []int // the fields with a value, and with a check
	asGiven           bool  // the fields are the input's own
	inOrder           bool  // each takes the input's value at its own place

	scope *formula.Scope // what formulas see beside the fields; nil for the file alone
}

// Compile checks a schema's fields, and returns nil if it declares none.
func Compile(def *schemas.Definition) (*Set, error) {
	if def.Fields == nil {
		return nil, nil
	}
	return compileSet(def, def.Fields, false, nil)
}

func compileSet(schema *schemas.Definition, entries definition.Ordered[schemas.Field], sensitive bool, scope *formula.Scope) (*Set, error) {
	s := &Set{scope: scope}
	var errs []error
	for i := range entries {
		name, def := entries[i].Name, &entries[i].Value
		f, err := compile(schema, name, def, sensitive)
		if errs = append(errs, definition.At(err, "fields", name)); !def.Skip {
			s.Fields = append(s.Fields, f)
		}
	}
	if len(s.Fields) == 0 {
		errs = append(errs, definition.At(errors.New("needs at least one field that is not skipped"), "fields"))
	}
	return s, errors.Join(append(errs, s.compileFormulas())...)
}

func compile(schema *schemas.Definition, name string, def *schemas.Field, sensitive bool) (*Field, error) {
	f := &Field{Def: def, scale: -1, nulls: schema.Nulls}
	f.Name, f.Type.Sensitive = name, sensitive || def.Sensitive
	if def.Nulls != nil {
		f.nulls = def.Nulls
	}
	if schema.DecimalMark != "" {
		f.mark = schema.DecimalMark[0]
	}
	kind, known := record.KindNamed(cmp.Or(def.Type, "string"))
	switch {
	case name == "":
		return f, errors.New("a field needs a name")
	case !known:
		f.Type.Kind = record.Any
		return f, definition.At(definition.Unknown("type", def.Type, record.KindNames()), "type")
	case def.Type == "" && def.Value != "":
		kind = record.Any // until the formula says
	}
	if f.Type.Kind = kind; kind == record.String {
		f.Type.Mark = f.mark
	}
	return f, errors.Join(f.misplacedKeys(), f.compileScale(), f.compileFormats(), f.compileParts(schema))
}

func (f *Field) misplacedKeys() error {
	def, kind := f.Def, f.Type.Kind
	var errs []error
	only := func(key string, given bool, types string, kinds ...record.Kind) {
		if given && !slices.Contains(kinds, kind) {
			errs = append(errs, definition.At(fmt.Errorf("applies only to the type %s; give the field that `type`, or remove the key", types), key))
		}
	}
	only("scale", def.Scale != nil, "decimal", record.Decimal)
	only("implied", def.Implied != nil, "decimal", record.Decimal)
	only("sign", def.Sign != "", "int or decimal", record.Int, record.Decimal)
	only("format", def.Format != nil, "date, time, timestamp or bool", record.Date, record.Time, record.Timestamp, record.Bool)
	only("zone", def.Zone != "", "timestamp", record.Timestamp)
	only("fields", def.Fields != nil, "group or list", record.Group, record.List)
	if def.Optional && (def.Value != "" || def.Skip) {
		errs = append(errs, definition.At(errors.New("has no effect on a field that is computed or skipped; remove it"), "optional"))
	}
	if def.Skip && (def.Value != "" || def.Check != "" || def.Required) {
		errs = append(errs, definition.At(errors.New("a skipped field has no value, so it takes no `value`, `check` or `required`"), "skip"))
	}
	return errors.Join(errs...)
}

func (f *Field) compileScale() error {
	if f.Def.Scale == nil {
		return nil
	}
	f.scale = *f.Def.Scale
	return definition.At(CheckPlaces(f.scale), "scale")
}

// CheckPlaces is nil for a count of decimal places that a number can have.
func CheckPlaces(places int) error {
	if places < 0 || places > record.MaxDigits {
		return fmt.Errorf("must be from 0 to %d", record.MaxDigits)
	}
	return nil
}

func (f *Field) compileParts(schema *schemas.Definition) (err error) {
	kind := f.Type.Kind
	if kind != record.Group && kind != record.List {
		return nil
	}
	holder := f
	if kind == record.List {
		f.Item = mirror(f.Name, record.Type{Kind: record.Any, Sensitive: f.Type.Sensitive})
		holder, f.Type.Item = f.Item, &f.Item.Type
	}
	switch {
	case f.Def.Fields != nil:
		holder.Members, err = compileSet(schema, f.Def.Fields, f.Type.Sensitive, nil)
		holder.Type.Kind, holder.Type.Fields = record.Group, holder.Members.Layout
	case f.Def.Item != nil:
		f.Item, err = compile(schema, f.Name, f.Def.Item, f.Type.Sensitive)
		f.Type.Item = &f.Item.Type
	case kind == record.Group:
		err = errors.New("a group needs `fields`")
	}
	return err
}

// Mirror returns fields that take the values of a layout as they are.
func Mirror(def *schemas.Definition, layout record.Layout) *Set {
	s := &Set{Layout: layout, Fields: make([]*Field, len(layout)), asGiven: true}
	for i, given := range layout {
		f := mirror(given.Name, given.Type)
		if f.nulls = def.Nulls; def.DecimalMark != "" {
			f.mark = def.DecimalMark[0]
		}
		s.Fields[i] = f
	}
	return s
}

var undeclared = &schemas.Field{}

func mirror(name string, t record.Type) *Field {
	f := &Field{Field: record.Field{Name: name, Type: t}, Def: undeclared, scale: -1}
	switch t.Kind {
	case record.Group:
		members := slices.Clone(t.Fields)
		for i := range members {
			members[i].Type.Sensitive = members[i].Type.Sensitive || t.Sensitive
		}
		f.Members = Mirror(&schemas.Definition{}, members)
	case record.List:
		item := *t.Item
		item.Sensitive = item.Sensitive || t.Sensitive
		f.Item = mirror(name, item)
	}
	return f
}

// IsComputed reports whether a formula gives the field's value.
func (f *Field) IsComputed() bool { return f.Def.Value != "" }
