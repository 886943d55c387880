package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
	"github.com/spf13/cobra"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/mapping/automap"
	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/changes"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/schemas/formats"
	"github.com/chute/chute/sqldb"
)

type convertOptions struct {
	from, to, mapping     string
	vars                  []string
	auto, mode            string
	start, count          int64
	dictionaries, key     []string
	errors                string
	preview, printMapping bool
	server                folder.Server
}

func (a *app) convertCommand() *cobra.Command {
	var o convertOptions
	command := &cobra.Command{
		Use:   "convert IN OUT",
		Short: "Convert one file or table, with no daemon and no need of a project",
		Long: `Read IN with one schema, apply a mapping, and write OUT with another schema.
IN and OUT are files, - for standard input and output, or tables, as in
sqlite:FILE#TABLE and postgres://HOST/NAME#TABLE.

A file can be on a server, like sftp://user@host/in/orders.csv. Its password is
read from ` + passwordVariable + `.

A schema or mapping is the path of a .yaml file, or the name of one in the
project folder. A format's name (` + strings.Join(formats.Names(), ", ") + `) is a schema too.

A failure leaves a file or table as it was. The exit code is 2 for an unknown
source or name, 5 past a memory limit, 16 for an unknown method or mode, and 34
for anything else that fails.`,
		Example: `  chute convert orders.csv orders.ndjson
  chute convert samples/1-acme.csv - --from card_transactions --mapping standard --to ndjson
  chute convert samples/2-xyz.csv out.xml --from card_transactions --mapping settlement --to settlement_xml --var fee_rate=0.029
  chute convert changes.csv sqlite:shop.db#Orders --mapping orders --key OrderID --errors errors.csv`,
		Args: arguments("IN", "OUT"),
		RunE: interruptible(func(ctx context.Context, args []string) error {
			err := a.convertAnywhere(ctx, args[0], args[1], o)
			if _, hasCode := errors.AsType[*exitError](err); err != nil && !hasCode {
				return &exitError{exitInvalid, err}
			}
			return err
		}),
	}
	flags := command.Flags()
	flags.StringVar(&o.from, "from", "", "the `schema` that reads IN (default: by its extension)")
	flags.StringVar(&o.to, "to", "", "the `schema` that writes OUT (default: by its extension)")
	flags.StringVar(&o.mapping, "mapping", "", "the `mapping` to apply")
	flags.StringArrayVar(&o.vars, "var", nil, "a var for the mapping, as `NAME=VALUE`; repeat it for more")
	flags.StringVar(&o.auto, "auto", "", "without a mapping, how fields are paired: name, position (the default), duplicate or recommended")
	flags.StringArrayVar(&o.dictionaries, "dictionary", nil, "a `file` of more synonyms for --auto recommended; repeat it for more")
	flags.StringVar(&o.mode, "mode", modeAppend, "what to do with an OUT that exists: "+strings.Join(modes, ", "))
	flags.Int64Var(&o.start, "start", 1, "the first `record` to convert")
	flags.Int64Var(&o.count, "count", -1, "how many records to convert; -1 is all")
	flags.StringSliceVar(&o.key, "key", nil, "the `columns` that find a row of OUT, with commas between (default: its primary key)")
	flags.StringVar(&o.errors, "errors", "", "the `file or table` that rejected records are added to (default: list them)")
	flags.BoolVar(&o.preview, "preview", false, "show the pairs, the actions and the first records, and write nothing")
	flags.BoolVar(&o.printMapping, "print-mapping", false, "print the pairs as a mapping to keep, and write nothing")
	addServerFlags(command, &o.server)
	return command
}

func (a *app) convert(ctx context.Context, in, out string, o convertOptions) error {
	job, err := o.job()
	if err != nil {
		return err
	}
	e, err := a.openEnds(ctx, in, out, o)
	if err != nil {
		return err
	}
	defer e.close()
	var paired *automap.Result
	f, err := a.conversion(e, out, o, func(result automap.Result) { paired = &result })
	if err != nil {
		return err
	}
	var readers project.Readers
	defer readers.Close()
	f.Reach = readers.Reach(a.dir, a.projectDatabase)
	if job.File, job.Content = e.in.File, e.in.Reader; o.preview || o.printMapping {
		return a.preview(ctx, f, job, o, &paired)
	}
	job.Output = e.open
	if err := a.prepare(ctx, f, job, out != "-" || !a.out.terminal, e.stamped); err != nil {
		if paired != nil && paired.Refusal() != nil && !errors.Is(err, errInterrupted) {
			fmt.Fprintln(a.errOut, "Say --auto name, or --auto position if that is what you mean. --preview shows the pairs, and --print-mapping makes a mapping of them to edit.")
		}
		return err
	}
	if paired != nil {
		a.mentionPairs(*paired, automap.Method(o.auto))
	}
	return e.commit(a.errOut)
}

// projectDatabase is where a lookup step that names no database queries.
func (a *app) projectDatabase() (sqldb.Address, error) {
	p, err := project.LoadStores(a.dir)
	if err != nil {
		return sqldb.Address{}, fmt.Errorf("the lookup has no `database`, so it needs a project's: %w", err)
	}
	return p.Database, nil
}

