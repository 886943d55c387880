package flow

import (
	"cmp"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// Delivery is what one route makes of one partner's records.
type Delivery struct {
	Route   lookup.Route
	Context runctx.Context
	Queue   queue.Name // empty if the context names a destination
	// FileName is the path below a folder destination, and otherwise empty.
	FileName string
	// ErrorsOf is the delivery whose stamped errors this one carries, or nil.
	ErrorsOf *Delivery
	Counts
	Sink Sink
	// Stamps are those of the first records, up to the job's Samples.
	Stamps []Stamp

	*boundRoute
	sums     sums
	rejects  *rejects
	frame    runctx.Frame // with the mapping's vars
	samples  [][]record.Value
	progress *mapping.Progress // nil unless a step must see rows in order
}

// Counts accounts for every record. Read is the sum of the other three, unless a
// step such as each or aggregate makes records of its own.
type Counts struct {
	Read     int64 `db:"read_count" json:"read"`
	Filtered int64 `db:"filtered" json:"filtered"`
	Rejected int64 `db:"rejected" json:"rejected"`
	Written  int64 `db:"written" json:"written"`
}

func (c *Counts) add(more Counts) {
	*c = Counts{c.Read + more.Read, c.Filtered + more.Filtered, c.Rejected + more.Rejected, c.Written + more.Written}
}

func (f *Flow) newDelivery(in input, route lookup.Route, run runctx.Run, partner string) (*Delivery, error) {
	bound, err := f.bindRoute(in, route)
	if err != nil {
		return nil, err
	}
	d := &Delivery{Route: route, boundRoute: bound}
	d.Context = runctx.Context{Run: run, Placeholders: bound.placeholders, Partner: spelling(route, partner), Vars: bound.vars}
	d.frame = d.Context.Frame(bound.mappingVars)
	if f.conversion == nil {
		err = bound.address(d)
	}
	if err == nil {
		err = f.bindRejects(in, d)
	}
	return d, err
}

// Target writes the delivery's records.
func (d *Delivery) Target() schemas.Target { return d.target }

// Plan is the delivery's mapping, bound to the file's fields.
func (d *Delivery) Plan() *mapping.Plan { return d.mapping }

// Schema is the delivery's target schema.
func (d *Delivery) Schema() schemas.Schema { return d.schema }

// Layout is the fields that the delivery's mapping makes.
func (d *Delivery) Layout() record.Layout { return d.mapping.Output }

// Repeatable reports whether the same file and definitions always give the same output.
func (d *Delivery) Repeatable() bool { return !cmp.Or(d.ErrorsOf, d).mapping.ReadsOutside }

// TablePin is the structure of the table that the delivery is for, or empty if it is for none.
func (d *Delivery) TablePin() string { return d.tablePin }

// LayoutFrom is what the delivery's mapping would make of other fields than the file's.
func (f *Flow) LayoutFrom(d *Delivery, input record.Layout) (record.Layout, error) {
	around, then := f.surroundings(d.schema)
	plan, err := f.Catalog.BindMapping(d.Context.Mapping, input, around, then...)
	if err != nil {
		return nil, err
	}
	return plan.Output, nil
}

func (d *Delivery) newFramer(framing schemas.Framing) schemas.Framer {
	return framing.NewFramer(d.frame.Values())
}
