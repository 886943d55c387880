package formats

import (
	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
)

// Converter returns a row's values in the types of declared fields, exactly or
// not at all. They may borrow from the row and the arena.
type Converter func(row []record.Value, env *formula.Env) ([]record.Value, *record.Error)

// NewConverter lets a target that is no file convert values as every format does.
func NewConverter(fields definition.Ordered[schemas.Field], from record.Layout) (Converter, error) {
	schema, err := base.Compile("", &schemas.Definition{Fields: fields}, base.Keys{})
	if err != nil {
		return nil, err
	}
	bound, err := schema.Match(from)
	if err != nil {
		return nil, err
	}
	return bound.Fit, nil
}
