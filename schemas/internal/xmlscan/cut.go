package xmlscan

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/chute/chute/schemas/internal/text"
)

// Cut follows a Start, and passes over that element several times faster than
// Skip. It returns the element as it is written, with its tags. That is not
// checked, so the caller must Feed it to a scanner and read it to its end, or Check it.
// Line stays that of the Start.
func (s *Scanner) Cut() (string, error) {
	w := &s.Window
	for tag := w.At - s.start; ; {
		w.At = s.start
		view, clipped := w.View(s.limits.Token)
		size := tag
		if !s.empty {
			size = elementSize(view, tag, s.innermost())
		}
		if size > 0 {
			w.At, s.empty = w.At+size, false
			s.pop()
			return view[:size], nil
		}
		if clipped {
			return "", s.unclosed(view, text.TooLong(s.Line(), s.limits.Token))
		}
		err := w.Fill()
		if s.start, w.At = w.At, w.At+tag; errors.Is(err, io.EOF) {
			return "", s.unclosed(w.Text[s.start:], nil)
		} else if err != nil {
			return "", err
		}
	}
}

// Check reads what Cut has just returned.
func (s *Scanner) Check(element string) error {
	w, start := s.Window, s.start
	s.Feed(element, s.Line(), len(s.open))
	_, err := s.Next()
	if err == nil {
		err = s.Skip()
	}
	s.Window, s.start = w, start
	return err
}

// unclosed looks for the reason why an element has no end in view.
func (s *Scanner) unclosed(view string, tooLong error) error {
	s.pop()
	fault := s.Check(view)
	if tooLong != nil && (fault == nil || text.IsCutOff(fault)) {
		return tooLong
	}
	if fault == nil {
		return s.malformed(0, correctIt, "an element has no end")
	}
	return fault
}

// elementSize finds the end of an element whose start tag ends at at, or is 0.
// No value holds a <, so only tags of the same name and sections need reading.
func elementSize(view string, at int, name string) int {
	for depth := 1; depth > 0; {
		next := strings.IndexByte(view[at:], '<')
		if at += next + 1; next < 0 || at+2 >= len(view) {
			return 0
		}
		switch c := view[at]; {
		case c == '!' || c == '?':
			_, size, err := sectionAt(view[at-1:])
			if err != nil {
				return 0
			}
			at += max(size-1, 0)
		case c == '/' && view[at+1] == name[0] && beginsWithName(view[at+1:], name), c == name[0] && beginsWithName(view[at:], name):
			if at = tagEnd(view, at); at == 0 {
				return 0
			} else if c == '/' {
				depth--
			} else if view[at-2] != '/' {
				depth++
			}
		}
	}
	return at
}

func beginsWithName(view, name string) bool {
	return len(view) > len(name) && slices.Contains([]byte(">/ \n\t\r"), view[len(name)]) && view[:len(name)] == name
}

// tagEnd is the position after the > of the tag that at is in, or 0.
func tagEnd(view string, at int) int {
	for quote := byte(0); at < len(view); at++ {
		switch c := view[at]; {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '>':
			return at + 1
		}
	}
	return 0
}
