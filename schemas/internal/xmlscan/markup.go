package xmlscan

import (
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

// section is markup in which a < means nothing.
type section struct{ opener, closer string }

var (
	comment     = section{"<!--", "-->"}
	cdata       = section{"<![CDATA[", "]]>"}
	instruction = section{"<?", "?>"}
	doctype     = section{"<!DOCTYPE", ">"}
)

// sectionAt finds the section that view begins with, which is the zero one if there is none.
func sectionAt(view string) (found section, size int, err error) {
	for _, c := range [...]section{comment, cdata, instruction, doctype} {
		if rest, ok := strings.CutPrefix(view, c.opener); ok && strings.Contains(rest, c.closer) {
			return c, len(c.opener) + strings.Index(rest, c.closer) + len(c.closer), nil
		} else if ok || strings.HasPrefix(c.opener, view) {
			return c, 0, errShort
		}
	}
	return section{}, 0, nil
}

// markup reads what begins with <! or <?.
func (s *Scanner) markup(view string) (kind Kind, size int, err error) {
	found, size, err := sectionAt(view)
	if err != nil {
		return 0, 0, err
	}
	inside, reached := view[len(found.opener):size-len(found.closer)], inProlog
	switch {
	case found == comment && (strings.Contains(inside, "--") || strings.HasSuffix(inside, "-")):
		err = s.malformed(0, correctIt, "a comment has -- in it")
	case found == comment:
	case found == instruction:
		err = s.checkInstruction(view[:size])
	case found == cdata && len(s.open) > 0:
		kind, s.Text = Text, s.withLineFeeds(inside)
	case found == doctype && s.stage < afterDoctype:
		size, err = s.doctype(view)
		reached = afterDoctype
	default:
		err = s.malformed(0, correctIt, "<! begins nothing that is allowed here")
	}
	if err == nil {
		err, s.stage = s.checkCharacters(view, 0, size), max(s.stage, reached)
	}
	return kind, size, err
}

func (s *Scanner) checkInstruction(whole string) error {
	_, _, end, err := s.name(whole, len(instruction.opener))
	switch {
	case err != nil:
		return err
	case whole[end:] != instruction.closer && skipSpace(whole, end) == end:
		return s.malformed(0, correctIt, "a processing instruction lacks a proper name")
	case strings.EqualFold(whole[:end], "<?xml") && s.stage != atStart:
		return s.malformed(0, "have each document sent as a file of its own", "an XML declaration is not at the start")
	}
	return nil
}

func (s *Scanner) withLineFeeds(inside string) string {
	if !strings.Contains(inside, "\r") {
		return inside
	}
	for ended := true; ended; {
		var line string
		line, inside, ended = text.CutLine(inside)
		if s.scratch = append(s.scratch, line...); ended {
			s.scratch = append(s.scratch, '\n')
		}
	}
	return text.Of(s.scratch)
}

// doctype passes over a document type, unless its own declarations could add to
// the values. Entities and default attributes both need quotes.
func (s *Scanner) doctype(view string) (int, error) {
	inSubset := false
	for at := len(doctype.opener); at < len(view); at++ {
		switch c := view[at]; {
		case inSubset && strings.HasPrefix(view[at:], comment.opener):
			_, size, err := sectionAt(view[at:])
			if err != nil {
				return 0, err
			}
			at += size - 1
		case inSubset && (c == '"' || c == '\'' || c == '%'):
			return 0, &record.Error{
				Line: s.Window.LineAt(s.start + at), Problem: "the DOCTYPE declares entities or default values, which chute does not apply",
				Remedy: "have the file sent with its values written out",
			}
		case c == '"' || c == '\'':
			size := strings.IndexByte(view[at+1:], c)
			if size < 0 {
				return 0, errShort
			}
			at += size + 1
		case c == '[' || c == ']':
			inSubset = c == '['
		case c == '<' && !inSubset:
			return 0, s.malformed(at, correctIt, "the DOCTYPE is not closed")
		case c == '>' && !inSubset:
			return at + 1, nil
		}
	}
	return 0, errShort
}
