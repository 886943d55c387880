package formula

import (
	"slices"

	"github.com/chute/chute/record"
)

var predicateFunctions = []function{
	{
		signature: "all(items list, predicate) bool", about: "Whether it holds for every item; true for none.",
		example: `all([1, 2], # > 0)`, result: `true`, build: counting(false, 1, isZero), shallow: true,
	}, {
		signature: "any(items list, predicate) bool", about: "Whether it holds for some item.",
		example: `any([1, 2], # > 1)`, result: `true`, build: counting(true, 1, isOne), shallow: true,
	}, {
		signature: "one(items list, predicate) bool", about: "Whether it holds for exactly one.",
		example: `one([1, 2], # > 0)`, result: `false`, build: counting(true, 2, isOne), shallow: true,
	}, {
		signature: "none(items list, predicate) bool", about: "Whether it holds for no item.",
		example: `none([1, 2], # > 2)`, result: `true`, build: counting(true, 1, isZero), shallow: true,
	}, {
		signature: "count(items list, predicate?) int", about: "How many items it holds for, or how many are true.",
		example: `count([1, 2, 3], # > 1)`, result: `2`, build: counting(true, -1, record.NewInt), shallow: true,
	}, {
		signature: "filter(items list, predicate) list", about: "The items that it holds for.",
		example: `filter(1..6, # % 2 == 0)`, result: `[2, 4, 6]`, build: buildFilter, shallow: true,
	}, {
		signature: "map(items list, predicate) list", about: "Its value for each item.",
		example: `map([{n: 1}, {n: 2}], .n * 10)`, result: `[10, 20]`, build: buildMap, shallow: true,
	}, {
		signature: "find(items list, predicate) item", about: "The first item that it holds for, or nil.",
		example: `find([1, 2, 3], # > 1)`, result: `2`, build: finding(false), shallow: true,
	}, {
		signature: "findLast(items list, predicate) item", about: "The last such item, or nil.",
		example: `findLast([1, 2, 3], # > 1)`, result: `3`, build: finding(true), shallow: true,
	}, {
		signature: "findIndex(items list, predicate) int", about: "The position of the first such item, or nil.",
		example: `findIndex([1, 2, 3], # > 1)`, result: `1`, build: finding(false), shallow: true,
	}, {
		signature: "findLastIndex(items list, predicate) int", about: "The position of the last such item, or nil.",
		example: `findLastIndex([1, 2, 3], # > 1)`, result: `2`, build: finding(true), shallow: true,
	}, {
		signature: "sum(items list, predicate?) number", about: "The total of the items, or of its values for them; 0 for none.",
		example: `sum([0.1, 0.2, nil])`, result: `0.3`, build: buildSum, shallow: true,
	}, {
		signature: "sortBy(items list, predicate, order? string) list", about: "Like sort, by its value for each item. Ties keep their order.",
		example: `sortBy(["ccc", "a", "bb"], len(#))`, result: `["a", "bb", "ccc"]`, build: buildSort, shallow: true,
	}, {
		signature: "reduce(items list, predicate, start? any) any", about: "Its last value, where `#acc` is the one before: at first the start, or else the first item.",
		example: `reduce(1..4, #acc * #, 1)`, result: `24`, build: buildReduce, shallow: true,
	},
}

// loop is a compiled predicate.
type loop struct {
	body term
	slot int // of #; #index and #acc follow
	cost int // of one turn
}

// loop compiles the call's predicate, which by default is the item itself.
// Its values must be as wanted, and taint the result if they are sensitive.
func (c *call) loop(w want, more ...variable) *loop {
	slot := c.declare("#", term{typ: itemOf(c.args[0].typ)})
	c.declare("#index", term{typ: record.Type{Kind: record.Int}})
	for _, v := range more {
		c.declare(v.name, v.value)
	}
	steps := c.steps
	c.loops++
	var body term
	if c.predicate != nil {
		body = c.compile(c.predicate)
	} else {
		c.needItems(c.args[0], *c.args[0].typ.Item, w)
		body = c.pointer("#")
		body.at = c.args[0].at
	}
	body = c.metered(c.narrow(body, w, c.name))
	c.loops--
	c.variables = c.variables[:slot]
	c.result.Sensitive = c.result.Sensitive || body.typ.Sensitive
	return &loop{body, slot, (1 + c.steps - steps) * stepCost}
}

// on is the predicate's value for item i.
func (l *loop) on(e *Env, items []record.Value, i int) record.Value {
	if !e.spend(l.cost) {
		return null
	}
	e.variables[l.slot], e.variables[l.slot+1] = items[i], record.NewInt(int64(i))
	return l.body.eval(e)
}

func isZero(n int64) record.Value { return record.NewBool(n == 0) }
func isOne(n int64) record.Value  { return record.NewBool(n == 1) }

// counting counts the items for which the predicate is as sought, and stops at enough.
func counting(sought bool, enough int64, result func(count int64) record.Value) builder {
	return func(c *call) term {
		test := c.loop(wantBool)
		return c.unary(func(e *Env, list record.Value) (record.Value, *fault) {
			items, count := list.Items(), int64(0)
			for i := 0; i < len(items) && count != enough; i++ {
				if test.on(e, items, i).Bool() == sought {
					count++
				}
			}
			return result(count), nil
		})
	}
}

