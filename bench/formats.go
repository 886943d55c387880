package main

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// format is one way to write the varied cards. To measure another, add it to formats.
type format struct {
	name, schema string
	files        map[string]string // that the schema needs
	cards        document
	yardstick    contestant // another program that reads it, with the same result
	other        setup      // of that program
}

var ndjsonCards = framing{between: "\n", tail: "\n"}.cards(variedCard, card.appendObject)

func formats() []format {
	fields := cardFields(nil)
	duckDB := contestant{name: "DuckDB", peer: "duckdb"}
	return []format{
		{name: "CSV", schema: "format: csv\n" + fields, cards: asCSV(variedCard)},
		{name: "fixed", schema: "format: fixed\n" + cardFields(cardWidths), cards: framing{}.cards(variedCard, card.appendFixed)},
		{
			name: "copybook", schema: "format: copybook\ncopybook: schemas/card.cpy\n" + fields,
			files: map[string]string{"schemas/card.cpy": cardCopybook()}, cards: framing{}.cards(variedCard, card.appendEBCDIC),
		},
		{name: "NDJSON", schema: "format: ndjson\n" + fields, cards: ndjsonCards, yardstick: duckDB, other: duckDBOnJSON("newline_delimited")},
		{
			name: "JSON", schema: "format: json\n" + fields, cards: framing{"[", ",\n", "]\n"}.cards(variedCard, card.appendObject),
			yardstick: duckDB, other: duckDBOnJSON("array"),
		},
		{
			name: "XML", schema: "format: xml\npath: /cards/card\n" + fields,
			cards:     framing{`<?xml version="1.0" encoding="UTF-8"?>` + "\n<cards>", "", "</cards>\n"}.cards(variedCard, card.appendElement),
			yardstick: contestant{name: "an encoding/xml loop", baseline: true, resize: fifth}, other: onInput("xmlloop"),
		},
	}
}

// formatRows read each format as W5 reads CSV, and write each from CSV with no mapping.
func formatRows() []contestant {
	var in, out []contestant
	for _, f := range formats() {
		reading := conversion{input: f.cards, schema: f.schema, files: f.files}
		in = append(in, contestant{name: f.name + " in", method: reading.byChute})
		if y := f.yardstick; f.other != nil {
			y.name, y.against, y.method = f.name+" in, by "+y.name, f.name+" in", reading.by(f.other)
			in = append(in, y)
		}
		out = append(out, contestant{name: f.name + " out", method: conversion{mapping: unchanged, target: f.schema, files: f.files, want: f.cards}.byChute})
	}
	workbook := "format: xlsx\n" + cardFields(nil)
	reading := conversion{input: cardWorkbook, schema: workbook}
	writing := conversion{mapping: unchanged, target: workbook, decode: workbookText, want: framing{head: cardsHeader}.cards(variedCard, card.appendCells)}
	return slices.Concat(in, []contestant{
		{name: "xlsx in", method: reading.byChute, resize: fifth},
		{name: "xlsx in, by an excelize loop", against: "xlsx in", baseline: true, method: reading.by(onInput("xlsxloop")), resize: fifth, once: true},
		{name: "gzip in", method: conversion{input: gzipped(asCSV(variedCard))}.byChute, note: "CSV"},
	}, out, []contestant{{name: "xlsx out", method: writing.byChute, resize: fifth}})
}

func gzipped(plain document) document {
	return func(out *bufio.Writer, first, rows int) error {
		packer, err := gzip.NewWriterLevel(out, gzip.BestSpeed)
		if err != nil {
			return err
		}
		return errors.Join(plain.write(packer, first, rows), packer.Close())
	}
}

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

func duckDBOnJSON(layout string) setup {
	return func(_ context.Context, t *trial, _ string) (command, error) {
		return t.peer("duckdb", "", []string{"JSON_FORMAT=" + layout}, "-f", "duckdb-json.sql")
	}
}
