package copybook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/copybook/cobol"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

// encoder writes one record. If that has redefinitions, it then goes over it
// again, to check that a reader would find the values that were given.
type encoder struct {
	walker
	out      []byte // ends with the record, which is the walker's data
	start    int
	needed   int
	checking bool
	shared   int                          // how many areas around this place have several branches given
	unset    [cobol.MaxDepending + 2]bool // counters that were given no value
}

// reach makes the record at least end bytes long.
func (e *encoder) reach(end int) {
	if more := end - len(e.data); more > 0 {
		e.out = slices.Grow(e.out, more)[:e.start+end]
		e.alphabet.blank(e.out[e.start+len(e.data):])
		e.data = e.out[e.start:]
	}
}

func valueAt(values []record.Value, i int) record.Value {
	if i < 0 || i >= len(values) {
		return record.Value{}
	}
	return values[i]
}

// members writes the nodes of a group. Without values, all of them are null.
func (e *encoder) members(nodes []*node, fields *field.Set, values []record.Value) (err *record.Error) {
	for i, n := range nodes {
		switch {
		case n.kind == area:
			err = e.area(n, fields, values)
		case n.index < 0:
			err = e.measure(nodes[i : i+1])
		default:
			err = e.item(n, fields.Fields[n.index], valueAt(values, n.index))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) item(n *node, f *field.Field, v record.Value) *record.Error {
	switch n.kind {
	case table:
		return e.table(n, f, v.Items())
	case group:
		if err := e.members(n.members, f.Members, v.Items()); err != nil {
			return f.Within(err)
		}
	default:
		if flaw := e.leaf(n, f, v); flaw != nil {
			return f.Error(v.String(), flaw)
		}
	}
	return nil
}

var (
	flawOverlaid = &field.Flaw{Problem: "differs from another value for the same bytes", Remedy: "give only one of the items that redefine each other a value"}
	flawNoNumber = &field.Flaw{Problem: "is not a number, as its picture needs", Remedy: "correct it, or the field's `format`"}
)

func (e *encoder) leaf(n *node, f *field.Field, v record.Value) *field.Flaw {
	unset := n.counter > 0 && v.IsNull()
	if unset && e.checking {
		return nil
	}
	if e.unset[n.counter] = unset; unset {
		v = record.NewInt(0)
	}
	end := e.position(n.at) + n.size
	e.reach(end)
	data := e.data[end-n.size : end]
	switch e.needed = max(e.needed, end); {
	case !e.checking:
		return e.put(data, n, f, v)
	case e.shared == 0 && !v.IsNull():
		return nil
	}
	again := e.env.Arena.Bytes(n.size)
	flaw := e.put(again, n, f, v)
	if flaw == nil && e.shared > 0 && text.Of(again) != text.Of(data) {
		return flawOverlaid
	}
	return flaw
}

// put fills a leaf's bytes.
func (e *encoder) put(data []byte, n *node, f *field.Field, v record.Value) *field.Flaw {
	if n.codec != nil && f.Null() == "" && (v.IsNull() || f.Type.Kind.IsNumber()) {
		return n.codec.Encode(data, v)
	}
	var buffer [2 * record.MaxDigits]byte
	var cell string
	switch {
	case v.IsNull():
		cell = f.Null()
	case v.Kind() == record.String:
		cell = v.Text()
	case n.codec != nil && v.Kind().IsNumber():
		cell = e.env.Arena.Keep(v.Append(buffer[:0])).Text()
	default:
		written, flaw := f.AppendText(e.env.Arena.Bytes(len(buffer))[:0], v)
		if cell = text.Of(written); flaw != nil {
			return flaw
		}
	}
	if !v.IsNull() && cell != "" && f.IsNull(cell) {
		return field.FlawLikeNull
	}
	if n.codec != nil {
		return e.putDigits(data, n, f, cell, v.IsNull())
	}
	e.alphabet.blank(data)
	if flaw := e.alphabet.encode(data, cell, n.item.Justified); flaw != nil || e.framing != byLines {
		return flaw
	}
	if _, length := e.alphabet.lineEnd(data); length > 0 {
		return field.FlawLineEnd
	}
	return nil
}

// putDigits fills a number from its text.
func (e *encoder) putDigits(data []byte, n *node, f *field.Field, cell string, isNull bool) *field.Flaw {
	var buffer [2 * record.MaxDigits]byte
	v, err := record.ParseDecimal(cell)
	switch {
	case err != nil && (isNull || cell == ""):
		v = record.Value{}
	case err != nil:
		return flawNoNumber
	case !isNull && f.IsNull(text.Of(n.codec.AppendText(buffer[:0], v))):
		return field.FlawLikeNull
	}
	return n.codec.Encode(data, v)
}

func (e *encoder) table(t *node, f *field.Field, items []record.Value) *record.Error {
	count := t.item.Occurs
	if len(items) > count {
		return &record.Error{
			Field: record.Safe(f.Name), Problem: fmt.Sprintf("has %d items, but OCCURS allows %d", len(items), count), Remedy: "shorten it in the mapping",
		}
	}
	if t.count != nil {
		count = len(items)
		if e.unset[t.count.counter] {
			e.setCounter(t.count, int64(count))
		}
		if said, err := e.count(t); err != nil {
			return err
		} else if said != count {
			return &record.Error{
				Field: record.Safe(f.Name), Problem: fmt.Sprintf("has %d items, but %s says %d", count, t.count.item, said),
				Remedy: "correct that field, or leave it out so that it is counted",
			}
		}
	}
	return e.eachItem(t, count, func(i int) *record.Error {
		err := e.item(t.element, f.Item, valueAt(items, i))
		if err != nil {
			name := record.Safe(f.Name)
			err.Field = fmt.Sprintf("%s[%d]%s", name, i, strings.TrimPrefix(err.Field, name))
		}
		return err
	})
}

// setCounter writes a number that was not given. If that does not fit, reading it back shows so.
func (e *encoder) setCounter(n *node, count int64) {
	e.unset[n.counter] = false
	_ = n.codec.Encode(e.data[e.position(n.at):][:n.size], record.NewInt(count))
}

func (b *branch) isGiven(values []record.Value) bool {
	return slices.ContainsFunc(b.nodes, func(n *node) bool {
		v := valueAt(values, n.index)
		return !v.IsNull() && (v.Kind() != record.String || v.Text() != "") ||
			slices.ContainsFunc(n.branches, func(inner *branch) bool { return inner.isGiven(values) })
	})
}

// area writes the branches that have values.
func (e *encoder) area(a *node, fields *field.Set, values []record.Value) *record.Error {
	visit := func(b *branch) *record.Error { return e.members(b.nodes, fields, values) }
	given, selects := 0, false
	for _, b := range a.branches {
		if selects = selects || b.when != nil; b.isGiven(values) {
			given++
		}
	}
	if given == 0 && e.checking {
		return e.eachApplying(a, visit) // so that blanks are not left where they would be a number
	}
	if given > 1 {
		e.shared++
		defer func() { e.shared-- }()
	}
	for _, b := range a.branches {
		if !b.isGiven(values) {
			continue
		}
		if e.checking && selects {
			if err := e.checkApplies(a, b, fields); err != nil {
				return err
			}
		}
		if err := e.through(a, b, visit); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) checkApplies(a *node, given *branch, fields *field.Set) *record.Error {
	applies := false
	err := e.eachApplying(a, func(b *branch) *record.Error { applies = applies || b == given; return nil })
	if err != nil || applies {
		return err
	}
	err = &record.Error{
		Problem: "has a value, but by the schema's `redefines` it does not apply to this record, so nobody would read it",
		Remedy:  "make it null in the mapping, or correct the field that says which layout applies",
	}
	if n := given.nodes[0]; n.index >= 0 {
		err.Field = record.Safe(fields.Fields[n.index].Name)
	}
	return err
}
