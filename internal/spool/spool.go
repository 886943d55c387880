// Package spool keeps a run's messages between preparing and delivering them:
// in memory while they are few, and then in a file.
//
// A spool is never synced and does not outlive its process. One that is lost
// is prepared again from the archive, and its hashes prove it the same. What
// can't be prepared again is copied to a Shelf.
package spool

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/chute/chute/spill"
)

// memoryLimit is how many bytes all parts of a spool hold before they spill.
const memoryLimit = 1 << 20

// spillSize takes its place after that. A short write finds its bytes in the
// processor's cache, and does not keep the workers behind it waiting.
const spillSize = 128 << 10

// perPartMemory raises either limit for each part, so that a file of many
// partners is not cut into countless tiny extents.
const perPartMemory = 2 << 10

// Each piece of a message comes after its length, whose top bit says that more of the message follows.
const (
	lengthSize = 4
	moreBit    = 1 << 31
)

// Spool holds the parts of one run. One goroutine at a time writes it; after
// that, any number may read.
type Spool struct {
	create   func() (*spill.File, error)
	room     func() error
	file     file
	out      io.Writer // the file, unless it is from a shelf
	size     int64     // of the file
	parts    []*Part
	buffered int
}

type file interface {
	io.ReaderAt
	io.Closer
}

// New returns an empty spool that spills into a file from create, as long as room gives no error.
func New(create func() (*spill.File, error), room func() error) *Spool {
	return &Spool{create: create, room: room}
}

// Memory is about how many bytes the spool keeps in memory.
func (s *Spool) Memory() int { return s.buffered }

// Spilled reports whether the spool has a file.
func (s *Spool) Spilled() bool { return s.file != nil }

// Close frees the spool's file.
func (s *Spool) Close() {
	if s.file != nil {
		s.file.Close()
	}
}

// Part is the messages of one delivery.
type Part struct {
	spool   *Spool
	extents []extent
	buffer  []byte // what follows the extents
	hash    xxhash.Digest
	count   int64

	open, largest int // the sizes of the unfinished message, and of the largest
}

type extent struct{ offset, size int64 }

// NewPart adds an empty part.
func (s *Spool) NewPart() *Part {
	part := &Part{spool: s}
	part.hash.Reset()
	s.parts = append(s.parts, part)
	return part
}

// Add appends a piece of a message.
func (p *Part) Add(piece []byte, last bool) error {
	length := uint32(len(piece))
	if p.open += len(piece); last {
		p.count, p.open, p.largest = p.count+1, 0, max(p.largest, p.open)
	} else {
		length |= moreBit
	}
	if p.buffer == nil {
		p.buffer = make([]byte, 0, perPartMemory*2) // a small file's messages, without growing
	}
	p.buffer = append(binary.LittleEndian.AppendUint32(p.buffer, length), piece...)
	s := p.spool
	limit := memoryLimit
	if s.file != nil {
		limit = spillSize
	}
	if s.buffered += lengthSize + len(piece); s.buffered > limit+perPartMemory*len(s.parts) {
		return s.spill()
	}
	return nil
}

func (s *Spool) spill() error {
	if err := s.room(); err != nil {
		return err
	}
	if s.file == nil {
		created, err := s.create()
		if err != nil {
			return err
		}
		s.file, s.out = created, created
	}
	for _, p := range s.parts {
		if len(p.buffer) == 0 {
			p.buffer = nil // a partner whose records have ended gives its memory back
			continue
		}
		if _, err := s.out.Write(p.buffer); err != nil {
			return fmt.Errorf("writing the spool: %w", err)
		}
		size := int64(len(p.buffer))
		if last := len(p.extents) - 1; last >= 0 && p.extents[last].offset+p.extents[last].size == s.size {
			p.extents[last].size += size
		} else {
			p.extents = append(p.extents, extent{s.size, size})
		}
		_, _ = p.hash.Write(p.buffer) // it can't fail
		s.size, p.buffer = s.size+size, p.buffer[:0]
	}
	s.buffered = 0
	return nil
}

// Count is the number of messages.
func (p *Part) Count() int64 { return p.count }

// Hash identifies the messages and their boundaries. The ledger stores it.
func (p *Part) Hash() string {
	hash := p.hash
	_, _ = hash.Write(p.buffer)
	return "xxh64:" + hex.EncodeToString(hash.Sum(nil))
}

// Reader reads a part's messages.
type Reader struct {
	from    io.Reader
	left    int64
	message []byte
}

// Open returns a reader at the part's first message.
func (p *Part) Open() *Reader {
	const bufferSize = 128 << 10
	r := &Reader{from: bytes.NewReader(p.buffer), left: p.count, message: make([]byte, 0, p.largest+lengthSize)}
	if len(p.extents) > 0 {
		var size int64
		for _, e := range p.extents {
			size += e.size
		}
		spilled := &extentReader{p.spool.file, slices.Clone(p.extents)}
		r.from = bufio.NewReaderSize(io.MultiReader(spilled, r.from), int(min(size, bufferSize)))
	}
	return r
}

type extentReader struct {
	file io.ReaderAt
	left []extent
}

func (r *extentReader) Read(into []byte) (int, error) {
	if len(r.left) == 0 {
		return 0, io.EOF
	}
	e := &r.left[0]
	into = into[:min(int64(len(into)), e.size)]
	n, err := r.file.ReadAt(into, e.offset)
	if n == len(into) {
		err = nil // a file may report its end along with its last bytes
	} else if errors.Is(err, io.EOF) {
		return 0, io.ErrUnexpectedEOF
	}
	if e.offset, e.size = e.offset+int64(n), e.size-int64(n); e.size == 0 {
		r.left = r.left[1:]
	}
	return n, err
}

// Next returns a message that is valid until the next call, or io.EOF.
func (r *Reader) Next() ([]byte, error) {
	if r.left == 0 {
		return nil, io.EOF
	}
	r.left--
	r.message = r.message[:0]
	for length := uint32(moreBit); length&moreBit != 0; {
		start := len(r.message)
		if err := r.extend(lengthSize); err != nil {
			return nil, err
		}
		length, r.message = binary.LittleEndian.Uint32(r.message[start:]), r.message[:start]
		if err := r.extend(int(length &^ moreBit)); err != nil {
			return nil, err
		}
	}
	return r.message, nil
}

func (r *Reader) extend(size int) error {
	start := len(r.message)
	r.message = slices.Grow(r.message, size)[:start+size]
	if _, err := io.ReadFull(r.from, r.message[start:]); err != nil {
		return fmt.Errorf("reading the spool: %v", err) //nolint:errorlint // an EOF here must not pass for the part's end
	}
	return nil
}
