// Package formula compiles the formulas of mappings, routes and schemas.
//
// A formula is written in the language of expr-lang/expr, whose parser reads
// it. One pass over that tree checks its types and turns it into closures over
// record values, so that a mistake is found when a definition is loaded and
// arithmetic is exact.
package formula

import (
	"maps"
	"slices"

	"github.com/chute/chute/record"
)

// Formula is a compiled formula. It never changes, so goroutines can share it.
type Formula struct {
	root  term
	reads Reads
}

// Reads is what a formula takes from its Scope, in order and without repeats.
type Reads struct {
	Fields  []int    // positions in Scope.Fields
	Context []string // such as "file.name", or "file" for a group used whole
}

// Compile checks a formula against the names in scope. Its error says what is
// wrong and what to do, and on further lines shows the formula with a caret
// under the mistake.
func Compile(source string, scope Scope) (*Formula, error) {
	return compile(source, scope, func(_ *compiler, root term) term { return root })
}

// CompileCondition is Compile for a formula that must be true or false. Where
// the formula is null, the condition is false.
func CompileCondition(source string, scope Scope) (*Formula, error) {
	return compile(source, scope, func(c *compiler, root term) term {
		c.here = root.at
		test := c.narrow(root, wantBool, "a condition")
		root.typ, root.field = record.Type{Kind: record.Bool, Sensitive: root.typ.Sensitive}, 0
		root.run = func(e *Env) record.Value { return record.NewBool(test.eval(e).Bool()) }
		return root
	})
}

func compile(text string, scope Scope, finish func(*compiler, term) term) (f *Formula, err error) {
	defer catchMistake(&err)
	c := newCompiler(text, scope)
	return c.formulaOf(finish(c, c.compile(c.parse()))), nil
}

func (c *compiler) formulaOf(root term) *Formula {
	root.typ = withoutNull(root.typ)
	if run, count := root.run, c.mostVariables; count > 0 {
		root.run = func(e *Env) record.Value {
			e.reserve(count)
			return run(e)
		}
	}
	return &Formula{root, Reads{slices.Sorted(maps.Keys(c.fieldsRead)), slices.Sorted(maps.Keys(c.contextRead))}}
}

// Type is the type of the formula's values. It is sensitive if they are
// computed from a sensitive value, other than by mask or sha256.
func (f *Formula) Type() record.Type { return f.root.typ }

// Eval computes the formula for one record. The value may borrow from the
// record, the context and the arena. An error is a *record.Error, to which the
// caller adds the line and the field.
func (f *Formula) Eval(env *Env) (record.Value, error) {
	env.spent = 0
	v := f.root.run(env)
	if env.spent > budget {
		return null, env.takeFailure(f.root.at).report()
	}
	return v, nil
}

// Reads lists the fields and the context that the formula reads.
func (f *Formula) Reads() Reads {
	return Reads{slices.Clone(f.reads.Fields), slices.Clone(f.reads.Context)}
}

// Field is the position of the field that is the whole formula, if it is one.
func (f *Formula) Field() (index int, ok bool) { return max(f.root.field-1, 0), f.root.field > 0 }

// String is the formula as it was written.
func (f *Formula) String() string { return f.root.at.source }
