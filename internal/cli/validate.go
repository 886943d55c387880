package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
)

func (a *app) validateCommand() *cobra.Command {
	var from, report string
	command := a.reporting(&cobra.Command{
		Use:   "validate FILE",
		Short: "List every error in a file",
		Long: `Read a file with a schema, and list every error. It exits 1 if there are any.

With --report, the errors are also written as XML, which the built-in schema
"errors" reads, so that a mapping can make a response for the partner. A valid
file gets no report, and an earlier report of that name is removed.`,
		Example: "  chute validate upload.csv --from card_transactions --report errors.xml",
		Args:    arguments("FILE"),
		RunE: interruptible(func(ctx context.Context, args []string) error {
			return a.validate(ctx, args[0], from, report)
		}),
	})
	command.Flags().StringVar(&from, "from", "", "the `schema` that the file should fit (default: by its extension)")
	command.Flags().StringVar(&report, "report", "", "write the errors to this XML `file` too")
	return command
}

func (a *app) validate(ctx context.Context, path, from, reportPath string) error {
	in, err := a.openInput(path)
	if err != nil {
		return err
	}
	defer in.Close()
	schema, err := a.sourceSchema(from, in.File.Name)
	if err != nil {
		return err
	}
	report := &reportFile{}
	if reportPath != "" {
		if sameFile(a.findFile(path), reportPath) {
			return usageError("the report would take the place of the file; give --report another name")
		}
		if report, err = openReport(reportPath); err != nil {
			return err
		}
		defer report.target.discard()
	}
	bar, faults := newProgress(), 0
	records, err := flow.Validate(ctx, schema, bar.reading(in.Reader, "validating", in.File.Size), in.File, func(fault *record.Error) error {
		if faults++; !a.json {
			a.out.line("%v", fault)
		} else if err := a.out.object(fault); err != nil {
			return err
		}
		if a.out.terminal {
			bar.above(func() { a.out.Flush() })
		}
		return report.add(fault)
	})
	if bar.stop(); err == nil {
		err = report.finish(faults)
	}
	switch name := record.Safe(in.File.Name); {
	case err != nil:
		return err
	case faults > 0:
		return errors.New(name + " has " + count(faults, "error"))
	case !a.json:
		a.out.line("%s is valid: %s.", name, count(records, "record"))
	}
	return nil
}

func sameFile(one, other string) bool {
	a, errA := os.Stat(one)
	b, errB := os.Stat(other)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// reportFile is validate's --report. Its zero value writes none.
type reportFile struct {
	target *target
	*flow.ErrorReport
}

func openReport(path string) (r *reportFile, err error) {
	r = &reportFile{}
	if r.target, err = openTarget(path, convertOptions{mode: modeReplace}); err != nil {
		return nil, err
	}
	if r.ErrorReport, err = flow.NewErrorReport(r.target.out); err != nil {
		r.target.discard()
	}
	return r, err
}

func (r *reportFile) add(fault *record.Error) error {
	if r.target == nil {
		return nil
	}
	return r.Add(fault)
}

// finish leaves a report only if there were errors, so that scripts can test for it.
func (r *reportFile) finish(faults int) error {
	switch {
	case r.target == nil:
		return nil
	case faults > 0:
		if err := r.Close(); err != nil {
			return err
		}
		return r.target.commit()
	}
	if err := os.Remove(r.target.path); r.target.path != "" && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
