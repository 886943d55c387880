package formula

import (
	"slices"

	"github.com/chute/chute/record"
)

var numberFunctions = []function{
	{
		signature: "round(n number, places? int) decimal", about: "To that many places, 0 by default; a half goes away from zero. Places below zero round to tens, hundreds and so on.",
		example: `round(2.345, 2)`, result: `2.35`, build: rounding(record.HalfAway),
	}, {
		signature: "roundEven(n number, places? int) decimal", about: "The same, but a half goes to the even digit, as bankers round.",
		example: `roundEven(2.345, 2)`, result: `2.34`, build: rounding(record.HalfEven),
	}, {
		signature: "floor(n number, places? int) decimal", about: "Rounded down.",
		example: `floor(-1.5)`, result: `-2`, build: rounding(record.Floor),
	}, {
		signature: "ceil(n number, places? int) decimal", about: "Rounded up.",
		example: `ceil(1.001, 2)`, result: `1.01`, build: rounding(record.Ceiling),
	}, {
		signature: "trunc(n number, places? int) decimal", about: "Rounded towards zero.",
		example: `trunc(-1.9)`, result: `-1`, build: rounding(record.Truncate),
	}, {
		signature: "abs(n number) number", about: "Without its sign.",
		example: `abs(-12.50)`, result: `12.50`, build: buildAbs,
	}, {
		signature: "max(values ...any) scalar", about: "The greatest of the values, and of the items of any lists. It also orders text and dates.",
		example: `max([5, 7], 6.5)`, result: `7`, build: extreme(1),
	}, {
		signature: "min(values ...any) scalar", about: "The least.",
		example: `min(5, 7, 3)`, result: `3`, build: extreme(-1),
	}, {
		signature: "mean(items list) decimal", about: "The average, divided as `/` does; nil for no items.",
		example: `mean([1, 2])`, result: `1.5`, build: ofNumbers(mean),
	}, {
		signature: "median(items list) decimal", about: "The middle item in order, or the mean of the middle two.",
		example: `median([9, 1, 2])`, result: `2`, build: ofNumbers(median),
	},
}

var bitFunctions = []function{
	{
		signature: "bitand(a int, b int) int", about: "The bits set in both.",
		example: `bitand(0b1010, 0b1100)`, result: `8`, build: bitwise(func(a, b int64) int64 { return a & b }),
	}, {
		signature: "bitor(a int, b int) int", about: "The bits set in either.",
		example: `bitor(0b1010, 0b1100)`, result: `14`, build: bitwise(func(a, b int64) int64 { return a | b }),
	}, {
		signature: "bitxor(a int, b int) int", about: "The bits set in just one.",
		example: `bitxor(0b1010, 0b1100)`, result: `6`, build: bitwise(func(a, b int64) int64 { return a ^ b }),
	}, {
		signature: "bitnand(a int, b int) int", about: "The bits set in a but not in b.",
		example: `bitnand(0b1010, 0b1100)`, result: `2`, build: bitwise(func(a, b int64) int64 { return a &^ b }),
	}, {
		signature: "bitnot(a int) int", about: "All 64 bits flipped.",
		example: `bitnot(0b1010)`, result: `-11`,
		build: unary(func(_ *Env, a record.Value) (record.Value, *fault) { return record.NewInt(^a.Int()), nil }),
	}, {
		signature: "bitshl(a int, count int) int", about: "Shifted left. Losing a bit is an error.",
		example: `bitshl(5, 2)`, result: `20`, build: shifting(func(a, n int64) (int64, bool) { return a << n, a<<n>>n == a }),
	}, {
		signature: "bitshr(a int, count int) int", about: "Shifted right, keeping the sign.",
		example: `bitshr(-8, 1)`, result: `-4`, build: shifting(func(a, n int64) (int64, bool) { return a >> n, true }),
	}, {
		signature: "bitushr(a int, count int) int", about: "Shifted right, with zeros coming in.",
		example: `bitushr(-1, 60)`, result: `15`, build: shifting(func(a, n int64) (int64, bool) { return int64(uint64(a) >> n), true }),
	},
}

