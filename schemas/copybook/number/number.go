// Package number reads and writes numbers in the ways that COBOL stores them.
package number

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/copybook/cobol"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

// Machine is what a file's numbers depend on beside the copybook.
type Machine struct {
	Page         *text.Page
	HexFloats    bool // IBM's, not IEEE 754
	LittleEndian bool // in COMP-5 and IEEE 754
	ASCIISigns   bool // an overpunch is written as p to y, or as the bare digit
}

// Codec reads and writes the bytes of one item. Goroutines share it.
type Codec struct {
	cobol.Picture
	usage         cobol.Usage
	sign          cobol.Sign
	blankWhenZero bool
	machine       Machine
	space, zero   byte
	kind          record.Kind
}

// smallDigits is how many digits always fit an int64.
const smallDigits = 18

// New returns the codec of an item that is not text.
func New(it *cobol.Item, machine Machine) *Codec {
	c := &Codec{Picture: it.Picture, usage: it.Usage, sign: it.Sign, blankWhenZero: it.BlankWhenZero, machine: machine, kind: record.Decimal}
	c.space, c.zero = c.byteOf(' '), c.byteOf('0')
	fillsUint64 := c.usage == cobol.Native && !c.Signed && it.Size == 8
	if c.Digits > 0 && c.Scale <= 0 && c.Digits-c.Scale <= smallDigits && !fillsUint64 {
		c.kind = record.Int
	}
	return c
}

// Kind is Int or Decimal.
func (c *Codec) Kind() record.Kind { return c.kind }

// Places is the scale of the codec's numbers, or -1 if that varies.
func (c *Codec) Places() int {
	if c.Digits == 0 {
		return -1
	}
	return max(c.Scale, 0)
}

// IsText reports whether the item's bytes are characters.
func (c *Codec) IsText() bool { return c.usage == cobol.Display }

// IsDigits reports whether an item's bytes are a whole number's digits and nothing else.
func (c *Codec) IsDigits(data []byte) bool {
	for _, b := range data {
		if b-c.zero > 9 {
			return false
		}
	}
	return c.IsText() && c.Class == cobol.Number && c.Scale == 0 && !c.sign.Separate
}

// AppendText adds a number's plain text. A whole one has all the digits of its picture, as a code or a date needs them.
func (c *Codec) AppendText(dst []byte, v record.Value) []byte {
	start := len(dst)
	dst = v.Append(dst)
	if lacking := c.Digits - (len(dst) - start); lacking > 0 && c.Scale == 0 && v.Sign() >= 0 {
		dst = slices.Insert(dst, start, zeros[:lacking]...)
	}
	return dst
}

var zeros = bytes.Repeat([]byte{'0'}, record.MaxDigits)

func (c *Codec) byteOf(character byte) byte {
	b, _ := c.machine.Page.Byte(rune(character))
	return b
}

const remedyDamaged = "correct it, or check the copybook and the `encoding`; to read such numbers as null, set `invalid: \"null\"`"

var (
	flawZoned    = &field.Flaw{Problem: "is not a zoned number", Remedy: remedyDamaged}
	flawPacked   = &field.Flaw{Problem: "is not a packed number", Remedy: remedyDamaged}
	flawEdited   = &field.Flaw{Problem: "is not a number as its picture has it", Remedy: remedyDamaged}
	flawHuge     = &field.Flaw{Problem: "is a number far too large for its picture", Remedy: remedyDamaged}
	flawSigned   = &field.Flaw{Problem: "ends with a letter or a sign, but its picture has no sign", Remedy: "correct it, or begin the picture with S"}
	flawNegative = &field.Flaw{Problem: "is negative, but its picture has no sign", Remedy: "correct it, or give the picture a sign"}
	flawNull     = &field.Flaw{Problem: "is null, which this item can't hold, as blanks in it are a number", Remedy: "give it a value in the mapping, such as with `?? 0`"}
)

// Decode reads an item's bytes. Blanks are null, unless they are how the item holds a number.
func (c *Codec) Decode(data []byte) (v record.Value, flaw *field.Flaw) {
	switch {
	case c.usage == cobol.Packed:
		v, flaw = c.decodePacked(data)
	case c.usage == cobol.Binary || c.usage == cobol.Native:
		return c.decodeBinary(data)
	case c.usage != cobol.Display:
		return c.decodeFloat(data)
	case c.Class == cobol.Edited:
		v, flaw = c.decodeEdited(data)
	default:
		v, flaw = c.decodeZoned(data)
	}
	switch {
	case flaw == nil:
		return v, nil
	case isAll(data, c.space) && c.blankIsZero():
		return c.small(false, 0)
	case isAll(data, c.space), isAll(data, 0):
		return record.Value{}, nil
	}
	return record.Value{}, flaw
}

