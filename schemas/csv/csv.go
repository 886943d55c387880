// Package csv reads and writes the format csv: rows of cells with a separator
// between them, as RFC 4180 has them and as spreadsheets and people do.
package csv

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
	"github.com/chute/chute/schemas/internal/header"
)

const headerNone = header.None

type schema struct {
	base.Schema
	separators []string // those that a file may have; the first is written
	quote      int      // a byte, or noQuote
	headerLine int64
	titles     *header.Finder
}

// Compile checks a definition of the format csv.
func Compile(name string, def *schemas.Definition) (schemas.Schema, error) {
	shared, err := base.Compile(name, def, base.Keys{
		Schema: "records encoding separator quote header decimal_mark nulls short_rows max_record line_end spreadsheet",
		Field:  "header nulls skip",
		Kind:   "starts_with",
	})
	s := &schema{Schema: shared}
	var misplaced error
	s.headerLine, misplaced = header.Line(def)
	err = errors.Join(err, definition.At(s.setQuote(), "quote"), definition.At(s.setSeparators(), "separator"), misplaced)
	if def.Records != nil {
		return compileKinds(s, err)
	}
	if s.Fields != nil {
		s.titles = header.NewFinder(s.Fields)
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

func (s *schema) forSpreadsheet() bool { return s.Def.Spreadsheet != nil && *s.Def.Spreadsheet }
