package flow

import (
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// Written is one record as a delivery's target got it.
type Written struct {
	record.Origin
	Row     []record.Value // with the fields of the delivery's Layout
	Action  mapping.Action
	Message string // of a stamped error
}

// Watcher is a Sink that also wants the values behind the bytes.
type Watcher interface {
	Sink
	// Watch comes before each Write, with the same records. It may keep only their rows.
	Watch(rows []Written, encoded schemas.Records) error
}

// write gives a piece's records to its sink.
func (p *piece) write(records schemas.Records, lines []int64) error {
	if watcher, ok := p.delivery.Sink.(Watcher); ok {
		if err := watcher.Watch(p.watched, records); err != nil {
			return err
		}
	}
	return p.delivery.Sink.Write(records, lines)
}

// Plan is the delivery's mapping, bound to the file's fields.
func (d *Delivery) Plan() *mapping.Plan { return d.mapping }

// Schema is the delivery's target schema.
func (d *Delivery) Schema() schemas.Schema { return d.schema }

// LayoutFrom is what the delivery's mapping would make of other fields than the file's.
func (f *Flow) LayoutFrom(d *Delivery, input record.Layout) (record.Layout, error) {
	around, then := f.surroundings(d.schema)
	plan, err := f.Catalog.BindMapping(d.Context.Mapping, input, around, then...)
	if err != nil {
		return nil, err
	}
	return plan.Output, nil
}
