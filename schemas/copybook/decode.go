package copybook

import (
	"fmt"
	"unicode/utf8"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

// maxFaults bounds what is kept of one record's, as a shifted table has them by the thousand.
const maxFaults = 20

// decoder turns records into rows. A fault in a value costs only that value.
// One that leaves the rest of the record in doubt is returned.
type decoder struct {
	walker
	rows   *field.Rows
	origin record.Origin
	needed int // the end of the last field that was read
	faults []fault
}

type fault struct {
	field int // of the record's own, the one that holds it
	err   *record.Error
}

func (s *source) newWalker() walker {
	return walker{schema: s.schema, alphabet: &s.alphabet, env: &formula.Env{Context: s.context, Arena: new(record.Arena)}}
}

func (s *source) NewDecoder() schemas.Decoder {
	d := &decoder{walker: s.newWalker(), rows: s.Fields.NewRows(s.file)}
	return func(chunk *schemas.Chunk, batch *record.Batch) error {
		d.rows.Start(batch)
		d.env.Arena = &batch.Arena
		for i, span := range chunk.Spans {
			if data := chunk.Data[span.Start:span.End]; !s.isEmptyLine(data) {
				d.origin = s.originOf(chunk, i)
				d.add(s.shape, s.Fields, data, span.End == len(chunk.Data))
			}
		}
		return nil
	}
}

func (s *source) isEmptyLine(data []byte) bool {
	return s.framing == byLines && len(s.alphabet.trim(data)) == 0
}

func (s *source) originOf(chunk *schemas.Chunk, i int) record.Origin {
	origin := record.Origin{Line: chunk.Line + int64(i)}
	if s.framing != byLines {
		origin.Byte = chunk.Offset + int64(chunk.Spans[i].Start) + 1
	}
	return origin
}

// add makes a row of a record. unended says that no line end follows it.
func (d *decoder) add(sh *shape, fields *field.Set, data []byte, unended bool) {
	row := d.rows.AddAt(d.origin)
	clear(row)
	d.begin(data)
	d.needed, d.faults = 0, d.faults[:0]
	err := d.members(sh.nodes, fields, row)
	if err == nil {
		err = d.misfit(sh, unended)
	}
	if err != nil {
		d.rows.RefuseFor(err, func(i int) bool {
			return i == 0 && len(sh.texts) > 0 && sh.texts[0] == sh.nodes[0] && sh.texts[0].at.offset == 0 && sh.texts[0].size <= len(data)
		})
		return
	}
	for _, f := range d.faults {
		d.rows.Fail(f.field, f.err)
	}
	if d.rows.Finish(); len(d.faults) > 1 {
		d.rows.Distrust()
	}
}

// misfit says why a record's length shows that the fields were not where they were looked for.
func (d *decoder) misfit(sh *shape, unended bool) *record.Error {
	end, most := d.bounds(sh)
	length := len(d.data)
	if length == most {
		return nil
	}
	tooLong := length > most && (d.Def.Width == nil || length > d.longest)
	var remedy string
	switch {
	case d.framing == byLines && length != end && length != d.longest && d.mayCountCharacters():
		return &record.Error{
			Problem: fmt.Sprintf("the line has characters of several bytes, and %d bytes where a record has %d, so its fields may have moved", length, most),
			Remedy:  "pictures count bytes; have the file saved with one for each character, as in latin-1, and set that `encoding`",
		}
	case length >= d.needed && !tooLong, tooLong && d.framing == byLines && len(d.alphabet.trim(d.data[most:])) == 0:
		return nil
	case !tooLong && d.framing == byLines && unended:
		remedy = "the file ends there and seems to be cut off, so have it sent again"
	case !tooLong && d.isPadded():
		return nil
	case tooLong && length == d.longest:
		remedy = "it would fit `occurs: max`"
	case tooLong && d.framing == byLines && length%d.longest == 0:
		remedy = "if records have no line ends between them, set `framing: fixed`"
	case tooLong:
		remedy = "check it for shifted values, and the copybook; to pass over bytes that it does not describe, set `width`"
	case len(sh.areas) > 0:
		remedy = "check it and the copybook, and that `redefines` says when each layout applies"
	default:
		remedy = "check it, the copybook and `occurs`; if records lose their last spaces, set `short_rows: true`"
	}
	if !tooLong {
		most = d.needed
	}
	return &record.Error{Problem: fmt.Sprintf("the record has %d bytes, but its fields take %d", length, most), Remedy: remedy}
}

// mayCountCharacters reports whether a record could have been turned into UTF-8 after it was laid out.
func (d *decoder) mayCountCharacters() bool {
	return !d.alphabet.ebcdic && !text.IsASCII(text.Of(d.data)) && utf8.Valid(d.data)
}

// markAsItIs finds the leaves that plainLeaves can decode.
func markAsItIs(nodes []*node, fields *field.Set) {
	for _, n := range nodes {
		for _, b := range n.branches {
			markAsItIs(b.nodes, fields)
		}
		if n.index < 0 {
			continue
		}
		f := fields.Fields[n.index]
		if n.kind == table {
			n, f = n.element, f.Item
		}
		if n.kind == group {
			markAsItIs(n.members, f.Members)
		} else {
			kind, places := record.String, 0
			if n.codec != nil {
				kind, places = n.codec.Kind(), n.codec.Places()
			}
			n.asItIs, n.required = !f.IsComputed() && f.TakesAsItIs(kind, places), f.Def.Required
		}
	}
}

// plainLeaves decodes nodes for as long as they are sound leaves whose fields take them as they are, and returns the rest.
func (d *decoder) plainLeaves(nodes []*node, values []record.Value) []*node {
	region := int(d.starts[nodes[0].at.depth])
	data, done := d.data[min(region, len(d.data)):], 0
	for _, n := range nodes {
		if !n.asItIs || n.at.offset+n.size > len(data) {
			break
		}
		var v record.Value
		if item := data[n.at.offset : n.at.offset+n.size]; n.codec != nil {
			v, _ = n.codec.Decode(item)
		} else if cell, sound := d.alphabet.decode(item, d.env.Arena); sound && (!n.required || text.BeginsVisibly(cell)) {
			v = record.NewString(cell)
		}
		if v.IsNull() {
			break
		}
		values[n.index], done = v, done+1
	}
	if done > 0 {
		d.needed = max(d.needed, region+nodes[done-1].at.offset+nodes[done-1].size)
	}
	return nodes[done:]
}

// members decodes the nodes of a group into its values, which are null so far.
func (d *decoder) members(nodes []*node, fields *field.Set, values []record.Value) (err *record.Error) {
	for ; len(nodes) > 0; nodes = nodes[1:] {
		if nodes[0].asItIs {
			if nodes = d.plainLeaves(nodes, values); len(nodes) == 0 {
				break
			}
		}
		n, before := nodes[0], len(d.faults)
		switch {
		case n.kind == area:
			err = d.eachApplying(n, func(b *branch) *record.Error { return d.members(b.nodes, fields, values) })
			before = len(d.faults)
		case n.index < 0 || fields.Fields[n.index].IsComputed():
			err = d.measure(nodes[:1])
		case n.kind == leaf:
			values[n.index] = d.leaf(n, fields.Fields[n.index])
		case n.kind == group:
			values[n.index], err = d.group(n, fields.Fields[n.index])
		default:
			values[n.index], err = d.table(n, fields.Fields[n.index])
		}
		if err != nil {
			return err
		}
		for j := before; j < len(d.faults); j++ {
			f := &d.faults[j]
			f.field, f.err.Field = n.index, record.Safe(fields.Fields[n.index].Name)+f.err.Field
		}
	}
	return nil
}

func (d *decoder) leaf(n *node, f *field.Field) record.Value {
	start := d.position(n.at)
	d.needed = max(d.needed, start+n.size)
	v, refused, flaw := d.value(n, f)
	if flaw == nil {
		return v
	}
	err := f.Error(refused, flaw)
	if n.secret {
		err.Value = record.Show(refused, true)
	}
	if refused == "" && len(d.alphabet.trim(d.bytes(n))) > 0 {
		err.Value, err.Problem = d.hex(n, f.Type.Sensitive || n.secret), "(hex) "+err.Problem
	}
	if err.Field = ""; d.origin.Byte > 0 {
		err.Offset = new(d.origin.Byte - 1 + int64(start))
	}
	d.note(err)
	return record.Value{}
}

// note keeps a fault. Each group and table above it adds to the front of its field's name.
func (d *decoder) note(err *record.Error) {
	if len(d.faults) < maxFaults {
		d.faults = append(d.faults, fault{err: err})
	}
}

func (d *decoder) prefix(from int, name string) {
	for _, f := range d.faults[from:] {
		f.err.Field = name + f.err.Field
	}
}

func (d *decoder) group(n *node, f *field.Field) (record.Value, *record.Error) {
	values, before := d.env.Arena.Values(len(f.Members.Fields)), len(d.faults)
	clear(values)
	if err := d.members(n.members, f.Members, values); err != nil {
		return record.Value{}, err
	}
	if f.Members.HasFormulas() && len(d.faults) == before {
		if err := f.Members.Complete(values, d.env); err != nil {
			d.note(err)
		}
	}
	d.prefix(before, ".")
	return record.NewGroup(values), nil
}

func (d *decoder) table(t *node, f *field.Field) (record.Value, *record.Error) {
	count, err := d.count(t)
	if err != nil {
		return record.Value{}, err
	}
	items := d.env.Arena.Values(count)
	err = d.eachItem(t, count, func(i int) (err *record.Error) {
		before := len(d.faults)
		if t.element.kind == leaf {
			items[i] = d.leaf(t.element, f.Item)
		} else {
			items[i], err = d.group(t.element, f.Item)
		}
		if len(d.faults) > before {
			d.prefix(before, fmt.Sprintf("[%d]", i))
		}
		return err
	})
	if err != nil {
		return record.Value{}, err
	}
	return record.NewList(items), nil
}
