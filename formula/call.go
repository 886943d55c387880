package formula

import (
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/chute/chute/record"
)

// call is one use of an operator or a function, while it is being compiled.
type call struct {
	*compiler
	name      string
	args      []term
	result    record.Type
	predicate ast.Node // not yet compiled, as only the function knows what # and #acc are
}

// builder compiles a call whose arguments have been checked.
type builder func(*call) term

// The functions behind operators and calls. They are never given null.
type (
	unaryFunc   func(e *Env, a record.Value) (record.Value, *fault)
	binaryFunc  func(e *Env, a, b record.Value) (record.Value, *fault)
	ternaryFunc func(e *Env, a, b, c record.Value) (record.Value, *fault)
)

// operation starts the call of an operator, whose result is sensitive if any operand is.
func (c *compiler) operation(name string, result record.Kind, operands ...term) *call {
	op := &call{compiler: c, name: name, args: operands}
	op.result = record.Type{Kind: result, Sensitive: op.holdsSensitive()}
	return op
}

func (c *call) holdsSensitive() bool {
	return slices.ContainsFunc(c.args, func(t term) bool { return t.typ.HoldsSensitive() })
}

// need narrows every argument to w.
func (c *call) need(w want) *call {
	for i, arg := range c.args {
		c.args[i] = c.narrow(arg, w, c.name)
	}
	return c
}

// reading makes the call pay for reading all of its arguments.
func (c *call) reading() *call {
	for i, arg := range c.args {
		c.args[i] = c.metered(arg)
	}
	return c
}

// orElse gives the last argument its default, if the call has fewer than count.
func (c *call) orElse(count int, v record.Value) *call {
	if len(c.args) < count {
		c.args = append(c.args, constant(v))
	}
	return c
}

// returning sets the type of the result, which stays sensitive if it was.
func (c *call) returning(t record.Type) *call {
	c.result = part(c.result, t)
	return c
}

// failing returns what reports the call's faults. It does not keep the compiler alive.
func (c *call) failing() func(*Env, *fault) record.Value {
	// A fault never quotes a group, so a sensitive field that the call leaves alone need not hide it.
	at := c.here
	sensitive := c.result.Sensitive || slices.ContainsFunc(c.args, func(t term) bool { return innermost(t.typ).Sensitive })
	return func(e *Env, f *fault) record.Value { return e.fail(f, at, sensitive) }
}

func (c *call) term(run func(*Env) record.Value) term { return term{typ: c.result, run: run} }

// unary applies fn to the first argument. Here, as in binary and ternary, null passes through.
func (c *call) unary(fn unaryFunc) term {
	x, fail := c.args[0], c.failing()
	return c.term(func(e *Env) record.Value {
		a := x.eval(e)
		if a.IsNull() {
			return null
		}
		v, f := fn(e, a)
		if f != nil {
			return fail(e, f)
		}
		return v
	})
}

func (c *call) binary(fn binaryFunc) term {
	x, y, fail := c.args[0], c.args[1], c.failing()
	return c.term(func(e *Env) record.Value {
		a, b := x.eval(e), y.eval(e)
		if a.IsNull() || b.IsNull() {
			return null
		}
		v, f := fn(e, a, b)
		if f != nil {
			return fail(e, f)
		}
		return v
	})
}

func (c *call) ternary(fn ternaryFunc) term {
	x, y, z, fail := c.args[0], c.args[1], c.args[2], c.failing()
	return c.term(func(e *Env) record.Value {
		a, b, c := x.eval(e), y.eval(e), z.eval(e)
		if a.IsNull() || b.IsNull() || c.IsNull() {
			return null
		}
		v, f := fn(e, a, b, c)
		if f != nil {
			return fail(e, f)
		}
		return v
	})
}

// variadic applies fn to all the arguments.
func (c *call) variadic(fn func(e *Env, args []record.Value) (record.Value, *fault)) term {
	all := term{typ: record.Type{Sensitive: c.holdsSensitive()}, run: gather(c.args, record.NewList)}
	c.args = []term{all}
	return c.unary(func(e *Env, args record.Value) (record.Value, *fault) {
		if slices.ContainsFunc(args.Items(), record.Value.IsNull) {
			return null, nil
		}
		return fn(e, args.Items())
	})
}

// gather makes a list or group of the values of terms.
func gather(terms []term, wrap func([]record.Value) record.Value) func(*Env) record.Value {
	return func(e *Env) record.Value {
		items, ok := e.items(len(terms))
		if !ok {
			return null
		}
		for i := range terms {
			items[i] = terms[i].eval(e)
		}
		return wrap(items)
	}
}

func unary(fn unaryFunc) builder     { return func(c *call) term { return c.unary(fn) } }
func binary(fn binaryFunc) builder   { return func(c *call) term { return c.binary(fn) } }
func ternary(fn ternaryFunc) builder { return func(c *call) term { return c.ternary(fn) } }
