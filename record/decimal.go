package record

import (
	"errors"
	"math"
	"math/big"
	"math/bits"
	"sync"
)

// MaxDigits is how many digits a decimal holds, and the most places it has.
const MaxDigits = 38

// Errors of numbers.
var (
	ErrOverflow  = errors.New("the number needs more than 38 digits")
	ErrNotNumber = errors.New("not a number")
	ErrPlaces    = errors.New("too many decimal places")
)

const (
	negativeBit = 1 << 8
	scaleShift  = 16

	// 10^38, the first coefficient that is too long.
	limitHi = 0x4b3b4ca85a86c47a
	limitLo = 0x098a224000000000
)

var pow10 = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

// NewDecimal returns coefficient / 10^scale. The scale is from 0 to MaxDigits.
func NewDecimal(coefficient int64, scale int) Value {
	if coefficient < 0 {
		return decimalOf(true, 0, -uint64(coefficient), scale)
	}
	return decimalOf(false, 0, uint64(coefficient), scale)
}

// decimalOf builds a Decimal, in which zero never has a sign.
func decimalOf(negative bool, hi, lo uint64, scale int) Value {
	tag := uint32(Decimal) | uint32(scale)<<scaleShift
	if negative && hi|lo != 0 {
		tag |= negativeBit
	}
	return Value{lo: lo, hi: hi, tag: tag}
}

func fits(hi, lo uint64) bool { return hi < limitHi || hi == limitHi && lo < limitLo }

// Decimal returns a number, Int or Decimal, as a Decimal.
func (v Value) Decimal() Value {
	if v.Kind() == Int {
		if v.tag = uint32(Decimal); int64(v.lo) < 0 {
			v.lo, v.tag = -v.lo, uint32(Decimal)|negativeBit
		}
	}
	return v
}

// Scale is the count of a number's decimal places, trailing zeros included.
func (v Value) Scale() int { return int(v.tag >> scaleShift) }

func (v Value) negative() bool { return v.tag&negativeBit != 0 }

// Sign is -1, 0 or 1, as a number is below, at or above zero.
func (v Value) Sign() int {
	switch {
	case v.hi|v.lo == 0:
		return 0
	case v.negative() || v.Kind() == Int && v.Int() < 0:
		return -1
	default:
		return 1
	}
}

// ParseDecimal reads digits with an optional sign and point, and keeps the
// places as written. The spellings of people and locales belong to schemas.
func ParseDecimal(s string) (Value, error) {
	negative := false
	if s != "" && (s[0] == '-' || s[0] == '+') {
		negative, s = s[0] == '-', s[1:]
	}
	var lo uint64
	scale := -1
	for i := range len(s) {
		if digit := s[i] - '0'; digit <= 9 {
			lo = lo*10 + uint64(digit)
		} else if s[i] != '.' || scale >= 0 || len(s) == 1 {
			return Value{}, ErrNotNumber
		} else {
			scale = len(s) - i - 1
		}
	}
	switch {
	case s == "":
		return Value{}, ErrNotNumber
	case len(s) >= len(pow10): // lo may have wrapped
		return parseLong(negative, s, max(scale, 0))
	}
	return decimalOf(negative, 0, lo, max(scale, 0)), nil
}

// parseLong reads what is known to be digits, and perhaps a point.
func parseLong(negative bool, s string, scale int) (Value, error) {
	var hi, lo uint64
	ok := scale <= MaxDigits
	for i := 0; i < len(s) && ok; i++ {
		if s[i] != '.' {
			hi, lo, ok = mulAdd(hi, lo, 10, uint64(s[i]-'0'))
		}
	}
	if !ok {
		return Value{}, ErrOverflow
	}
	return decimalOf(negative, hi, lo, scale), nil
}

// mulAdd returns hi:lo * factor + addend, and whether that has 38 digits or fewer.
func mulAdd(hi, lo, factor, addend uint64) (uint64, uint64, bool) {
	over, hi := bits.Mul64(hi, factor)
	mid, lo := bits.Mul64(lo, factor)
	lo, carry := bits.Add64(lo, addend, 0)
	hi, carry = bits.Add64(hi, mid, carry)
	return hi, lo, over|carry == 0 && fits(hi, lo)
}

