package nested

import (
	"fmt"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
)

// mostFaults is how many of one record's are reported.
const mostFaults = 100

// Builder makes rows of what a parser finds. It belongs to one decoder.
type Builder struct {
	Arena  *record.Arena
	Learnt bool // the fields come from the start of the file, so all that it holds must fit them

	schema *Schema
	plan   *Plan
	parser Parser
	env    formula.Env
	states []state // by node. No frame is within itself, so one each is enough
	visits uint64
	spent  int // values of this record

	outer   []record.Value // the fields above the record
	settled int            // levels of which no more is to come
	faults  *[]*record.Error
	refused bool
	counted bool // the census needs no more
}

type state struct {
	visit  uint64         // of a frame, its latest; of another node, its frame's when it was last met
	filled uint64         // the visit in which the field got a value
	items  []record.Value // of a list whose items come one by one
	strays names
	sum    record.Value // of a total

	// Of a frame.
	values []record.Value
	bad    []int
	faults []*record.Error // of a record or level
	line   int64           // of a record or level
}

func newBuilder(schema *Schema, plan *Plan, file runctx.File) *Builder {
	return &Builder{
		Learnt: schema.plan == nil, schema: schema, plan: plan, states: make([]state, len(plan.nodes)),
		env: formula.Env{Context: []record.Value{file.Value()}}, outer: make([]record.Value, len(plan.Record.fields.Fields)),
	}
}

func (b *Builder) decode(chunk []byte, batch *record.Batch) error {
	batch.Reset(len(b.outer))
	b.Arena, b.env.Arena = &batch.Arena, &batch.Arena
	for piece := range b.plan.pieces(chunk) {
		frame := piece.Node.owner
		own := &b.states[frame.id]
		switch piece.Role {
		case Record:
			if err := b.addRecord(piece, batch); err != nil {
				return err
			}
			continue
		case closing:
			if err := b.checkTotals(frame); err != nil {
				return err
			}
			continue
		case Opening:
			for _, leaf := range frame.Leaves {
				b.outer[leaf.Index] = record.Value{}
			}
			b.begin(frame, b.outer)
			own.faults, own.line, b.settled, b.spent = own.faults[:0], piece.Line, min(b.settled, piece.Level), 0
		}
		b.faults = &own.faults
		if err := b.parser.Parse(piece); err != nil {
			return err
		}
	}
	return nil
}

func (b *Builder) addRecord(piece Piece, batch *record.Batch) error {
	frame := b.plan.Record
	own, row := &b.states[frame.id], batch.Add(record.Origin{Line: piece.Line})
	for _, level := range b.plan.Levels[b.settled:] {
		b.faults = &b.states[level.id].faults
		b.finish(level)
	}
	copy(row, b.outer)
	b.begin(frame, row)
	own.faults, own.line = own.faults[:0], piece.Line
	b.faults, b.settled, b.spent, b.refused = &own.faults, len(b.plan.Levels), 0, false
	for _, level := range b.plan.Levels {
		// What is wrong above is wrong with each record below.
		above := &b.states[level.id]
		own.bad = append(own.bad, above.bad...)
		for _, fault := range above.faults {
			own.faults = append(own.faults, new(*fault))
		}
	}
	if err := b.parser.Parse(piece); err != nil {
		batch.Origins, batch.Values = batch.Origins[:batch.Len()-1], batch.Values[:len(batch.Values)-len(row)]
		return err
	}
	if !b.refused {
		b.End(frame)
	}
	for _, fault := range own.faults {
		batch.Reject(fault)
	}
	return b.tally(row)
}

// Begin starts on the fields of a group.
func (b *Builder) Begin(frame *Frame) {
	values := b.Arena.Values(len(frame.fields.Fields))
	clear(values)
	b.spent += len(values)
	b.begin(frame, values)
}

func (b *Builder) begin(frame *Frame, values []record.Value) {
	b.visits++
	own := &b.states[frame.id]
	own.visit, own.values, own.bad = b.visits, values, own.bad[:0]
}

// End checks and computes the fields of a group, and returns it.
func (b *Builder) End(frame *Frame) record.Value {
	own := &b.states[frame.id]
	if b.finish(frame); frame.fields.HasFormulas() {
		frame.fields.Settle(own.values, own.bad, &b.env, func(fault *record.Error) {
			fault.Field = frame.label + fault.Field
			b.report(fault, b.lineOf(frame))
			b.spoil(frame.holder)
		})
	}
	return record.NewGroup(own.values)
}

