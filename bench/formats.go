package main

import (
	"bufio"
	"compress/gzip"
	"errors"
	"slices"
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
			yardstick: contestant{name: "an encoding/xml loop", baseline: true, resize: fifth}, other: onInput("plainloop", "xml"),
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
		{name: "xlsx in, by an excelize loop", against: "xlsx in", baseline: true, method: reading.by(onInput("plainloop", "xlsx")), resize: fifth, once: true},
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