func divMod(hi, lo, divisor uint64) (quoHi, quoLo, rest uint64) {
	if hi == 0 {
		return 0, lo / divisor, lo % divisor
	}
	quoLo, rest = bits.Div64(hi%divisor, lo, divisor)
	return hi / divisor, quoLo, rest
}

// Rescale returns a number as a Decimal with exactly the given places. It
// fails with ErrPlaces rather than round, and with ErrOverflow.
func (v Value) Rescale(scale int) (Value, error) {
	v = v.Decimal()
	hi, lo, have := v.hi, v.lo, v.Scale()
	switch {
	case scale > MaxDigits:
		return Value{}, ErrOverflow
	case scale < 0:
		return Value{}, ErrPlaces
	}
	for have < scale {
		step, ok := min(scale-have, len(pow10)-1), false
		if hi, lo, ok = mulAdd(hi, lo, pow10[step], 0); !ok {
			return Value{}, ErrOverflow
		}
		have += step
	}
	for have > scale {
		step, rest := min(have-scale, len(pow10)-1), uint64(0)
		if hi, lo, rest = divMod(hi, lo, pow10[step]); rest != 0 {
			return Value{}, ErrPlaces
		}
		have -= step
	}
	return decimalOf(v.negative(), hi, lo, scale), nil
}

// WithScale returns a number's digits with the point that many places from
// the right, as an implied point is read (scale 2) and written (scale 0).
func (v Value) WithScale(scale int) Value {
	v = v.Decimal()
	return decimalOf(v.negative(), v.hi, v.lo, scale)
}

// Whole returns a number as an int64, if it has no fraction and fits one.
func (v Value) Whole() (int64, bool) {
	if v.Kind() == Int {
		return v.Int(), true
	}
	if scale := v.Scale(); v.hi == 0 && v.lo <= math.MaxInt64 && scale < len(pow10) {
		whole, rest := v.lo, uint64(0)
		if scale > 0 {
			whole, rest = v.lo/pow10[scale], v.lo%pow10[scale]
		}
		if v.negative() {
			whole = -whole
		}
		return int64(whole), rest == 0
	}
	v, err := v.Rescale(0)
	switch {
	case err != nil || v.hi != 0:
		return 0, false
	case v.negative():
		return int64(-v.lo), v.lo <= 1<<63
	default:
		return int64(v.lo), v.lo <= math.MaxInt64
	}
}

// coefficient is a Decimal's digits with their sign, for the slow paths.
func (v Value) coefficient() *big.Int {
	n := new(big.Int).SetUint64(v.hi)
	n.Lsh(n, 64).Or(n, new(big.Int).SetUint64(v.lo))
	if v.negative() {
		n.Neg(n)
	}
	return n
}

// bigPow10 is shared, and must not be changed.
func bigPow10(n int) *big.Int { return bigPowers()[n] }

var bigPowers = sync.OnceValue(func() (powers *[MaxDigits + 1]*big.Int) {
	powers = &[MaxDigits + 1]*big.Int{big.NewInt(1)}
	for n := range MaxDigits {
		powers[n+1] = new(big.Int).Mul(powers[n], big.NewInt(10))
	}
	return powers
})

// fromCoefficient returns n / 10^scale, shedding trailing zeros only if it must.
func fromCoefficient(n *big.Int, scale int) (Value, error) {
	negative, limit := n.Sign() < 0, bigPow10(MaxDigits)
	n = new(big.Int).Abs(n)
	for rest, ten := new(big.Int), big.NewInt(10); scale > MaxDigits || n.Cmp(limit) >= 0; scale-- {
		if n.QuoRem(n, ten, rest); scale == 0 || rest.Sign() != 0 {
			return Value{}, ErrOverflow
		}
	}
	lo := new(big.Int).And(n, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
	return decimalOf(negative, n.Rsh(n, 64).Uint64(), lo, scale), nil
}
