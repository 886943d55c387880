package field

import (
	"errors"
	"fmt"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

var formulaContext = record.Layout{runctx.FileField}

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

// compileFormulas sets the layout, as far as the formulas decide it. A value
// sees the fields that are not computed and those computed before it, and a
// check sees them all.
func (s *Set) compileFormulas() error {
	s.Layout, s.computed, s.checked = make(record.Layout, len(s.Fields)), nil, nil
	for i, f := range s.Fields {
		if !f.IsComputed() {
			s.Layout[i] = f.Field
		}
	}
	var errs []error
	for i, f := range s.Fields {
		if f.IsComputed() {
			errs = append(errs, definition.At(f.compileValue(s.scopeOf(s.Layout)), "fields", f.Name, "value"))
			s.Layout[i], s.computed = f.Field, append(s.computed, i)
		}
	}
	for i, f := range s.Fields {
		if f.Def.Check != "" {
			var err error
			f.check, err = formula.CompileCondition(f.Def.Check, s.scopeOf(s.Layout))
			errs, s.checked = append(errs, definition.At(err, "fields", f.Name, "check")), append(s.checked, i)
		}
	}
	return errors.Join(errs...)
}

func (f *Field) compileValue(scope formula.Scope) (err error) {
	visible := scope.Fields
	for len(visible) > 0 && visible[len(visible)-1].Name == "" {
		visible = visible[:len(visible)-1]
	}
	scope.Fields = slices.Clone(visible)
	if f.value, err = formula.Compile(f.Def.Value, scope); err != nil {
		return err
	}
	result := f.value.Type()
	if f.Def.Type == "" {
		result.Sensitive = result.Sensitive || f.Type.Sensitive
		like := mirror(f.Name, result)
		f.Type, f.Members, f.Item = like.Type, like.Members, like.Item
	}
	return f.accept(result)
}

// HasFormulas reports whether Complete has anything to do.
func (s *Set) HasFormulas() bool { return len(s.computed)+len(s.checked) > 0 }

// Settle computes and checks a row's fields, and reports every fault. It passes over
// formulas that read a field in bad, whose faults would only repeat that field's.
func (s *Set) Settle(row []record.Value, bad []int, env *formula.Env, reject func(*record.Error)) {
	env.Row = row
	tainted := func(by *formula.Formula) bool {
		return len(bad) > 0 && slices.ContainsFunc(by.Reads().Fields, func(i int) bool { return slices.Contains(bad, i) })
	}
	for _, i := range s.computed {
		f := s.Fields[i]
		if row[i] = (record.Value{}); tainted(f.value) {
			bad = append(bad, i)
			continue
		}
		var fault *record.Error
		if v, err := f.value.Eval(env); err != nil {
			fault = f.formulaError(err)
		} else {
			row[i], fault = f.fit(v, env)
		}
		if fault != nil {
			bad = append(bad, i)
			reject(fault)
		}
	}
	for _, i := range s.checked {
		f := s.Fields[i]
		if row[i].IsNull() || tainted(f.check) {
			continue
		}
		switch holds, err := f.check.Eval(env); {
		case err != nil:
			reject(f.formulaError(err))
		case !holds.Bool():
			reject(f.Error(row[i].String(), &Flaw{fmt.Sprintf("fails the check `%s`", f.Def.Check), "correct it, or change the field's `check`"}))
		default:
			continue
		}
		row[i], bad = record.Value{}, append(bad, i)
	}
}

func (f *Field) formulaError(err error) *record.Error {
	fault := *record.AsError(err)
	fault.Field = f.Name
	return &fault
}
