package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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

// outlet is a file or table that convert writes. Nothing shows there before commit.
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
	in      input
	source  *table.Source // if IN is a table
	out     outlet
	rejects *rejects
	fields  record.Layout // what the mapping makes
}

func (a *app) openEnds(ctx context.Context, in, out string, o convertOptions) (e *ends, err error) {
	e = new(ends)
	if err = a.openSource(ctx, e, in, o); err == nil {
		err = a.openOutput(ctx, e, out, o)
	}
	if err != nil {
		e.close()
		return nil, err
	}
	e.rejects.source = e.in.File.Name
	return e, nil
}

func (a *app) openSource(ctx context.Context, e *ends, in string, o convertOptions) (err error) {
	if !sqldb.IsPlace(in) {
		e.in, err = a.openInput(in)
		return err
	}
	place, err := sqldb.ParsePlace(in, "")
	if err != nil || o.from != "" {
		return &exitError{exitUsage, cmp.Or(err, errors.New("a table has its own types, so leave out --from"))}
	}
	e.source, err = table.OpenSource(ctx, place)
	if _, unknown := errors.AsType[*sqldb.NoTableError](err); unknown {
		return &exitError{exitUsage, err}
	}
	if err == nil {
		e.in = input{strings.NewReader(""), e.source, runctx.File{Name: place.Name.String(), Modified: time.Now()}}
	}
	return err
}

func (a *app) openOutput(ctx context.Context, e *ends, out string, o convertOptions) (err error) {
	if !sqldb.IsPlace(out) {
		if o.key != nil {
			return usageError("--key is for an OUT that is a table")
		}
		if e.rejects, err = a.openRejects(ctx, o.errors, out, nil); err != nil {
			return err
		}
		file, err := openTarget(out, o)
		if err == nil {
			e.out = file
		}
		return err
	}
	place, err := sqldb.ParsePlace(out, "")
	if err != nil || o.to != "" {
		return &exitError{exitUsage, cmp.Or(err, errors.New("leave out --to: a table has its own types, and a new one takes those of the records"))}
	}
	if e.rejects, err = a.openRejects(ctx, o.errors, out, &place); err != nil {
		return err
	}
	options := table.Options{Key: o.key, Mode: tableModes[o.mode], Errors: e.rejects.beside}
	options.Rejected = func(_ string, r table.Rejection) error { return e.rejects.add(r) }
	t, err := openTable(ctx, place, options)
	if err != nil {
		return err
	}
	if e.out = t; t.schema.Table.Exists() && o.mode == modeAppend && automap.Method(o.auto) == automap.Duplicate {
		return errNewLayout(place.String())
	}
	return nil
}

func errNewLayout(out string) error {
	return fmt.Errorf("%s exists, and --auto duplicate would give it a new layout; say --mode replace", out)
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
func (e *ends) commit(notes io.Writer) error {
	e.in.Close() // it may be the table that is written
	for _, step := range []func() error{e.out.finish, e.rejects.finish, e.out.commit, e.rejects.commit} {
		if err := step(); err != nil {
			if fault, ok := errors.AsType[*record.Error](err); ok {
				fault.File = e.in.File.Name
			}
			return err
		}
	}
	if e.rejects.count > 0 && e.rejects.name != "" {
		fmt.Fprintf(notes, "Rejected %s, now in %s\n", count(e.rejects.count, "record"), record.Safe(e.rejects.name))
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
