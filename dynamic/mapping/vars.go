package mapping

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/record/strftime"
)

// Var is a variable that a mapping needs from its route.
type Var struct {
	Type    string  `yaml:"type"`
	Default *string `yaml:"default"`
}

// SetShort reads `name: decimal`.
func (v *Var) SetShort(text string) error {
	v.Type = text
	return nil
}

// MissingVarError means that nothing gives a var its value.
type MissingVarError struct{ Name, Type string }

func (e *MissingVarError) Error() string {
	return fmt.Sprintf("needs the var %s (%s)", e.Name, e.Type)
}

func checkVars(vars definition.Ordered[Var]) error {
	var errs []error
	for _, entry := range vars {
		var err error
		if kind, ok := record.KindNamed(entry.Value.Type); !ok || kind == record.Group {
			kinds := slices.DeleteFunc(record.KindNames(), func(name string) bool { return name == record.Group.String() })
			err = definition.Unknown("type of var", entry.Value.Type, kinds)
		} else if entry.Value.Default != nil {
			_, err = entry.Value.convert(record.NewString(*entry.Value.Default))
		}
		errs = append(errs, definition.At(err, "vars", entry.Name))
	}
	return errors.Join(errs...)
}

func varLayout(vars definition.Ordered[Var]) record.Layout {
	layout := make(record.Layout, len(vars))
	for i, entry := range vars {
		kind, _ := record.KindNamed(entry.Value.Type)
		if layout[i] = (record.Field{Name: entry.Name, Type: record.Type{Kind: kind}}); kind == record.List {
			layout[i].Type = record.ListOf(record.Type{Kind: record.Any})
		}
	}
	return layout
}

// VarValues returns the values of the mapping's vars, each in its declared type.
func (p *Plan) VarValues(given runctx.Vars) ([]record.Value, error) {
	values := make([]record.Value, len(p.vars))
	for i, entry := range p.vars {
		value := given.Get(entry.Name)
		if value.IsNull() {
			if entry.Value.Default == nil {
				return nil, &MissingVarError{Name: entry.Name, Type: entry.Value.Type}
			}
			// A route can have vars for other uses, so only a near miss is taken for a mistake.
			others := slices.DeleteFunc(given.Layout.Names(), func(name string) bool { return slices.Contains(p.vars.Names(), name) })
			if misspelt, ok := definition.Nearest(entry.Name, others); ok {
				return nil, fmt.Errorf("would use the default of %s, though a var %s is given; correct that name, or give %[1]s too", entry.Name, misspelt)
			}
			value = record.NewString(*entry.Value.Default)
		}
		var err error
		if values[i], err = entry.Value.convert(value); err != nil {
			return nil, fmt.Errorf("can't use the var %s: %w", entry.Name, err)
		}
	}
	return values, nil
}

// convert goes by way of text, as a var can come from JSON, a column or a flag.
func (v Var) convert(value record.Value) (record.Value, error) {
	kind, _ := record.KindNamed(v.Type)
	converted, text := value, value.String()
	var err error
	switch {
	case value.Kind() == kind || value.Kind() == record.List || value.Kind() == record.Group:
	case kind == record.String:
		converted = record.NewString(text)
	case kind.IsNumber():
		converted, err = record.ParseDecimal(text)
		if whole, ok := converted.Whole(); ok && kind == record.Int {
			converted = record.NewInt(whole)
		}
	case kind == record.Bool:
		var truth bool
		truth, err = strconv.ParseBool(text)
		converted = record.NewBool(truth)
	case kind == record.List:
		converted, _, err = runctx.ParseJSON(text)
	default:
		converted, err = strftime.ParseISO(text, kind)
	}
	if err != nil || converted.Kind() != kind {
		return record.Value{}, fmt.Errorf(`"%s" is not of type %s`, record.Show(text, false), kind)
	}
	return converted, nil
}
