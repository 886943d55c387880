package number

import (
	"math"
	"math/big"
	"strconv"
	"sync"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

var (
	flawFloat = &field.Flaw{
		Problem: "is not a floating-point number that fits 38 digits",
		Remedy:  "check the schema's `floats`; to read such numbers as null, set `invalid: \"null\"`",
	}
	flawInexact = &field.Flaw{Problem: "has more digits than COMP-1 or COMP-2 keeps", Remedy: "round it in the mapping, or make the item COMP-3"}
)

// decodeFloat gives the shortest decimal that would be stored as the same bits.
func (c *Codec) decodeFloat(data []byte) (record.Value, *field.Flaw) {
	var buffer [2 * record.MaxDigits]byte
	var digits []byte
	switch bits := c.load(data, false).lo; {
	case c.machine.HexFloats:
		digits = appendHexFloat(buffer[:0], bits, len(data))
	case len(data) == 4:
		digits = strconv.AppendFloat(buffer[:0], float64(math.Float32frombits(uint32(bits))), 'f', -1, 32)
	default:
		digits = strconv.AppendFloat(buffer[:0], math.Float64frombits(bits), 'f', -1, 64)
	}
	v, err := record.ParseDecimal(text.Of(digits))
	if err != nil {
		return record.Value{}, flawFloat
	}
	return v, nil
}

func (c *Codec) encodeFloat(data []byte, v record.Value) *field.Flaw {
	var buffer [2 * record.MaxDigits]byte
	var bits uint64
	if c.machine.HexFloats {
		bits = hexFloatOf(v, len(data))
	} else {
		f, _ := strconv.ParseFloat(text.Of(v.Append(buffer[:0])), 8*len(data)) // 38 digits are in range
		if bits = math.Float64bits(f); len(data) == 4 {
			bits = uint64(math.Float32bits(float32(f)))
		}
	}
	c.store(data, wide{lo: bits})
	if back, _ := c.decodeFloat(data); back.IsNull() || !record.Equal(back, v) {
		return flawInexact
	}
	return nil
}

// hexFloat is IBM's format: a sign, a power of 16 in seven bits, and a fraction
// of 24 or 56 bits. The last is more than a float64 holds.
type hexFloat struct {
	fraction uint64
	power    int // of 16, counted from the fraction's last digit
}

const hexBias = 64

// ratio is the memory in which a float is converted exactly.
type ratio struct{ above, below, quotient, rest big.Int }

var ratios = sync.Pool{New: func() any { return new(ratio) }}

// powersOfTen reaches past the smallest and the largest hexFloat.
var powersOfTen = sync.OnceValue(func() (powers [128]*big.Int) {
	for i := range powers {
		powers[i] = new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(i)), nil)
	}
	return powers
})

// round is the whole number nearest to n × 2^twos × 10^tens, which must fit 64 bits.
func (r *ratio) round(n wide, twos, tens int) uint64 {
	r.quotient.SetUint64(n.hi).Lsh(&r.quotient, 64).Add(&r.quotient, r.rest.SetUint64(n.lo))
	r.above.Mul(&r.quotient, powersOfTen()[max(tens, 0)]).Lsh(&r.above, uint(max(twos, 0))+1)
	r.below.Lsh(powersOfTen()[max(-tens, 0)], uint(max(-twos, 0)))
	r.quotient.QuoRem(&r.above, &r.below, &r.rest)
	return (r.quotient.Uint64() + 1) / 2
}

// nearest is the hexFloat nearest to n × 10^tens, where n is above 0.
func (r *ratio) nearest(n wide, tens, fractionBits int) hexFloat {
	log2 := math.Log2(float64(n.hi)*(1<<64)+float64(n.lo)) + float64(tens)*math.Log2(10)
	f := hexFloat{power: int(math.Floor((log2-0.01)/4)) + 1 - fractionBits/4} // it may be one too low
	for ; ; f.power++ {
		if f.fraction = r.round(n, -4*f.power, tens); f.fraction>>fractionBits == 0 {
			return f
		}
	}
}

func hexFloatOf(v record.Value, size int) (bits uint64) {
	if v.Sign() == 0 {
		return 0
	}
	if v.Sign() < 0 {
		v, bits = record.Neg(v.Decimal()), 1<<7
	}
	r := ratios.Get().(*ratio)
	defer ratios.Put(r)
	var buffer [record.MaxDigits]byte
	fractionBits := 8*size - 8
	f := r.nearest(wideOf(v.WithScale(0).Append(buffer[:0])), -v.Scale(), fractionBits)
	return (bits|uint64(f.power+fractionBits/4+hexBias))<<fractionBits | f.fraction
}

func appendHexFloat(dst []byte, bits uint64, size int) []byte {
	fractionBits := 8*size - 8
	f := hexFloat{bits & (1<<fractionBits - 1), int(bits>>fractionBits&0x7F) - hexBias - fractionBits/4}
	if f.fraction == 0 {
		return append(dst, '0')
	}
	for f.fraction>>(fractionBits-4) == 0 {
		f = hexFloat{f.fraction << 4, f.power - 1}
	}
	if bits>>(fractionBits+7) != 0 {
		dst = append(dst, '-')
	}
	r := ratios.Get().(*ratio)
	defer ratios.Put(r)
	// Steps of this many tens are no finer than the float's own, so at most one of them can stand for it.
	for tens := int(math.Ceil(float64(4*f.power) * math.Log10(2))); ; tens-- {
		if n := r.round(wide{lo: f.fraction}, 4*f.power, -tens); n > 0 && r.nearest(wide{lo: n}, tens, fractionBits) == f {
			return appendScaled(dst, n, tens)
		}
	}
}

// appendScaled adds n × 10^tens with no exponent, and no zeros at the end of its fraction.
func appendScaled(dst []byte, n uint64, tens int) []byte {
	for tens < 0 && n%10 == 0 {
		n, tens = n/10, tens+1
	}
	if tens < -record.MaxDigits {
		return dst[:0]
	}
	dst = record.NewDecimal(int64(n), max(-tens, 0)).Append(dst)
	for range tens {
		dst = append(dst, '0')
	}
	return dst
}
