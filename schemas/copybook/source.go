package copybook

import (
	"bytes"
	"fmt"
	"io"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/text"
)

const (
	chunkSize = 64 << 10

	// These bound a batch where tiny records meet a wide copybook.
	chunkValues      = 1 << 16
	chunkPaddedBytes = 4 << 20
)

var byteOrderMark = []byte("\uFEFF")

type source struct {
	*schema
	in       *text.Raw
	file     runctx.File
	context  []record.Value
	alphabet alphabet // the schema's, unless the file begins with a byte order mark
	cutter   cutter
	head     head
	held     []byte // read, but not yet handed out
	offset   int64  // of held
	number   int64  // of its first record or line
}

func (s *schema) Open(r io.Reader, file runctx.File) (schemas.Source, error) {
	src, err := s.open(r, file)
	if err != nil {
		return nil, err
	}
	return src, nil
}

func (s *schema) open(r io.Reader, file runctx.File) (*source, error) {
	src := &source{schema: s, in: text.OpenRaw(r, file.Size), file: file, context: []record.Value{file.Value()}, alphabet: s.alphabet, number: 1}
	if err := src.readHead(); err != nil {
		return nil, err
	}
	src.cutter = src.newCutter()
	if remedy := src.suspicion(); remedy != "" {
		return nil, &record.Error{Problem: "the file does not fit its schema", Remedy: remedy}
	}
	return src, nil
}

// readHead passes over the start of the file, and keeps a sample of what follows.
func (s *source) readHead() (err error) {
	skip, sample := int64(s.Def.SkipStart), sampleRecords*(s.longest+2*descriptorSize)
	for !s.in.Ended() && (s.offset < skip || len(s.held) <= sample+s.Def.SkipEnd) {
		if s.held, err = s.in.Append(s.held, min(chunkSize, int(skip-s.offset)+sample+s.Def.SkipEnd+1)); err != nil {
			return err
		}
		passed := min(skip-s.offset, int64(len(s.held)))
		s.held, s.offset = s.held[passed:], s.offset+passed
	}
	if size := s.offset + int64(len(s.held)); size > 0 && size < skip+int64(s.Def.SkipEnd) {
		return &record.Error{
			Problem: fmt.Sprintf("the file has %d bytes, which is fewer than `skip_start` and `skip_end` pass over", size),
			Remedy:  text.SendAgain,
		}
	}
	if rest, marked := bytes.CutPrefix(s.held, byteOrderMark); marked && s.allDisplay && !s.alphabet.ebcdic && skip == 0 {
		s.held, s.offset, s.alphabet = rest, int64(len(s.held)-len(rest)), alphabetOf(text.UTF8)
	}
	sample -= int(s.offset - min(s.offset, skip))
	visible := s.visible(s.held)
	s.head = head{bytes.Clone(visible[:min(len(visible), sample)]), len(visible) <= sample}
	return nil
}

// visible leaves out what may be the bytes to skip at the end.
func (s *source) visible(data []byte) []byte { return data[:max(len(data)-s.Def.SkipEnd, 0)] }

func (s *source) Next(chunk *schemas.Chunk) (err error) {
	chunk.Data, chunk.Spans, chunk.Line, chunk.Offset = append(chunk.Data[:0], s.held...), chunk.Spans[:0], s.number, s.offset
	end, last := 0, false
	for first := true; end == 0; first = false {
		if !first || !s.in.Waits() && len(chunk.Data) < chunkSize {
			if chunk.Data, err = s.in.Append(chunk.Data, chunkSize-len(chunk.Data)%chunkSize); err != nil {
				return err
			}
		}
		if end, last, err = s.split(chunk); err != nil {
			return err
		} else if last && end == 0 {
			return io.EOF
		}
	}
	s.held, s.offset, s.number = append(s.held[:0], chunk.Data[end:]...), s.offset+int64(end), s.number+int64(len(chunk.Spans))
	chunk.Data, chunk.Last = chunk.Data[:end], last
	return nil
}

// split adds the spans of the chunk's whole records, and returns where they end and whether they are the file's last.
func (s *source) split(chunk *schemas.Chunk) (at int, last bool, _ error) {
	data, ended := s.visible(chunk.Data), s.in.Ended()
	most := max(1, min(chunkValues/max(len(s.Layout()), 1), chunkPaddedBytes/s.longest))
	for at < len(data) {
		if len(chunk.Spans) == most {
			return at, false, nil
		}
		span, next, err := s.cutter.cut(data[at:], ended)
		if next > 0 {
			chunk.Spans, at = append(chunk.Spans, schemas.Span{Start: at + span.Start, End: at + span.End}), at+next
			continue
		}
		if err == nil || s.isAfterword(data[at:]) {
			break
		}
		return 0, false, s.explain(err, chunk, at)
	}
	if ended && isInBlock(s.cutter) {
		return 0, false, s.explain(&record.Error{Problem: "the file ends within a block"}, chunk, at)
	}
	return at, ended, nil
}

// isAfterword reports whether data is no more than editors and transfers put at the end of a file.
func (s *source) isAfterword(data []byte) bool {
	data = bytes.TrimSuffix(data, []byte(text.EndOfText))
	if len(data) > 2 {
		return false
	}
	at, length := s.alphabet.lineEnd(data)
	return at == 0 && length == len(data)
}

// explain places the error of the record that comes next in a chunk, and gives it a remedy.
func (s *source) explain(err *record.Error, chunk *schemas.Chunk, at int) *record.Error {
	origin := record.Origin{Line: chunk.Line + int64(len(chunk.Spans))}
	if err.Remedy = s.hint(); s.framing != byLines {
		origin.Byte = chunk.Offset + int64(at) + 1
	}
	return err.At(origin)
}