// finish deals with the lists that came item by item, and with what did not come.
func (b *Builder) finish(frame *Frame) {
	own := &b.states[frame.id]
	for _, n := range frame.Leaves {
		switch leaf := &b.states[n.id]; {
		case leaf.filled == own.visit && len(leaf.items) > 0:
			own.values[n.Index], leaf.items = b.List(leaf.items), leaf.items[:0]
		case leaf.filled == own.visit:
			if v := own.values[n.Index]; v.Kind() == record.List && len(v.Items()) == 0 && !slices.Contains(own.bad, n.Index) {
				if _, flaw := n.Field.Empty(); flaw != nil {
					b.Reject(n, "", flaw)
				}
			}
		case n.Field.Def.Required && !slices.Contains(own.bad, n.Index):
			b.report(&record.Error{
				Field: n.label(), Problem: "is missing, but the field is `required`", Remedy: "add it, check the field's `path`, or remove that key",
			}, b.lineOf(frame))
			b.spoil(n)
		case n.Field.Item != nil && !n.Key:
			own.values[n.Index] = record.NewList(nil) // XML has no other way to write an empty list
		}
	}
	for _, i := range own.bad {
		own.values[i] = record.Value{}
	}
}

func (b *Builder) lineOf(frame *Frame) int64 {
	if frame.holder == nil {
		return b.states[frame.id].line
	}
	return b.parser.Line()
}

// Visit notes that a node was met, and reports whether that is the first time in its frame.
func (b *Builder) Visit(n *Node) bool {
	own, visit := &b.states[n.id], b.states[n.owner.id].visit
	first := own.visit != visit
	own.visit = visit
	return first
}

// Set gives a field its value, and reports false if it already had one.
func (b *Builder) Set(n *Node, v record.Value) bool {
	own, frame := &b.states[n.id], &b.states[n.owner.id]
	first := own.filled != frame.visit
	own.filled, frame.values[n.Index] = frame.visit, v
	return first
}

// Add gives a list one more item.
func (b *Builder) Add(n *Node, item record.Value) error {
	own := &b.states[n.id]
	if b.Set(n, record.Value{}) {
		own.items = own.items[:0]
	}
	own.items = append(own.items, item)
	return b.CountItem()
}

// CountItem is an error once a record's lists are too long.
func (b *Builder) CountItem() error {
	if b.spent++; b.spent <= b.schema.MaxValues {
		return nil
	}
	return &record.Error{
		Line: b.parser.Line(), Problem: fmt.Sprintf("the record's lists hold more than %d values", b.schema.MaxValues),
		Remedy: "if their items are the records, end the schema's `path` there; otherwise raise its `max_values`", Limit: true,
	}
}

// List makes a list of a copy of the items.
func (b *Builder) List(items []record.Value) record.Value {
	return record.NewList(append(b.Arena.Values(len(items))[:0], items...))
}

// Reject notes the flaw of a value. If paths only pass through the node, it is one of all their fields.
func (b *Builder) Reject(n *Node, value string, flaw *field.Flaw) {
	if b.spoil(n); len(*b.faults) < mostFaults {
		fault := &record.Error{Problem: flaw.Problem, Remedy: flaw.Remedy}
		if leaf := n.firstLeaf(); leaf != nil {
			fault = leaf.Field.Error(value, flaw)
			fault.Field = leaf.label()
		}
		b.report(fault, b.parser.Line())
	}
}

// Refuse rejects a record of which no value can be trusted.
func (b *Builder) Refuse(fault *record.Error) {
	clear(b.states[b.plan.Record.id].values)
	*b.faults, b.refused = append((*b.faults)[:0], fault), true
}

func (b *Builder) report(fault *record.Error, line int64) {
	if fault.Line = line; len(*b.faults) < mostFaults {
		*b.faults = append(*b.faults, fault)
	}
}

// spoil marks the fields at a node as bad, and the groups that hold them.
func (b *Builder) spoil(n *Node) {
	switch {
	case n == nil:
	case n.Field == nil:
		for _, child := range n.Children {
			b.spoil(child)
		}
	default:
		if own := &b.states[n.owner.id]; !slices.Contains(own.bad, n.Index) {
			own.bad = append(own.bad, n.Index)
		}
		b.spoil(n.owner.holder)
	}
}

// Stray notes something in a node that no field reads. Its name comes in two parts.
func (b *Builder) Stray(n *Node, prefix, name string) {
	switch {
	case b.Learnt && len(*b.faults) < mostFaults:
		where := n.owner.label
		if n.Field != nil && n != &n.owner.Node {
			where = n.label() + "."
		}
		flaw := b.Misfit("is not in the records at the start of the file")
		b.report(&record.Error{Field: where + record.Show(prefix+name, false), Problem: flaw.Problem, Remedy: flaw.Remedy}, b.parser.Line())
	case !b.Learnt && !b.counted:
		b.states[n.id].strays.add(prefix, name)
	}
}

// Misfit is the flaw of what a learnt layout has no room for.
func (b *Builder) Misfit(problem string) *field.Flaw {
	return &field.Flaw{Problem: problem, Remedy: "declare the schema's `fields`, or raise its `look_ahead`"}
}
