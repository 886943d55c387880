// Package check compares what arrived with what was dropped. It shares no code
// with chute, and its memory grows with the number of files, not of records.
package check

import (
	"bytes"
	"slices"

	"github.com/chute/chute/torture/input"
)

// Checker is given the content of each place in that place's order, then the runs, then the receipts.
type Checker struct {
	files      []*input.File
	places     map[string]*place
	deliveries map[key]*delivery
	runs       map[string]*run // by id
	runOf      []*run          // by file
	report     Report
	expected   []byte
}

// place is a queue, the table or the folder.
type place struct {
	name    string
	current *delivery      // that the last record was of
	newest  map[string]int // by flow, the latest file that has been seen
}

type key struct {
	place   string
	file    int
	partner *input.Partner
}

// delivery is one file's records for one partner and place.
type delivery struct {
	key
	route input.Route
	share input.Share
	next  int    // the row after the furthest that was seen
	gaps  []span // rows before next that were stepped over
	begun bool

	id          string // from the first message
	messages    int
	first, last uint64
}

type span struct{ from, to int }

// New expects the files to have been dropped in order.
func New(files []*input.File) *Checker {
	c := &Checker{
		files: files, places: map[string]*place{}, deliveries: map[key]*delivery{},
		runs: map[string]*run{}, runOf: make([]*run, len(files)), report: Report{Findings: map[Kind]*Finding{}},
	}
	for _, f := range files {
		for _, partner := range f.Partners {
			share := f.ShareOf(partner, 0, f.Rows)
			for _, route := range partner.Routes {
				if k := (key{route.Place, f.Number, partner}); f.Fate == input.Done && share.Records > 0 {
					c.deliveries[k] = &delivery{key: k, route: route, share: share}
				}
			}
		}
	}
	return c
}

// deliveriesOf are those that a file must make.
func (c *Checker) deliveriesOf(f *input.File) (all []*delivery) {
	for _, partner := range f.Partners {
		for _, route := range partner.Routes {
			if d := c.deliveries[key{route.Place, f.Number, partner}]; d != nil {
				all = append(all, d)
			}
		}
	}
	return all
}

func (c *Checker) place(name string) *place {
	if c.places[name] == nil {
		c.places[name] = &place{name: name, newest: map[string]int{}}
	}
	return c.places[name]
}

// record checks one, and returns its delivery unless it is a stranger or a repeat.
func (c *Checker) record(p *place, text []byte) *delivery {
	c.report.Records++
	number, row, ok := input.Identify(text)
	if !ok || number >= len(c.files) || row >= c.files[number].Rows {
		c.found(Unexpected, 1, "%s has %.200s, which was in no file", p.name, text)
		return nil
	}
	f := c.files[number]
	want := f.Record(row)
	d := p.current
	if d == nil || d.file != number || d.partner != want.Partner {
		d = c.deliveries[key{p.name, number, want.Partner}]
	}
	if d == nil {
		c.found(Unexpected, 1, "%s has %.200s, of a file that should be %s", p.name, text, f.Fate)
		return nil
	}
	if c.expected = want.AppendJSON(c.expected[:0]); !bytes.Equal(text, c.expected) {
		c.found(Changed, 1, "%s has %.200s instead of %s", p.name, text, c.expected)
	}
	if !c.advance(d, row) {
		return nil
	}
	if d != p.current {
		c.turnTo(p, d)
	}
	return d
}

// advance notes a row, and reports whether it is new.
func (c *Checker) advance(d *delivery, row int) bool {
	if row >= d.next {
		if c.rowsIn(d, span{d.next, row}) > 0 {
			d.gaps = append(d.gaps, span{d.next, row})
		}
		d.next = row + 1
		return true
	}
	i := slices.IndexFunc(d.gaps, func(gap span) bool { return gap.from <= row && row < gap.to })
	if i < 0 {
		c.found(Repeated, 1, "%s has row %d of %s again", d.place, row, c.files[d.file].Name())
		return false
	}
	c.found(OutOfOrder, 1, "%s has row %d of %s after row %d", d.place, row, c.files[d.file].Name(), d.next-1)
	before := span{d.gaps[i].from, row}
	if d.gaps[i].from = row + 1; c.rowsIn(d, before) > 0 {
		d.gaps = append(d.gaps, before)
	}
	return true
}

func (c *Checker) rowsIn(d *delivery, s span) int {
	return c.files[d.file].ShareOf(d.partner, s.from, s.to).Records
}

// turnTo checks the change from one delivery to another.
func (c *Checker) turnTo(p *place, d *delivery) {
	f := c.files[d.file]
	if newest := p.newest[f.Flow]; d.begun {
		c.found(Split, 1, "%s has records of %s in the middle of those of %s", p.name, c.files[p.current.file].Name(), f.Name())
	} else if newest > d.file {
		c.found(OutOfOrder, d.share.Records, "%s has %s after %s, both of the flow %s", p.name, f.Name(), c.files[newest].Name(), f.Flow)
	}
	p.current, p.newest[f.Flow], d.begun = d, max(p.newest[f.Flow], d.file), true
}

// Finish adds what never came.
func (c *Checker) Finish() Report {
	for _, f := range c.files {
		for _, d := range c.deliveriesOf(f) {
			for _, gap := range append(d.gaps, span{d.next, f.Rows}) {
				if lost := c.rowsIn(d, gap); lost > 0 {
					c.found(Lost, lost, "%s lacks %s's records in rows %d to %d of %s", d.place, d.partner.Name, gap.from, gap.to-1, f.Name())
				}
			}
		}
		c.finishRun(f)
	}
	c.report.Deliveries = len(c.deliveries)
	return c.report
}
