package fixed

import (
	"fmt"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/text"
)

// cursor goes through the records of a chunk, and passes over blank ones.
type cursor struct {
	width, limit int
	charset      *text.Charset

	record     string
	characters int
	line       int64
	ended      bool // by a line end, or by the next record
	ascii      bool
	offsets    []int // of the characters, unless it is ASCII
	err        error

	data      string // after the line
	allASCII  bool   // so no line need be looked at
	onlyLF    bool
	rest      string // of a line that has several records
	remaining int    // characters in it
}

func (s *source) newCursor() *cursor {
	return &cursor{width: s.width, limit: s.limit, charset: s.in.Charset}
}

func (c *cursor) start(chunk *schemas.Chunk) {
	c.data, c.line, c.rest, c.err = text.Of(chunk.Data), chunk.Line-1, "", nil
	c.allASCII, c.onlyLF = text.IsASCII(c.data), strings.IndexByte(c.data, '\r') < 0
}

// next reports false at the chunk's end, or with err set.
func (c *cursor) next() bool {
	for c.err == nil && (c.rest != "" || c.data != "") {
		if c.rest != "" {
			c.cutRecord()
		} else {
			c.cutLine()
		}
		if c.record != "" && (c.record[0] > ' ' || text.Trim(c.record) != "") {
			if c.ascii = c.allASCII; !c.ascii {
				c.findOffsets()
			}
			return true
		}
	}
	return false
}

func (c *cursor) cutLine() {
	if c.line++; !c.onlyLF {
		c.record, c.data, c.ended = text.CutLine(c.data)
	} else if end := strings.IndexByte(c.data, '\n'); end >= 0 {
		c.record, c.data, c.ended = c.data[:end], c.data[end+1:], true
	} else {
		c.record, c.data, c.ended = c.data, "", false
	}
	if c.characters = len(c.record); !c.allASCII {
		c.characters = count(c.record)
	}
	switch {
	case c.width == 0 && len(c.record) > c.limit:
		c.record, c.err = "", new(splitter).TooLong(nil, c.line, c.limit)
	case c.width > 0 && c.characters >= 2*c.width:
		c.record, c.rest, c.remaining = "", c.record, c.characters
	}
}

func (c *cursor) cutRecord() {
	if c.remaining >= c.width {
		n := c.width
		if !c.allASCII {
			n = advance(c.rest, n)
		}
		c.record, c.rest, c.remaining, c.characters, c.ended = c.rest[:n], c.rest[n:], c.remaining-c.width, c.width, true
		return
	}
	if text.Trim(c.rest) != "" {
		c.err = &record.Error{
			Line:    c.line,
			Problem: fmt.Sprintf("the line does not divide into records of %d characters, as %d are left over", c.width, c.remaining),
			Remedy:  "the file is cut off or its records are shifted, unless the schema's `width` or `encoding` is wrong",
		}
	}
	c.record, c.rest = "", ""
}

func (c *cursor) findOffsets() {
	if c.ascii, c.offsets = text.IsASCII(c.record), c.offsets[:0]; !c.ascii {
		for offset := range c.record {
			c.offsets = append(c.offsets, offset)
		}
	}
}

// offset is where a character begins, or the record's end.
func (c *cursor) offset(position int) int {
	switch {
	case position >= c.characters:
		return len(c.record)
	case c.ascii:
		return position
	}
	return c.offsets[position]
}
