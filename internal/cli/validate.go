package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/convert"
	"github.com/chute/chute/record"
)

func (a *app) validateCommand() *cobra.Command {
	var v convert.Validation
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
			return a.validate(ctx, args[0], v)
		}),
	})
	command.Flags().StringVar(&v.From, "from", "", "the `schema` that the file should fit (default: by its extension)")
	command.Flags().StringVar(&v.Report, "report", "", "write the errors to this XML `file` too")
	return command
}

func (a *app) validate(ctx context.Context, path string, v convert.Validation) error {
	bar := newProgress()
	v.Dir, v.Watch = a.dir, func(content io.Reader, size int64) io.Reader { return bar.reading(content, "validating", size) }
	v.Found = func(fault *record.Error) (err error) {
		if a.json {
			err = a.out.object(fault)
		} else {
			a.out.line("%v", fault)
		}
		if a.out.terminal {
			bar.above(func() { a.out.Flush() })
		}
		return err
	}
	verdict, err := v.Run(ctx, path)
	bar.stop()
	switch name := record.Safe(verdict.File); {
	case err != nil:
		return err
	case verdict.Errors > 0:
		return errors.New(name + " has " + count(verdict.Errors, "error"))
	case !a.json:
		a.out.line("%s is valid: %s.", name, count(verdict.Records, "record"))
	}
	return nil
}
