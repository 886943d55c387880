package flow

import (
	"fmt"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// rejects is a second delivery of a route, for the records that it stamps as errors.
type rejects struct {
	*Delivery
	env     formula.Env
	encoded schemas.Records
}

// bindRejects gives a delivery its rejects, if its destination has a place for them.
func (f *Flow) bindRejects(in input, d *Delivery) error {
	if d.destination.Errors == "" || !slices.Contains(d.mapping.Actions, mapping.Error) {
		return nil
	}
	plain, _ := f.unmapped.get(struct{}{}, func() (*Flow, error) {
		spec := Spec{Lookup: f.Lookup, Placeholders: runctx.Placeholders{TargetSchema: "ndjson"}, ByExtension: true, Destinations: f.Destinations}
		return &Flow{Name: f.Name, Spec: spec, Catalog: f.Catalog}, nil
	})
	route := lookup.NewRoute(f.Name, d.Route.Partner)
	route.Destination, route.Vars = d.destination.Errors, d.Route.Vars
	from := newInput(table.Rejection{Fields: d.Layout()}.Layout())
	from.tables = in.tables
	own, err := plain.newDelivery(from, route, d.Context.Run, d.Context.Partner)
	if err != nil {
		return fmt.Errorf("its errors: %w", err)
	}
	own.Route, own.ErrorsOf = d.Route, d
	d.rejects = &rejects{Delivery: own, env: formula.Env{Context: own.frame.Values(), Arena: new(record.Arena)}}
	return nil
}

// reject adds a stamped error to its delivery's rejects, which are opened by the first.
func (p *pass) reject(fault Fault) (err error) {
	r := fault.from.rejects
	if r == nil || p.result.Failure != nil {
		return nil //nolint:nilerr // the file's failure is a result
	}
	if r.Sink == nil {
		if r.Sink, err = p.job.Output(r.Delivery); err != nil {
			return err
		}
	}
	r.env.Arena.Reset()
	row := table.Rejection{Fields: fault.from.Layout(), Values: fault.Row, Message: fault.Problem}.Row()
	if r.encoded.Data, err = r.target.Encode(r.encoded.Data[:0], row, &r.env); err != nil {
		misfit := record.AsError(err)
		misfit.Line, misfit.Problem = fault.Line, fmt.Sprintf("%s, in destination %s", misfit.Problem, r.Context.Destination)
		return misfit
	}
	r.encoded.Ends = append(r.encoded.Ends[:0], len(r.encoded.Data))
	r.Read, r.Written = r.Read+1, r.Written+1
	return r.Sink.Write(r.encoded, []int64{fault.Line})
}

// withRejects lists the deliveries, each followed by its rejects if it has had any.
func withRejects(deliveries []*Delivery) (all []*Delivery) {
	for _, d := range deliveries {
		if all = append(all, d); d.rejects != nil && d.rejects.Sink != nil {
			all = append(all, d.rejects.Delivery)
		}
	}
	return all
}