func (a *app) preview(ctx context.Context, f *flow.Flow, job flow.Job, o convertOptions, paired **automap.Result) error {
	const shown = 10
	var delivery *flow.Delivery
	job.Samples, job.Output = shown, func(d *flow.Delivery) (flow.Sink, error) {
		delivery = d
		return changes.Discard{}, nil
	}
	if o.printMapping {
		job.End = 1 // the fields are enough
	}
	err := a.prepare(ctx, f, job, true, func(flow.Fault) error { return nil })
	switch {
	case errors.Is(err, errInterrupted):
	case *paired != nil && o.printMapping:
		a.printMapping(**paired, f.TargetSchema == tableOut)
		return nil
	case *paired != nil:
		a.printPairs(**paired)
		a.out.line("")
		fallthrough
	default:
		if delivery != nil && err == nil {
			a.printPreview(delivery)
		}
	}
	return err
}

var errInterrupted = errors.New("interrupted")

// prepare runs the job, and prints its errors as they are found.
func (a *app) prepare(ctx context.Context, f *flow.Flow, job flow.Job, showProgress bool, stamped func(flow.Fault) error) error {
	bar := newProgress()
	defer bar.stop()
	if showProgress {
		job.Content = bar.reading(job.Content, "converting", job.File.Size)
	}
	job.Report = func(fault flow.Fault) error {
		if fault.Stamped {
			return stamped(fault)
		}
		_, err := fmt.Fprintln(bar, "chute:", faultText(fault))
		return err
	}
	// A read of standard input can't be interrupted, so it is left behind.
	finished := make(chan error, 1)
	go func() { finished <- exitOf(f.Prepare(ctx, job)) }()
	select {
	case err := <-finished:
		return err
	case <-ctx.Done():
		return errInterrupted
	}
}

func exitOf(result *flow.Result, err error) error {
	switch {
	case err != nil || result.Failure == nil:
		return err
	case result.Failure.Limit:
		return &exitError{code: exitLimit}
	default:
		return &exitError{code: exitInvalid}
	}
}

func (o convertOptions) job() (job flow.Job, err error) {
	if err := new(automap.Method).UnmarshalText([]byte(o.auto)); err != nil && o.auto != "" {
		return job, &exitError{exitBadMode, err}
	}
	if o.mapping != "" && (o.auto != "" || o.printMapping) || o.dictionaries != nil && automap.Method(o.auto) != automap.Recommended {
		return job, usageError("--auto and --print-mapping are for when there is no --mapping, and --dictionary goes with --auto recommended")
	}
	if !slices.Contains(modes, o.mode) {
		return job, &exitError{exitBadMode, definition.Unknown("mode", o.mode, modes)}
	}
	if o.start < 1 || o.count < -1 {
		return job, usageError("--start counts from 1, and --count is -1 for all, or more")
	}
	vars := map[string]string{}
	for _, given := range o.vars {
		name, value, ok := strings.Cut(given, "=")
		if vars[name] = value; !ok {
			return job, usageError("--var is NAME=VALUE, and %q has no =", given)
		}
	}
	route := lookup.NewRoute("convert", lookup.Anyone)
	text, err := json.Marshal(vars)
	route.Vars = string(text)
	job = flow.Job{Run: runctx.Run{ID: ulid.Make().String(), Flow: route.Flow, Started: time.Now()}, Routes: lookup.NewIndex([]lookup.Route{route}), Start: o.start}
	if o.count >= 0 {
		job.End = o.start + o.count
	}
	return job, err
}

// What a conversion's catalog calls its tables. No schema's file has such a name.
const tableIn, tableOut = "#in", "#out"

func (a *app) conversion(e *ends, out string, o convertOptions, paired func(automap.Result)) (*flow.Flow, error) {
	catalog, err := a.catalogOf(o.mapping, o.from, o.to)
	if err != nil {
		return nil, err
	}
	if e.source != nil {
		o.from = tableIn
		catalog.Provide(tableIn, e.source)
	}
	if t, ok := e.out.(*tableTarget); ok {
		o.to = tableOut
		catalog.Provide(tableOut, t.schema)
	}
	if o.from == "" {
		o.from, err = byExtension(catalog, e.in.File.Name, "--from")
	}
	if o.to == "" && err == nil {
		o.to, err = byExtension(catalog, out, "--to")
	}
	if err != nil {
		return nil, err
	}
	c := flow.Conversion{From: o.from, Mapping: o.mapping, To: o.to, Paired: paired}
	c.Auto.Method = automap.Method(o.auto)
	for _, path := range o.dictionaries {
		text, err := os.ReadFile(a.findFile(path))
		if err != nil {
			return nil, &exitError{exitUsage, err}
		}
		c.Auto.Synonyms = append(c.Auto.Synonyms, strings.TrimPrefix(string(text), "\ufeff"))
	}
	schema, err := catalog.Schema(o.to)
	if file, ok := e.out.(*target); ok && err == nil && schema.Layout() == nil {
		c.Existing, err = file.layout(schema)
	}
	if err != nil {
		return nil, err
	}
	return flow.NewConversion(catalog, c)
}
