package csv

import (
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

// splitter finds the ends of rows by hopping from quote to quote.
type splitter struct {
	dialect
	at     int
	opened int // the position after the quote of the cell that it is in, or 0
	end    int
}

func (s *splitter) Reset() { *s = splitter{dialect: s.dialect} }

func (s *splitter) Scan(data []byte) int {
	all := text.Of(data)
	for s.at < len(data) {
		quote := len(data)
		if s.quote != noQuote {
			quote = text.IndexNear(all, s.at, byte(s.quote))
		}
		if s.opened == 0 {
			if n := text.AfterLastLine(data[s.at:quote]); n > 0 {
				s.end = s.at + n
			}
		}
		if s.at = quote; quote == len(data) || s.opened != 0 && quote+1 == len(data) {
			break // a quote at the very end may be the first of two
		}
		switch s.at++; {
		case s.opened == 0 && s.startsCell(all[:quote]):
			s.opened = s.at
		case s.opened != 0 && data[s.at] == byte(s.quote):
			s.at++
		default:
			s.opened = 0
		}
	}
	return s.end
}

func (d *dialect) startsCell(before string) bool {
	if before == "" || before[len(before)-1] == '\n' || before[len(before)-1] == '\r' || d.isSeparator(before[len(before)-1]) {
		return true
	}
	if d.spaced {
		before = strings.TrimSuffix(before, " ")
	}
	return strings.HasSuffix(before, d.separator)
}

func (s *splitter) TooLong(data []byte, line int64, limit int) *record.Error {
	if s.opened == 0 {
		return text.TooLong(line, limit)
	}
	return &record.Error{
		Line:    line + text.Lines(text.Of(data[:s.opened])),
		Problem: "a quote opens a value and is not closed within " + definition.Size(limit).String(),
		Remedy:  remedyQuote + "; if the value is that long, raise `max_record`",
	}
}

// lineSplitter takes every line for a row.
func lineSplitter() *splitter { return &splitter{dialect: dialect{quote: noQuote}} }
