package field

import (
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// CompileIn is Compile for fields whose formulas see more than the file, which
// must be the first name of the scope's context. There may be no fields.
func CompileIn(def *schemas.Definition, scope formula.Scope) (*Set, error) {
	for _, entry := range def.Fields {
		if !entry.Value.Skip {
			return compileSet(def, def.Fields, false, &scope)
		}
	}
	return &Set{}, nil
}

func (s *Set) scopeOf(fields record.Layout) formula.Scope {
	if s.scope == nil {
		return formula.Scope{Fields: fields, Context: formulaContext}
	}
	return formula.Scope{Fields: fields, Context: s.scope.Context, Totals: s.scope.Totals}
}

// NewRowsIn is NewRows for fields from CompileIn, given the values of their context.
func (s *Set) NewRowsIn(context []record.Value) *Rows {
	return &Rows{set: s, env: formula.Env{Context: context}}
}

// IsRejected reports whether the row has a fault of any sort.
func (r *Rows) IsRejected() bool { return len(r.batch.Faults) > r.faults }
