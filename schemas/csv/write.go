package csv

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/header"
	"github.com/chute/chute/schemas/internal/text"
)

type writer struct {
	*schema
	separator string
	stops     text.Stops
	columns   []header.Column
	prefix    []string // the first cells of a kind, which are written where no field is
}

var flawNeedsQuotes = &field.Flaw{Problem: "can't be written without quotes", Remedy: "remove `quote: none` from the schema, or change its `separator`"}

func (s *schema) Bind(from record.Layout) (schemas.Target, error) {
	fields, err := s.Match(from)
	if err != nil {
		return nil, err
	}
	w := s.newWriter(fields)
	var frame base.Frame
	if s.headerLine != headerNone && len(w.columns) > 0 {
		if frame.Head, err = w.header(); err != nil {
			return nil, err
		}
	}
	return s.NewTarget(fields, w.append, frame, frame)
}

func (s *schema) newWriter(fields *field.Set) *writer {
	separator := s.separators[0]
	return &writer{schema: s, separator: separator, stops: text.StopsAt(separator[0], byte(max(s.quote, 0))), columns: header.Written(s.Def, fields)}
}

func (w *writer) header() (string, error) {
	dst := []byte(strings.Repeat(w.LineEnd, int(max(w.headerLine-1, 0))))
	for i, c := range w.columns {
		if i > 0 {
			dst = append(dst, w.separator...)
		}
		var flaw *field.Flaw
		if dst, flaw = w.appendText(dst, c.Title, true); flaw != nil {
			return "", fmt.Errorf("the title \"%s\" %s; %s", record.Show(c.Title, false), flaw.Problem, flaw.Remedy)
		}
	}
	return string(dst) + w.LineEnd, nil
}

func (w *writer) append(dst []byte, values []record.Value, arena *record.Arena) ([]byte, *record.Error) {
	start, blank, mayLead := len(dst), true, w.headerLine == headerNone || len(w.columns) == 1
	for i, c := range w.columns {
		if i > 0 {
			dst = append(dst, w.separator...)
		}
		if c.Field == nil {
			if i < len(w.prefix) && w.prefix[i] != "" {
				dst, _ = w.appendCell(dst, w.prefix[i], false) // without it, the row is refused as not of its kind
				blank = false
			}
			continue
		}
		v, at := values[c.At], len(dst)
		var flaw *field.Flaw
		switch v.Kind() {
		case record.String:
			if dst, flaw = w.appendText(dst, v.Text(), mayLead); v.Text() != "" && c.Field.IsNull(v.Text()) {
				flaw = field.FlawLikeNull
			}
		case record.Null:
			dst, flaw = w.appendCell(dst, c.Field.Null(), mayLead)
		default:
			dst, flaw = c.Field.AppendText(dst, v)
			if cell := text.Of(dst[at:]); flaw == nil && c.Field.IsNull(cell) {
				flaw = field.FlawLikeNull
			} else if flaw == nil && w.needsQuotes(cell, mayLead) {
				dst, flaw = w.appendCell(dst[:at], arena.Keep(dst[at:]).Text(), mayLead)
			}
		}
		if flaw != nil {
			return dst, c.Field.Error(v.String(), flaw)
		}
		blank = blank && text.Trim(text.Of(dst[at:])) == ""
	}
	if blank && len(w.columns) > 0 {
		if w.quote == noQuote {
			return dst, &record.Error{
				Problem: "the record has no values, so without quotes it would be an empty row",
				Remedy:  "filter it out in the mapping, or remove `quote: none` from the schema",
			}
		}
		// Quotes around the first cell tell the record from an empty row.
		first, rest, more := strings.Cut(arena.Keep(dst[start:]).Text(), w.separator)
		if dst = w.appendQuoted(dst[:start], first); more {
			dst = append(append(dst, w.separator...), rest...)
		}
	}
	return append(dst, w.LineEnd...), nil
}

// appendText adds a cell of free text, which a spreadsheet could take for a formula.
func (w *writer) appendText(dst []byte, cell string, mayLead bool) ([]byte, *field.Flaw) {
	switch {
	case !mayBeFormula(cell):
	case w.Def.Spreadsheet == nil && isFormula(cell):
		return dst, flawFormula
	case w.forSpreadsheet() && needsGuard(cell):
		cell = "'" + cell
	}
	return w.appendCell(dst, cell, mayLead)
}

func (w *writer) appendCell(dst []byte, cell string, mayLead bool) ([]byte, *field.Flaw) {
	switch {
	case !w.needsQuotes(cell, mayLead):
		return append(dst, cell...), nil
	case w.quote == noQuote:
		return dst, flawNeedsQuotes
	}
	return w.appendQuoted(dst, cell), nil
}

// needsQuotes reports whether a cell would be misread without them. One that
// may be taken for a file's first row could also mislead as to its dialect.
func (w *writer) needsQuotes(cell string, mayLead bool) bool {
	for at := w.stops.Index(cell, 0); at < len(cell); at = w.stops.Index(cell, at+1) {
		if c := cell[at]; c == '\n' || c == '\r' || int(c) == w.quote || strings.HasPrefix(cell[at:], w.separator) {
			return true
		}
	}
	return mayLead && (strings.HasPrefix(cell, "\uFEFF") ||
		w.Def.Separator == nil && w.quote != noQuote && (hasLikelySeparator(cell) || strings.HasPrefix(cell, " ")))
}

func hasLikelySeparator(cell string) bool {
	return slices.ContainsFunc([]byte(cell), func(c byte) bool { return c == ',' || c == ';' || c == '\t' || c == '|' })
}

func (w *writer) appendQuoted(dst []byte, cell string) []byte {
	quote := byte(w.quote)
	dst = append(dst, quote)
	for {
		i := strings.IndexByte(cell, quote)
		if i < 0 {
			return append(append(dst, cell...), quote)
		}
		dst, cell = append(append(dst, cell[:i+1]...), quote), cell[i+1:]
	}
}
