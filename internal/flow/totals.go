package flow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
)

// Total is the exact sum of one field in a delivery. Each side is empty if it has no such field.
type Total struct {
	Read    string `json:"read,omitempty"`    // over the partner's readable records in the file
	Written string `json:"written,omitempty"` // over the records that were written
}

// summed is a field of `totals` on one side of a mapping.
type summed struct {
	name    string
	column  int
	written bool
}

// bindTotals finds the flow's totals. Partners' layouts differ, so a route need not have them all.
func (f *Flow) bindTotals(read, written record.Layout) (found []summed, err error) {
	var unfit error
	for _, name := range f.Totals {
		for side, layout := range []record.Layout{read, written} {
			switch column := layout.Index(name); {
			case column < 0:
			case layout[column].Type.Sensitive:
				return nil, fmt.Errorf("totals: %s is sensitive, and its sum would be shown; take it out of totals", name)
			case layout[column].Type.Kind == record.Int || layout[column].Type.Kind == record.Decimal:
				found = append(found, summed{name, column, side == 1})
			default:
				unfit = fmt.Errorf("totals: %s is not a number; give it the type decimal in the schema", name)
			}
		}
		if unfit != nil && !slices.ContainsFunc(found, func(s summed) bool { return s.name == name }) {
			return nil, unfit
		}
		unfit = nil
	}
	if len(found) == 0 && len(f.Totals) > 0 {
		names := slices.Concat(read.Names(), written.Names())
		slices.Sort(names)
		return nil, fmt.Errorf("totals: %w", definition.Unknown("field", f.Totals[0], slices.Compact(names)))
	}
	return found, nil
}

// checkTotals finds a name that no route could have. Only a file can tell for a schema without fields.
func (f *Flow) checkTotals(fields record.Layout) error {
	var errs []error
	for i, name := range f.Totals {
		mentioned := fields.Index(name) >= 0
		for _, texts := range []map[string]Text{f.Catalog.Texts.Schemas, f.Catalog.Texts.Mappings, f.Catalog.Texts.Subflows} {
			for _, text := range texts {
				mentioned = mentioned || strings.Contains(text.Content, name+":")
			}
		}
		if slices.Index(f.Totals, name) < i {
			errs = append(errs, definition.At(fmt.Errorf("%s is here twice", name), i))
		} else if !mentioned {
			errs = append(errs, definition.At(definition.Unknown("field", name, fields.Names()), i))
		}
	}
	return errors.Join(errs...)
}

// sums are running totals, one for each of a route's summed fields.
type sums struct {
	values   []record.Value
	overflow string // the field whose sum has grown too long
}

func (s *sums) add(fields []summed, i int, value record.Value) {
	if value.IsNull() {
		return
	}
	if s.values == nil {
		s.values = slices.Repeat([]record.Value{record.NewDecimal(0, 0)}, len(fields))
	}
	if sum, err := record.Add(s.values[i], value.Decimal()); err == nil {
		s.values[i] = sum
	} else {
		s.overflow = fields[i].name
	}
}

// addRow adds a record from one side of the mapping.
func (s *sums) addRow(fields []summed, written bool, row []record.Value) {
	for i, field := range fields {
		if field.written == written {
			s.add(fields, i, row[field.column])
		}
	}
}

func (s *sums) merge(fields []summed, other sums) error {
	s.overflow = other.overflow
	for i, value := range other.values {
		s.add(fields, i, value)
	}
	if s.overflow != "" {
		return &record.Error{Field: s.overflow, Problem: "its total needs more than 38 digits", Remedy: "check the file's values, or take the field out of the flow's totals"}
	}
	return nil
}

// Totals are the sums of the flow's `totals`, by field. Nulls are left out, and the sum of none is 0.
func (d *Delivery) Totals() map[string]Total {
	if len(d.summed) == 0 {
		return nil
	}
	totals := map[string]Total{}
	for i, field := range d.summed {
		total, sum := totals[field.name], "0"
		if d.sums.values != nil {
			sum = d.sums.values[i].String()
		}
		if field.written {
			total.Written = sum
		} else {
			total.Read = sum
		}
		totals[field.name] = total
	}
	return totals
}
