package number

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/copybook/cobol"
	"github.com/chute/chute/schemas/internal/field"
)

// wide is a number of 128 bits, in two's complement.
type wide struct{ hi, lo uint64 }

func wideOf(digits []byte) (n wide) {
	for _, digit := range digits {
		over, lo := bits.Mul64(n.lo, 10)
		lo, carry := bits.Add64(lo, uint64(digit-'0'), 0)
		n = wide{n.hi*10 + over + carry, lo}
	}
	return n
}

func (n wide) negated() wide {
	lo, borrow := bits.Sub64(0, n.lo, 0)
	return wide{-n.hi - borrow, lo}
}

// isReversed reports whether the item's lowest byte comes first.
func (c *Codec) isReversed() bool { return c.machine.LittleEndian && c.usage != cobol.Binary }

// load reads up to 16 bytes, and extends their sign if they have one.
func (c *Codec) load(data []byte, signed bool) (n wide) {
	at, step := 0, 1
	if c.isReversed() {
		at, step = len(data)-1, -1
	}
	if signed && data[at] >= 0x80 {
		n = wide{^uint64(0), ^uint64(0)}
	}
	for range data {
		n, at = wide{n.hi<<8 | n.lo>>56, n.lo<<8 | uint64(data[at])}, at+step
	}
	return n
}

func (c *Codec) store(data []byte, n wide) {
	var all [16]byte
	binary.BigEndian.PutUint64(all[:], n.hi)
	binary.BigEndian.PutUint64(all[8:], n.lo)
	if copy(data, all[len(all)-len(data):]); c.isReversed() {
		slices.Reverse(data)
	}
}

// decodeBinary takes all that the bytes hold, even past the picture, as Db2's SMALLINT fills PIC S9(4).
func (c *Codec) decodeBinary(data []byte) (record.Value, *field.Flaw) {
	n := c.load(data, c.Signed)
	if n.hi == uint64(int64(n.lo)>>63) && (c.Signed || n.hi == 0) {
		return c.scaled(int64(n.lo))
	}
	negative := c.Signed && int64(n.hi) < 0
	if negative {
		n = n.negated()
	}
	var digits [record.MaxDigits + 1]byte
	at := len(digits)
	for n != (wide{}) {
		lo, digit := bits.Div64(n.hi%10, n.lo, 10)
		n, at = wide{n.hi / 10, lo}, at-1
		digits[at] = '0' + byte(digit)
	}
	return c.large(negative, digits[at:])
}

func (c *Codec) encodeBinary(data []byte, negative bool, digits []byte) *field.Flaw {
	n := wideOf(digits)
	if negative {
		n = n.negated()
	}
	if c.store(data, n); c.load(data, c.Signed) != n {
		return c.flawTooLarge()
	}
	return nil
}
