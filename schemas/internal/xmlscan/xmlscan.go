// Package xmlscan reads XML a token at a time, without allocating. It refuses
// whatever is not well-formed, knows only XML's own five entities, and never
// fetches anything.
package xmlscan

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

// Kind tells tokens apart. Comments, processing instructions and a document
// type are checked and passed over.
type Kind uint8

// The kinds of token.
const (
	Start Kind = iota + 1
	End        // also follows the Start of <a/>
	Text       // a run of text comes in parts where it holds CDATA or a comment
)

// Limits bound a scanner's memory.
type Limits struct {
	Depth int // of elements
	Token int // bytes of a tag, a comment, a part of text, or what Cut returns
}

// Attr is an attribute that does not declare a namespace.
type Attr struct{ Prefix, Name, Value string }

// Scanner reads one document. The strings that it gives last until its next
// call, unless Lasts says otherwise. A fault of the document is a *record.Error.
// After any error but text.ErrWouldWait, it is of no more use.
type Scanner struct {
	Prefix, Name string // of a Start
	Attrs        []Attr // of a Start
	Text         string // of a Text, with references and line ends resolved

	Window  text.Window
	Charset *text.Charset

	limits   Limits
	start    int    // of the last token, in the window
	names    []byte // of the open elements, and of their namespaces
	open     []element
	bindings []binding
	scratch  []byte // text that differs from how it is written
	joined   []byte
	empty    bool // the last Start closes itself
	stage    stage
}

// stage is how far a document has got.
type stage uint8

const (
	atStart stage = iota
	inProlog
	afterDoctype
	afterRoot // has begun
)

// errShort says that a token goes on beyond the text at hand.
var errShort = errors.New("short")

// New returns a scanner to Feed.
func New(limits Limits, charset *text.Charset) *Scanner {
	return &Scanner{limits: limits, Charset: charset}
}

// Feed goes on with other UTF-8 text, which begins on the given line. It is read
// inside the first depth of the open elements, with their namespaces.
func (s *Scanner) Feed(part string, line int64, depth int) {
	for len(s.open) > depth {
		s.pop()
	}
	if s.Window, s.start, s.empty = text.WindowOn(part, line), 0, false; depth == 0 {
		s.stage = atStart
	}
}

// Next reads a token. It returns io.EOF at the end of a whole document.
func (s *Scanner) Next() (Kind, error) {
	if s.empty {
		s.empty = false
		s.pop()
		return End, nil
	}
	for w := &s.Window; ; {
		view, clipped := w.View(s.limits.Token)
		s.start, s.scratch = w.At, s.scratch[:0]
		kind, size, err := s.token(view)
		switch {
		case err == nil:
			if w.At += size; kind != 0 {
				return kind, nil
			}
		case !errors.Is(err, errShort):
			return 0, err
		case clipped:
			return 0, text.TooLong(s.Line(), s.limits.Token)
		default:
			if err := w.Fill(); err != nil {
				return 0, s.endedBy(err)
			}
		}
	}
}

// token reads the token that view begins with. Its kind is 0 if it is to be
// passed over. Until it is whole, nothing changes that a second try would notice.
func (s *Scanner) token(view string) (kind Kind, size int, err error) {
	switch {
	case view == "":
		return 0, 0, errShort
	case view[0] != '<' && len(s.open) > 0:
		s.Text, size, err = s.characters(view, 0, '<')
		return Text, size, err
	case view[0] != '<':
		size, err = s.outside(view)
		return 0, size, err
	case len(view) < 2:
		return 0, 0, errShort
	case view[1] == '/':
		size, err = s.endTag(view)
		return End, size, err
	case view[1] == '!' || view[1] == '?':
		return s.markup(view)
	}
	size, err = s.startTag(view)
	return Start, size, err
}

// endedBy is the error for a failure to read more.
func (s *Scanner) endedBy(err error) error {
	w, problem := &s.Window, "the file ends inside a tag or comment"
	switch {
	case !errors.Is(err, io.EOF):
		return err
	case len(s.open) > 0:
		problem = "the file ends before </" + record.Show(s.innermost(), false) + ">"
	case w.At == len(w.Text) && s.stage == afterRoot:
		return io.EOF
	case w.At == len(w.Text):
		problem = "the file holds no XML element"
	}
	return text.CutOff(w.LineAt(len(w.Text)), problem)
}

