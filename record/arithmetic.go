package record

import (
	"cmp"
	"errors"
	"math/big"
	"math/bits"
)

// The functions here take numbers, Int or Decimal, and return a Decimal that
// is exact, or an error. Only Div and Round round.

// divisionPlaces is where a quotient that does not end is rounded.
const divisionPlaces = 18

// ErrDivisionByZero is the error of Div and Mod for a zero divisor.
var ErrDivisionByZero = errors.New("division by zero")

// Neg returns -v.
func Neg(v Value) Value {
	v = v.Decimal()
	return decimalOf(!v.negative(), v.hi, v.lo, v.Scale())
}

// align gives two numbers the same places, if both then still fit.
func align(a, b Value) (x, y Value, ok bool) {
	a, b = a.Decimal(), b.Decimal()
	var err error
	switch {
	case a.Scale() < b.Scale():
		x, err = a.Rescale(b.Scale())
		return x, b, err == nil
	case a.Scale() > b.Scale():
		y, err = b.Rescale(a.Scale())
		return a, y, err == nil
	}
	return a, b, true
}

func alignWide(a, b Value) (x, y *big.Int, scale int) {
	a, b = a.Decimal(), b.Decimal()
	scale = max(a.Scale(), b.Scale())
	x, y = a.coefficient(), b.coefficient()
	return x.Mul(x, bigPow10(scale-a.Scale())), y.Mul(y, bigPow10(scale-b.Scale())), scale
}

func compareMagnitudes(a, b Value) int {
	switch {
	case a.hi == b.hi && a.lo == b.lo:
		return 0
	case a.hi < b.hi || a.hi == b.hi && a.lo < b.lo:
		return -1
	}
	return 1
}

func compareNumbers(a, b Value) int {
	a, b = a.Decimal(), b.Decimal()
	if a.negative() != b.negative() {
		return cmp.Compare(a.Sign(), b.Sign())
	}
	direction := 1
	if a.negative() {
		direction = -1
	}
	if a.Scale() > b.Scale() {
		a, b, direction = b, a, -direction
	}
	for gap := b.Scale() - a.Scale(); gap > 0; gap -= len(pow10) - 1 {
		var ok bool
		if a.hi, a.lo, ok = mulAdd(a.hi, a.lo, pow10[min(gap, len(pow10)-1)], 0); !ok {
			return direction // b fits with these places, so a is further from zero
		}
	}
	return direction * compareMagnitudes(a, b)
}

// Add returns a + b, with the places of whichever has more.
func Add(a, b Value) (Value, error) {
	if x, y, ok := align(a, b); ok {
		if x.negative() != y.negative() {
			if compareMagnitudes(x, y) < 0 {
				x, y = y, x
			}
			lo, borrow := bits.Sub64(x.lo, y.lo, 0)
			return decimalOf(x.negative(), x.hi-y.hi-borrow, lo, x.Scale()), nil
		}
		lo, carry := bits.Add64(x.lo, y.lo, 0)
		if hi := x.hi + y.hi + carry; fits(hi, lo) {
			return decimalOf(x.negative(), hi, lo, x.Scale()), nil
		}
	}
	x, y, scale := alignWide(a, b)
	return fromCoefficient(x.Add(x, y), scale)
}

// Sub returns a - b.
func Sub(a, b Value) (Value, error) { return Add(a, Neg(b)) }

// Mul returns a * b, with the places of both together.
func Mul(a, b Value) (Value, error) {
	a, b = a.Decimal(), b.Decimal()
	scale := a.Scale() + b.Scale()
	if b.hi != 0 {
		a, b = b, a
	}
	if hi, lo, ok := mulAdd(a.hi, a.lo, b.lo, 0); ok && b.hi == 0 && scale <= MaxDigits {
		return decimalOf(a.negative() != b.negative(), hi, lo, scale), nil
	}
	product := a.coefficient()
	return fromCoefficient(product.Mul(product, b.coefficient()), scale)
}

// Div returns a / b, rounded half away from zero at divisionPlaces. Trailing
// zeros are shed down to the places of a, so 7 / 2 is 3.5 and 5.00 / 2 is 2.50.
func Div(a, b Value) (Value, error) {
	a, b = a.Decimal(), b.Decimal()
	if b.Sign() == 0 {
		return Value{}, ErrDivisionByZero
	}
	quotient, ok := divideShort(a, b)
	if !ok {
		x, y, _ := alignWide(a, b)
		var err error
		if quotient, err = fromCoefficient(divideRounded(x.Mul(x, bigPow10(divisionPlaces)), y), divisionPlaces); err != nil {
			return Value{}, err
		}
	}
	return quotient.Trimmed(a.Scale()), nil
}

