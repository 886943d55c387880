package fixed

import (
	"errors"
	"fmt"
	"io"
	"strings"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/kinds"
	"github.com/chute/chute/schemas/internal/text"
)

// several is the kinds.Format of fixed.
type several struct {
	whole *schema   // without fields; as long as the longest kind
	of    []*schema // by kind
}

func compileKinds(shared base.Schema, err error) (schemas.Schema, error) {
	whole := &schema{Schema: shared}
	if err = errors.Join(err, definition.At(whole.setWidth(), "width")); err != nil {
		return nil, err
	}
	return kinds.Compile(shared, &several{whole: whole})
}

func (*several) HasPlace(kind *kinds.Kind, entry int) bool {
	return kind.Def.Fields[entry].Value.Width != nil
}

func (f *several) LayOut(kind *kinds.Kind) error {
	s := &schema{Schema: kind.Reading, length: count(kind.Def.StartsWith), width: f.whole.width}
	err := s.placeFields()
	if s.width > 0 && s.length > s.width {
		err = errors.Join(err, fmt.Errorf("takes %d characters, and the schema's `width` is %d; correct one of them", s.length, s.width))
	}
	s.length = max(s.length, s.width)
	f.of, f.whole.length = append(f.of, s), max(f.whole.length, s.length)
	return err
}

func (*several) Clues() record.Layout {
	// It may hold any field, so it is as sensitive as the most sensitive.
	return record.Layout{{Name: "line", Type: record.Type{Kind: record.String, Sensitive: true}}}
}

func (f *several) Writer(kind *kinds.Kind, fields *field.Set) (base.Writer, error) {
	return f.of[kind.Index].newWriter(fields, kind.Def.StartsWith)
}

func (f *several) NewRereader() kinds.Rereader {
	return &anyRecord{f, &cursor{charset: text.UTF8}}
}

func (f *several) Open(r io.Reader, file runctx.File) (kinds.Reader, error) {
	source, err := f.whole.open(r, file)
	if err != nil {
		return nil, err
	}
	return &reader{anyRecord: anyRecord{f, source.newCursor()}, source: source}, nil
}

// anyRecord is a record whose kind is not yet known.
type anyRecord struct {
	format *several
	*cursor
}

func (r *anyRecord) StartsWith(kind *kinds.Kind) bool {
	prefix := kind.Def.StartsWith
	if len(prefix) > len(r.record) { // the line may have lost its last spaces
		rest, found := strings.CutPrefix(prefix, r.record)
		return found && strings.Trim(rest, " ") == ""
	}
	return r.record[0] == prefix[0] && strings.HasPrefix(r.record, prefix)
}

func (r *anyRecord) Field(kind *kinds.Kind, i int) (v record.Value) {
	for _, p := range r.format.of[kind.Index].slots {
		if p.index == i {
			v, _ = p.read(r.record[r.offset(p.start):r.offset(p.end)], p.end > r.characters)
		}
	}
	return v
}

func (r *anyRecord) Clue(int) record.Value { return record.NewString(r.record) }

func (r *anyRecord) Reread(written []byte) {
	r.record = text.Of(written[:len(written)-len(r.format.whole.LineEnd)])
	r.characters = count(r.record)
	r.findOffsets()
}

type reader struct {
	anyRecord
	source *source
	chunk  schemas.Chunk
}

func (r *reader) Next() (record.Origin, int, error) {
	for !r.next() {
		if r.err != nil {
			return record.Origin{}, 0, r.err
		}
		if err := r.source.in.Next(&r.chunk, &r.source.split, 0); err != nil {
			return record.Origin{}, 0, err
		}
		r.start(&r.chunk)
	}
	return record.Origin{Line: r.line}, len(r.record), nil
}

func (r *reader) Read(kind *kinds.Kind, rows *field.Rows) {
	r.format.of[kind.Index].read(r.cursor, rows)
}

func (*reader) Layout(declared record.Layout) record.Layout { return declared }