func (c *Codec) blankIsZero() bool {
	return c.blankWhenZero || c.Class == cobol.Edited && c.suppressesAll() && c.fill() == ' '
}

func isAll(data []byte, b byte) bool {
	for _, other := range data {
		if other != b {
			return false
		}
	}
	return true
}

// small is the value of digits that are below 10^18.
func (c *Codec) small(negative bool, n uint64) (record.Value, *field.Flaw) {
	switch signed := int64(n); {
	case negative && !c.Signed:
		return record.Value{}, flawNegative
	case negative:
		return c.scaled(-signed)
	default:
		return c.scaled(signed)
	}
}

func (c *Codec) scaled(n int64) (record.Value, *field.Flaw) {
	switch {
	case c.Scale < 0:
		return c.scale(record.NewDecimal(n, 0))
	case c.kind == record.Int:
		return record.NewInt(n), nil
	}
	return record.NewDecimal(n, c.Scale), nil
}

// large is the value of any count of digits, given in ASCII.
func (c *Codec) large(negative bool, digits []byte) (record.Value, *field.Flaw) {
	v, err := record.ParseDecimal(text.Of(digits))
	switch {
	case err != nil:
		return record.Value{}, flawHuge
	case negative && !c.Signed:
		return record.Value{}, flawNegative
	case negative:
		v = record.Neg(v)
	}
	return c.scale(v)
}

// scale gives whole digits the picture's point, and the codec's kind.
func (c *Codec) scale(v record.Value) (record.Value, *field.Flaw) {
	v, err := v.Rescale(max(-c.Scale, 0))
	if err != nil {
		return record.Value{}, flawHuge
	}
	if v = v.WithScale(max(c.Scale, 0)); c.kind != record.Int {
		return v, nil
	}
	if n, ok := v.Whole(); ok {
		return record.NewInt(n), nil
	}
	return record.Value{}, flawHuge
}

// Encode fills an item's bytes with a number or null, exactly or not at all.
func (c *Codec) Encode(data []byte, v record.Value) *field.Flaw {
	switch hasBlank := c.usage == cobol.Packed || c.usage == cobol.Display && !c.blankIsZero(); {
	case v.IsNull() && !hasBlank:
		return flawNull
	case v.IsNull(), v.Sign() == 0 && c.blankIsZero():
		for i := range data {
			data[i] = c.space
		}
		return nil
	case c.usage == cobol.Float || c.usage == cobol.Double:
		return c.encodeFloat(data, v)
	case v.Sign() < 0 && !c.Signed:
		return flawNegative
	}
	var buffer [2 * record.MaxDigits]byte
	digits, flaw := c.storedDigits(buffer[:record.MaxDigits], v)
	switch negative := v.Sign() < 0; {
	case flaw != nil:
		return flaw
	case c.usage == cobol.Binary || c.usage == cobol.Native:
		return c.encodeBinary(data, negative, digits)
	case c.usage == cobol.Packed:
		c.encodePacked(data, negative, digits)
	case c.Class == cobol.Edited:
		c.encodeEdited(data, negative, digits)
	default:
		c.encodeZoned(data, negative, digits)
	}
	return nil
}

// storedDigits is the digits that the picture keeps of a number, in ASCII. Only for COMP-5 can they be more than it has.
func (c *Codec) storedDigits(padding []byte, v record.Value) ([]byte, *field.Flaw) {
	if v.Sign() < 0 {
		v = record.Neg(v.Decimal())
	}
	whole, err := v.Rescale(max(c.Scale, 0))
	if err != nil && v.Scale() < c.Scale {
		return nil, c.flawTooLarge()
	}
	if err == nil {
		whole, err = whole.WithScale(max(-c.Scale, 0)).Rescale(0)
	}
	if err != nil {
		return nil, &field.Flaw{Problem: "would be rounded, as its picture has " + c.precision(), Remedy: "round it in the mapping, or change the picture"}
	}
	digits := whole.Append(padding)
	length := len(digits) - len(padding)
	if length > c.Digits && c.usage != cobol.Native {
		return nil, c.flawTooLarge()
	}
	digits = digits[len(digits)-max(length, c.Digits):]
	for i := range len(digits) - length {
		digits[i] = '0'
	}
	return digits, nil
}

func (c *Codec) precision() string {
	if c.Scale < 0 {
		return fmt.Sprintf("P for its last %d digits", -c.Scale)
	}
	return fmt.Sprintf("%d decimal places", c.Scale)
}

func (c *Codec) flawTooLarge() *field.Flaw {
	return &field.Flaw{Problem: fmt.Sprintf("is too large for the %d digits of its picture", c.Digits), Remedy: "correct it, or change the picture"}
}
