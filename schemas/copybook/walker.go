package copybook

import (
	"fmt"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

// walker is what measuring, decoding and encoding a record share: where its regions are, and which of its parts apply.
type walker struct {
	*schema
	alphabet *alphabet
	env      *formula.Env
	data     []byte
	starts   [maxDepth]int32 // of the open regions
	looked   int             // the end of the furthest count or probe
	tail     int             // where the record ends, if its last area has said; or else 0
	exact    bool            // that area's branch varies in size, so nothing may follow it
}

func (w *walker) begin(data []byte) { w.data, w.looked, w.tail, w.exact = data, 0, 0, false }

func (w *walker) position(at place) int { return int(w.starts[at.depth]) + at.offset }

// bounds is where a walked record's items end, and how long it may be.
func (w *walker) bounds(sh *shape) (end, most int) {
	switch end = w.position(sh.end); {
	case w.exact:
		return w.tail, w.tail
	case w.tail > 0:
		return w.tail, end
	}
	return end, end
}

// bytes is those of a leaf. Where the record ends first, it has spaces.
func (w *walker) bytes(n *node) []byte {
	start := w.position(n.at)
	if end := start + n.size; end <= len(w.data) {
		return w.data[start:end]
	}
	padded := w.env.Arena.Bytes(n.size)
	w.alphabet.blank(padded)
	copy(padded, w.data[min(start, len(w.data)):])
	return padded
}

var (
	flawCut     = &field.Flaw{Problem: "is cut short by the end of the record", Remedy: "correct the record"}
	flawUnsound = &field.Flaw{Problem: "has a byte that is no character in the schema's `encoding`", Remedy: "set that to the file's, such as windows-1252"}
)

// number decodes a leaf that is one.
func (w *walker) number(n *node) (record.Value, *field.Flaw) {
	switch start := w.position(n.at); {
	case start+n.size <= len(w.data):
		return n.codec.Decode(w.data[start : start+n.size])
	case n.codec.IsText():
		return n.codec.Decode(w.bytes(n))
	case start < len(w.data):
		return record.Value{}, flawCut
	}
	return record.Value{}, nil
}

// value reads a leaf as its field. With a flaw comes the text that was refused, or none if the bytes are damaged.
func (w *walker) value(n *node, f *field.Field) (v record.Value, refused string, flaw *field.Flaw) {
	// A date or a code in zoned digits is text too.
	if data := w.bytes(n); n.codec == nil || !f.Type.Kind.IsNumber() && f.Null() == "" && n.codec.IsDigits(data) {
		cell, sound := w.alphabet.decode(data, w.env.Arena)
		if !sound {
			return v, "", flawUnsound
		}
		v, flaw = f.Read(cell, false)
		return v, cell, flaw
	}
	switch v, flaw = w.number(n); {
	case flaw != nil && !w.nullInvalid:
		return v, "", flaw
	case v.IsNull():
		v, flaw = f.Empty()
		return v, "", flaw
	case f.TakesAsItIs(v.Kind(), v.Scale()):
		return v, "", nil
	}
	var buffer [2 * record.MaxDigits]byte
	cell := w.env.Arena.Keep(n.codec.AppendText(buffer[:0], v)).Text()
	switch {
	case f.Null() != "" && (f.IsNull(cell) || f.IsNull(text.Of(v.Append(buffer[:0])))):
		v, flaw = f.Empty()
	case f.Type.Kind.IsNumber():
		v, flaw = f.FitNumber(v)
	default:
		v, flaw = f.Read(cell, false)
	}
	return v, cell, flaw
}

// evaluate computes a selector. What can't be read is null to it, and is reported where it is decoded.
func (w *walker) evaluate(s *selector) (record.Value, *record.Error) {
	outer := w.env.Row
	w.env.Row = w.probe(s.probes)
	v, err := s.Eval(w.env)
	if w.env.Row = outer; err != nil {
		return v, record.AsError(err)
	}
	return v, nil
}

func (w *walker) probe(probes []probe) []record.Value {
	values := w.env.Arena.Values(len(probes))
	for i := range probes {
		if p := &probes[i]; p.members != nil {
			values[i] = record.NewGroup(w.probe(p.members))
		} else {
			values[i], _, _ = w.value(p.node, p.field)
			w.looked = max(w.looked, w.position(p.node.at)+p.node.size)
		}
	}
	return values
}

// eachApplying visits the branches whose formulas hold or, if none does, the first unless it has a formula.
func (w *walker) eachApplying(a *node, visit func(*branch) *record.Error) *record.Error {
	applies := false
	for _, b := range a.branches {
		if b.when == nil {
			continue
		}
		holds, err := w.evaluate(b.when)
		if err != nil {
			err.Field = record.Safe(b.source.Name)
			return err
		}
		if holds.Bool() {
			if applies, err = true, w.through(a, b, visit); err != nil {
				return err
			}
		}
	}
	if first := a.branches[0]; !applies && first.when == nil {
		return w.through(a, first, visit)
	}
	return nil
}

// through visits a branch, and notes where it ends if the record may end there.
func (w *walker) through(a *node, b *branch, visit func(*branch) *record.Error) *record.Error {
	if !a.isLast {
		return visit(b)
	}
	furthest := w.tail
	w.tail = 0
	err := visit(b)
	if w.tail == 0 {
		w.tail, w.exact = w.position(b.end), w.exact || b.varies
	}
	w.tail = max(w.tail, furthest)
	return err
}

// eachItem visits the first count items of a table, and goes on to what follows it.
func (w *walker) eachItem(t *node, count int, visit func(i int) *record.Error) *record.Error {
	at := w.position(t.at)
	for i := range count {
		w.starts[t.element.at.depth] = int32(at)
		if err := visit(i); err != nil {
			return err
		}
		at = w.position(t.elementEnd)
	}
	if t.moves {
		w.starts[t.after] = int32(at)
	}
	return nil
}

// count is how many items a table has in this record.
func (w *walker) count(t *node) (int, *record.Error) {
	if t.count == nil {
		return t.item.Occurs, nil
	}
	w.looked = max(w.looked, w.position(t.count.at)+t.count.size)
	v, _ := w.number(t.count)
	if n, whole := v.Whole(); !v.IsNull() && whole && n >= 0 && n <= int64(t.item.Occurs) {
		return int(n), nil
	}
	err := &record.Error{
		Field: record.Safe(spelling.Replace(t.count.item.Name)), Value: record.Show(v.String(), false),
		Problem: fmt.Sprintf("is not a count from 0 to %d, as %s needs", t.item.Occurs, t.item),
		Remedy:  "correct it, or check the copybook and the schema's `occurs`",
	}
	if v.IsNull() {
		err.Value = w.hex(t.count, false)
	}
	return 0, err
}

// hex shows a leaf's bytes, unless they are sensitive or have enough digits to be most of a card's.
func (w *walker) hex(n *node, sensitive bool) string {
	const shown, cardDigits = 26, 12
	data, digits := w.bytes(n), 0
	count := func(digit byte) {
		if digit <= 9 && (digit > 0 || digits > 0) {
			digits++
		}
	}
	for _, b := range data {
		switch {
		case n.codec != nil && !n.codec.IsText():
			count(b >> 4)
			count(b & 0xF)
		case b>>4 == 0x3 || b>>4 == 0xF:
			count(b & 0xF)
		}
	}
	switch {
	case sensitive || digits >= cardDigits:
		return record.Withheld
	case len(data) > shown:
		return fmt.Sprintf("% X …", data[:shown])
	}
	return fmt.Sprintf("% X", data)
}

// measure walks only what decides a record's length.
func (w *walker) measure(nodes []*node) (err *record.Error) {
	for _, n := range nodes {
		switch {
		case !n.moves:
		case n.kind == group:
			err = w.measure(n.members)
		case n.kind == area:
			err = w.eachApplying(n, func(b *branch) *record.Error { return w.measure(b.nodes) })
		default:
			var count int
			if count, err = w.count(n); err == nil {
				err = w.eachItem(n, count, func(int) *record.Error { return w.measure(n.element.members) })
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
