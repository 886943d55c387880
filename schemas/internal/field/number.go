package field

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/chute/chute/record"
)

// Flaws of numbers.
var (
	FlawNotNumber = &Flaw{"is not a number", "correct it; if it stands for no value, list it in `nulls`"}
	FlawOverflow  = &Flaw{"has more than 38 digits", "if it is an identifier, make the field's `type` string"}

	flawTwoWays  = &Flaw{"can be read two ways, as its mark may set off thousands or decimals", "set `decimal_mark` to \".\" or \",\" in the schema that reads the file"}
	flawBadMark  = &Flaw{"does not fit the schema's `decimal_mark`", "correct the number, or that key"}
	flawRounded  = &Flaw{"has lost its last digits to an exponent, as spreadsheets do to long numbers", "have the file saved with the number in full"}
	flawFraction = &Flaw{"is not a whole number", "correct it, or make the field's `type` decimal"}
	flawHugeInt  = &Flaw{"is too large for an int", "make the field's `type` decimal, or string if it is an identifier"}
)

// FitNumber returns a number with the field's type and scale.
func (f *Field) FitNumber(v record.Value) (record.Value, *Flaw) {
	switch {
	case f.Type.Kind == record.Int:
		if n, ok := v.Whole(); ok {
			return record.NewInt(n), nil
		}
		if _, err := v.Rescale(0); err != nil {
			return record.Value{}, flawFraction
		}
		return record.Value{}, flawHugeInt
	case f.scale < 0 || v.Scale() == f.scale:
		return v.Decimal(), nil
	}
	return Rescale(v, f.scale, "scale")
}

// Rescale gives a number the places that the named key asks for.
func Rescale(v record.Value, places int, key string) (record.Value, *Flaw) {
	switch v, err := v.Rescale(places); {
	case errors.Is(err, record.ErrPlaces):
		return record.Value{}, &Flaw{
			fmt.Sprintf("has more than %d decimal places", places),
			fmt.Sprintf("correct or round it first, or raise the field's `%s`", key),
		}
	case err != nil:
		return record.Value{}, FlawOverflow
	default:
		return v, nil
	}
}

// readNumber reads a number as people write them. mark is 0 if undeclared.
func readNumber(cell string, mark byte, pointGroups bool) (record.Value, *Flaw) {
	body, negative := cutSign(cell)
	body, exponent, ok := cutExponent(body)
	if !ok {
		return record.Value{}, FlawNotNumber
	}
	point := mark
	if mark == 0 {
		if point, ok = findMark(body, pointGroups); !ok {
			return record.Value{}, flawTwoWays
		}
	}
	v, flaw := readDigits(body, point)
	if flaw != nil {
		if _, other := readDigits(body, '.'+','-point); mark != 0 && other == nil {
			flaw = flawBadMark
		}
		return record.Value{}, flaw
	}
	// A spreadsheet signs its exponent. Programs that write 1.0E7 keep every digit.
	if exponent > v.Scale() && strings.Contains(strings.ToUpper(cell), "E+") {
		return record.Value{}, flawRounded
	}
	if negative {
		v = record.Neg(v)
	}
	return withExponent(v, exponent)
}

func withExponent(v record.Value, exponent int) (record.Value, *Flaw) {
	if v, err := v.WithExponent(exponent); err == nil {
		return v, nil
	}
	return record.Value{}, FlawOverflow
}

func cutSign(cell string) (body string, negative bool) {
	for _, sign := range [...]struct{ before, after string }{
		{"-", ""}, {"(", ")"}, {"", "-"}, {"\u2212", ""}, {"+", ""}, {"", "+"},
	} {
		if rest, ok := strings.CutPrefix(cell, sign.before); ok && strings.HasSuffix(rest, sign.after) {
			return strings.Trim(rest[:len(rest)-len(sign.after)], " "), sign.before != "+" && sign.after != "+"
		}
	}
	return cell, false
}

// cutExponent takes an exponent only with its sign or after a fraction, as 12E3 is more often a code.
func cutExponent(cell string) (body string, exponent int, ok bool) {
	at := strings.IndexAny(cell, "eE")
	if at < 0 {
		return cell, 0, true
	}
	n, err := strconv.ParseInt(cell[at+1:], 10, 16)
	return cell[:at], int(n), err == nil && strings.ContainsAny(cell, ".,+-")
}

// findMark tells the decimal mark from the number itself, if only one fits.
func findMark(body string, pointGroups bool) (mark byte, ok bool) {
	last := strings.LastIndexAny(body, ".,")
	if last < 0 {
		return '.', true
	}
	mark = body[last]
	other := '.' + ',' - mark
	if strings.IndexByte(body, mark) < last {
		return other, true
	}
	if mark == '.' && !pointGroups {
		return mark, true
	}
	_, asDecimals := readDigits(body, mark)
	_, asThousands := readDigits(body, other)
	return mark, asDecimals != nil || asThousands != nil
}

// readDigits reads digits with the given decimal mark. Before it they may be
// in groups, of three or as in India, set off by one kind of separator.
func readDigits(body string, mark byte) (record.Value, *Flaw) {
	var buffer [2 * record.MaxDigits]byte
	digits := buffer[:0]
	whole, fraction, _ := strings.Cut(body, string(rune(mark)))
	var separator rune
	group := 0
	for _, r := range whole {
		switch {
		case r >= '0' && r <= '9':
			digits, group = append(digits, byte(r)), group+1
			continue
		case separator == 0 && group >= 1 && group <= 3 && digits[0] != '0' && r != utf8.RuneError && strings.ContainsRune(".,' \u00a0\u202f\u2019", r):
		case separator != 0 && r == separator && (group == 3 || group == 2 && r == ','):
		default:
			return record.Value{}, FlawNotNumber
		}
		separator, group = r, 0
	}
	if separator != 0 && group != 3 || len(digits)+len(fraction) == 0 {
		return record.Value{}, FlawNotNumber
	}
	switch v, err := record.ParseDecimal(string(append(append(digits, '.'), fraction...))); {
	case errors.Is(err, record.ErrOverflow):
		return record.Value{}, FlawOverflow
	case err != nil:
		return record.Value{}, FlawNotNumber
	default:
		return v, nil
	}
}

// Exact reads a number as programs write them: with a point, and perhaps an exponent.
func Exact(number string) (record.Value, *Flaw) {
	v, err := record.ParseDecimal(number)
	if err == nil {
		return v, nil
	}
	at, exponent := strings.IndexAny(number, "eE"), 0
	if at >= 0 {
		const farOut = 1000
		if exponent, err = strconv.Atoi(number[at+1:]); exponent == 0 && err != nil {
			return record.Value{}, FlawNotNumber
		}
		exponent = min(max(exponent, -farOut), farOut)
		v, err = record.ParseDecimal(number[:at])
	}
	switch {
	case err == record.ErrNotNumber: //nolint:errorlint // it is never wrapped
		return record.Value{}, FlawNotNumber
	case err != nil:
		return record.Value{}, FlawOverflow
	}
	return withExponent(v, exponent)
}
