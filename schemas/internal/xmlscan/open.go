package xmlscan

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

// Open returns a scanner of a file. Its encoding is that of its byte order mark,
// or else the given one, or if that is nil the one that the file declares.
// size is a hint, and 0 if unknown.
func Open(r io.Reader, size int64, charset *text.Charset, limits Limits) (*Scanner, error) {
	declares := charset == nil
	if declares {
		charset = text.UTF8
	}
	in, err := text.Open(r, size, charset, limits.Token)
	if err != nil {
		return nil, err
	}
	s := &Scanner{limits: limits, Charset: in.Charset, Window: in.Window()}
	if declares && in.Charset == text.UTF8 {
		err = s.obeyDeclaration()
	}
	return s, err
}

var declaredEncoding = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"'>]*)["']`)

func (s *Scanner) obeyDeclaration() error {
	const longest = 1024
	w := &s.Window
	for len(w.Text) < longest && !strings.Contains(w.Text, ">") {
		if err := w.Fill(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	head, _ := w.View(longest)
	var name string
	switch found := declaredEncoding.FindStringSubmatch(head); {
	case strings.HasPrefix(head, "<\x00"):
		name = "utf-16le"
	case strings.HasPrefix(head, "\x00<"):
		name = "utf-16be"
	// What could be read so far is not UTF-16. Programs say so when they save a string as UTF-8.
	case found != nil && !strings.HasPrefix(strings.ToLower(found[1]), "utf-16"):
		name = strings.Clone(found[1])
	}
	charset, err := text.CharsetNamed(name)
	if err != nil {
		return &record.Error{
			Line: 1, Problem: fmt.Sprintf("the file declares the encoding \"%s\", which is unknown", record.Show(name, false)),
			Remedy: "set the schema's `encoding` to the file's",
		}
	}
	if !charset.IsUTF8() {
		s.Charset = charset
		w.Recode(charset)
	}
	return nil
}
