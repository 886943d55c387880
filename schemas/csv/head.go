package csv

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/header"
	"github.com/chute/chute/schemas/internal/text"
)

const (
	maxColumns   = 16384 // as in spreadsheets
	maxTitleRows = header.MaxTitleRows
)

// head looks through the start of a file for its dialect and columns.
type head struct {
	*schema
	in         *text.Input
	candidates []string // separators
	arena      record.Arena
}

// reading is a row as one dialect has it.
type reading struct {
	dialect
	row
	raw string
}

// peekLine returns the line at an offset, and its length with its line end: 0 at the file's end.
func (h *head) peekLine(offset int) (line string, n int, err error) {
	data, err := h.in.Peek(offset, lineSplitter())
	line, rest, _ := text.CutLine(data)
	return line, len(data) - len(rest), err
}

// begin passes over Excel's sep= line, and the lines before a numbered header.
func (h *head) begin() error {
	line, n, err := h.peekLine(0)
	if strings.Contains(line, "\x00") && h.headerLine != headerNone || strings.HasPrefix(line, "\x00") || strings.Count(line, "\x00")*3 > len(line) {
		return &record.Error{
			Line: 1, Problem: "the file is not " + h.in.Charset.Name + " text, as it has zero bytes",
			Remedy: "if it is a workbook or an archive, save it as CSV; if it is UTF-16, set the schema's `encoding` to utf-16le or utf-16be",
		}
	}
	if separator, ok := announcedSeparator(line); ok && h.canSeparate(separator) {
		if h.in.Skip(n); h.Def.Separator == nil {
			h.candidates = []string{separator}
		}
	}
	for err == nil && n > 0 && h.in.Line < h.headerLine {
		_, n, err = h.peekLine(0)
		h.in.Skip(n)
	}
	return err
}

func announcedSeparator(line string) (string, bool) {
	const prefix = "sep="
	if line = strings.Trim(line, `"`); len(line) <= len(prefix) || !strings.EqualFold(line[:len(prefix)], prefix) {
		return "", false
	}
	return line[len(prefix):], true
}

// skipEmpty passes over rows with no values, and reports whether any other follows.
func (h *head) skipEmpty() (more bool, err error) {
	for {
		line, n, err := h.peekLine(0)
		if err != nil || n == 0 || !h.isEmpty(line) {
			return n > 0, err
		}
		h.in.Skip(n)
	}
}

func (h *head) isEmpty(line string) bool {
	if strings.Trim(line, " \t"+strings.Join(h.candidates, "")+string(rune(h.quote))) != "" {
		return false
	}
	return slices.ContainsFunc(h.candidates, func(separator string) bool {
		d, r := dialect{separator: separator, quote: h.quote}, row{most: maxColumns}
		d.scan(line, &r, &h.arena)
		return r.isEmpty()
	})
}

// read scans the row at an offset with one separator. A row that has no end
// that way comes back with its quote unclosed.
func (h *head) read(offset int, separator string) (reading, error) {
	r, err := h.readAs(offset, dialect{separator: separator, quote: h.quote})
	if err != nil || h.Def.Separator != nil || h.headerLine == headerNone || !strings.Contains(r.raw, separator+" ") {
		return r, err
	}
	spaced, err := h.readAs(offset, dialect{separator: separator, quote: h.quote, spaced: true})
	if spaced.count > 1 && strings.Count(spaced.raw, separator+" ") >= spaced.count-1 && !slices.ContainsFunc(r.cells[1:], isTight) {
		return spaced, err
	}
	return r, err
}

func isTight(cell string) bool { return cell != "" && cell[0] != ' ' }

func (h *head) readAs(offset int, d dialect) (reading, error) {
	r, split := reading{dialect: d, row: row{most: maxColumns, cells: make([]string, 0, 16)}}, &splitter{dialect: d}
	data, err := h.in.Peek(offset, split)
	if _, tooLong := errors.AsType[*record.Error](err); tooLong && split.opened != 0 {
		r.cells, r.fault = append(r.cells, ""), unclosed
		return r, nil
	}
	r.raw = data[:d.scan(data, &r.row, &h.arena)]
	return r, err
}

// widest reads the row at an offset with the separator that suits it best. fits
// may be nil, or says which counts of cells are expected.
func (h *head) widest(offset int, fits func(cells int) bool) (best reading, err error) {
	rank := func(is bool) int {
		if is {
			return 1
		}
		return 0
	}
	// In a tie the comma loses, as it is the likeliest to be part of the text.
	merits := func(r *reading) []int {
		return []int{rank(r.fault == soundQuotes), rank(fits != nil && fits(r.count)), r.quoted, r.count, rank(r.count > 1 && r.separator != ",")}
	}
	for i, separator := range h.candidates {
		if i > 0 && best.fault == soundQuotes && !strings.Contains(best.raw, separator) && fits == nil {
			continue
		}
		r, err := h.read(offset, separator)
		if err != nil {
			return r, err
		}
		if i == 0 || slices.Compare(merits(&r), merits(&best)) > 0 {
			best = r
		}
	}
	return best, nil
}

// usable says why the row that comes next can't be trusted to give the columns, or is nil.
func (h *head) usable(r *reading) error {
	if err := r.quoteError(h.in.Line); err != nil {
		return err
	}
	switch {
	case len(r.raw) > h.MaxRecord+len("\r\n"):
		return text.TooLong(h.in.Line, h.MaxRecord)
	case r.beyond:
		return h.errorf("check the schema's `separator`", "the row has more than %d columns", maxColumns)
	}
	return nil
}

func (h *head) errorf(remedy, problem string, args ...any) *record.Error {
	return &record.Error{Line: h.in.Line, Problem: record.Safe(fmt.Sprintf(problem, args...)), Remedy: remedy}
}
