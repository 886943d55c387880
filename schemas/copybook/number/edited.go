package number

import (
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/copybook/cobol"
	"github.com/chute/chute/schemas/internal/field"
)

// suppressesAll reports whether zero is shown without a digit.
func (c *Codec) suppressesAll() bool { return !strings.Contains(c.Symbols, "9") }

// fill is what takes the place of leading zeros.
func (c *Codec) fill() byte {
	if strings.Contains(c.Symbols, "*") {
		return '*'
	}
	return ' '
}

// shown is what a symbol that is no digit puts in its place.
func (c *Codec) shown(symbol byte, negative bool) string {
	const symbols, characters = "B0/$,.", " 0/$,."
	switch at := strings.IndexByte(symbols, symbol); {
	case c.Comma && symbol == '.':
		return ","
	case c.Comma && symbol == ',':
		return "."
	case at >= 0:
		return characters[at : at+1]
	case symbol == 'V':
		return ""
	case symbol == cobol.Credit && negative:
		return "CR"
	case symbol == cobol.Debit && negative:
		return "DB"
	case symbol == cobol.Credit || symbol == cobol.Debit:
		return "  "
	case negative:
		return "-"
	case symbol == '+':
		return "+"
	}
	return " "
}

func isDigitSymbol(symbol byte) bool {
	return symbol == '9' || symbol == 'Z' || symbol == '*' || symbol == cobol.FloatDigit
}

// reading is an edited number, as far as it has been read.
type reading struct {
	begun, floated, negative bool // it has had a digit or its point; its floating symbol; a minus
}

// pads reports whether a character can come before the first digit, and notes it if it is the floating one.
func (r *reading) pads(c *Codec, character byte) bool {
	switch floats := character == c.Floating || c.Floating != '$' && (character == '+' || character == '-'); {
	case r.begun || r.floated:
		return false
	case c.Floating != 0 && floats:
		r.floated, r.negative = true, r.negative || character == '-'
		return true
	}
	return character == ' ' || character == c.fill()
}

// decodeEdited goes by the picture, position by position, so a shifted number is never taken for another.
func (c *Codec) decodeEdited(data []byte) (record.Value, *field.Flaw) {
	if c.suppressesAll() && c.fill() == '*' && c.isStarredOut(data) {
		return c.small(false, 0)
	}
	var buffer [record.MaxDigits]byte
	var r reading
	digits, ascii, seen := buffer[:0], &c.machine.Page.ASCII, false
	for _, symbol := range []byte(c.Symbols) {
		width, ok := 1, true
		if symbol == 'V' {
			r.begun = true
			continue
		}
		switch character := ascii[data[0]]; {
		case isDigitSymbol(symbol) && character-'0' <= 9:
			digits, r.begun, seen = append(digits, character), true, true
		case c.Punched && len(digits) == c.Digits-1 && symbol == '9':
			character, r.negative, ok = c.unpunch(data[0])
			digits, seen = append(digits, '0'+character), true
		case isDigitSymbol(symbol):
			digits, ok = append(digits, '0'), r.pads(c, character)
		case symbol == cobol.FloatStart:
			ok = r.pads(c, character)
		case symbol == '+' || symbol == '-':
			r.negative, ok = character == '-', character == '-' || character == '+' || character == ' '
		case symbol == cobol.Credit || symbol == cobol.Debit:
			pair := string([]byte{character, ascii[data[1]]})
			width, r.negative = 2, pair == c.shown(symbol, true)
			ok = r.negative || pair == "  "
		default:
			ok = character == c.shown(symbol, false)[0] || symbol != '.' && r.pads(c, character)
			r.begun = r.begun || symbol == '.'
		}
		if data = data[width:]; !ok {
			return record.Value{}, flawEdited
		}
	}
	if !seen {
		return record.Value{}, flawEdited
	}
	return c.large(r.negative, digits)
}

func (c *Codec) isStarredOut(data []byte) bool {
	for _, b := range data {
		if strings.IndexByte("*.,$ ", c.machine.Page.ASCII[b]) < 0 {
			return false
		}
	}
	return !isAll(data, c.space)
}

func (c *Codec) encodeEdited(data []byte, negative bool, digits []byte) {
	out, fill := data[:0], c.fill()
	starred := c.suppressesAll() && isAll(digits, '0')
	suppressing, begun := false, false
	for _, symbol := range []byte(c.Symbols) {
		isDigit := isDigitSymbol(symbol)
		if !begun && !starred && (symbol == '9' || symbol == '.' || symbol == 'V' || isDigit && digits[0] != '0') {
			if begun = true; suppressing && c.Floating != 0 {
				out[len(out)-1] = c.shown(c.Floating, negative)[0]
			}
		}
		switch {
		case isDigit && begun:
			out, digits = append(out, digits[0]), digits[1:]
		case isDigit:
			out, digits, suppressing = append(out, fill), digits[1:], true
		case symbol == cobol.FloatStart:
			out, suppressing = append(out, fill), true
		case starred && symbol != '.', suppressing && !begun && symbol != '.':
			for range c.shown(symbol, negative) {
				out = append(out, fill)
			}
		default:
			out = append(out, c.shown(symbol, negative)...)
		}
	}
	for i, character := range out {
		data[i] = c.byteOf(character)
	}
	if c.Punched {
		last := strings.LastIndexByte(c.Symbols, '9')
		data[last] = c.punch(data[last]-c.zero, negative)
	}
}
