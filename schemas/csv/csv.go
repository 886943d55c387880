// Package csv reads and writes the format csv: rows of cells with a separator
// between them, as RFC 4180 has them and as spreadsheets and people do.
package csv

import (
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
)

// Values of headerLine that are no line.
const (
	headerAnywhere = 0
	headerNone     = -1
)

type schema struct {
	base.Schema
	separators []string // those that a file may have; the first is written
	quote      int      // a byte, or noQuote
	headerLine int64
	titles     titleIndex
}

// Compile checks a definition of the format csv.
func Compile(name string, def *schemas.Definition) (schemas.Schema, error) {
	shared, err := base.Compile(name, def, base.Keys{
		Schema: "encoding separator quote header decimal_mark nulls short_rows max_record line_end spreadsheet",
		Field:  "header nulls skip",
	})
	s := &schema{Schema: shared}
	err = errors.Join(err, definition.At(s.setQuote(), "quote"), definition.At(s.setSeparators(), "separator"), definition.At(s.setHeader(), "header"))
	for _, entry := range def.Fields {
		if entry.Value.Header != nil && (s.headerLine == headerNone || len(entry.Value.Header) == 0) {
			err = errors.Join(err, definition.At(errors.New("needs a title, and a schema without `header: false`"), "fields", entry.Name, "header"))
		}
	}
	if s.Fields != nil {
		s.titles = indexTitles(s.Fields)
	}
	return s, err
}

func (s *schema) setQuote() error {
	switch quote := s.Def.Quote; {
	case quote == nil:
		s.quote = '"'
	case *quote == "" || *quote == "none" || *quote == "false":
		s.quote = noQuote
	case len(*quote) == 1 && strings.Contains("\"'`^~", *quote):
		s.quote = int((*quote)[0])
	default:
		return errors.New("must be one of \" ' ` ^ ~, or none")
	}
	return nil
}

func (s *schema) setSeparators() error {
	switch given := s.Def.Separator; {
	case given == nil && s.Def.DecimalMark == ",":
		s.separators = []string{";", ",", "\t", "|"}
	case given == nil:
		s.separators = []string{",", ";", "\t", "|"}
	case *given == "tab" || *given == `\t`:
		s.separators = []string{"\t"}
	case s.canSeparate(*given):
		s.separators = []string{*given}
	default:
		return errors.New("must be tab or one character, other than a letter, a digit, a line end or the quote")
	}
	return nil
}

func (s *schema) canSeparate(separator string) bool {
	r, size := utf8.DecodeRuneInString(separator)
	return size == len(separator) && r != utf8.RuneError && int(r) != s.quote &&
		!unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("\r\n\x00\x1a\uFEFF", r)
}

func (s *schema) setHeader() (err error) {
	const lastLine = 1_000_000
	switch strings.ToLower(s.Def.Header) {
	case "", "true":
		s.headerLine = headerAnywhere
	case "false":
		s.headerLine = headerNone
	default:
		if s.headerLine, err = strconv.ParseInt(s.Def.Header, 10, 64); err != nil || s.headerLine < 1 || s.headerLine > lastLine {
			return errors.New("must be false, or the number of the header's line from 1")
		}
	}
	return nil
}

func (s *schema) Readable() error { return nil }

func (s *schema) forSpreadsheet() bool { return s.Def.Spreadsheet != nil && *s.Def.Spreadsheet }
