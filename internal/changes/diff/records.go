package diff

import (
	"bytes"
	"slices"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/internal/changes"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
)

// pair is a delivery on both sides, whose outputs differ.
type pair struct {
	was, now *output
	comparer changes.Comparer
	sides    [2]side
	// byLine is set where the sides count the file's records differently.
	byLine bool
	// byGroup is set where records are sums, and so known by what they are grouped by.
	byGroup bool

	counts    Counts
	reordered bool
	last      [2]int64 // the positions of the last records that were paired
}

// side turns one side's rows into records.
type side struct {
	*output
	spell  formats.Converter // nil where rows are written as they are
	layout record.Layout     // of what spell returns
	env    formula.Env
	groups []int // the fields that records are grouped by
}

// compareRecords reads the file again on each side, and brings together what both make of each of its records.
func (c *comparison) compareRecords(pairs []*pair, now *pass) error {
	if len(pairs) == 0 {
		return nil
	}
	passes := []*pass{now}
	for _, p := range pairs {
		if p.prepare(); !slices.Contains(passes, p.was.pass) {
			passes = append(passes, p.was.pass)
		}
	}
	sorter, err := newSorter(c.ctx, c.project)
	if err != nil {
		return err
	}
	defer sorter.close()
	for _, one := range passes {
		watchers := map[int]flow.Sink{}
		for i, p := range pairs {
			for j, s := range p.sides {
				if s.pass == one {
					watchers[s.number] = &watcher{sorter: sorter, pair: p, entry: entry{pair: i, side: j}}
				}
			}
		}
		sink := func(number int, _ *flow.Delivery) flow.Sink {
			if w, ok := watchers[number]; ok {
				return w
			}
			return changes.Discard{}
		}
		if result, err := c.read(one, sink, func(flow.Fault) {}); err != nil {
			return err
		} else if result.Failure != nil {
			return &unfit{"a second reading of it failed", true}
		}
	}
	err = sorter.groups(func(pair int, group []entry) error { return c.compareGroup(pairs[pair], group) })
	for _, p := range pairs {
		c.conclude(p)
	}
	return err
}

func (p *pair) prepare() {
	p.byLine = p.was.pass.result.Records != p.now.pass.result.Records
	p.byGroup = p.was.Plan().GroupedBy != nil && slices.Equal(p.was.Plan().GroupedBy, p.now.Plan().GroupedBy)
	source, hidden := changes.Sensitive{}, changes.Sensitive{}
	source.Add(p.was.Plan().Input)
	source.Add(p.now.Plan().Input)
	source.AddRenamed(p.was.Plan().Input, p.now.Plan().Input)
	source.AddRenamed(p.now.Plan().Input, p.was.Plan().Input)
	hidesAll := false
	for i, o := range []*output{p.was, p.now} {
		s := side{output: o, env: formula.Env{Context: []record.Value{o.Context.File.Value()}, Arena: new(record.Arena)}}
		// What is made from a field is masked if either side calls that field sensitive.
		made := o.Layout()
		if marked := source.Mark(o.Plan().Input); !marked.Equal(o.Plan().Input) {
			if remade, err := o.pass.flow.LayoutFrom(o.Delivery, marked); err == nil {
				made = remade
			} else {
				hidesAll = true
			}
		}
		hidden.Add(made)
		hidden.Add(o.Schema().Layout())
		for _, name := range o.Plan().GroupedBy {
			s.groups = append(s.groups, made.Index(name))
		}
		p.sides[i], p.byGroup = s, p.byGroup && !slices.Contains(s.groups, -1)
	}
	for i := range p.sides {
		s := &p.sides[i]
		s.spell, s.layout, _ = formats.NewSpeller(changes.TargetDefinition(s.pass.flow, s.Delivery), hidden.Mark(s.Layout()))
		hidden.Add(s.layout)
	}
	p.comparer = changes.Comparer{
		Typed: changes.IsTyped(p.was.Delivery) && changes.IsTyped(p.now.Delivery),
		Hides: func(path string) bool { return hidesAll || hidden.Hides(path) },
	}
}

func (s *side) record(e entry, withText bool) changes.Record {
	r, layout, row := changes.Record{Number: e.Record, Line: e.Line}, s.Layout(), e.Row
	if s.env.Arena.Reset(); s.spell != nil {
		if spelt, fault := s.spell(row, &s.env); fault == nil {
			layout, row = s.layout, spelt
		}
	}
	if r.Fields = changes.Spread(layout, row); changes.IsTable(s.Delivery) {
		r.Fields = append(changes.Stamp(e.Written), r.Fields...)
	}
	if withText {
		r.Text = e.text
	}
	return r
}

// alike reports whether the sides' bytes can be compared at all.
func (p *pair) alike() bool {
	return p.was.Schema().Format() == p.now.Schema().Format() && !changes.IsTable(p.now.Delivery)
}

// compareGroup compares what both sides made of one record of the file.
func (c *comparison) compareGroup(p *pair, group []entry) error {
	if len(group) == 2 && group[0].side != group[1].side {
		was, now := group[group[0].side], group[group[1].side]
		p.reordered = p.reordered || (was.position > p.last[0]) != (now.position > p.last[1])
		if p.last = [2]int64{was.position, now.position}; p.alike() && was.text == now.text {
			return nil
		}
	}
	var records [2][]changes.Record
	for _, e := range group {
		records[e.side] = append(records[e.side], p.sides[e.side].record(e, p.alike()))
	}
	return p.comparer.Align(records[0], records[1], func(was, now *changes.Record) error {
		change, differs := p.comparer.Compare(was, now)
		if !differs {
			return nil
		}
		p.counts.add(change.Kind)
		c.Summary.addFields(c.run, change)
		return c.Record(c.run, p.now.label(), change)
	})
}

// conclude accounts for what differs outside the records.
func (c *comparison) conclude(p *pair) {
	found := Finding{Route: p.now.label(), Records: p.now.Written}
	if p.reordered {
		found.Kind = Order
		c.find(found)
	}
	unexplained := p.counts == Counts{} && !p.reordered
	if p.alike() && p.was.Written > 0 && p.now.Written > 0 && (unexplained || reframed(p.was.Delivery, p.now.Delivery)) {
		found.Kind = Framing
		c.find(found)
	}
	if p.counts != (Counts{}) {
		c.report.Deliveries = append(c.report.Deliveries, DeliveryCounts{p.now.label(), changes.Address(p.now.Delivery), p.counts})
	}
}

// reframed sees the changes to a frame that changed records would hide.
func reframed(was, now *flow.Delivery) bool {
	frame := func(d *flow.Delivery) (schemas.Punctuation, int) {
		framing, size := d.Target().Message()
		if d.FileName != "" {
			framing, size = d.Target().Document(), 0
		}
		fixed, _ := framing.(schemas.Punctuation)
		return fixed, size
	}
	a, sizeA := frame(was)
	b, sizeB := frame(now)
	return sizeA != sizeB || !bytes.Equal(a.Head, b.Head) || !bytes.Equal(a.Between, b.Between) || !bytes.Equal(a.Tail, b.Tail)
}
