package changes

import (
	"math"

	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// NewSink frames a delivery's records as the daemon would, and gives them to take:
// a queue's messages, or a file in pieces. A table's go nowhere.
func NewSink(p *project.Project, d *flow.Delivery, take func([]byte) error) flow.Sink {
	const embeddedPayload = 1 << 20
	emit := flow.Whole(take)
	switch {
	case d.FileName != "":
		return flow.NewPieces(d, emit)
	case IsTable(d):
		return Discard{}
	case p.NATS.URL == "":
		return flow.NewPacker(d, embeddedPayload, emit)
	}
	return flow.NewPacker(d, math.MaxInt, emit) // another server's limit is not known without asking it
}

// Discard is the sink that keeps nothing.
type Discard struct{}

// Write implements flow.Sink.
func (Discard) Write(schemas.Records, []int64) error { return nil }

// Close implements flow.Sink.
func (Discard) Close() error { return nil }

// IsTable reports whether a delivery is for one.
func IsTable(d *flow.Delivery) bool { return d.TablePin() != "" }

// IsTyped reports whether a delivery's output tells 5 from "5".
func IsTyped(d *flow.Delivery) bool {
	format := d.Schema().Format()
	return format == "json" || format == "ndjson" || format == "xlsx" || IsTable(d)
}

// Address says where a delivery goes, fit to be shown.
func Address(d *flow.Delivery) string {
	switch {
	case d.FileName != "":
		return record.Safe("destination " + d.Context.Destination + ", file " + d.FileName)
	case d.Context.Destination != "":
		return "destination " + d.Context.Destination
	}
	return record.Safe("queue " + d.Queue.Subject)
}

// TargetDefinition is what a delivery's target schema was compiled from. A built-in one has only its format.
func TargetDefinition(f *flow.Flow, d *flow.Delivery) schemas.Definition {
	var def schemas.Definition
	if !IsTable(d) {
		def = f.Catalog.Definition(d.Context.TargetSchema)
	}
	def.Format = d.Schema().Format()
	return def
}
