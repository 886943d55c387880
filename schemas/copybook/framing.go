package copybook

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/text"
)

// cutter finds the record that data begins with, and where the next one does.
// That is 0 if it needs more, which ended says will never come.
type cutter interface {
	cut(data []byte, ended bool) (span schemas.Span, next int, err *record.Error)
}

func problem(format string, args ...any) (schemas.Span, int, *record.Error) {
	return schemas.Span{}, 0, &record.Error{Problem: fmt.Sprintf(format, args...)}
}

// take is the record of length bytes that begins at start.
func take(data []byte, start, length int, ended bool) (schemas.Span, int, *record.Error) {
	switch end := start + length; {
	case end <= len(data):
		return schemas.Span{Start: start, End: end}, end, nil
	case ended:
		return problem("the file ends %d bytes into a record of %d", len(data)-start, length)
	}
	return schemas.Span{}, 0, nil
}

func (s *source) newCutter() cutter {
	switch {
	case s.framing == byLines:
		return lineCutter{&s.alphabet, max(4*s.longest, chunkSize)}
	case s.framing == byDescriptor:
		return &descriptorCutter{descriptors: s.descriptors, longest: s.longest}
	case s.framing == byField, s.Def.Width == nil && anyMoves(s.shape.nodes):
		return &measuringCutter{s.newWalker()}
	}
	return lengthCutter(s.longest)
}

// lengthCutter is for records of one length.
type lengthCutter int

func (c lengthCutter) cut(data []byte, ended bool) (schemas.Span, int, *record.Error) {
	return take(data, 0, int(c), ended)
}

type lineCutter struct {
	*alphabet
	limit int
}

func (c lineCutter) cut(data []byte, ended bool) (schemas.Span, int, *record.Error) {
	switch at, length := c.lineEnd(data[:min(len(data), c.limit+2)]); {
	case at > c.limit:
		return problem("the line has no end in its first %d bytes", c.limit)
	case length > 0 && (ended || at+1 < len(data) || data[at] != '\r'):
		return schemas.Span{End: at}, at + length, nil
	case ended:
		at = len(bytes.TrimRight(data, text.EndOfText))
		return schemas.Span{End: at}, at, nil
	}
	return schemas.Span{}, 0, nil
}

// measuringCutter is for records that hold their own length, or end where their tables do.
type measuringCutter struct{ walker }

func (c *measuringCutter) cut(data []byte, ended bool) (schemas.Span, int, *record.Error) {
	c.env.Arena.Reset()
	c.begin(data)
	switch length, err := c.recordLength(); {
	case c.looked > len(data) && !ended:
		return schemas.Span{}, 0, nil
	case c.looked > len(data) && err != nil:
		return problem("the file ends %d bytes into a record", len(data))
	case err != nil:
		return schemas.Span{}, 0, err
	default:
		return take(data, 0, length, ended)
	}
}

func (c *measuringCutter) recordLength() (int, *record.Error) {
	if c.framing == byField {
		return c.declaredLength()
	}
	err := c.measure(c.shape.nodes)
	_, length := c.bounds(c.shape)
	return length, err
}

// declaredLength is what the schema's formula makes of the record.
func (w *walker) declaredLength() (int, *record.Error) {
	v, err := w.evaluate(w.length)
	if err != nil {
		return 0, err
	}
	if n, whole := v.Whole(); whole && n >= 1 && n <= int64(w.longest) {
		return int(n), nil
	}
	return 0, &record.Error{
		Field: record.Safe(w.length.String()), Value: record.Show(v.String(), w.length.Type().Sensitive),
		Problem: fmt.Sprintf("is not a record's length, from 1 to the copybook's %d bytes", w.longest),
	}
}

// descriptors is the form of the four bytes that give the length of a record, or of a block of them.
type descriptors struct{ little, includeSelf, blocks bool }

const descriptorSize = 4

func (d descriptors) String() string {
	endian, blocks := "big", ""
	if d.little {
		endian = "little"
	}
	if d.blocks {
		blocks = ", blocks: true"
	}
	return fmt.Sprintf("rdw: {endian: %s, includes_self: %t%s}", endian, d.includeSelf, blocks)
}

// put writes a descriptor for length bytes, and reports whether it can hold that.
func (d descriptors) put(word []byte, length int) bool {
	if clear(word[:descriptorSize]); d.includeSelf {
		length += descriptorSize
	}
	if d.little {
		binary.LittleEndian.PutUint16(word[2:], uint16(length))
	} else {
		binary.BigEndian.PutUint16(word, uint16(length))
	}
	return length <= 0xFFFF
}

type descriptorCutter struct {
	descriptors
	longest int
	half    int // of the descriptors, 1 or 2, that has the length; the first of them decides
	left    int // bytes of the block
}

// read is the count of bytes after a descriptor, or -1 if it is none.
func (c *descriptorCutter) read(word []byte) int {
	halves := [3]int{1: int(word[0])<<8 | int(word[1]), 2: int(word[2])<<8 | int(word[3])}
	if c.half == 0 {
		if c.half = 1; halves[1] == 0 && (halves[2] != 0 || c.little) {
			c.half = 2
		}
	}
	length := halves[c.half]
	if c.little {
		length = length>>8 | length&0xFF<<8
	}
	if c.includeSelf {
		length -= descriptorSize
	}
	if halves[3-c.half] != 0 {
		return -1
	}
	return length
}

func (c *descriptorCutter) cut(data []byte, ended bool) (schemas.Span, int, *record.Error) {
	start, left := descriptorSize, c.left
	if c.blocks && left == 0 {
		start += descriptorSize
	}
	switch {
	case len(data) < start && ended:
		return problem("the file ends within a descriptor")
	case len(data) < start:
		return schemas.Span{}, 0, nil
	case start == descriptorSize:
	case data[0] >= 0x80 && !c.little && c.includeSelf: // the extended form, for a tape's large blocks
		left = int(binary.BigEndian.Uint32(data)&0x7FFFFFFF) - descriptorSize
	default:
		left = c.read(data)
	}
	word := data[start-descriptorSize : start]
	length := c.read(word)
	switch {
	case c.blocks && left < descriptorSize:
		return problem("the bytes % X are no block descriptor", data[:descriptorSize])
	case length < 0 && !c.little && word[0] < 0x80 && word[2] >= 1 && word[2] <= 3 && word[3] == 0:
		return problem("the bytes % X begin a part of a spanned record (RECFM=VBS), which can't be read", word)
	case length < 0:
		return problem("the bytes % X are no record descriptor", word)
	case length > c.longest:
		return problem("the descriptor % X gives %d bytes, but the copybook has at most %d", word, length, c.longest)
	case c.blocks && descriptorSize+length > left:
		return problem("a record of %d bytes runs past the end of its block", length)
	}
	span, next, err := take(data, start, length, ended)
	if c.blocks && next > 0 {
		c.left = left - descriptorSize - length
	}
	return span, next, err
}

// isInBlock reports whether a cutter has been promised more records.
func isInBlock(c cutter) bool {
	described, ok := c.(*descriptorCutter)
	return ok && described.left > 0
}
