package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/dynamic/mapping/automap"
	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/sqldb"
)

// outlet is a file or table that is written. Nothing shows there before commit.
type outlet interface {
	// open is called at most once.
	open(*flow.Delivery, schemas.Target) (flow.Sink, error)
	// finish does all that can fail for what the records are.
	finish() error
	commit() error
	// discard undoes what is not committed, and closes the output.
	discard()
}

// ends is a conversion's IN, OUT and --errors.
type ends struct {
	in      Input
	source  *table.Source // if IN is a table
	out     outlet
	rejects *rejects
	fields  record.Layout // what the mapping makes
}

func openEnds(ctx context.Context, in, out string, o Options) (e *ends, err error) {
	e = new(ends)
	if err = e.openSource(ctx, in, o); err == nil {
		err = e.openOutput(ctx, out, o)
	}
	if err != nil {
		e.close()
		return nil, err
	}
	e.rejects.source = e.in.File.Name
	return e, nil
}

func (e *ends) openSource(ctx context.Context, in string, o Options) (err error) {
	if !sqldb.IsPlace(in) {
		e.in, err = OpenInput(o.Dir, in)
		return err
	}
	place, err := sqldb.ParsePlace(in, "")
	if err != nil || o.From != "" {
		return &UsageError{cmp.Or(err, errors.New("a table has its own types, so leave out --from"))}
	}
	e.source, err = table.OpenSource(ctx, place)
	if _, unknown := errors.AsType[*sqldb.NoTableError](err); unknown {
		return &UsageError{err}
	}
	if err == nil {
		e.in = Input{strings.NewReader(""), e.source, runctx.File{Name: place.Name.String(), Modified: time.Now()}}
	}
	return err
}

func (e *ends) openOutput(ctx context.Context, out string, o Options) (err error) {
	if !sqldb.IsPlace(out) {
		if o.Key != nil {
			return usageError("--key is for an OUT that is a table")
		}
		if e.rejects, err = openRejects(ctx, o, out, nil); err != nil {
			return err
		}
		file, err := openFile(out, o.Mode)
		if err != nil {
			return err
		}
		e.out = file
		return o.refuseNewLayout(out, file.replaces)
	}
	place, err := sqldb.ParsePlace(out, "")
	if err != nil || o.To != "" {
		return &UsageError{cmp.Or(err, errors.New("leave out --to: a table has its own types, and a new one takes those of the records"))}
	}
	if e.rejects, err = openRejects(ctx, o, out, &place); err != nil {
		return err
	}
	options := table.Options{Key: o.Key, Mode: tableModes[o.Mode], Errors: e.rejects.beside}
	options.Rejected = func(_ string, r table.Rejection) error { return e.rejects.add(r) }
	t, err := openTable(ctx, place, options)
	if err != nil {
		return err
	}
	e.out = t
	return o.refuseNewLayout(place.String(), t.schema.Table.Exists())
}

func (o Options) refuseNewLayout(out string, exists bool) error {
	if exists && o.Mode == Append && o.Auto == automap.Duplicate {
		return fmt.Errorf("%s exists, and --auto duplicate would give it a new layout; say --mode replace", out)
	}
	return nil
}

// open is a job's Output.
func (e *ends) open(d *flow.Delivery) (flow.Sink, error) {
	e.fields = d.Layout()
	if err := e.rejects.open(d); err != nil {
		return nil, err
	}
	return e.out.open(d, d.Target())
}

// stamped takes a record that a write strategy calls an error. A table passes it on by itself, in its turn.
func (e *ends) stamped(fault flow.Fault) error {
	if _, isTable := e.out.(*tableTarget); isTable {
		return nil
	}
	return e.rejects.add(table.Rejection{Line: fault.Line, Stamped: true, Message: fault.Problem, Fields: e.fields, Values: fault.Row})
}

// commit makes sure of both outputs before it changes either.
func (e *ends) commit() error {
	e.in.Close() // it may be the table that is written
	for _, step := range []func() error{e.out.finish, e.rejects.finish, e.out.commit, e.rejects.commit} {
		if err := step(); err != nil {
			if fault, ok := errors.AsType[*record.Error](err); ok {
				fault.File = e.in.File.Name
			}
			return err
		}
	}
	return nil
}

func (e *ends) close() {
	if e.in.Closer != nil {
		e.in.Close()
	}
	if e.out != nil {
		e.out.discard()
	}
	if e.rejects != nil {
		e.rejects.discard()
	}
}
