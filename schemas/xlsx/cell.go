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

func cellAttributes(p part) (place, kind, style string) {
	for i := range p.Attrs {
		switch a := &p.Attrs[i]; {
		case a.Prefix != "":
		case a.Name == "r":
			place = a.Value
		case a.Name == "t":
			kind = a.Value
		case a.Name == "s":
			style = a.Value
		}
	}
	return place, kind, style
}

// readCell reads the inside of a cell, and adds the cell to the row if it holds something.
func (r *rows) readCell(column int, typeName, style string) (err error) {
	c := cell{column: column}
	var known bool
	if c.kind, known = kindNamed(typeName); !known {
		return r.badCell(column, "is of an unknown type")
	}
	// Without its format, a date would pass for a number.
	if index, ok := parseCount(style); ok && index < len(r.book.formats) {
		c.format = r.book.formats[index]
	} else if style != "" && style != "0" && c.kind == numberCell && r.book.formats != nil {
		return r.badCell(column, "has a style that the workbook lacks")
	}
	var isFormula, hasValue, isInline bool
	r.content = r.content[:0]
	for p := r.part; ; {
		var found bool
		if found, err = p.child(); !found {
			break
		}
		switch {
		case p.Name == "v" && !isInline:
			var value string
			if value, err = p.Content(); c.kind == textCell {
				r.content = appendUnescaped(r.content[:0], value)
			} else {
				r.content = append(r.content[:0], strings.TrimSpace(value)...)
			}
			hasValue = c.kind == textCell || len(r.content) > 0
		case p.Name == "is":
			c.kind, hasValue, isInline = textCell, true, true
			r.content, err = r.book.appendRich(r.content[:0], p)
		case p.Name == "f":
			var formula string
			formula, err = p.Content()
			isFormula, c.isSum = true, sumsOwnColumn(formula, column)
		default:
			err = p.Skip()
		}
		if err != nil {
			break
		}
	}
	switch content := text.Of(r.content); {
	case err != nil:
		return err
	// A program that leaves calculating to Excel puts a 0 in the place of each result.
	case isFormula && (!hasValue || r.book.uncalculated && c.kind == numberCell && content == "0"):
		c.kind = formulaCell
	case content == "":
		return nil
	case c.kind == sharedCell:
		index, ok := parseCount(content)
		if !ok || index >= len(r.book.shared) {
			return r.badCell(column, "names shared text that the workbook lacks")
		}
		if c.kind, c.text = textCell, r.book.shared[index]; c.text == "" {
			return nil
		}
	default:
		c.text = r.arena.Keep(r.content).Text()
	}
	r.cells, r.size = append(r.cells, c), r.size+len(c.text)
	return nil
}

func (r *rows) badCell(column int, problem string) error {
	return damaged("cell %s of the sheet %s %s", cellName(column, r.number), r.sheet, problem)
}
