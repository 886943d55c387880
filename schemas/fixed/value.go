package fixed

import (
	"errors"
	"math/bits"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

// The values of a field's sign.
const (
	overpunch = "overpunch"
	leading   = "leading"
	trailing  = "trailing"
)

var (
	flawCut     = &field.Flaw{Problem: "is cut short by the end of the line", Remedy: "correct the line; if the number is padded on its right, set the field's `align: left`"}
	flawPoint   = &field.Flaw{Problem: "has a decimal mark, though its places are `implied`", Remedy: "correct it, or remove that key"}
	flawPunched = &field.Flaw{Problem: "is not a number", Remedy: "check the field's `start` and `width`; if its last character holds the sign, set `sign: overpunch`"}
	flawGap     = &field.Flaw{Problem: "is not a number, as it has a gap", Remedy: "check the field's `start` and `width`"}
)

// read makes a value of a field's characters. cut says that the line ended within them.
func (p *slot) read(cell string, cut bool) (record.Value, *field.Flaw) {
	f := p.field
	if p.form == allDigits && !cut {
		if n, ok := p.plainDigits(cell); ok && f.Type.Kind == record.Int {
			return record.NewInt(n), nil
		} else if ok {
			return f.FitNumber(record.NewDecimal(n, max(p.implied, 0)))
		}
	}
	if f.IsNull(cell) {
		return f.Empty()
	}
	if !f.Type.Kind.IsNumber() {
		return f.Read(p.unpad(cell), false)
	}
	digits := cell
	if p.pad != '0' {
		digits = p.unpad(cell)
	}
	switch digits = text.Trim(digits); {
	case digits == "":
		return f.Empty()
	case cut && p.right && (p.implied >= 0 || p.sign != "" || f.Def.Align != "" || cell[0] == ' ' || len(cell) > 1 && cell[0] == '0' && cell[1] != '.'):
		return record.Value{}, flawCut
	case p.implied < 0 && p.sign != overpunch && hasGap(digits):
		return record.Value{}, flawGap // two fields run together, more likely than thousands
	case p.implied < 0 && p.sign != overpunch:
		v, flaw := f.Read(digits, false)
		if _, _, punched := field.Unpunch(digits[len(digits)-1]); flaw == field.FlawNotNumber && punched {
			flaw = flawPunched
		}
		return v, flaw
	}
	v, flaw := p.readDigits(digits)
	if flaw != nil {
		return record.Value{}, flaw
	}
	return f.FitNumber(v)
}

// plainDigits reads the usual number: digits that fill the cell and fit an int64, perhaps overpunched.
func (p *slot) plainDigits(cell string) (n int64, ok bool) {
	const mostDigits = 18
	if len(cell) > mostDigits {
		return 0, false
	}
	last, negative := cell[len(cell)-1], false
	if p.sign == overpunch {
		last, negative, _ = field.Unpunch(last)
	}
	for i := range len(cell) - 1 {
		digit := cell[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int64(digit)
	}
	if n = n*10 + int64(last-'0'); negative {
		n = -n
	}
	return n, last-'0' <= 9
}

// unpad removes the padding. Where no alignment is declared, spaces on both sides count as that.
func (p *slot) unpad(cell string) string {
	if p.pad != ' ' {
		switch {
		case strings.Trim(cell, " ") == "":
			return ""
		case p.right:
			return strings.TrimLeft(cell, string(p.pad))
		}
		return strings.TrimRight(cell, string(p.pad))
	}
	both := p.field.Def.Align == ""
	if !p.right || both {
		cell = trimEnd(cell)
	}
	for (p.right || both) && cell != "" && cell[0] == ' ' {
		cell = cell[1:]
	}
	return cell
}

// trimEnd removes spaces eight at a time, as wide fields are mostly padding.
func trimEnd(cell string) string {
	const spaces = 0x2020202020202020
	for len(cell) >= 8 {
		if others := text.Word(cell, len(cell)-8) ^ spaces; others != 0 {
			return cell[:len(cell)-bits.LeadingZeros64(others)/8]
		}
		cell = cell[:len(cell)-8]
	}
	for cell != "" && cell[len(cell)-1] == ' ' {
		cell = cell[:len(cell)-1]
	}
	return cell
}

// readDigits reads a number whose point is implied, or whose sign is overpunched.
func (p *slot) readDigits(cell string) (record.Value, *field.Flaw) {
	var buffer [2 * record.MaxDigits]byte
	last := len(cell) - 1
	var digits []byte
	var negative bool
	switch digit, minus, punched := field.Unpunch(cell[last]); {
	case punched && p.sign != overpunch:
		return record.Value{}, flawPunched
	case punched:
		digits, negative = append(append(buffer[:0], cell[:last]...), digit), minus
	case cell[last] == '-' || cell[last] == '+':
		digits, negative = append(buffer[:0], text.Trim(cell[:last])...), cell[last] == '-'
	case cell[0] == '-' || cell[0] == '+':
		digits, negative = append(buffer[:0], text.Trim(cell[1:])...), cell[0] == '-'
	default:
		digits = append(buffer[:0], cell...)
	}
	for i, c := range digits {
		switch {
		case (c == '.' || c == ',') && p.implied >= 0:
			return record.Value{}, flawPoint
		case c == ',' && p.field.DecimalMark() == ',':
			digits[i] = '.'
		case c == '-' || c == '+', c == '.' && p.field.DecimalMark() == ',':
			return record.Value{}, field.FlawNotNumber
		}
	}
	v, err := record.ParseDecimal(string(digits))
	switch {
	case errors.Is(err, record.ErrOverflow):
		return v, field.FlawOverflow
	case err != nil:
		return v, field.FlawNotNumber
	case p.implied >= 0:
		v = v.WithScale(p.implied)
	}
	if negative {
		v = record.Neg(v)
	}
	return v, nil
}

// hasGap reports whether there is a space among a number's digits.
func hasGap(number string) bool {
	return strings.IndexByte(number, ' ') >= 0 && strings.Contains(strings.Trim(number, "+-() "), " ")
}
