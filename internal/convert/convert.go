// Package convert takes one file or table to another, or validates a file, with no daemon and no need of a project.
package convert

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/dynamic/mapping/automap"
	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/changes"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// What a conversion does with a file or table that exists.
const (
	Append          = "append"
	Replace         = "replace"
	DeleteAndAppend = "delete-and-append" // keeps the header, and so insists on the same fields
)

// Modes lists them.
var Modes = []string{Append, Replace, DeleteAndAppend}

// Options are the flags of the convert command, which errors name.
type Options struct {
	Dir               string // where the definitions are that are given by name
	From, To, Mapping string
	Vars              map[string]string
	Auto              automap.Method
	Dictionaries      []string
	Mode              string
	Start, Count      int64 // a Count below zero is all
	Key               []string
	Errors            string
	Server            folder.Server
	// Preview writes nothing, and keeps the first records in the Result.
	Preview bool

	// Watch sees the input being read. A size of zero is unknown.
	Watch func(content io.Reader, size int64) io.Reader
	// Report is told of each error in the data and, without Errors, of each rejected record.
	Report func(flow.Fault) error
}

// Result is what a conversion came to, or how far it got.
type Result struct {
	// Failure is why the data could not be converted. Report has been told.
	Failure *record.Error
	// Paired is how fields were paired, if there was no mapping.
	Paired  *automap.Result
	ToTable bool
	Preview *flow.Delivery
	// Rejected counts the records that are now in RejectedTo.
	Rejected   int
	RejectedTo string
}

// UsageError means that an argument names nothing, or does not go with another.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }

func usageError(format string, args ...any) error { return &UsageError{fmt.Errorf(format, args...)} }

var errInterrupted = errors.New("interrupted")

const previewed = 10 // records

// Run converts in to out. An error or a Failure leaves a file or table as it was.
func Run(ctx context.Context, in, out string, o Options) (Result, error) {
	switch {
	case isOnServer(o.Errors):
		return Result{}, usageError("--errors is a local file or a table")
	case o.Mode == Append && !o.Preview && (isOnServer(in) && in == out || isSameFile(FindFile(o.Dir, in), out)):
		return Result{}, usageError("IN and OUT are one file, which would then have its records twice; name another OUT, or say --mode replace")
	case isOnServer(in) || isOnServer(out):
		return runOnCopies(ctx, in, out, o)
	}
	return run(ctx, in, out, o)
}

func run(ctx context.Context, in, out string, o Options) (Result, error) {
	job, err := o.job()
	if err != nil {
		return Result{}, err
	}
	e, err := openEnds(ctx, in, out, o)
	if err != nil {
		return Result{}, err
	}
	defer e.close()
	var result Result
	_, result.ToTable = e.out.(*tableTarget)
	f, err := newFlow(e, out, o, func(paired automap.Result) { result.Paired = &paired })
	if err != nil {
		return Result{}, err
	}
	var readers project.Readers
	defer readers.Close()
	f.Reach = readers.Reach(o.Dir, o.projectDatabase)
	job.File, job.Content, job.Output = e.in.File, o.Watch(e.in.Reader, e.in.File.Size), e.open
	job.Report = func(fault flow.Fault) error {
		switch {
		case !fault.Stamped:
			return o.Report(fault)
		case o.Preview:
			return nil // it shows among the stamps
		}
		return e.stamped(fault)
	}
	if o.Preview {
		job.Samples, job.Output = previewed, func(d *flow.Delivery) (flow.Sink, error) {
			result.Preview = d
			return changes.Discard{}, nil
		}
	}
	// A read of standard input can't be interrupted, so it is left behind.
	finished := make(chan error, 1)
	go func() {
		prepared, err := f.Prepare(ctx, job)
		if err == nil {
			result.Failure = prepared.Failure
		}
		finished <- err
	}()
	select {
	case err = <-finished:
	case <-ctx.Done():
		return Result{}, errInterrupted
	}
	if err != nil || result.Failure != nil || o.Preview {
		return result, err
	}
	if err = e.commit(); err == nil && e.rejects.name != "" {
		result.Rejected, result.RejectedTo = e.rejects.count, e.rejects.name
	}
	return result, err
}

// projectDatabase is where a lookup step that names no database queries.
func (o Options) projectDatabase() (sqldb.Address, error) {
	p, err := project.LoadStores(o.Dir)
	if err != nil {
		return sqldb.Address{}, fmt.Errorf("the lookup has no `database`, so it needs a project's: %w", err)
	}
	return p.Database, nil
}

func (o Options) job() (flow.Job, error) {
	route := lookup.NewRoute("convert", lookup.Anyone)
	vars, err := json.Marshal(o.Vars)
	route.Vars = string(vars)
	job := flow.Job{
		Run:    runctx.Run{ID: ulid.Make().String(), Flow: route.Flow, Started: time.Now()},
		Routes: lookup.NewIndex([]lookup.Route{route}), Start: o.Start,
	}
	if o.Count >= 0 {
		job.End = o.Start + o.Count
	}
	return job, err
}

// What a conversion's catalog calls its tables. No schema's file has such a name.
const tableIn, tableOut = "#in", "#out"

func newFlow(e *ends, out string, o Options, paired func(automap.Result)) (*flow.Flow, error) {
	catalog, err := catalogOf(o.Dir, o.Mapping, o.From, o.To)
	if err != nil {
		return nil, err
	}
	if e.source != nil {
		o.From = tableIn
		catalog.Provide(tableIn, e.source)
	}
	if t, ok := e.out.(*tableTarget); ok {
		o.To = tableOut
		catalog.Provide(tableOut, t.schema)
	}
	if o.From == "" {
		o.From, err = byExtension(catalog, e.in.File.Name, "--from")
	}
	if o.To == "" && err == nil {
		o.To, err = byExtension(catalog, out, "--to")
	}
	if err != nil {
		return nil, err
	}
	c := flow.Conversion{From: o.From, Mapping: o.Mapping, To: o.To, Paired: paired}
	c.Auto.Method = o.Auto
	for _, path := range o.Dictionaries {
		text, err := os.ReadFile(FindFile(o.Dir, path))
		if err != nil {
			return nil, &UsageError{err}
		}
		c.Auto.Synonyms = append(c.Auto.Synonyms, strings.TrimPrefix(string(text), "\ufeff"))
	}
	schema, err := catalog.Schema(o.To)
	if file, ok := e.out.(*fileTarget); ok && err == nil && schema.Layout() == nil {
		c.Existing, err = file.layout(schema)
	}
	if err != nil {
		return nil, err
	}
	return flow.NewConversion(catalog, c)
}
