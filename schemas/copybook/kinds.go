package copybook

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/kinds"
	"github.com/chute/chute/schemas/internal/text"
)

// several is the kinds.Format of copybooks.
type several struct {
	whole *schema
	of    []kindShape
}

type kindShape struct {
	*shape
	prefix []byte  // starts_with, in the file's encoding
	leaves []*node // by field, those that can be read without the rest
}

func (s *schema) compileKinds() (schemas.Schema, error) {
	if s.framing == byFixedLength && s.Def.Width == nil && anyMoves(s.shape.nodes) {
		return nil, definition.At(errors.New("needs a `width` or another `framing` in a file of several kinds, as nothing else ends a record"), "occurs")
	}
	def, format := *s.Def, &several{whole: s}
	def.Records = slices.Clone(def.Records)
	var errs []error
	for i := range def.Records {
		errs = append(errs, definition.At(format.add(&def.Records[i].Value), "records", def.Records[i].Name))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	shared := s.Schema
	shared.Def, shared.Fields, shared.Charset = &def, nil, text.UTF8
	return kinds.Compile(shared, format)
}

// add gives a kind the fields of its group, and of the record around that.
func (f *several) add(kind *schemas.Kind) error {
	s, chosen := f.whole, layout{}
	if kind.Group != "" && !sameName(kind.Group, s.root.Name) {
		it, err := namesBelow(s.root, nil).find(s.root, kind.Group)
		for ; err == nil && it != s.root; it = it.Parent {
			if chosen[it] = true; it.Occurs > 0 {
				err = errors.New("is a table, or in one; name a record, or a group that redefines another")
			}
		}
		if err != nil {
			return definition.At(err, "group")
		}
	} else if kind.Group == "" && !kind.Skip {
		return errors.New("needs a `group`: the copybook's record for it, or a group that redefines another")
	}
	sh, err := s.newShape(chosen, kind.Fields)
	if err != nil {
		return err
	}
	prefix, fits := s.Charset.Append(nil, []byte(kind.StartsWith))
	if !fits {
		return definition.At(errors.New("has a character that the `encoding` lacks"), "starts_with")
	}
	kind.Fields, f.of = sh.definition.Fields, append(f.of, kindShape{shape: sh, prefix: prefix})
	return nil
}

func (f *several) HasPlace(kind *kinds.Kind, entry int) bool { return entry < f.of[kind.Index].placed }
func (*several) Clues() record.Layout                        { return nil }

func (f *several) LayOut(kind *kinds.Kind) error {
	own, fields := &f.of[kind.Index], kind.Reading.Fields
	own.leaves = make([]*node, len(fields.Fields))
	for _, p := range visible(own.nodes, fields, []int{0}) {
		if p.node.kind == leaf {
			own.leaves[p.node.index] = p.node
		}
	}
	return own.complete(fields)
}

var envs = sync.Pool{New: func() any { return new(formula.Env) }}

func (f *several) Writer(kind *kinds.Kind, fields *field.Set) (base.Writer, error) {
	s, own := f.whole, f.of[kind.Index]
	return func(dst []byte, values []record.Value, arena *record.Arena) ([]byte, *record.Error) {
		env := envs.Get().(*formula.Env)
		defer envs.Put(env)
		env.Arena = arena
		out := dst
		if s.descriptors.blocks { // each record is a block, as the framer knows of none
			out = append(out, make([]byte, descriptorSize)...)
		}
		out, err := s.encode(out, own.prefix, own.shape, fields, values, env)
		if err != nil {
			return dst, err
		}
		if s.descriptors.blocks {
			s.descriptors.put(out[len(dst):], len(out)-len(dst)-descriptorSize)
		}
		return out, nil
	}, s.writable()
}

// anyRecord is a record whose kind is not yet known.
type anyRecord struct {
	decoder
	format *several
}

func (r *anyRecord) look(data []byte) {
	r.env.Arena.Reset()
	r.begin(data)
}

func (r *anyRecord) StartsWith(kind *kinds.Kind) bool {
	prefix := r.format.of[kind.Index].prefix
	if rest, cut := bytes.CutPrefix(prefix, r.data); cut && r.isPadded() {
		return len(r.alphabet.trim(rest)) == 0
	}
	return bytes.HasPrefix(r.data, prefix)
}

func (r *anyRecord) Field(kind *kinds.Kind, i int) record.Value {
	own, fields := &r.format.of[kind.Index], kind.Reading.Fields
	if n := own.leaves[i]; n != nil {
		v, _, _ := r.value(n, fields.Fields[i])
		return v
	}
	values := r.env.Arena.Values(len(fields.Fields))
	clear(values)
	r.faults = r.faults[:0]
	_ = r.members(own.nodes, fields, values) // what can't be read stays null
	return values[i]
}

func (*anyRecord) Clue(int) record.Value { return record.Value{} }

func (f *several) NewRereader() kinds.Rereader {
	env := &formula.Env{Context: make([]record.Value, 1), Arena: new(record.Arena)}
	return &anyRecord{decoder{walker: walker{schema: f.whole, alphabet: &f.whole.alphabet, env: env}}, f}
}

func (r *anyRecord) Reread(written []byte) {
	switch {
	case r.descriptors.blocks:
		written = written[2*descriptorSize:]
	case r.framing == byDescriptor:
		written = written[descriptorSize:]
	case r.framing == byLines:
		end, _ := r.alphabet.lineEnd(written)
		written = written[:end]
	}
	r.look(written)
}

type reader struct {
	anyRecord
	source *source
	chunk  schemas.Chunk
	next   int // of the chunk's spans
}

func (f *several) Open(r io.Reader, file runctx.File) (kinds.Reader, error) {
	source, err := f.whole.open(r, file)
	if err != nil {
		return nil, err
	}
	return &reader{anyRecord: anyRecord{decoder{walker: source.newWalker()}, f}, source: source}, nil
}

func (r *reader) Next() (record.Origin, int, error) {
	for {
		if r.next == len(r.chunk.Spans) {
			if err := r.source.Next(&r.chunk); err != nil {
				return record.Origin{}, 0, err
			}
			r.next = 0
		}
		span := r.chunk.Spans[r.next]
		r.origin = r.source.originOf(&r.chunk, r.next)
		r.next++
		if r.look(r.chunk.Data[span.Start:span.End]); !r.source.isEmptyLine(r.data) {
			return r.origin, len(r.data), nil
		}
	}
}

func (r *reader) Read(kind *kinds.Kind, rows *field.Rows) {
	r.rows = rows
	r.add(r.format.of[kind.Index].shape, kind.Reading.Fields, r.data, r.chunk.Spans[r.next-1].End == len(r.chunk.Data))
}

func (*reader) Layout(declared record.Layout) record.Layout { return declared }
