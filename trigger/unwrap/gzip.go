package unwrap

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

var (
	gzipMagic      = []byte{0x1f, 0x8b, 8}
	gzipExtensions = []string{".gz", ".gzip"}
)

// IsGzip tells gzip by its first bytes.
func IsGzip(head []byte) bool { return bytes.HasPrefix(head, gzipMagic) }

// TrimGzip is a name without its .gz.
func TrimGzip(name string) string { return trimExtension(name, gzipExtensions) }

// Gunzip reads what content holds if it begins as gzip does, and else content
// itself. Damage is a *record.Error, which may come only at the end.
func Gunzip(content io.Reader) io.Reader {
	return &gunzipper{from: bufio.NewReaderSize(content, bufferSize)}
}

type gunzipper struct {
	from    *bufio.Reader
	stream  gzip.Reader
	current io.Reader // nil before each stream
	begun   bool
	err     error
}

func (g *gunzipper) Read(p []byte) (n int, _ error) {
	for n == 0 && g.err == nil && len(p) > 0 {
		if g.current == nil {
			g.err = g.next()
		} else if n, g.err = g.current.Read(p); g.current == &g.stream {
			if errors.Is(g.err, io.EOF) {
				g.current, g.err = nil, nil
			}
			g.err = gzipDamage(g.err)
		}
	}
	return n, g.err
}

// next begins a stream. Files that were joined have several.
func (g *gunzipper) next() error {
	head, err := g.from.Peek(len(gzipMagic))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case IsGzip(head):
		if err = g.stream.Reset(g.from); errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		g.stream.Multistream(false)
		g.current, g.begun = &g.stream, true
		return gzipDamage(err)
	case !g.begun:
		g.current = g.from
		return nil
	case onlyPadding(g.from):
		return io.EOF
	}
	return refuse("it has other data after its gzip data", sendAgain)
}

func gzipDamage(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return refuse("its gzip data is cut short", sendAgain)
	case corrupt || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader):
		return refuse("its gzip data is damaged", sendAgain+", in binary mode")
	}
	return err
}
