package text

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chute/chute/record"
)

// Charset is an encoding of text.
type Charset struct {
	Name     string            // as IANA and XML have it
	Mark     string            // the byte order mark that begins what is written
	page     *Page             // if each byte is a character
	encoding encoding.Encoding // otherwise; nil for UTF-8
}

// UTF8 is the default.
var UTF8 = &Charset{Name: "UTF-8"}

var (
	markedUTF8 = &Charset{Name: "UTF-8", Mark: "\xef\xbb\xbf"}
	utf16LE    = &Charset{Name: "UTF-16", Mark: "\xff\xfe", encoding: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}
	utf16BE    = &Charset{Name: "UTF-16", Mark: "\xfe\xff", encoding: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}
)

// CharsetNamed finds an encoding by its IANA name or a common spelling.
func CharsetNamed(name string) (*Charset, error) {
	registered := name
	switch plain := strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(name)); {
	case plain == "" || plain == "utf8":
		return UTF8, nil
	case plain == "utf8bom" || plain == "utf8sig":
		return markedUTF8, nil
	case plain == "utf16":
		return utf16LE, nil
	case plain == "ascii":
		registered = "us-ascii"
	case ebcdicNamed(plain) != nil:
		return ebcdicNamed(plain), nil
	case strings.HasPrefix(plain, "cp125"), strings.HasPrefix(plain, "windows125"):
		registered = "windows-" + plain[strings.Index(plain, "125"):]
	case strings.HasPrefix(plain, "iso8859") && !strings.Contains(plain, ":"):
		registered = "iso-8859-" + plain[len("iso8859"):]
	case plain == "shiftjis":
		registered = "shift_jis"
	case strings.HasPrefix(plain, "latin"), strings.HasPrefix(plain, "ibm"):
		registered = plain
	}
	found, err := ianaindex.IANA.Encoding(registered)
	if err != nil || found == nil {
		return nil, fmt.Errorf("unknown encoding %q; use utf-8, utf-8-bom, utf-16, utf-16le, utf-16be, latin-1, windows-1252, "+
			"cp037, cp273, cp277, cp278, cp280, cp284, cp285, cp297, cp500, cp871, cp1047, cp1140 to cp1149, or another name from the IANA register", name)
	}
	if name, err = ianaindex.MIME.Name(found); err != nil || name == "" {
		name = registered
	}
	return &Charset{Name: name, page: pageOf(name, found), encoding: found}, nil
}

// IsUTF8 reports whether text needs no converting.
func (c *Charset) IsUTF8() bool { return c.page == nil && c.encoding == nil }

// Page is nil unless each byte is a character.
func (c *Charset) Page() *Page { return c.page }

// IsEBCDIC reports whether the encoding is one of IBM's mainframe pages.
func (c *Charset) IsEBCDIC() bool { return c.page != nil && c.page.IsEBCDIC() }

func (c *Charset) decode(r io.Reader) io.Reader {
	if c.IsEBCDIC() {
		r = newLineAsLineFeed{r}
	}
	if c.page != nil {
		return transform.NewReader(r, pageDecoder{Page: c.page})
	}
	return transform.NewReader(r, c.encoding.NewDecoder())
}

// newLineAsLineFeed merges EBCDIC's two line ends.
type newLineAsLineFeed struct{ io.Reader }

func (r newLineAsLineFeed) Read(p []byte) (int, error) {
	const newLine, lineFeed = 0x15, 0x25
	n, err := r.Reader.Read(p)
	for rest := p[:n]; ; {
		at := bytes.IndexByte(rest, newLine)
		if at < 0 {
			return n, err
		}
		rest[at], rest = lineFeed, rest[at+1:]
	}
}

// Sound reports whether every byte behind decoded text stood for a character.
// A decoder leaves U+FFFD where one did not.
func (c *Charset) Sound(decoded string) bool {
	if c.IsUTF8() {
		return utf8.ValidString(decoded)
	}
	return !strings.Contains(decoded, "\uFFFD")
}

// Unsound is the error for text that is not Sound. subject begins its problem, like "the header".
func (c *Charset) Unsound(line int64, subject string) *record.Error {
	return &record.Error{
		Line: line, Problem: strings.TrimSpace(subject + " has bytes that are not " + c.Name + " text"),
		Remedy: "set the schema's `encoding` to the file's, such as windows-1252",
	}
}

// Append adds text in the encoding, and reports false if it can't hold all of it.
func (c *Charset) Append(dst, text []byte) ([]byte, bool) {
	if c.IsUTF8() {
		return append(dst, text...), true
	}
	if c.page == nil {
		dst, _, err := transform.Append(c.encoding.NewEncoder(), dst, text)
		return dst, err == nil && c.Sound(Of(text))
	}
	for _, r := range Of(text) {
		b, ok := c.page.Byte(r)
		if !ok {
			return dst, false
		}
		dst = append(dst, b)
	}
	return dst, true
}
