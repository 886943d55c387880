package formula

import (
	"slices"

	"github.com/chute/chute/record"
)

var listFunctions = []function{
	{
		signature: "len(value string/list/group) int", about: "The count of characters, items or fields.",
		example: `len("Müller")`, result: `6`, shallow: true,
		build: unary(func(e *Env, v record.Value) (record.Value, *fault) { return record.NewInt(int64(lengthOf(e, v))), nil }),
	}, {
		signature: "first(items list) item", about: "The first item, or nil.",
		example: `first([1, 2, 3])`, result: `1`, build: picking(0), shallow: true,
	}, {
		signature: "last(items list) item", about: "The last item, or nil.",
		example: `last([1, 2, 3])`, result: `3`, build: picking(-1), shallow: true,
	}, {
		signature: "get(from string/list/group, key scalar) item", about: "Like `from[key]`, but nil for what is not there.",
		example: `get([1, 2, 3], 7)`, result: `nil`, shallow: true,
		build: func(c *call) term { return c.subscript(c.args[0], c.args[1], false) },
	}, {
		signature: "take(items list, count int) list", about: "The first few items.",
		example: `take([1, 2, 3], 2)`, result: `[1, 2]`, build: buildTake, shallow: true,
	}, {
		signature: "reverse(items list) list", about: "The items, last first.",
		example: `reverse([3, 1, 4])`, result: `[4, 1, 3]`, build: buildReverse, shallow: true,
	}, {
		signature: "sort(items list, order? string) list", about: "In order, `\"asc\"` by default or `\"desc\"`, with nil last. Text goes by code point.",
		example: `sort([3, 1, 4], "desc")`, result: `[4, 3, 1]`, build: buildSort, shallow: true,
	}, {
		signature: "uniq(items list) list", about: "The first of each set of equal items.",
		example: `uniq([1, 2, 1.0])`, result: `[1, 2]`, build: buildUniq, shallow: true,
	}, {
		signature: "concat(lists ...list) list", about: "The items of all the lists.",
		example: `concat([1], [2, 3])`, result: `[1, 2, 3]`, build: buildConcat, shallow: true,
	}, {
		signature: "flatten(items list) list", about: "With each inner list, however deep, replaced by its items.",
		example: `flatten([1, [2, [3]]])`, result: `[1, 2, 3]`, build: buildFlatten, shallow: true,
	}, {
		signature: "join(items list, separator? string) string", about: "The items' text, with the separator between. A nil keeps its place, as empty text.",
		example: `join(["a", nil, "c"], ",")`, result: `"a,,c"`, build: buildJoin,
	},
}

// needItems refuses a list whose items, of the given type, can never be what is wanted.
func (c *call) needItems(list term, item record.Type, w want) {
	if !w.kinds.has(item.Kind) && item.Kind != record.Any && item.Kind != record.Null {
		list.at.refuse("%s needs each item to be %s, but %s is %s; use map() to pick or convert them, as in map(list, .amount) or map(list, decimal(#))",
			c.name, w.phrase, list.at.text(), describe(list.typ))
	}
}

func picking(position int64) builder {
	return func(c *call) term { return c.subscript(c.args[0], constant(record.NewInt(position)), false) }
}

func buildTake(c *call) term {
	return c.returning(c.args[0].typ).binary(func(_ *Env, list, count record.Value) (record.Value, *fault) {
		if count.Int() < 0 {
			return null, belowZero(count)
		}
		return cut(list, 0, atMost(len(list.Items()), count)), nil
	})
}

func buildReverse(c *call) term {
	return c.returning(c.args[0].typ).unary(func(e *Env, list record.Value) (record.Value, *fault) {
		items, _ := e.items(len(list.Items()))
		copy(items, list.Items())
		slices.Reverse(items)
		return record.NewList(items), nil
	})
}

func buildUniq(c *call) term {
	return c.reading().returning(c.args[0].typ).unary(func(e *Env, list record.Value) (record.Value, *fault) {
		items, ok := e.items(len(list.Items()))
		if !ok {
			return null, nil
		}
		const few = 16 // fewer are quicker to search than to index
		kept, seen := items[:0], map[string]bool{}
		for _, v := range list.Items() {
			var repeats bool
			if len(items) <= few {
				repeats = slices.ContainsFunc(kept, func(other record.Value) bool { return record.Equal(v, other) })
			} else {
				e.scratch = v.AppendKey(e.scratch[:0])
				repeats, seen[string(e.scratch)] = seen[string(e.scratch)], true
			}
			if !repeats {
				kept = append(kept, v)
			}
		}
		return record.NewList(kept), nil
	})
}

func buildConcat(c *call) term {
	types := make([]record.Type, len(c.args))
	for i, arg := range c.args {
		types[i] = itemOf(arg.typ)
	}
	return c.reading().returning(record.ListOf(c.common(types...))).variadic(func(e *Env, lists []record.Value) (record.Value, *fault) {
		count := 0
		for _, list := range lists {
			count += len(list.Items())
		}
		items, ok := e.items(count)
		if !ok {
			return null, nil
		}
		items = items[:0]
		for _, list := range lists {
			items = append(items, list.Items()...)
		}
		return record.NewList(items), nil
	})
}

func buildFlatten(c *call) term {
	return c.reading().returning(record.ListOf(innermost(c.args[0].typ))).unary(func(e *Env, list record.Value) (record.Value, *fault) {
		return record.NewList(flatten(e, list.Items())), nil
	})
}

// flatten copies items, with every list among them replaced by its own.
func flatten(e *Env, items []record.Value) []record.Value {
	count := 0
	eachLeaf(items, func(record.Value) { count++ })
	flat, ok := e.items(count)
	if !ok {
		return nil
	}
	flat = flat[:0]
	eachLeaf(items, func(v record.Value) { flat = append(flat, v) })
	return flat
}

func eachLeaf(items []record.Value, visit func(record.Value)) {
	for _, v := range items {
		if v.Kind() == record.List {
			eachLeaf(v.Items(), visit)
		} else {
			visit(v)
		}
	}
}

func buildJoin(c *call) term {
	c.needItems(c.args[0], *c.args[0].typ.Item, wantScalar)
	return c.orElse(2, record.NewString("")).binary(func(e *Env, list, separator record.Value) (record.Value, *fault) {
		if !e.spendTimes(int64(len(list.Items())), len(separator.Text())) {
			return null, nil
		}
		text := e.scratch[:0]
		for i, v := range list.Items() {
			if _, f := wantScalar.check(v); f != nil {
				return null, f
			}
			if i > 0 {
				text = append(text, separator.Text()...)
			}
			text = v.Append(text)
		}
		return e.keep(text), nil
	})
}
