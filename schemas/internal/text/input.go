package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

const (
	chunkSize = 64 << 10
	peekSize  = 4 << 10

	// chunkValues bounds a batch's memory where tiny lines meet a wide layout.
	chunkValues = 1 << 16
)

// Splitter finds where records end, without decoding them.
type Splitter interface {
	// Reset forgets the data seen so far.
	Reset()
	// Scan returns the length of the whole records at the start of data. Until
	// Reset, each call's data begins with the last call's, so it can go on
	// from where it was.
	Scan(data []byte) int
	// TooLong is the error for the record that Scan found no end to, which
	// begins on the given line.
	TooLong(data []byte, line int64, limit int) *record.Error
}

// Input is an open file, as UTF-8.
type Input struct {
	Charset *Charset // as declared, unless the file begins with a byte order mark
	Line    int64    // of the first byte not yet handed out

	r       io.Reader
	held    []byte // read, but not yet handed out
	limit   int    // of a record's bytes
	left    int64  // bytes, going by the file's size
	waits   bool   // the size is unknown, so a further read may block
	afterCR bool   // the last byte handed out may be half of a CRLF
	ended   bool
}

// Open reads as far as the byte order mark. size is a hint, and 0 if unknown.
func Open(r io.Reader, size int64, declared *Charset, limit int) (*Input, error) {
	in := &Input{Charset: declared, Line: 1, r: r, limit: limit, left: size, waits: size <= 0}
	var err error
	for !in.ended && (len(in.held) == 0 || len(in.held) < len(markedUTF8.Mark) && in.held[0] >= markedUTF8.Mark[0]) {
		if in.held, err = in.read(in.held, peekSize); err != nil {
			return nil, err
		}
	}
	marks := [...]*Charset{markedUTF8, utf16LE, utf16BE}
	switch i := slices.IndexFunc(marks[:], func(c *Charset) bool { return strings.HasPrefix(Of(in.held), c.Mark) }); {
	case i >= 0:
		in.Charset, in.held = marks[i], in.held[len(marks[i].Mark):]
	case declared == utf16LE && len(in.held) > 0:
		return nil, &record.Error{Line: 1, Problem: "the file has no byte order mark", Remedy: "set the schema's `encoding` to utf-16le or utf-16be"}
	}
	in.startDecoding()
	return in, nil
}

// startDecoding puts the encoding between the file and all that is not yet handed out.
func (in *Input) startDecoding() {
	if in.Charset.IsUTF8() {
		return
	}
	var raw io.Reader = bytes.NewReader(in.held)
	if !in.ended {
		raw = io.MultiReader(raw, in.r)
	}
	in.r, in.held, in.left, in.ended = in.Charset.decode(raw), nil, in.left+int64(len(in.held)), false
}

// read appends up to want bytes: that many from a file, and what is there from a pipe.
func (in *Input) read(data []byte, want int) ([]byte, error) {
	const patience = 100
	for idle := 0; want > 0 && !in.ended; {
		room := want
		if !in.waits && in.left >= 0 {
			room = int(min(int64(want), in.left+1)) // one more, to meet the end without growing
		}
		data = slices.Grow(data, room)
		n, err := in.r.Read(data[len(data) : len(data)+room])
		data, want, in.left = data[:len(data)+n], want-n, in.left-int64(n)
		if idle++; n > 0 {
			idle = 0
		} else if err == nil && idle == patience {
			err = io.ErrNoProgress
		}
		switch in.ended = err == io.EOF; {
		case errors.Is(err, io.EOF) && !in.ended: // a failure, which no caller may take for the end
			return data, fmt.Errorf("reading the file: %s: %w", err.Error(), io.ErrUnexpectedEOF)
		case err != nil && !in.ended:
			return data, fmt.Errorf("reading the file: %w", err)
		case in.waits && n > 0:
			return data, nil
		}
	}
	return data, nil
}

// Peek returns the text from the given offset on, without handing it out. It
// holds at least one whole record, unless it is the last of the file.
func (in *Input) Peek(offset int, split Splitter) (string, error) {
	split.Reset()
	for end := offset; ; {
		// Showing the splitter a little at a time keeps peeks at many rows linear.
		end = min(end+max(256, end-offset), len(in.held))
		data := in.held[offset:end]
		n := split.Scan(data)
		switch all := end == len(in.held); {
		case n > 0 && (n < len(data) || data[n-1] != '\r'):
			return Of(data[:n]), nil
		case all && in.ended:
			return strings.TrimRight(Of(data), EndOfText), nil
		case n == 0 && len(data) > in.limit:
			return "", split.TooLong(data, in.Line+Lines(Of(in.held[:offset])), in.limit)
		case all:
			var err error
			if in.held, err = in.read(in.held, max(peekSize, len(data))); err != nil {
				return "", err
			}
		}
	}
}

// Skip passes over the first n bytes of what Peek showed.
func (in *Input) Skip(n int) {
	in.Line += Lines(Of(in.held[:n]))
	in.held = in.held[n:]
}

// Next is schemas.Source's, for records of the given count of values.
func (in *Input) Next(chunk *schemas.Chunk, split Splitter, width int) error {
	data, end := append(chunk.Data[:0], in.held...), 0
	split.Reset()
	for first := true; end == 0; first = false {
		if !first || !in.waits && len(data) < chunkSize {
			var err error
			if data, err = in.read(data, chunkSize-len(data)%chunkSize); err != nil {
				return err
			}
		}
		if in.afterCR && len(data) > 0 {
			if in.afterCR = false; data[0] == '\n' {
				data = slices.Delete(data, 0, 1)
			}
		}
		switch end = split.Scan(data); {
		case in.ended:
			data = data[:end+len(bytes.TrimRight(data[end:], EndOfText))]
			if end = len(data); end == 0 {
				return io.EOF
			}
		case end == 0 && len(data) > in.limit:
			return split.TooLong(data, in.Line, in.limit)
		}
	}
	lines := Lines(Of(data[:end]))
	for lines > 1 && lines*int64(width) > chunkValues {
		split.Reset()
		shorter := split.Scan(data[:end/2])
		if shorter == 0 {
			shorter = firstRecords(split, data[:end], end/2)
		}
		if shorter == end {
			break
		}
		end, lines = shorter, Lines(Of(data[:shorter]))
	}
	in.held, in.afterCR = append(in.held[:0], data[end:]...), data[end-1] == '\r'
	*chunk = schemas.Chunk{Data: data[:end], Line: in.Line, Last: in.ended && len(in.held) == 0}
	in.Line += lines
	return nil
}

// firstRecords goes on scanning from seen, and stops soon after the first record.
func firstRecords(split Splitter, data []byte, seen int) int {
	const step = 64
	for ; seen < len(data); seen += step {
		if end := split.Scan(data[:seen]); end > 0 {
			return end
		}
	}
	return len(data)
}
