package formula

import (
	"errors"
	"math"

	"github.com/chute/chute/record"
)

var (
	intOverflow = &fault{
		problem: "the result is too large for an int",
		remedy:  "convert a value with decimal(), which holds 38 digits",
	}
	decimalOverflow = &fault{
		problem: "the exact result needs more than 38 digits",
		remedy:  "check the values, or round() the parts to fewer places first",
	}
	divisionByZero = &fault{
		problem: "division by zero",
		remedy:  "test the divisor first, as in b == 0 ? nil : a / b",
	}
)

// arithmetics has each operator for any two numbers and, if that gives an int, for two ints.
var arithmetics = map[string]struct{ decimals, ints binaryFunc }{
	"+":  {addDecimals, addInts},
	"-":  {func(_ *Env, a, b record.Value) (record.Value, *fault) { return exactly(record.Sub(a, b)) }, subtractInts},
	"*":  {func(_ *Env, a, b record.Value) (record.Value, *fault) { return exactly(record.Mul(a, b)) }, multiplyInts},
	"%":  {func(_ *Env, a, b record.Value) (record.Value, *fault) { return exactly(record.Mod(a, b)) }, remainderOfInts},
	"/":  {func(_ *Env, a, b record.Value) (record.Value, *fault) { return exactly(record.Div(a, b)) }, nil},
	"**": {power, nil},
	"^":  {power, nil},
}

func (c *compiler) arithmetic(operator string, x, y term) term {
	if moments.has(x.typ.Kind) || moments.has(y.typ.Kind) {
		c.here.refuse("%s does not work on dates and times; use addDays, addMonths or addSeconds, and daysBetween or secondsBetween", operator)
	}
	fns := arithmetics[operator]
	if fns.ints != nil && x.typ.Kind == record.Int && y.typ.Kind == record.Int {
		return c.operation(operator, record.Int, x, y).binary(fns.ints)
	}
	return c.operation(operator, record.Decimal, x, y).need(wantNumber).binary(fns.decimals)
}

// exactly turns the error of decimal arithmetic into a fault.
func exactly(v record.Value, err error) (record.Value, *fault) {
	if err != nil {
		return null, arithmeticFault(err)
	}
	return v, nil
}

func arithmeticFault(err error) *fault {
	if errors.Is(err, record.ErrDivisionByZero) {
		return divisionByZero
	}
	return decimalOverflow
}

func addDecimals(_ *Env, a, b record.Value) (record.Value, *fault) { return exactly(record.Add(a, b)) }

func addInts(_ *Env, a, b record.Value) (record.Value, *fault) {
	sum := a.Int() + b.Int()
	if (sum > a.Int()) != (b.Int() > 0) {
		return null, intOverflow
	}
	return record.NewInt(sum), nil
}

func subtractInts(_ *Env, a, b record.Value) (record.Value, *fault) {
	difference := a.Int() - b.Int()
	if (difference < a.Int()) != (b.Int() > 0) {
		return null, intOverflow
	}
	return record.NewInt(difference), nil
}

func multiplyInts(_ *Env, a, b record.Value) (record.Value, *fault) {
	x, y := a.Int(), b.Int()
	if x != 0 && (x*y/x != y || x == -1 && y == math.MinInt64) {
		return null, intOverflow
	}
	return record.NewInt(x * y), nil
}

func remainderOfInts(_ *Env, a, b record.Value) (record.Value, *fault) {
	if b.Int() == 0 {
		return null, divisionByZero
	}
	return record.NewInt(a.Int() % b.Int()), nil
}

// maxExponent is more than any base but 0 and 1 can take within 38 digits.
const maxExponent = 1000

func power(e *Env, base, exponent record.Value) (record.Value, *fault) {
	n, whole := exponent.Whole()
	if !whole || n < -maxExponent || n > maxExponent {
		return null, &fault{value: exponent, problem: "is not a whole number from -1000 to 1000", remedy: "only such an exponent gives an exact result"}
	}
	one := record.NewDecimal(1, 0)
	result, factor := one, base.Trimmed(0)
	for range max(n, -n) {
		var err error
		if result, err = record.Mul(result, factor); err != nil || !e.spend(stepCost) {
			return exactly(null, err)
		}
	}
	if n < 0 {
		return exactly(record.Div(one, result))
	}
	return result, nil
}

// toInt converts a number, if that loses nothing.
func toInt(v record.Value) (record.Value, *fault) {
	if n, ok := v.Whole(); ok {
		return record.NewInt(n), nil
	}
	if v.Trimmed(0).Scale() == 0 {
		return null, &fault{value: v, problem: "is too large for an int", remedy: "keep it as a decimal"}
	}
	return null, &fault{value: v, problem: "is not a whole number", remedy: "say how to drop the fraction, with round, floor, ceil or trunc"}
}
