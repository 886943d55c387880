package xlsx

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/xmlscan"
)

// part is an XML document in the container. Its checksum is checked at its end.
type part struct {
	*xmlscan.Scanner
	io.Closer
}

// open reads a part up to its root's start.
func (c *container) open(name string) (part, error) {
	const encrypted = 1
	file := c.parts[name]
	switch {
	case file == nil:
		return part{}, damaged("it lacks the part %s", record.Show(name, false))
	case file.Flags&encrypted != 0:
		return part{}, refuseProtected()
	case c.opened[file]:
	// archive/zip fails a part that is longer than it claims, so the claim can be trusted.
	case file.UncompressedSize64 > uint64(c.maxUnpacked-c.unpacked):
		return part{}, c.tooLarge()
	default:
		c.opened[file], c.unpacked = true, c.unpacked+int64(file.UncompressedSize64)
	}
	content, err := file.Open()
	if err != nil {
		return part{}, err
	}
	scanner, err := xmlscan.Open(content, int64(file.UncompressedSize64), nil, xmlscan.Limits{Depth: maxNesting, Token: max(c.MaxRecord, leastToken)})
	if err == nil {
		_, err = scanner.Next()
	}
	return part{scanner, content}, err
}

// read visits the children of a part's root.
func (c *container) read(name string, visit func(p part) error) error {
	p, err := c.open(name)
	if err == nil {
		err = p.children(func() error { return visit(p) })
	}
	if err == nil {
		err = p.finish()
	}
	if err != nil {
		return asDamage(err, record.Show(name, false))
	}
	return nil
}

// child goes to the start of the next element within the open one, or else past that one's end.
func (p part) child() (found bool, err error) {
	for {
		if kind, err := p.Next(); kind != xmlscan.Text || err != nil {
			return kind == xmlscan.Start && err == nil, err
		}
	}
}

// children visits the start of each element within the open one, and passes over what visit leaves of it.
func (p part) children(visit func() error) error {
	for depth := p.Depth(); ; {
		found, err := p.child()
		if found {
			err = visit()
		}
		if err == nil && p.Depth() > depth {
			err = p.Skip()
		}
		if err != nil || !found {
			return err
		}
	}
}

// attr is a copy of an attribute's value, or empty.
func (p part) attr(name string) string {
	value, _ := p.Attr(name)
	return strings.Clone(value)
}

// finish follows the root's end.
func (p part) finish() error {
	if _, err := p.Next(); !errors.Is(err, io.EOF) {
		return err
	}
	return p.Close()
}

// Small workbooks come by the thousand, so the tables of decompression are reused.
var inflaters = sync.Pool{New: func() any { return flate.NewReader(bytes.NewReader(nil)) }}

type inflater struct{ io.ReadCloser }

func newInflater(packed io.Reader) io.ReadCloser {
	r := inflaters.Get().(io.ReadCloser)
	_ = r.(flate.Resetter).Reset(packed, nil) // fails only with a dictionary
	return &inflater{r}
}

func (i *inflater) Close() error {
	if i.ReadCloser != nil {
		inflaters.Put(i.ReadCloser)
		i.ReadCloser = nil
	}
	return nil
}
