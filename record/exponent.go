package record

import (
	"strconv"
	"strings"
)

// WithExponent returns a number times a power of ten, which only moves its point.
func (v Value) WithExponent(exponent int) (Value, error) {
	switch scale := v.Scale() - exponent; {
	case v.Sign() == 0:
		return v.WithScale(min(max(scale, 0), MaxDigits)), nil
	case scale > MaxDigits:
		return Value{}, ErrOverflow
	case scale >= 0:
		return v.WithScale(scale), nil
	default:
		whole, err := v.WithScale(0).Rescale(-scale)
		return whole.WithScale(0), err
	}
}

// ParseScientific is ParseDecimal for text that may have an exponent, as 1.5e3 has.
func ParseScientific(text string) (Value, error) {
	digits, exponent, found := strings.Cut(strings.ToLower(text), "e")
	v, err := ParseDecimal(digits)
	if err != nil || !found {
		return v, err
	}
	n, err := strconv.ParseInt(exponent, 10, 32)
	if err != nil {
		return Value{}, ErrNotNumber
	}
	return v.WithExponent(int(n))
}