func rounding(way record.Rounding) builder {
	round := func(_ *Env, v, places record.Value) (record.Value, *fault) {
		if n := places.Int(); n < -record.MaxDigits || n > record.MaxDigits {
			return null, &fault{value: places, problem: "is not a count of places", remedy: "give one from -38 to 38"}
		}
		return exactly(record.Round(v, int(places.Int()), way))
	}
	return func(c *call) term { return c.orElse(2, record.NewInt(0)).binary(round) }
}

func buildAbs(c *call) term {
	isInt := c.args[0].typ.Kind == record.Int
	return c.returning(c.args[0].typ).unary(func(e *Env, v record.Value) (record.Value, *fault) {
		switch {
		case v.Sign() >= 0:
			return v, nil
		case isInt:
			return subtractInts(e, record.NewInt(0), v)
		}
		return record.Neg(v), nil
	})
}

// extreme is max for an order of 1, and min for -1.
func extreme(wanted int) builder {
	return func(c *call) term {
		for i := 1; i < len(c.args); i++ {
			c.matchMoments(&c.args[0], &c.args[i])
		}
		var all record.Type
		for _, arg := range c.args {
			typ := innermost(arg.typ)
			c.needItems(arg, typ, wantOrdered)
			both, ok := unify(all, typ, false)
			if !ok {
				arg.at.refuse("%s cannot compare %s with %s; %s", c.name, describe(all), describe(typ), conversionAdvice)
			}
			all = both
		}
		return c.returning(all).variadic(func(e *Env, args []record.Value) (record.Value, *fault) {
			best := null
			for _, v := range flatten(e, args) {
				order, ok := record.Compare(v, best)
				switch {
				case best.IsNull() || ok && order == wanted:
					best = v
				case !ok && !v.IsNull():
					return null, incomparable(best, v)
				}
			}
			return best, nil
		})
	}
}

// ofNumbers applies fn to a copy of the numbers in a list, if there are any.
func ofNumbers(fn func([]record.Value) (record.Value, *fault)) builder {
	return func(c *call) term {
		c.needItems(c.args[0], innermost(c.args[0].typ), wantNumber)
		return c.unary(func(e *Env, list record.Value) (record.Value, *fault) {
			numbers := slices.DeleteFunc(flatten(e, list.Items()), record.Value.IsNull)
			for _, v := range numbers {
				if _, f := wantNumber.check(v); f != nil {
					return null, f
				}
			}
			if len(numbers) == 0 || !e.spendSorting(len(numbers)) {
				return null, nil
			}
			return fn(numbers)
		})
	}
}

func mean(numbers []record.Value) (record.Value, *fault) {
	total := record.NewInt(0)
	for _, v := range numbers {
		var err error
		if total, err = record.Add(total, v); err != nil {
			return exactly(null, err)
		}
	}
	return exactly(record.Div(total, record.NewInt(int64(len(numbers)))))
}

func median(numbers []record.Value) (record.Value, *fault) {
	slices.SortStableFunc(numbers, func(a, b record.Value) int {
		order, _ := record.Compare(a, b)
		return order
	})
	middle := len(numbers) / 2
	if len(numbers)%2 == 1 {
		return numbers[middle], nil
	}
	return mean(numbers[middle-1 : middle+1])
}

func bitwise(fn func(a, b int64) int64) builder {
	return binary(func(_ *Env, a, b record.Value) (record.Value, *fault) {
		return record.NewInt(fn(a.Int(), b.Int())), nil
	})
}

func shifting(fn func(a, count int64) (shifted int64, fits bool)) builder {
	return binary(func(_ *Env, a, count record.Value) (record.Value, *fault) {
		if count.Int() < 0 {
			return null, belowZero(count)
		}
		shifted, fits := fn(a.Int(), count.Int())
		if !fits {
			return null, &fault{problem: intOverflow.problem, remedy: "shift by less, or multiply by a power of 2"}
		}
		return record.NewInt(shifted), nil
	})
}
