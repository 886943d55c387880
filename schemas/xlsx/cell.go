package xlsx

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

type cellKind uint8

const (
	textCell cellKind = iota
	numberCell
	boolCell
	isoCell
	errorCell
	formulaCell // with no result
	sharedCell  // only until its text is looked up
)

func kindNamed(name string) (kind cellKind, known bool) {
	switch name {
	case "", "n":
		return numberCell, true
	case "s":
		return sharedCell, true
	case "str", "inlineStr":
		return textCell, true
	case "b":
		return boolCell, true
	case "d":
		return isoCell, true
	}
	return errorCell, name == "e"
}

// cell is one as it is stored. The zero cell is empty.
type cell struct {
	text   string
	format numberFormat
	column int // from 0
	kind   cellKind
	isSum  bool // of its own column
}

func (c *cell) isBlank() bool {
	return c.kind == textCell && !text.BeginsVisibly(c.text) && strings.TrimSpace(c.text) == ""
}

var (
	flawError     = &field.Flaw{Problem: "is an error of the spreadsheet", Remedy: "correct the cell; if it stands for no value, list it in `nulls`"}
	flawNoResult  = &field.Flaw{Problem: "is a formula that was never calculated", Remedy: "have the workbook opened in a spreadsheet, calculated and saved"}
	flawUnsound   = &field.Flaw{Problem: "is not a value of the type that its cell claims", Remedy: "have the workbook saved and sent again"}
	flawTiny      = &field.Flaw{Problem: "has more than 38 decimal places", Remedy: "round it in the workbook"}
	flawLostDigit = &field.Flaw{
		Problem: "is stored as a number of more than 15 digits, so its last ones can't be trusted",
		Remedy:  "have the column formatted as Text, and filled in again",
	}
)

// value is what the cell holds, as the type that it is stored as.
func (c *cell) value(dates dateSystem, arena *record.Arena) (record.Value, *field.Flaw) {
	switch c.kind {
	case textCell:
		return record.NewString(c.text), nil
	case numberCell:
		if c.format.meaning != plainNumber {
			return readSerial(c.text, c.format.meaning, dates, arena)
		}
		return readNumber(c.text)
	case boolCell:
		truth, err := strconv.ParseBool(c.text)
		if err != nil {
			return record.Value{}, flawUnsound
		}
		return record.NewBool(truth), nil
	case isoCell:
		return readISO(c.text, c.format.meaning, arena)
	case errorCell:
		return record.Value{}, flawError
	}
	return record.Value{}, flawNoResult
}

// shown is the text of a value that has a flaw, for an error and for `nulls`.
func (c *cell) shown(flaw *field.Flaw) string {
	switch flaw {
	case flawLeapDay:
		return "1900-02-29"
	case flawLostDigit:
		// A card number that has lost a digit no longer passes for one, but is as secret.
		return record.Hide(c.text)
	}
	return c.text
}

// readNumber rounds to 15 significant digits. What a file has beyond them is the noise of binary fractions.
func readNumber(stored string) (record.Value, *field.Flaw) {
	if len(stored) <= maxDigits {
		if v, err := record.ParseDecimal(stored); err == nil {
			return simplest(v), nil
		}
	}
	number, ok := parseFloat(stored)
	if !ok {
		return record.Value{}, flawUnsound
	}
	var buffer [32]byte
	digits, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], math.Abs(number), 'e', maxDigits-1, 64), []byte("e"))
	power, _ := strconv.Atoi(string(exponent))
	if power >= maxDigits {
		return record.Value{}, flawLostDigit
	}
	digits[1] = digits[0] // over the point
	coefficient, _ := strconv.ParseInt(string(digits[1:]), 10, 64)
	scale := maxDigits - 1 - power
	for ; scale > 0 && coefficient%10 == 0; scale-- {
		coefficient /= 10
	}
	if scale > record.MaxDigits {
		return record.Value{}, flawTiny
	}
	if number < 0 {
		coefficient = -coefficient
	}
	return simplest(record.NewDecimal(coefficient, scale)), nil
}

func simplest(v record.Value) record.Value {
	if v = v.Trimmed(0); v.Scale() == 0 {
		whole, _ := v.Whole()
		return record.NewInt(whole)
	}
	return v
}

// parseFloat refuses what only Go takes for a number, such as NaN and 0x1p4.
func parseFloat(stored string) (float64, bool) {
	number, err := strconv.ParseFloat(stored, 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) && !strings.ContainsAny(stored, "xX_")
}