// malformed is the error for a fault at a position in the current token.
func (s *Scanner) malformed(at int, remedy, format string, names ...string) error {
	shown := make([]any, len(names))
	for i, name := range names {
		shown[i] = record.Show(name, false)
	}
	return &record.Error{Line: s.Window.LineAt(s.start + at), Problem: "the XML is malformed: " + fmt.Sprintf(format, shown...), Remedy: remedy}
}

const correctIt = "have the file corrected"

// Line is where the last token begins.
func (s *Scanner) Line() int64 { return s.Window.LineAt(s.start) }

// Raw is the last token as it is written.
func (s *Scanner) Raw() string { return s.Window.Text[s.start:s.Window.At] }

// Depth is the count of open elements.
func (s *Scanner) Depth() int { return len(s.open) }

// Lasts reports whether the last token's strings all point into what was given to Feed.
func (s *Scanner) Lasts() bool { return len(s.scratch) == 0 }

// Attr finds an attribute of the last Start by its local name.
func (s *Scanner) Attr(name string) (value string, found bool) {
	for i := range s.Attrs {
		if s.Attrs[i].Name == name {
			return s.Attrs[i].Value, true
		}
	}
	return "", false
}

// Skip reads to the end of the innermost open element.
func (s *Scanner) Skip() error {
	for depth := len(s.open); len(s.open) >= depth; {
		if _, err := s.Next(); err != nil {
			return err
		}
	}
	return nil
}

// Leaf reads to the end of the innermost open element, if only plain text is
// left of it and that is at hand. Otherwise it reads nothing. The text Lasts.
func (s *Scanner) Leaf() (content string, ok bool) {
	view, _ := s.Window.View(s.limits.Token)
	name, size := s.innermost(), span(view, 0, plainInText)
	end := size + len("</") + len(name)
	if s.empty || end >= len(view) || view[size:size+2] != "</" || view[end] != '>' || view[size+2:end] != name {
		return "", false
	}
	s.start, s.Window.At, s.scratch = s.Window.At+size, s.Window.At+end+1, s.scratch[:0]
	s.pop()
	return view[:size], true
}

// Content reads to the end of the innermost open element, and returns all the
// text on the way, that of inner elements too.
func (s *Scanner) Content() (string, error) {
	if content, ok := s.Leaf(); ok {
		return content, nil
	}
	s.joined = s.joined[:0]
	for depth := len(s.open); len(s.open) >= depth; {
		switch kind, err := s.Next(); {
		case err != nil:
			return "", err
		case kind == Text && len(s.joined)+len(s.Text) > s.limits.Token:
			return "", text.TooLong(s.Line(), s.limits.Token)
		case kind == Text:
			s.joined = append(s.joined, s.Text...)
		}
	}
	return text.Of(s.joined), nil
}

// Rewind goes back to the start of the document, for which the window must be pinned.
func (s *Scanner) Rewind() {
	w := s.Window
	s.Feed("", 0, 0)
	s.Window, s.Window.At = w, 0
}

// IsBlank reports whether text is only XML's white space.
func IsBlank(text string) bool { return skipSpace(text, 0) == len(text) }

func skipSpace(view string, at int) int {
	for at < len(view) && view[at] <= ' ' && (view[at] == ' ' || view[at] == '\n' || view[at] == '\t' || view[at] == '\r') {
		at++
	}
	return at
}

// outside passes over the white space around the root, and a final Ctrl-Z.
func (s *Scanner) outside(view string) (int, error) {
	switch size := skipSpace(view, 0); {
	case size > 0:
		return size, nil
	case s.stage == afterRoot && strings.HasPrefix(view, text.EndOfText):
		return 1, nil
	case s.stage == afterRoot:
		return 0, s.malformed(0, correctIt, "text follows the root element")
	}
	return 0, s.malformed(0, "check that the file is XML, and the schema's `encoding`", "it begins with text, not with <")
}