// divideShort divides by a number whose digits fit 64 bits, without allocating.
func divideShort(a, b Value) (Value, bool) {
	if b.hi != 0 {
		return Value{}, false
	}
	// Long division goes one place further than is kept, as that digit decides the rounding.
	hi, lo, rest := divMod(a.hi, a.lo, b.lo)
	scale := a.Scale() - b.Scale()
	for scale <= divisionPlaces {
		step := min(divisionPlaces+1-scale, len(pow10)-1)
		over, under := bits.Mul64(rest, pow10[step])
		digits, left := bits.Div64(over, under, b.lo)
		var ok bool
		if hi, lo, ok = mulAdd(hi, lo, pow10[step], digits); !ok {
			return Value{}, false
		}
		rest, scale = left, scale+step
	}
	quotient, err := Round(decimalOf(a.negative() != b.negative(), hi, lo, scale), divisionPlaces, HalfAway)
	return quotient, err == nil
}

func divideRounded(x, y *big.Int) *big.Int {
	quotient, rest := new(big.Int).QuoRem(x, y, new(big.Int))
	if rest.Lsh(rest, 1).CmpAbs(y) >= 0 {
		quotient.Add(quotient, big.NewInt(int64(x.Sign()*y.Sign())))
	}
	return quotient
}

// Trimmed returns a number without trailing zeros after its first keep places.
func (v Value) Trimmed(keep int) Value {
	v = v.Decimal()
	for _, step := range [...]int{16, 16, 8, 4, 2, 1} {
		if v.Scale()-step < max(keep, 0) {
			continue
		}
		if hi, lo, rest := divMod(v.hi, v.lo, pow10[step]); rest == 0 {
			v = decimalOf(v.negative(), hi, lo, v.Scale()-step)
		}
	}
	return v
}

// Mod returns what is left of a after a whole number of b, with the sign of a.
func Mod(a, b Value) (Value, error) {
	if b.Sign() == 0 {
		return Value{}, ErrDivisionByZero
	}
	if x, y, ok := align(a, b); ok && y.hi == 0 {
		_, _, rest := divMod(x.hi, x.lo, y.lo)
		return decimalOf(x.negative(), 0, rest, x.Scale()), nil
	}
	x, y, scale := alignWide(a, b)
	return fromCoefficient(x.Rem(x, y), scale)
}

// Rounding says which way Round goes.
type Rounding uint8

// The ways to round.
const (
	HalfAway Rounding = iota // to the nearest; a half goes away from zero
	HalfEven                 // to the nearest; a half goes to the even digit
	Truncate                 // towards zero
	Floor
	Ceiling
)

// Round returns v with exactly the given places. Places below zero round to
// tens, hundreds and so on.
func Round(v Value, places int, way Rounding) (Value, error) {
	v = v.Decimal()
	if places < -MaxDigits {
		return Value{}, ErrOverflow
	}
	if places >= v.Scale() {
		return v.Rescale(places)
	}
	hi, lo, more := v.hi, v.lo, false
	for drop := v.Scale() - places - 1; drop > 0; {
		step, rest := min(drop, len(pow10)-1), uint64(0)
		hi, lo, rest = divMod(hi, lo, pow10[step])
		more, drop = more || rest != 0, drop-step
	}
	hi, lo, digit := divMod(hi, lo, 10)
	if way.goesAway(v.negative(), lo&1 == 1, digit, more) {
		hi, lo, _ = mulAdd(hi, lo, 1, 1)
	}
	if places >= 0 {
		return decimalOf(v.negative(), hi, lo, places), nil
	}
	rounded, err := decimalOf(v.negative(), hi, lo, 0).Rescale(-places)
	return rounded.WithScale(0), err
}

// goesAway decides from the first digit dropped, and whether more followed it.
func (way Rounding) goesAway(negative, odd bool, digit uint64, more bool) bool {
	switch way {
	case HalfAway:
		return digit >= 5
	case HalfEven:
		return digit > 5 || digit == 5 && (more || odd)
	case Floor, Ceiling:
		return (digit > 0 || more) && negative == (way == Floor)
	default:
		return false
	}
}
