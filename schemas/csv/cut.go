package csv

import (
	"slices"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/text"
)

// Cut implements schemas.Cutter.
func (s *source) Cut(chunk *schemas.Chunk, index int) schemas.Cut {
	var arena record.Arena
	r := row{most: s.width}
	for data := text.Of(chunk.Data); data != ""; {
		n := s.scan(data, &r, &arena)
		if !r.isEmpty() {
			if index--; index < 0 {
				line := strings.TrimRight(data[:n], "\r\n")
				return schemas.Cut{Text: line, Cells: s.cellsOf(line, &arena), Fits: r.count == s.count && !r.beyond && r.fault == soundQuotes}
			}
		}
		data = data[n:]
	}
	return schemas.Cut{}
}

func (s *source) cellsOf(line string, arena *record.Arena) (cells []schemas.Cell) {
	for at := 0; at <= len(line) && len(cells) < maxColumns; at += len(s.separator) {
		if s.spaced && at > 0 && strings.HasPrefix(line[at:], " ") {
			at++
		}
		column := len(cells)
		cell := schemas.Cell{Span: schemas.Span{Start: at, End: s.cellEnd(line, at)}, Field: schemas.Surplus}
		if at < len(line) && int(line[at]) == s.quote {
			_, cell.End = s.quotedCell(line, at, new(row), column, arena)
		}
		if column < s.width {
			cell.Field = schemas.Unread
		}
		at, cells = cell.End, append(cells, cell)
	}
	// Two fields can read one column, and only one of them be sensitive.
	columns := slices.Clone(cells)
	for field, column := range s.columns {
		switch {
		case column < 0 || column >= len(columns):
		case cells[column].Field < 0:
			cells[column].Field = field
		default:
			cells = append(cells, schemas.Cell{Span: columns[column].Span, Field: field})
		}
	}
	return cells
}
