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
	limit := max(s.MaxRecord, 3*utf8.UTFMax*s.length) // the splitter holds up to three records
	in, err := text.Open(r, file.Size, s.Charset, limit)
	if err != nil {
		return nil, err
	}
	return &source{schema: s, in: in, split: splitter{width: s.width}, file: file, limit: limit}, nil
}

func (s *source) Next(chunk *schemas.Chunk) error {
	return s.in.Next(chunk, &s.split, len(s.Fields.Fields))
}

func (s *source) NewDecoder() schemas.Decoder {
	return (&decoder{source: s, rows: s.Fields.NewRows(s.file)}).decode
}

type decoder struct {
	*source
	rows    *field.Rows
	offsets []int // of the characters of a record that is not ASCII
}

func (d *decoder) decode(chunk *schemas.Chunk, batch *record.Batch) error {
	d.rows.Start(batch)
	for data, number := text.Of(chunk.Data), chunk.Line; data != ""; number++ {
		line, rest, ended := text.CutLine(data)
		data = rest
		switch characters := count(line); {
		case d.width == 0 && len(line) > d.limit:
			return d.split.TooLong(nil, number, d.limit)
		case d.width == 0 || characters < 2*d.width:
			d.add(line, characters, number, ended)
		default:
			for ; characters >= d.width; characters -= d.width {
				n := advance(line, d.width)
				d.add(line[:n], d.width, number, true)
				line = line[n:]
			}
			if text.Trim(line) != "" {
				return &record.Error{
					Line:    number,
					Problem: fmt.Sprintf("the line does not divide into records of %d characters, as %d are left over", d.width, characters),
					Remedy:  "the file is cut off or its records are shifted, unless the schema's `width` or `encoding` is wrong",
				}
			}
		}
	}
	return nil
}

func (d *decoder) add(line string, characters int, number int64, ended bool) {
	if text.Trim(line) == "" {
		return
	}
	values, ascii := d.rows.Add(number), text.IsASCII(line)
	clear(values)
	if !ascii && !d.in.Charset.Sound(line) {
		problem, remedy := d.in.Charset.Unsound()
		d.rows.Refuse(&field.Flaw{Problem: "the record " + problem, Remedy: remedy}, func(int) bool { return false })
		return
	}
	if d.offsets = d.offsets[:0]; !ascii {
		for offset := range line {
			d.offsets = append(d.offsets, offset)
		}
	}
	offset := func(position int) int {
		switch {
		case position >= characters:
			return len(line)
		case ascii:
			return position
		}
		return d.offsets[position]
	}
	for i := range d.slots {
		p := &d.slots[i]
		if p.field.IsComputed() || p.start >= characters && p.field.Def.Optional {
			continue
		}
		cell := line[offset(p.start):offset(p.end)]
		var flaw *field.Flaw
		if values[p.index], flaw = p.read(cell, p.end > characters); flaw != nil {
			d.rows.Reject(p.index, text.Trim(cell), flaw)
		}
	}
	if flaw := d.misshapen(characters, line[offset(d.length):], ended); flaw != nil {
		d.rows.Refuse(flaw, func(i int) bool {
			return slices.ContainsFunc(d.slots, func(p slot) bool { return p.index == i && p.start == 0 && p.end <= characters })
		})
		return
	}
	shifted := characters != d.length || d.rows.Faults() > 1
	if d.rows.Finish(); shifted {
		d.rows.Distrust()
	}
}

// misshapen says why a line's length shows that it is no record, or is nil.
func (d *decoder) misshapen(characters int, excess string, ended bool) *field.Flaw {
	flaw := func(more, remedy string) *field.Flaw {
		return &field.Flaw{Problem: fmt.Sprintf("the line has %d characters, but a record has %d%s", characters, d.length, more), Remedy: remedy}
	}
	switch {
	case strings.Trim(excess, " ") != "":
		return flaw("", "check it for shifted values; if records are that long, or have no line ends between them, set the schema's `width`")
	case characters >= d.needed, !slices.ContainsFunc(d.slots, func(p slot) bool { return p.isCut(characters) }):
		return nil
	case !ended:
		return flaw(", and the file ends there", "it seems to be cut off, so have it sent again")
	case d.width == 0 && !d.Def.ShortRows:
		return flaw("", fmt.Sprintf("correct or remove it; if lines lose their last spaces, set `width: %d` in the schema", d.length))
	}
	return nil
}

// isCut reports whether a line of that length lacks some of a field that it should have.
func (p *slot) isCut(characters int) bool {
	return p.end > characters && !p.field.IsComputed() && (!p.field.Def.Optional || p.start < characters)
}