func buildFilter(c *call) term {
	test := c.loop(wantBool)
	return c.returning(c.args[0].typ).unary(func(e *Env, list record.Value) (record.Value, *fault) {
		room, _ := e.items(len(list.Items()))
		kept := room[:0]
		for i := range room {
			if test.on(e, list.Items(), i).Bool() {
				kept = append(kept, list.Items()[i])
			}
		}
		return record.NewList(kept), nil
	})
}

// each is the predicate's value for every item, or for none past the budget.
func (l *loop) each(e *Env, items []record.Value) []record.Value {
	values, _ := e.items(len(items))
	for i := range values {
		values[i] = l.on(e, items, i)
	}
	return values
}

func buildMap(c *call) term {
	compute := c.loop(wantAny)
	return c.returning(record.ListOf(compute.body.typ)).unary(func(e *Env, list record.Value) (record.Value, *fault) {
		return record.NewList(compute.each(e, list.Items())), nil
	})
}

// finding gives the position if that is what the signature says, and else the item.
func finding(fromEnd bool) builder {
	return func(c *call) term {
		test, position := c.loop(wantBool), c.result.Kind == record.Int
		if !position {
			c.returning(itemOf(c.args[0].typ))
		}
		return c.unary(func(e *Env, list record.Value) (record.Value, *fault) {
			items := list.Items()
			for i := range items {
				if fromEnd {
					i = len(items) - 1 - i
				}
				switch {
				case !test.on(e, items, i).Bool():
				case position:
					return record.NewInt(int64(i)), nil
				default:
					return items[i], nil
				}
			}
			return null, nil
		})
	}
}

func buildSum(c *call) term {
	amount, add, kind := c.loop(wantNumber), addDecimals, record.Decimal
	if amount.body.typ.Kind == record.Int {
		add, kind = addInts, record.Int
	}
	return c.returning(record.Type{Kind: kind}).unary(func(e *Env, list record.Value) (total record.Value, f *fault) {
		total = record.NewInt(0)
		for i := 0; i < len(list.Items()) && f == nil; i++ {
			if v := amount.on(e, list.Items(), i); !v.IsNull() {
				total, f = add(e, total, v)
			}
		}
		return total, f
	})
}

func buildSort(c *call) term {
	key := c.loop(wantOrdered)
	c.orElse(2, record.NewString("asc"))
	if _, ok := c.args[1].constantText(); ok {
		_, f := directionOf(c.args[1].value)
		c.refuseIf(f, c.args[1])
	}
	return c.returning(c.args[0].typ).binary(func(e *Env, list, order record.Value) (record.Value, *fault) {
		direction, f := directionOf(order)
		items := list.Items()
		keys := key.each(e, items)
		sorted, ok := e.items(len(items))
		if f != nil || !ok || !e.spendSorting(len(items)) {
			return null, f
		}
		// What is sorted is positions, which then give way to their items.
		for i := range sorted {
			sorted[i] = record.NewInt(int64(i))
		}
		slices.SortFunc(sorted, func(i, j record.Value) int {
			a, b := keys[i.Int()], keys[j.Int()]
			order, ok := record.Compare(a, b)
			switch {
			case ok && order != 0:
				return order * direction
			case a.IsNull() && !b.IsNull():
				return 1
			case !a.IsNull() && b.IsNull():
				return -1
			case !ok && !a.IsNull() && f == nil:
				f = incomparable(a, b)
			}
			return int(i.Int() - j.Int())
		})
		for i, position := range sorted {
			sorted[i] = items[position.Int()]
		}
		return record.NewList(sorted), f
	})
}

func directionOf(order record.Value) (int, *fault) {
	switch order.Text() {
	case "asc":
		return 1, nil
	case "desc":
		return -1, nil
	}
	return 0, &fault{value: order, problem: "is not an order", remedy: `write "asc" or "desc"`}
}

// accumulate compiles the predicate of reduce until the type of #acc holds its
// values, as a start of 0 must come to hold decimals.
func (c *call) accumulate(acc record.Type) (*loop, record.Type) {
	const tries = 5
	for try := 1; ; try++ {
		step := c.loop(wantAny, variable{"#acc", term{typ: acc}})
		wider, ok := unify(acc, step.body.typ, false)
		switch {
		case !ok || try == tries:
			step.body.at.refuse("#acc is %s, but the predicate gives %s; give reduce a start of the predicate's type", describe(acc), describe(step.body.typ))
		case wider.Equal(acc):
			return step, acc
		}
		acc = wider
	}
}

func buildReduce(c *call) term {
	list, start, hasStart := c.args[0], c.args[len(c.args)-1], len(c.args) > 1
	if !hasStart {
		start.typ = itemOf(list.typ)
	}
	step, typ := c.accumulate(start.typ)
	return c.returning(typ).unary(func(e *Env, list record.Value) (record.Value, *fault) {
		acc, next := itemAt(list, 0), 1
		if hasStart {
			acc, next = start.eval(e), 0
		}
		for i := next; i < len(list.Items()); i++ {
			e.variables[step.slot+2] = acc
			acc = step.on(e, list.Items(), i)
		}
		return acc, nil
	})
}
