package fixed

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

type source struct {
	*schema
	in    *text.Input
	split splitter
	file  runctx.File
	limit int
}

func (s *schema) Open(r io.Reader, file runctx.File) (schemas.Source, error) {
	source, err := s.open(r, file)
	if err != nil {
		return nil, err
	}
	return source, nil
}

func (s *schema) open(r io.Reader, file runctx.File) (*source, error) {
	limit := max(s.MaxRecord, 3*utf8.UTFMax*s.length) // the splitter holds up to three records
	in, err := text.Open(r, file.Size, s.Charset, limit)
	return &source{schema: s, in: in, split: splitter{width: s.width}, file: file, limit: limit}, err
}

func (s *source) Next(chunk *schemas.Chunk) error {
	return s.in.Next(chunk, &s.split, len(s.Fields.Fields))
}

func (s *source) NewDecoder() schemas.Decoder {
	rows, c := s.Fields.NewRows(s.file), s.newCursor()
	return func(chunk *schemas.Chunk, batch *record.Batch) error {
		rows.Start(batch)
		for c.start(chunk); c.next(); {
			s.read(c, rows)
		}
		return c.err
	}
}

var flawZeroBytes = &field.Flaw{
	Problem: "the record is nothing but zero bytes",
	Remedy:  "the file may be unfinished or filled up to a block's end, so have it sent again without them",
}

// read adds the cursor's record as a row.
func (s *schema) read(c *cursor, rows *field.Rows) {
	values := rows.Add(c.line)
	clear(values)
	if !c.ascii && !c.charset.Sound(c.record) {
		rows.RefuseFor(c.charset.Unsound(c.line, "the record"), nil)
		return
	}
	if strings.HasPrefix(c.record, "\x00") && strings.Trim(c.record, "\x00") == "" {
		rows.Refuse(flawZeroBytes, nil)
		return
	}
	line, direct, secret := c.record, c.ascii && c.characters >= s.needed, false
	for i := range s.slots {
		p := &s.slots[i]
		var cell string
		switch {
		case p.form == computed, !direct && p.start >= c.characters && p.field.Def.Optional:
			continue
		case direct:
			cell = line[p.start:p.end]
		default:
			cell = line[c.offset(p.start):c.offset(p.end)]
		}
		if p.form == spacedText && text.BeginsVisibly(cell) {
			values[p.index] = record.NewString(trimEnd(cell))
			continue
		}
		var flaw *field.Flaw
		if values[p.index], flaw = p.read(cell, p.end > c.characters); flaw != nil {
			rows.Reject(p.index, text.Trim(cell), flaw)
			secret = secret || s.overlapsSecret(p)
		}
	}
	if c.characters != s.length && len(s.slots) > 0 {
		if flaw := s.misshapen(c); flaw != nil {
			rows.Refuse(flaw, func(i int) bool {
				return slices.ContainsFunc(s.slots, func(p slot) bool { return p.index == i && p.start == 0 && p.end <= c.characters })
			})
			return
		}
	}
	shifted := c.characters != s.length || rows.Faults() > 1
	if rows.Finish(); shifted || secret {
		rows.Distrust()
	}
}

// misshapen says why a line's length shows that it is no record, or is nil.
func (s *schema) misshapen(c *cursor) *field.Flaw {
	characters, excess := c.characters, c.record[c.offset(s.length):]
	flaw := func(more, remedy string) *field.Flaw {
		return &field.Flaw{Problem: fmt.Sprintf("the line has %d characters, but a record has %d%s", characters, s.length, more), Remedy: remedy}
	}
	switch {
	case strings.Trim(excess, " ") != "":
		return flaw("", "check it for shifted values; if records are that long, or have no line ends between them, set the schema's `width`")
	case s.countsBytes(c):
		return flaw(", as many as the line has bytes, so its values may have shifted",
			"have it padded by characters, or written in an `encoding` of one byte each; if it has only lost its last spaces, set `short_rows: true`")
	case characters >= s.needed, !slices.ContainsFunc(s.slots, func(p slot) bool { return p.isCut(characters) }):
		return nil
	case !c.ended:
		return flaw(", and the file ends there", text.SendAgain)
	case s.width == 0 && !s.Def.ShortRows:
		return flaw("", fmt.Sprintf("correct or remove it; if lines lose their last spaces, set `width: %d` in the schema", s.length))
	}
	return nil
}

// countsBytes reports whether a short line seems to be padded by its bytes in
// UTF-8, which moves every field after a character that has several.
func (s *schema) countsBytes(c *cursor) bool {
	if len(c.record) != s.length || !c.charset.IsUTF8() || s.Def.ShortRows && !strings.HasSuffix(c.record, " ") {
		return false
	}
	first := strings.IndexFunc(c.record, func(r rune) bool { return r >= utf8.RuneSelf })
	return first >= 0 && slices.ContainsFunc(s.slots, func(p slot) bool { return p.start > first })
}

// overlapsSecret reports whether a field shares characters with a sensitive one.
func (s *schema) overlapsSecret(p *slot) bool {
	return slices.ContainsFunc(s.slots, func(other slot) bool {
		return other.index != p.index && other.field.Type.Sensitive && other.start < p.end && p.start < other.end
	})
}

// isCut reports whether a line of that length lacks some of a field that it should have.
func (p *slot) isCut(characters int) bool {
	return p.end > characters && !p.field.IsComputed() && (!p.field.Def.Optional || p.start < characters)
}
