// Package nested is what JSON and XML share: paths to records and to fields,
// reading a document in parallel, and writing what stands around its records.
//
// One goroutine walks the document and cuts out its records, unchecked, along
// with the parts above them that fields refer to. Parsers then read these
// pieces side by side.
package nested

import (
	"errors"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
)

// Schema is the checked keys of a nested format.
type Schema struct {
	base.Schema
	Path                []Step // from the root to a record
	MaxDepth, MaxValues int

	lookAhead, maxMemory int   // bytes
	plan                 *Plan // for reading; nil without fields
}

// Compile checks the shared keys, and that the format takes the others. The
// format then sets Path and calls PlanReading.
func Compile(name string, def *schemas.Definition, keys string) (Schema, error) {
	const shared = "encoding nulls decimal_mark max_record max_depth max_values max_memory look_ahead "
	common, err := base.Compile(name, def, base.Keys{Schema: shared + keys, Field: "path fields nulls total", Nested: true})
	s := Schema{Schema: common, MaxDepth: 100, MaxValues: 1_000_000, lookAhead: 4 << 20, maxMemory: 256 << 20}
	errs := []error{
		err,
		base.SetLimit(&s.MaxDepth, def.MaxDepth, 10_000, "max_depth"),
		base.SetLimit(&s.MaxValues, def.MaxValues, 100_000_000, "max_values"),
		base.SetLimit(&s.lookAhead, def.LookAhead, 1<<30, "look_ahead"),
		base.SetLimit(&s.maxMemory, def.MaxMemory, 1<<30, "max_memory"),
	}
	needless := func(key string, given bool, reason string) {
		if given {
			errs = append(errs, definition.At(errors.New("has no effect "+reason+" `fields`; remove it"), key))
		}
	}
	needless("nulls", def.Nulls != nil && def.Fields == nil, "without")
	needless("decimal_mark", def.DecimalMark != "" && def.Fields == nil, "without")
	needless("look_ahead", def.LookAhead != nil && def.Fields != nil, "with")
	return s, errors.Join(errs...)
}

// PlanReading checks the paths of the declared fields.
func (s *Schema) PlanReading(routeOf Syntax) (err error) {
	if s.Fields != nil {
		s.plan, err = newPlan(s.Fields, s.Path, routeOf, true)
	}
	return err
}
