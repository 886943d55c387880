package csv

import (
	"errors"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/header"
	"github.com/chute/chute/schemas/internal/kinds"
	"github.com/chute/chute/schemas/internal/text"
)

// several is the kinds.Format of csv. Each kind's columns go by the order of its fields.
type several struct {
	whole *schema // without fields
	of    []layout
}

// layout is the columns of one kind.
type layout struct {
	*schema
	prefix  []string // starts_with, as cells
	columns []int    // by field
	least   int      // cells that a row must have
	// echoes are the computed fields at the end. They are written, but a row need not have them.
	echoes []int
}

func compileKinds(s *schema, err error) (schemas.Schema, error) {
	const remedy = "columns go by their order where there are `records`; remove it, and give a row of titles a kind with `skip: true`"
	if s.Def.Header != "" && s.headerLine != headerNone {
		err = errors.Join(err, definition.At(errors.New(remedy), "header"))
	}
	for _, kind := range s.Def.Records {
		for _, entry := range kind.Value.Fields {
			if entry.Value.Header != nil {
				err = errors.Join(err, definition.At(errors.New(remedy), "records", kind.Name, "fields", entry.Name, "header"))
			}
		}
	}
	if s.headerLine = headerNone; err != nil {
		return nil, err
	}
	return kinds.Compile(s.Schema, &several{whole: s})
}

func (*several) HasPlace(kind *kinds.Kind, entry int) bool {
	for ; entry < len(kind.Def.Fields); entry++ {
		if kind.NeedsPlace(entry) {
			return true
		}
	}
	return false
}

func (f *several) LayOut(kind *kinds.Kind) error {
	own := *f.whole
	own.Schema = kind.Reading
	l := layout{schema: &own, prefix: f.whole.cellsOf(kind.Def.StartsWith)}
	for column, entry := range own.Def.Fields {
		switch def := &entry.Value; {
		case def.Value != "" && !slices.Contains(formula.Mentioned(def.Value).Names, "file"):
			l.echoes = append(l.echoes, len(l.columns))
		case def.Value == "" && !def.Optional:
			l.least = column + 1
		}
		if !entry.Value.Skip {
			l.columns = append(l.columns, column)
		}
	}
	f.of = append(f.of, l)
	return nil
}

// cellsOf splits a starts_with at the first of the possible separators that it has.
func (s *schema) cellsOf(prefix string) []string {
	for _, separator := range s.separators {
		if strings.Contains(prefix, separator) {
			return strings.Split(prefix, separator)
		}
	}
	return []string{prefix}
}

const lineClue = 0

func (*several) Clues() record.Layout {
	// They may hold any field, so they are as sensitive as the most sensitive.
	cell := record.Type{Kind: record.String, Sensitive: true}
	return record.Layout{lineClue: {Name: "line", Type: cell}, {Name: "cells", Type: record.ListOf(cell)}}
}

func (f *several) Writer(kind *kinds.Kind, fields *field.Set) (base.Writer, error) {
	l := &f.of[kind.Index]
	w := l.newWriter(fields)
	if w.prefix = l.prefix; len(w.columns) == 0 {
		w.columns = make([]header.Column, len(l.prefix))
	}
	return w.append, nil
}

func (f *several) NewRereader() kinds.Rereader {
	return f.newRecord(dialect{separator: f.whole.separators[0], quote: f.whole.quote})
}

// anyRecord is a row whose kind is not yet known.
type anyRecord struct {
	format *several
	dialect
	raw   string
	row   row
	arena record.Arena
}

func (f *several) newRecord(d dialect) *anyRecord {
	return &anyRecord{format: f, dialect: d, row: row{most: maxColumns}}
}

// take scans the first row of data, and returns its length.
func (r *anyRecord) take(data string) int {
	r.arena.Reset()
	r.raw = data[:r.scan(data, &r.row, &r.arena)]
	return len(r.raw)
}

func (r *anyRecord) Reread(written []byte) {
	r.take(text.Of(written[:len(written)-len(r.format.whole.LineEnd)]))
}

func (r *anyRecord) cell(column int) string {
	switch {
	case column >= len(r.row.cells):
		return ""
	case r.format.whole.forSpreadsheet():
		return unguard(r.row.cells[column])
	}
	return r.row.cells[column]
}

// StartsWith goes by cells, so that quotes and the file's separator make no difference.
func (r *anyRecord) StartsWith(kind *kinds.Kind) bool {
	prefix := r.format.of[kind.Index].prefix
	last := len(prefix) - 1
	for i, want := range prefix[:last] {
		if r.cell(i) != want {
			return false
		}
	}
	return strings.HasPrefix(r.cell(last), prefix[last])
}

func (r *anyRecord) Field(kind *kinds.Kind, i int) record.Value {
	l := &r.format.of[kind.Index]
	v, _ := l.Fields.Fields[i].Read(r.cell(l.columns[i]), r.separator == ";")
	return v
}

func (r *anyRecord) Clue(i int) record.Value {
	if i == lineClue {
		return record.NewString(strings.TrimRight(r.raw, "\r\n"))
	}
	cells := r.arena.Values(len(r.row.cells))
	for column := range cells {
		cells[column] = record.NewString(r.cell(column))
	}
	return record.NewList(cells)
}
