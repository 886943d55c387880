package copybook

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
)

type target struct {
	*schema
	fields *field.Set
}

func (s *schema) Bind(from record.Layout) (schemas.Target, error) {
	if err := s.writable(); err != nil {
		return nil, err
	}
	fields, err := s.Match(from)
	if err != nil {
		return nil, err
	}
	return &target{s, fields}, nil
}

func (s *schema) writable() error {
	if s.Def.SkipStart > 0 || s.Def.SkipEnd > 0 {
		return errors.New("nothing says what the bytes of `skip_start` and `skip_end` are, so the schema can be read but not written; remove those keys")
	}
	return nil
}

func (t *target) Document() schemas.Framing       { return t.document() }
func (t *target) Message() (schemas.Framing, int) { return t.document(), t.PerMessage() }

func (s *schema) document() schemas.Framing {
	if s.descriptors.blocks {
		return s.descriptors
	}
	return schemas.Punctuation{Binary: s.framing != byLines || s.alphabet.ebcdic}
}

func (t *target) Encode(dst []byte, row []record.Value, env *formula.Env) ([]byte, error) {
	values, err := t.fields.Fit(row, env)
	if err != nil {
		return dst, err
	}
	out, err := t.encode(dst, nil, t.shape, t.fields, values, env)
	if err != nil {
		return dst, err
	}
	return out, nil
}

// encode appends a record, framed, of values that already fit their fields. They are written over the prefix.
func (s *schema) encode(dst, prefix []byte, sh *shape, fields *field.Set, values []record.Value, env *formula.Env) ([]byte, *record.Error) {
	e := encoder{walker: walker{schema: s, alphabet: &s.alphabet, env: env}, out: dst}
	if s.framing == byDescriptor {
		e.out = append(dst, make([]byte, descriptorSize)...)
	}
	e.start, e.out = len(e.out), append(e.out, prefix...)
	e.data = e.out[e.start:]
	err := e.members(sh.nodes, fields, values)
	if err != nil {
		return nil, err
	}
	end, most := e.bounds(sh)
	if end, err = e.chooseLength(end, most); err != nil {
		return nil, err
	}
	if e.reach(end); len(sh.areas) > 0 {
		e.checking = true
		if err := e.members(sh.nodes, fields, values); err != nil {
			return nil, err
		}
	}
	return e.frame(e.out[:e.start+end])
}

// chooseLength is that of the record, whose items end at end, and which may be padded to most.
func (e *encoder) chooseLength(end, most int) (int, *record.Error) {
	switch {
	case e.framing == byField:
		return e.fitLength(end, most)
	case e.framing != byDescriptor && e.Def.Width != nil:
		return e.longest, nil
	case e.framing == byFixedLength:
		return most, nil
	}
	return end, nil
}

// fitLength checks the record's own word for its length. If that was left out, it is worked out.
func (e *encoder) fitLength(end, most int) (int, *record.Error) {
	if n := e.length.soleNumber(); n != nil && e.unset[n.counter] {
		extra, _ := e.evaluate(e.length)
		bytes, _ := extra.Whole()
		e.setCounter(n, int64(end)-bytes)
	}
	if e.Def.Width != nil {
		most = e.longest
	}
	length, err := e.declaredLength()
	if err == nil && (length < e.needed || length > most) {
		err = &record.Error{Field: record.Safe(e.length.String()), Problem: fmt.Sprintf("gives a length of %d, but the record has %d bytes", length, end)}
	}
	if err != nil {
		err.Remedy = "correct the field that holds the length, or leave it out so that it is worked out"
	}
	return length, err
}

// frame completes the record that out ends with.
func (e *encoder) frame(out []byte) ([]byte, *record.Error) {
	data := out[e.start:]
	switch {
	case len(data) == 0, e.framing == byLines && len(e.alphabet.trim(data)) == 0:
		return nil, &record.Error{Problem: "the record has no values, so nothing would show that it is there", Remedy: "filter it out in the mapping"}
	case e.allDisplay && !e.alphabet.ebcdic && bytes.HasPrefix(data, byteOrderMark):
		return nil, &record.Error{Problem: "the record's first text would be read back as a byte order mark", Remedy: "replace it in the mapping"}
	case e.framing == byLines:
		for _, r := range e.LineEnd {
			b, _ := e.alphabet.Byte(r)
			out = append(out, b)
		}
	case e.framing != byDescriptor:
	case !e.descriptors.put(out[e.start-descriptorSize:], len(data)), e.descriptors.blocks && len(data)+2*descriptorSize > maxBlock:
		return nil, &record.Error{Problem: fmt.Sprintf("the record has %d bytes, which is more than a descriptor can say", len(data)), Remedy: "use another `framing`"}
	}
	return out, nil
}
