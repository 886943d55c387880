package main

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// The columns of a card, in the order of card.values.
var (
	cardNames  = strings.Split(strings.TrimSpace(cardsHeader), ",")
	cardWidths = []int{4, 10, 16, 10, 8, 3, merchantWidth, 4, 8}
	cardKeys   = []string{
		"required: true", "required: true", "sensitive: true", `type: date, format: "%m/%d/%Y"`,
		"type: decimal, scale: 2, required: true", "type: string", "type: string", "type: int", "type: string",
	}
)

const amountColumn, mccColumn = 4, 7

func cardFields(widths []int) string {
	fields := "fields:\n"
	for i, name := range cardNames {
		if fields += "  " + name + ": {" + cardKeys[i]; widths != nil {
			fields += ", width: " + strconv.Itoa(widths[i])
		}
		fields += "}\n"
	}
	return fields
}

// values are a card's texts, none of which needs escaping in JSON.
func (c card) values() [9]string {
	return [...]string{
		c.partner, c.id, c.number.in, c.date.in, inUnits(c.cents), c.currency.in, strings.Trim(c.merchant.in, `"`), strconv.FormatInt(c.merchant.mcc, 10), c.status,
	}
}

var spaces = strings.Repeat(" ", merchantWidth)

func (c card) appendFixed(row []byte) []byte {
	for i, value := range c.values() {
		if padding := cardWidths[i] - len(value); i == amountColumn {
			row = appendAll(row, "00000000"[:padding], value)
		} else {
			row = appendAll(row, value, spaces[:padding])
		}
	}
	return append(row, '\n')
}

// cardCopybook has the widths of fixed, but for a packed amount.
func cardCopybook() string {
	copybook := "       01  CARD.\n"
	for i, name := range cardNames {
		picture := fmt.Sprintf("X(%d)", cardWidths[i])
		switch i {
		case amountColumn:
			picture = "S9(9)V99 COMP-3"
		case mccColumn:
			picture = "9(4)"
		}
		copybook += fmt.Sprintf("           05  %s PIC %s.\n", name, picture)
	}
	return copybook
}

var inEBCDIC = func() (ascii [128]byte) {
	for r := range ascii {
		ascii[r], _ = charmap.CodePage037.EncodeRune(rune(r))
	}
	return ascii
}()

func (c card) appendEBCDIC(row []byte) []byte {
	for i, value := range c.values() {
		if i == amountColumn {
			row, _ = hex.AppendDecode(row, fmt.Appendf(nil, "%011dc", c.cents)) // decimal digits and a sign are hex digits
			continue
		}
		for _, r := range value + spaces[:cardWidths[i]-len(value)] {
			row = append(row, inEBCDIC[r])
		}
	}
	return row
}

func (c card) appendObject(row []byte) []byte {
	before := `{"`
	for i, value := range c.values() {
		quote := `"`
		if i == amountColumn || i == mccColumn {
			quote = ""
		}
		row, before = appendAll(row, before, cardNames[i], `":`, quote, value, quote), `,"`
	}
	return append(row, '}')
}

func (c card) appendElement(row []byte) []byte {
	row = append(row, "<card>"...)
	for i, value := range c.values() {
		row = appendAll(row, "<", cardNames[i], ">", strings.ReplaceAll(value, "&", "&amp;"), "</", cardNames[i], ">")
	}
	return append(row, "</card>"...)
}
