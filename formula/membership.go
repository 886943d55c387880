package formula

import (
	"slices"

	"github.com/chute/chute/record"
)

// membership is `x in y`, for the items of a list or the names of a group.
func (c *compiler) membership(x, y term) term {
	switch y.typ.Kind {
	case record.Group:
		test := c.isOneOf(x, y.typ.Fields.Names())
		return term{typ: test.typ, run: func(e *Env) record.Value { return record.NewBool(test.run(e).Bool() && !y.eval(e).IsNull()) }}
	case record.String:
		c.here.refuse("in needs a list, but %s is a string; to look in text, write text contains part", y.at.text())
	}
	y = c.narrow(y, wantList, "in")
	if moments.has(x.typ.Kind) {
		y = c.asMoments(y, x.typ.Kind)
	}
	item := *y.typ.Item
	if !canCompare(x.typ, item) {
		c.here.refuse("in cannot look for %s, which is %s, in %s; %s", x.at.text(), describe(x.typ), describe(y.typ), conversionAdvice)
	}
	if y.isConstant && item.Kind == record.String && !slices.ContainsFunc(y.value.Items(), record.Value.IsNull) {
		texts := make([]string, len(y.value.Items()))
		for i, v := range y.value.Items() {
			texts[i] = v.Text()
		}
		return c.isOneOf(x, texts)
	}
	op := c.operation("in", record.Bool, x, y).reading()
	x, y, fail, known := op.args[0], op.args[1], op.failing(), constantNumbers(y)
	return op.term(func(e *Env) record.Value {
		v := x.eval(e)
		if known != nil && v.Kind().IsNumber() {
			return record.NewBool(known[v.Trimmed(0)])
		}
		found, f := contains(v, y.eval(e).Items())
		if f != nil {
			return fail(e, f)
		}
		return record.NewBool(found)
	})
}

// constantNumbers is the set of a list's items, if they are numbers that are known at load.
func constantNumbers(list term) map[record.Value]bool {
	if !list.isConstant {
		return nil
	}
	set := map[record.Value]bool{}
	for _, v := range list.value.Items() {
		if !v.Kind().IsNumber() {
			return nil
		}
		set[v.Trimmed(0)] = true
	}
	return set
}

// inRange is `x in from..to` for a number, without making the list.
func (c *compiler) inRange(x, from, to term) term {
	op := c.operation("in", record.Bool, x, c.narrow(from, wantInt, ".."), c.narrow(to, wantInt, ".."))
	return falseIfNull(op.ternary(func(_ *Env, v, from, to record.Value) (record.Value, *fault) {
		n, whole := v.Whole()
		return record.NewBool(whole && from.Int() <= n && n <= to.Int()), nil
	}))
}

// contains is a fault only if v can be compared with none of the items.
func contains(v record.Value, items []record.Value) (bool, *fault) {
	if slices.ContainsFunc(items, func(item record.Value) bool { return record.Equal(v, item) }) {
		return true, nil
	}
	var mismatch *fault
	for _, item := range items {
		if !item.IsNull() {
			if _, mismatch = equal(v, item); mismatch == nil {
				break
			}
		}
	}
	return false, mismatch
}

// isOneOf tests whether x is among texts that are known at load.
func (c *compiler) isOneOf(x term, texts []string) term {
	positions := positionsOf(texts)
	return falseIfNull(c.operation("in", record.Bool, x).need(wantString).reading().unary(func(_ *Env, v record.Value) (record.Value, *fault) {
		_, found := positions[v.Text()]
		return record.NewBool(found), nil
	}))
}

func positionsOf(texts []string) map[string]int {
	positions := make(map[string]int, len(texts))
	for i, text := range slices.Backward(texts) {
		positions[text] = i
	}
	return positions
}
