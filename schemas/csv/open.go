package csv

import (
	"io"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/header"
	"github.com/chute/chute/schemas/internal/text"
)

// table is what the start of a file says about the rest.
type table struct {
	dialect
	fields  *field.Set
	columns []int // by field; -1 where it has none
	width   int   // cells that a row must have
	count   int   // cells of the header, with empty ones at its end
	titles  header.Titles
}

func (s *schema) Open(r io.Reader, file runctx.File) (schemas.Source, error) {
	in, err := text.Open(r, file.Size, s.Charset, s.MaxRecord)
	if err != nil {
		return nil, err
	}
	t, err := (&head{schema: s, in: in, candidates: s.separators}).find()
	if err != nil {
		return nil, err
	}
	return &source{schema: s, table: t, in: in, split: splitter{dialect: t.dialect}, file: file}, nil
}

func (h *head) find() (table, error) {
	if err := h.begin(); err != nil {
		return table{}, err
	}
	more, err := h.skipEmpty()
	switch {
	case err != nil:
		return table{}, err
	case !more && h.Fields == nil:
		return h.stringTable(&reading{dialect: dialect{separator: ","}}, nil), nil
	case !more:
		return table{dialect: dialect{separator: ","}, fields: h.Fields}, nil
	case h.headerLine > 0 && h.in.Line != h.headerLine:
		return table{}, &record.Error{Line: h.headerLine, Problem: "the header's line has no titles", Remedy: "correct the schema's `header`, or remove it"}
	case h.headerLine == headerNone:
		return h.byPosition()
	case h.Fields == nil:
		return h.byOwnTitles()
	default:
		return h.byDeclaredTitles()
	}
}

func (h *head) byPosition() (table, error) {
	places := header.PlacesOf(h.Def)
	first, err := h.widest(0, places.Fits)
	if err == nil {
		err = h.usable(&first)
	}
	if err != nil || h.Fields == nil {
		return h.stringTable(&first, make([]string, len(first.cells))), err
	}
	t := table{dialect: first.dialect, fields: h.Fields}
	t.columns, t.width = places.Columns(first.count)
	t.count = t.width
	return t, nil
}
