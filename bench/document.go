package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// document writes a file of some rows, which are numbered from first. It is an input, or what an output must be.
// Writes to out need no check, as it keeps its first error for Flush.
type document func(out *bufio.Writer, first, rows int) error

// framing is the text around a document's rows.
type framing struct{ head, between, tail string }

// lines is a document of what appendRow makes of each row's number.
func (f framing) lines(appendRow func(text []byte, n int) []byte) document {
	return func(out *bufio.Writer, first, rows int) error {
		_, err := out.WriteString(f.head)
		for n, before := first, ""; n < first+rows && err == nil; n, before = n+1, f.between {
			_, err = out.Write(appendRow(append(out.AvailableBuffer(), before...), n))
		}
		_, err = out.WriteString(f.tail)
		return err
	}
}

// cards is a document of what appendCard makes of each card of a deck.
func (f framing) cards(deck func(n int) card, appendCard func(card, []byte) []byte) document {
	return f.lines(func(text []byte, n int) []byte { return appendCard(deck(n), text) })
}

func (d document) write(to io.Writer, first, rows int) error {
	out := bufio.NewWriterSize(to, 64<<10)
	if err := d(out, first, rows); err != nil {
		return err
	}
	return out.Flush()
}

// save syncs the file, so that no contestant pays for writing it back.
func (d document) save(path string, first, rows int) (size int64, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	if err = d.write(file, first, rows); err == nil {
		size, err = file.Seek(0, io.SeekCurrent)
	}
	return size, errors.Join(err, file.Sync(), file.Close())
}

// compare requires got to be the document, byte for byte.
func (d document) compare(got io.Reader, rows int) error {
	c := &comparer{got: got}
	if err := d.write(c, 1, rows); err != nil {
		return err
	}
	if more, _ := io.ReadAll(io.LimitReader(got, shownBytes)); len(more) > 0 {
		return fmt.Errorf("the output should end at byte %d, but goes on with %q", c.matched, more)
	}
	return nil
}

const shownBytes = 80

// comparer takes only what got has next.
type comparer struct {
	got     io.Reader
	buffer  bytes.Buffer
	matched int
}

func (c *comparer) Write(want []byte) (int, error) {
	c.buffer.Reset()
	if _, err := c.buffer.ReadFrom(io.LimitReader(c.got, int64(len(want)))); err != nil {
		return 0, err
	}
	got := c.buffer.Bytes()
	if bytes.Equal(got, want) {
		c.matched += len(want)
		return len(want), nil
	}
	same := 0
	for same < len(got) && got[same] == want[same] {
		same++
	}
	from := max(0, same-shownBytes/2)
	return 0, fmt.Errorf("at byte %d the output has %.*q; it should have %.*q", c.matched+from, shownBytes, got[from:], shownBytes, want[from:])
}
