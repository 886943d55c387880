package csv

import (
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

const noQuote = -1

// dialect is how one file sets off its cells.
//
// A quote opens a cell only as its first character, and anywhere else in an
// unquoted cell it is text. The splitter and scan both go by that rule.
type dialect struct {
	separator string
	quote     int
	spaced    bool // a space after the separator is part of it
}

func (d *dialect) isSeparator(c byte) bool { return len(d.separator) == 1 && c == d.separator[0] }

const remedyQuote = "close it, and double each quote inside; if the file quotes nothing, set `quote: none` in the schema"

// row is one scanned row. Its cells point into the text, or into an arena.
type row struct {
	cells  []string // no more than most
	most   int
	count  int   // of all its cells
	beyond bool  // a cell past most has a value
	quoted int   // cells in quotes
	lines  int64 // line ends within quotes
	ended  bool  // by a line end

	// The first cell whose quotes are wrong.
	fault     quoteFault
	faultCell int
	faultLine int64 // from the row's first
}

type quoteFault uint8

const (
	soundQuotes quoteFault = iota
	strayQuote             // text follows the closing quote
	runaway                // so it does, lines later: the quote was probably never closed
	unclosed
)

// scan reads the row at the start of data, and returns its length with its line end.
func (d *dialect) scan(data string, r *row, arena *record.Arena) int {
	*r = row{cells: r.cells[:0], most: r.most}
	separator := d.separator[0]
	at := d.scanPlain(data, r)
	if r.ended {
		return at
	}
	cells, count := r.cells, len(r.cells)
	for {
		var cell string
		if start := at; at < len(data) && int(data[at]) == d.quote {
			cell, at = d.quotedCell(data, at, r, count, arena)
		} else {
			at = d.cellEnd(data, at)
			cell = data[start:at]
		}
		if count++; count <= r.most {
			cells = append(cells, cell)
		} else if text.Trim(cell) != "" {
			r.beyond = true
		}
		if at == len(data) || data[at] != separator {
			n := text.LineEnd(data[at:])
			r.cells, r.count, r.ended = cells, count, n > 0
			return at + n
		}
		if at += len(d.separator); d.spaced && at < len(data) && data[at] == ' ' {
			at++
		}
	}
}

// scanPlain takes a row's cells as far as they hold no quote, and returns where the next begins.
func (d *dialect) scanPlain(data string, r *row) (start int) {
	if len(d.separator) > 1 || d.spaced || data == "" || int(data[0]) == d.quote {
		return 0
	}
	line, rest, ended := text.CutLine(data)
	if quote := strings.IndexByte(line, byte(d.quote)); quote >= 0 {
		line, ended = line[:quote], false
	}
	room := r.cells[:min(cap(r.cells), r.most)]
	n, start := text.Split(room, line, d.separator[0])
	if ended && n < len(room) {
		room[n], n, start = line[start:], n+1, len(data)-len(rest)
		r.count, r.ended = n, true
	}
	r.cells = room[:n]
	return start
}

// cellEnd is the position of the next separator or line end.
func (d *dialect) cellEnd(data string, at int) int {
	stops := text.StopsAt(d.separator[0], d.separator[0])
	for at = stops.Index(data, at); at < len(data); at = stops.Index(data, at+1) {
		if data[at] == '\n' || data[at] == '\r' || strings.HasPrefix(data[at:], d.separator) {
			break
		}
	}
	return at
}

func (d *dialect) quotedCell(data string, open int, r *row, index int, arena *record.Arena) (cell string, end int) {
	quote, doubled, fault := byte(d.quote), 0, soundQuotes
	at := text.StopsAt(quote, quote).Index(data, open+1)
	if at+1 < len(data) && data[at] == quote && (d.isSeparator(data[at+1]) || text.LineEnd(data[at+1:]) > 0) {
		r.quoted++
		return data[open+1 : at], at + 1 // as most are
	}
	for {
		if at = text.IndexNear(data, at, quote); at == len(data) {
			cell, end, fault = data[open+1:], len(data), unclosed
			break
		}
		if at++; at == len(data) || data[at] != quote {
			cell, end = data[open+1:at-1], d.cellEnd(data, at)
			break
		}
		at, doubled = at+1, doubled+1
	}
	lines := text.Lines(cell)
	if fault == soundQuotes && text.Trim(data[at:end]) != "" {
		if cell, doubled, fault = data[open:end], 0, strayQuote; lines > 0 {
			fault = runaway
		}
	}
	if fault > r.fault {
		r.fault, r.faultCell, r.faultLine = fault, index, r.lines
	}
	r.quoted, r.lines = r.quoted+1, r.lines+lines
	if doubled > 0 && fault == soundQuotes {
		cell = undouble(cell, quote, arena.Bytes(len(cell)-doubled))
	}
	return cell, end
}

func undouble(cell string, quote byte, into []byte) string {
	for rest := into; ; {
		i := strings.IndexByte(cell, quote)
		if i < 0 {
			copy(rest, cell)
			return text.Of(into)
		}
		rest, cell = rest[copy(rest, cell[:i+1]):], cell[i+2:]
	}
}

// isEmpty reports whether the row is spacing rather than a record. A record of
// empty values is told from that by quotes around its first cell alone.
func (r *row) isEmpty() bool {
	for _, cell := range r.cells {
		if text.Trim(cell) != "" || r.quoted > 0 && cell != "" {
			return false
		}
	}
	return !r.beyond && r.fault == soundQuotes && (r.quoted == 0 || r.quoted == r.count && r.count > 1)
}

// extent is the count of cells up to the last that has a value, and filled of those that have.
func (r *row) extent() (extent, filled int) {
	for i, cell := range r.cells {
		if text.Trim(cell) != "" {
			extent, filled = i+1, filled+1
		}
	}
	return extent, filled
}

// quoteError is the error for a row that begins on the given line and may have
// swallowed those after it, or nil.
func (r *row) quoteError(line int64) *record.Error {
	if r.fault < runaway {
		return nil
	}
	return &record.Error{Line: line + r.faultLine, Problem: "a quote opens a value and is never closed", Remedy: remedyQuote}
}
