package number

import (
	"encoding/hex"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/copybook/cobol"
	"github.com/chute/chute/schemas/internal/field"
)

// The half bytes that a mainframe writes as signs. In a packed number it also reads A and E as plus, and B as minus.
const (
	signPlus  = 0xC
	signMinus = 0xD
	signNone  = 0xF
)

func isSign(half byte) bool  { return half > 9 }
func isMinus(half byte) bool { return half == signMinus || half == 0xB }

func (c *Codec) signHalf(negative bool) byte {
	switch {
	case negative:
		return signMinus
	case c.Signed:
		return signPlus
	}
	return signNone
}

// unpunch splits a digit from its sign. In EBCDIC those are the byte's halves, whatever character the page makes of it.
// It is as strict as COBOL's NUMERIC test, since each other zone would make digits of nine more letters.
func (c *Codec) unpunch(b byte) (digit byte, negative, ok bool) {
	if zone := b >> 4; c.machine.Page.IsEBCDIC() {
		return b & 0xF, zone == signMinus, (zone == signPlus || zone == signMinus) && b&0xF <= 9
	}
	digit, negative, _ = field.Unpunch(b)
	return digit - '0', negative, digit-'0' <= 9
}

func (c *Codec) punch(digit byte, negative bool) byte {
	switch {
	case c.machine.Page.IsEBCDIC():
		return c.signHalf(negative)<<4 | digit
	case !c.Signed, c.machine.ASCIISigns && !negative:
		return '0' + digit
	case c.machine.ASCIISigns:
		return 'p' + digit
	}
	return field.Punch('0'+digit, negative)
}

// splitSign returns a zoned number's digits, and its sign's own byte or else which digit carries it.
func (c *Codec) splitSign(data []byte) (digits []byte, separate *byte, punched int) {
	last := len(data) - 1
	switch {
	case c.sign.Separate && c.sign.Leading:
		return data[1:], &data[0], -1
	case c.sign.Separate:
		return data[:last], &data[last], -1
	case c.sign.Leading:
		return data, nil, 0
	}
	return data, nil, last
}

// commonZoned reads a zoned number as most are: short, in full, and with any sign on its last digit.
func (c *Codec) commonZoned(data []byte) (n int64, ok bool) {
	last, zero := len(data)-1, c.zero
	for _, b := range data[:last] {
		if b -= zero; b > 9 {
			return 0, false
		}
		n = n*10 + int64(b)
	}
	if digit := data[last] - zero; digit <= 9 {
		return n*10 + int64(digit), true
	}
	digit, negative, ok := c.unpunch(data[last])
	if n = n*10 + int64(digit); negative {
		n = -n
	}
	return n, ok && c.Signed
}

func (c *Codec) decodeZoned(data []byte) (record.Value, *field.Flaw) {
	if c.sign == (cobol.Sign{}) && len(data) <= smallDigits {
		if n, ok := c.commonZoned(data); ok {
			return c.scaled(n)
		}
	}
	data, separate, punched := c.splitSign(data)
	negative, ok := false, true
	if separate != nil {
		sign := c.machine.Page.ASCII[*separate]
		negative, ok = sign == '-', sign == '-' || sign == '+' || sign == ' '
	}
	// Programs in C end a short whole number with low values, as they do text.
	for len(data) > 1 && data[len(data)-1] == 0 && !c.Signed && c.Scale == 0 {
		data = data[:len(data)-1]
	}
	start := 0
	for start < len(data)-1 && data[start] == c.space && start != punched {
		start++
	}
	var digits [record.MaxDigits]byte
	var n uint64
	for i := start; i < len(data) && ok; i++ {
		digit := data[i] - c.zero
		if ok = digit <= 9; !ok && i == punched {
			if digit, negative, ok = c.unpunch(data[i]); ok && !c.Signed {
				return record.Value{}, flawSigned
			}
		}
		n, digits[i] = n*10+uint64(digit), '0'+digit
	}
	switch {
	case !ok:
		return record.Value{}, flawZoned
	case len(data)-start <= smallDigits:
		return c.small(negative, n)
	}
	return c.large(negative, digits[start:len(data)])
}

func (c *Codec) encodeZoned(data []byte, negative bool, digits []byte) {
	data, separate, punched := c.splitSign(data)
	for i, digit := range digits {
		data[i] = c.zero + digit - '0'
	}
	switch {
	case separate == nil:
		data[punched] = c.punch(digits[punched]-'0', negative)
	case negative:
		*separate = c.byteOf('-')
	default:
		*separate = c.byteOf('+')
	}
}

func (c *Codec) decodePacked(data []byte) (record.Value, *field.Flaw) {
	last := len(data) - 1
	sign := data[last] & 0xF
	ok := isSign(sign) && (c.Digits%2 == 1 || data[0]>>4 == 0)
	var n uint64
	for _, b := range data[:last] {
		if b>>4 > 9 || b&0xF > 9 {
			return record.Value{}, flawPacked
		}
		n = n*100 + uint64(b>>4*10+b&0xF)
	}
	switch digit := data[last] >> 4; {
	case !ok || digit > 9:
		return record.Value{}, flawPacked
	case c.Digits <= smallDigits:
		return c.small(isMinus(sign), n*10+uint64(digit))
	}
	var digits [record.MaxDigits + 2]byte
	hex.Encode(digits[:], data)
	return c.large(isMinus(sign), digits[:2*last+1])
}

func (c *Codec) encodePacked(data []byte, negative bool, digits []byte) {
	clear(data)
	data[len(data)-1] = c.signHalf(negative)
	for i, digit := range digits {
		half := i + 1 - len(digits)%2
		data[half/2] |= (digit - '0') << (4 - half%2*4)
	}
}
