package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
	"github.com/spf13/cobra"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/schemas/formats"
)

type convertOptions struct {
	from, to, mapping string
	vars              []string
	auto, mode        string
	start, count      int64
}

// pairings are the values of --auto. Without it, fields go by position unless their names say otherwise.
var pairings = map[string]flow.Pairing{"name": nil, "position": flow.ByPosition, "duplicate": nil}

func (a *app) convertCommand() *cobra.Command {
	var o convertOptions
	command := &cobra.Command{
		Use:   "convert IN OUT",
		Short: "Convert one file, with no daemon and no need of a project",
		Long: `Read IN with one schema, apply a mapping, and write OUT with another schema.
IN and OUT are files, or - for standard input and output.

A schema or mapping is the path of a .yaml file, or the name of one in the
project folder. A format's name (` + strings.Join(formats.Names(), ", ") + `) is a schema too.

A failure leaves a file as it was. The exit code is 2 for an unknown source or
name, 5 past a memory limit, 16 for an unknown method or mode, and 34 for
anything else that fails.`,
		Example: `  chute convert orders.csv orders.ndjson
  chute convert samples/1-acme.csv - --from card_transactions --mapping standard --to ndjson
  chute convert samples/2-xyz.csv out.xml --from card_transactions --mapping settlement --to settlement_xml --var fee_rate=0.029`,
		Args: arguments("IN", "OUT"),
		RunE: interruptible(func(ctx context.Context, args []string) error {
			err := a.convert(ctx, args[0], args[1], o)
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
	flags.StringVar(&o.auto, "auto", "", "without a mapping, how fields are paired: name, position (the default) or duplicate")
	flags.StringVar(&o.mode, "mode", modeAppend, "what to do with an OUT that exists: "+strings.Join(modes, ", "))
	flags.Int64Var(&o.start, "start", 1, "the first `record` to convert")
	flags.Int64Var(&o.count, "count", -1, "how many records to convert; -1 is all")
	return command
}

func (a *app) convert(ctx context.Context, in, out string, o convertOptions) error {
	job, err := o.job()
	if err != nil {
		return err
	}
	content, err := a.openInput(in)
	if err != nil {
		return err
	}
	defer content.Close()
	job.File = content.File
	f, err := a.conversion(job.File.Name, out, o)
	if err != nil {
		return err
	}
	target, err := openTarget(out, o)
	if err != nil {
		return err
	}
	defer target.discard()
	bar := newProgress()
	defer bar.stop()
	if job.Content, job.Output = content, target.open; out != "-" || !a.out.terminal {
		job.Content = bar.reading(content, "converting", job.File.Size)
	}
	job.Report = func(fault flow.Fault) error {
		_, err := fmt.Fprintln(bar, "chute:", faultText(fault))
		return err
	}
	// A read of standard input can't be interrupted, so it is left behind.
	finished := make(chan error, 1)
	go func() { finished <- prepare(ctx, f, job) }()
	select {
	case err = <-finished:
	case <-ctx.Done():
		err = errors.New("interrupted")
	}
	if err != nil {
		return err
	}
	return target.commit()
}

func prepare(ctx context.Context, f *flow.Flow, job flow.Job) error {
	result, err := f.Prepare(ctx, job)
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
	if _, ok := pairings[o.auto]; !ok && o.auto != "" {
		return job, &exitError{exitBadMode, definition.Unknown("method", o.auto, slices.Sorted(maps.Keys(pairings)))}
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

func (a *app) conversion(in, out string, o convertOptions) (*flow.Flow, error) {
	catalog, err := a.catalogOf(o.mapping, o.from, o.to)
	if o.from == "" && err == nil {
		o.from, err = byExtension(catalog, in, "--from")
	}
	if o.to == "" && err == nil {
		o.to, err = byExtension(catalog, out, "--to")
	}
	if err != nil {
		return nil, err
	}
	pair, chosen := pairings[o.auto]
	if !chosen {
		pair = flow.ByPositionUnlessNamed
	}
	f, err := flow.NewConversion(catalog, o.from, o.mapping, o.to, pair)
	f.Reach = &flow.Reach{Dir: a.dir}
	return f, err
}
