package convert

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
	"github.com/chute/chute/sqldb"
)

// rejects is where a conversion's stamped errors go, and its updates that find no row.
type rejects struct {
	name   string // as it is shown; empty without --errors
	source string
	count  int

	// Without --errors they are listed.
	list func(flow.Fault) error

	// beside is a table in OUT's own database, which OUT's transaction fills.
	beside sqldb.Name

	// Of any other file or table.
	output  outlet
	schema  schemas.Schema
	target  schemas.Target
	sink    flow.Sink
	env     formula.Env
	pending schemas.Records
}

// openRejects reads --errors. place is OUT, if that is a table.
func openRejects(ctx context.Context, o Options, out string, place *sqldb.Place) (r *rejects, err error) {
	to := o.Errors
	r = &rejects{name: to, list: o.Report, env: formula.Env{Arena: new(record.Arena)}}
	var own sqldb.Place
	switch {
	case to == "":
		return r, nil
	case sqldb.IsPlace(to):
		own, err = sqldb.ParsePlace(to, "")
	case place != nil && (strings.HasPrefix(to, "#") || !strings.ContainsAny(to, `./\`) && to != "-"):
		own.Address = place.Address
		own.Name, err = sqldb.ParseName(strings.TrimPrefix(to, "#"))
	default:
		return r, r.openFile(to, out)
	}
	if err != nil {
		return nil, usageError("--errors: %v", err)
	}
	if r.name = own.String(); place != nil && own.Address.Same(place.Address) {
		if r.beside = own.Name; strings.EqualFold(own.Name.String(), place.Name.String()) {
			return nil, usageError("--errors must be another table than OUT")
		}
		return r, nil
	}
	t, err := openTable(ctx, own, table.Options{})
	if err != nil {
		return nil, err
	}
	t.waits, r.output, r.schema = true, t, t.schema
	return r, nil
}

func (r *rejects) openFile(path, out string) (err error) {
	var ok bool
	if r.schema, ok = formats.ByExtension(path); !ok {
		return usageError("--errors is a table, or a file whose name shows its format, like errors.csv")
	}
	if isSameFile(path, out) || filepath.Clean(path) == filepath.Clean(out) {
		return usageError("--errors must be another file than OUT")
	}
	file, err := openFile(path, Append)
	if err == nil {
		r.output = file
	}
	return err
}

// open is told the fields of the records, before there are any.
func (r *rejects) open(d *flow.Delivery) (err error) {
	if r.output == nil {
		return nil
	}
	if r.target, err = r.schema.Bind(table.Rejection{Fields: d.Layout()}.Layout()); err != nil {
		return fmt.Errorf("%s does not fit the rejected records: %w", r.name, err)
	}
	r.sink, err = r.output.open(d, r.target)
	return err
}

func (r *rejects) add(rejection table.Rejection) (err error) {
	if r.count++; r.name == "" {
		err = r.list(flow.Fault{Error: &record.Error{File: r.source, Line: rejection.Line, Problem: rejection.Message}})
	}
	if r.output == nil {
		return err
	}
	r.env.Arena.Reset()
	if r.pending.Data, err = r.target.Encode(r.pending.Data, rejection.Row(), &r.env); err != nil {
		fault := record.AsError(err)
		fault.Line, fault.Problem = rejection.Line, fault.Problem+", in "+r.name
		return fault
	}
	if r.pending.Ends = append(r.pending.Ends, len(r.pending.Data)); len(r.pending.Data) < 64<<10 {
		return nil
	}
	return r.flush()
}

func (r *rejects) flush() error {
	records := r.pending
	if r.pending.Data, r.pending.Ends = records.Data[:0], records.Ends[:0]; len(records.Ends) == 0 {
		return nil
	}
	return r.sink.Write(records, nil)
}

func (r *rejects) finish() error {
	if r.sink == nil {
		return nil
	}
	if err := r.flush(); err != nil {
		return err
	}
	if err := r.sink.Close(); err != nil {
		return err
	}
	return r.output.finish()
}

func (r *rejects) commit() error {
	if r.sink == nil {
		return nil
	}
	if err := r.output.commit(); err != nil {
		return fmt.Errorf("OUT is written, but its rejected records could not be kept: %w", err)
	}
	return nil
}

func (r *rejects) discard() {
	if r.output != nil {
		r.output.discard()
	}
}
