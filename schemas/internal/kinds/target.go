package kinds

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
)

// target does for each row all that can be done side by side, and leaves the
// rest to the framer, which gets a row as
//
//	a section for the records before it, and one for those after it, at each level
//	the entries of the emitted record and its children
//
// A section is a length and then entries. An entry is a kind's index, its
// values, and a section with its text, which is empty for a late part.
type target struct {
	*plan
	vars record.Value
}

const lengthSize = 4

func beginSection(dst []byte) (_ []byte, start int) {
	return append(dst, make([]byte, lengthSize)...), len(dst) + lengthSize
}

func endSection(dst []byte, start int) {
	binary.LittleEndian.PutUint32(dst[start-lengthSize:], uint32(len(dst)-start))
}

func cutSection(data []byte) (section, rest []byte) {
	end := lengthSize + int(binary.LittleEndian.Uint32(data))
	return data[lengthSize:end], data[end:]
}

func (t *target) Document() schemas.Framing       { return t }
func (t *target) Message() (schemas.Framing, int) { return t, t.schema.PerMessage() }

// WithVars implements schemas.VarReader.
func (t *target) WithVars(given runctx.Vars) (_ schemas.Target, missing string) {
	values := make([]record.Value, len(t.schema.vars))
	for i, wanted := range t.schema.vars {
		if values[i] = given.Get(wanted.Name); given.Layout.Index(wanted.Name) < 0 {
			return nil, wanted.Name
		}
	}
	return &target{t.plan, record.NewGroup(values)}, ""
}

// setContext fills in the file, the run and the vars.
func (t *target) setContext(context, given []record.Value) {
	clear(context[copy(context[:atVars], given):atVars])
	context[atVars] = t.vars
}

func (t *target) Encode(dst []byte, row []record.Value, env *formula.Env) ([]byte, error) {
	given := env.Context
	env.Context = env.Arena.Values(atPosition)
	t.setContext(env.Context, given)
	out, err := t.appendLevels(dst, t.levels, row, env)
	if err == nil {
		out, err = t.emitted.append(out, row, env)
	}
	if env.Context = given; err != nil {
		return dst, err
	}
	return out, nil
}

func (t *target) appendLevels(dst []byte, levels []level, row []record.Value, env *formula.Env) (_ []byte, err *record.Error) {
	for _, l := range levels {
		for _, parts := range [...][]*part{l.before, l.after} {
			var start int
			dst, start = beginSection(dst)
			if dst, err = appendParts(dst, parts, row, env); err != nil {
				return dst, err
			}
			endSection(dst, start)
		}
	}
	return dst, nil
}

func appendParts(dst []byte, parts []*part, row []record.Value, env *formula.Env) (_ []byte, err *record.Error) {
	for i := 0; i < len(parts) && err == nil; i++ {
		dst, err = parts[i].append(dst, row, env)
	}
	return dst, err
}

// append adds the entries for what a row has of the part's kind. The row is nil in a document without any.
func (p *part) append(dst []byte, row []record.Value, env *formula.Env) (_ []byte, err *record.Error) {
	switch {
	case row == nil && p.hasStored() && p.least > 0:
		return dst, &record.Error{
			Problem: "there are no records, so the " + p.Name + " has none to take its fields from",
			Remedy:  "give each of its fields a `value`",
		}
	case row == nil && p.hasStored():
		return dst, nil
	case row == nil || p.from < 0:
		return p.appendOne(dst, row, env)
	}
	items := row[p.from : p.from+1]
	if items[0].Kind() != record.Group {
		items = items[0].Items()
	}
	count := int64(0)
	for i := 0; i < len(items) && err == nil; i++ {
		if !items[i].IsNull() {
			dst, err = p.appendOne(dst, items[i].Items(), env)
			count++
		}
	}
	if err == nil && (p.leads && count == 0 || !p.leads && (count < p.least || count > p.most)) {
		err = &record.Error{Field: p.Name, Problem: fmt.Sprintf("has %d records, which the schema does not allow", count), Remedy: "correct the input, or the kind's `occurs`"}
	}
	return dst, err
}

func (p *part) appendOne(dst []byte, row []record.Value, env *formula.Env) ([]byte, *record.Error) {
	values, err := p.fields.Convert(row, env)
	if err == nil && !p.late {
		err = p.fields.Complete(values, env)
	}
	if err != nil {
		return dst, p.blame(err)
	}
	dst = binary.AppendUvarint(dst, uint64(p.Index))
	for _, v := range values {
		dst = v.AppendBinary(dst)
	}
	dst, start := beginSection(dst)
	if p.held {
		// A late record is tried without its computed fields, so that a value
		// which does not fit rejects its own row, and not the document.
		if dst, err = p.write(dst, values, env.Arena); err != nil && (!p.late || err.Field != "") {
			return dst, p.blame(err)
		}
	}
	if p.late {
		dst = dst[:start]
	}
	endSection(dst, start)
	return appendParts(dst, p.children, row, env)
}

func (p *part) blame(err *record.Error) *record.Error {
	if p.emitted {
		return err
	}
	return within(p.Kind, err)
}

// verified refuses a record that would be read back as another kind, such as a
// payment whose first characters are those of the trailer.
func (s *schema) verified(k *Kind, write base.Writer) base.Writer {
	// What depends on its position can't be told here, and neither can kinds without tests.
	tests := slices.DeleteFunc(slices.Clone(s.tests), func(t test) bool {
		return t.placed || t.kind != k && t.when == nil && t.kind.Def.StartsWith == ""
	})
	if !slices.ContainsFunc(tests, func(t test) bool { return t.kind == k }) {
		return write
	}
	type rereading struct {
		Rereader
		*matcher
	}
	spare := &sync.Pool{New: func() any {
		m := s.newMatcher(record.Value{})
		m.tests = tests
		return &rereading{s.format.NewRereader(), m}
	}}
	return func(dst []byte, values []record.Value, arena *record.Arena) ([]byte, *record.Error) {
		out, err := write(dst, values, arena)
		if err != nil {
			return out, err
		}
		r := spare.Get().(*rereading)
		defer spare.Put(r)
		r.Reread(out[len(dst):])
		got, err := r.match(r.Rereader, 0)
		if err != nil || got == k {
			return out, err
		}
		err = &record.Error{Problem: "the record would not be read back as the kind " + k.Name, Remedy: "make its fields agree with the kind's `starts_with` and `when`"}
		if got != nil {
			err.Problem += ", but as " + got.Name
		}
		return out, err
	}
}
