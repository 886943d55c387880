package formula

import "github.com/chute/chute/record"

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
