package formula

import (
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/chute/chute/record"
)

func (c *compiler) prefix(node *ast.UnaryNode) term {
	x := c.compile(node.Node)
	if node.Operator == "-" || node.Operator == "+" {
		return c.arithmetic(node.Operator, constant(record.NewInt(0)), x)
	}
	w := wantBool
	w.remedy = "put a comparison after it in brackets, as in not (x == 1)"
	x = c.narrow(x, w, node.Operator)
	return c.operation(node.Operator, record.Bool, x).term(func(e *Env) record.Value { return record.NewBool(!x.eval(e).Bool()) })
}

func (c *compiler) infix(node *ast.BinaryNode) term {
	operator, x := node.Operator, c.compile(node.Left)
	if operator == "in" && isEnv(node.Right) {
		return c.isOneOf(x, c.namesInScope())
	}
	if bounds, ok := node.Right.(*ast.BinaryNode); ok && operator == "in" && bounds.Operator == ".." && x.typ.Kind.IsNumber() {
		return c.inRange(x, c.compile(bounds.Left), c.compile(bounds.Right))
	}
	y := c.compile(node.Right)
	switch operator {
	case "and", "&&":
		return c.logic(operator, false, x, y)
	case "or", "||":
		return c.logic(operator, true, x, y)
	case "??":
		return c.coalesce(x, y)
	case "==", "!=":
		return c.equality(operator, x, y)
	case "<", "<=", ">", ">=":
		return c.ordering(operator, x, y)
	case "in":
		return c.membership(x, y)
	case "contains":
		return c.textTest(operator, x, y, strings.Contains)
	case "startsWith":
		return c.textTest(operator, x, y, strings.HasPrefix)
	case "endsWith":
		return c.textTest(operator, x, y, strings.HasSuffix)
	case "matches":
		return falseIfNull(c.operation(operator, record.Bool, x, y).need(wantString).search(matches))
	case "..":
		return c.operation(operator, record.List, x, y).need(wantInt).returning(record.ListOf(record.Type{Kind: record.Int})).binary(intRange)
	case "+":
		return c.plus(x, y)
	default:
		return c.arithmetic(operator, x, y)
	}
}

// logic is `and` or `or`: y is computed only if x is not the deciding value.
func (c *compiler) logic(operator string, deciding bool, x, y term) term {
	op := c.operation(operator, record.Bool, x, y).need(wantBool)
	x, y = op.args[0], op.args[1]
	return op.term(func(e *Env) record.Value {
		if x.eval(e).Bool() == deciding {
			return record.NewBool(deciding)
		}
		return record.NewBool(y.eval(e).Bool())
	})
}

func (c *compiler) coalesce(x, y term) term {
	typ := c.either(&x, &y)
	return term{typ: typ, run: func(e *Env) record.Value {
		if v := x.eval(e); !v.IsNull() {
			return v
		}
		return y.eval(e)
	}}
}

func (c *compiler) conditional(node *ast.ConditionalNode) term {
	test := c.compile(node.Cond)
	if node.Exp1 == node.Cond { // a ?: b
		if kind := test.typ.Kind; kind != record.Bool && kind != record.Any {
			test.at.refuse("?: needs true or false, but %s is %s; for a default, write ??", test.at.text(), describe(test.typ))
		}
		return c.logic("?:", true, test, c.compile(node.Exp2))
	}
	test = c.narrow(test, wantBool, "a condition")
	x, y := c.compile(node.Exp1), c.compile(node.Exp2)
	typ := part(test.typ, c.either(&x, &y))
	return term{typ: typ, run: func(e *Env) record.Value {
		if test.eval(e).Bool() {
			return x.eval(e)
		}
		return y.eval(e)
	}}
}

// either is the type of a choice between two terms.
func (c *compiler) either(x, y *term) record.Type {
	c.matchMoments(x, y)
	typ, ok := unify(x.typ, y.typ, false)
	if !ok {
		y.at.refuse("%s is %s, but %s is %s; give both one type, or make one nil",
			x.at.text(), describe(x.typ), y.at.text(), describe(y.typ))
	}
	return typ
}

func (c *compiler) textTest(operator string, x, y term, test func(text, part string) bool) term {
	if x.typ.Kind == record.List {
		x.at.refuse("%s needs a string, but %s is a list; to look for an item, write item in list", operator, x.at.text())
	}
	return falseIfNull(c.operation(operator, record.Bool, x, y).need(wantString).reading().binary(testText(test)))
}

func falseIfNull(t term) term {
	return term{typ: t.typ, run: func(e *Env) record.Value { return record.NewBool(t.run(e).Bool()) }}
}

// plus joins text or adds numbers.
func (c *compiler) plus(x, y term) term {
	switch a, b := x.typ.Kind, y.typ.Kind; {
	case a == record.List || b == record.List:
		c.here.refuse("+ does not join lists; use concat(a, b)")
	case a == record.String && b.IsNumber(), a.IsNumber() && b == record.String:
		c.here.refuse("+ cannot mix %s, which is %s, with %s, which is %s; use string() to join them, or decimal() to add them",
			x.at.text(), describe(x.typ), y.at.text(), describe(y.typ))
	case a == record.String || b == record.String:
		return c.operation("+", record.String, x, y).need(wantString).binary(joinTwo)
	case a == record.Any && b == record.Any:
		return c.operation("+", record.Any, x, y).binary(plusAny)
	}
	return c.arithmetic("+", x, y)
}

func plusAny(e *Env, a, b record.Value) (record.Value, *fault) {
	w, fn := &wantNumber, arithmetics["+"].decimals
	if a.Kind() == record.String {
		w, fn = &wantString, joinTwo
	}
	for _, v := range [...]record.Value{a, b} {
		if _, f := w.check(v); f != nil {
			return null, f
		}
	}
	return fn(e, a, b)
}

func joinTwo(e *Env, a, b record.Value) (record.Value, *fault) {
	text, ok := e.text(len(a.Text()) + len(b.Text()))
	if !ok {
		return null, nil
	}
	copy(text[copy(text, a.Text()):], b.Text())
	return record.Borrow(text), nil
}

func intRange(e *Env, from, to record.Value) (record.Value, *fault) {
	if to.Int() < from.Int() {
		return record.NewList(nil), nil
	}
	items, ok := e.items(int(min(uint64(to.Int()-from.Int()), budget)) + 1)
	if !ok {
		return null, nil
	}
	for i := range items {
		items[i] = record.NewInt(from.Int() + int64(i))
	}
	return record.NewList(items), nil
}
