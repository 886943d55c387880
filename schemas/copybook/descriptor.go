package copybook

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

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

// maxBlock is the longest block that a mainframe's disks take.
const maxBlock = 32760

// NewFramer makes descriptors the schemas.Framing of records in blocks.
func (d descriptors) NewFramer([]record.Value) schemas.Framer { return &blocker{descriptors: d} }

type blocker struct {
	descriptors
	w     io.Writer
	block []byte
}

func (b *blocker) Begin(w io.Writer) error {
	b.w, b.block = w, append(b.block[:0], make([]byte, descriptorSize)...)
	return nil
}

func (b *blocker) Add(records schemas.Records) error {
	for encoded := range records.All() {
		if len(b.block)+len(encoded) > maxBlock {
			if err := b.End(); err != nil {
				return err
			}
		}
		b.block = append(b.block, encoded...)
	}
	return nil
}

func (b *blocker) End() (err error) {
	if length := len(b.block) - descriptorSize; length > 0 {
		b.put(b.block, length)
		_, err = b.w.Write(b.block)
	}
	b.block = b.block[:descriptorSize]
	return err
}
