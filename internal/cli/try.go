package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
)

func (a *app) tryCommand() *cobra.Command {
	var o desk.TryOptions
	command := a.reporting(&cobra.Command{
		Use:   "try FILE",
		Short: "Show the routes and output that a file would get, and send nothing",
		Long: `Take a file through a flow with today's definitions and routes, and show what
would be sent. Nothing is sent or recorded, and sensitive values are masked.
The file is decrypted and unpacked as the flow's trigger would.
It exits 1 if the file would fail or be held.`,
		Example: "  chute try samples/3-mixed.csv\n  chute try upload.csv --flow cards --folder acme",
		Args:    arguments("FILE"),
		RunE: a.withDatabase(project.Load, func(ctx context.Context, s desk.Desk, args []string) error {
			trials, err := try(ctx, s, a.findFile(args[0]), o)
			for i := 0; i < len(trials) && err == nil; i++ {
				if i > 0 && !a.json {
					a.out.line("")
				}
				err = a.printTrial(trials[i])
			}
			if err == nil && slices.ContainsFunc(trials, func(t *desk.Trial) bool { return t.State != ledger.Done }) {
				return errReported
			}
			return err
		}),
	})
	flags := command.Flags()
	flags.StringVar(&o.Flow, "flow", "", "the flow (default: the one whose trigger matches the file)")
	flags.StringVar(&o.Folder, "folder", "", "as if the file were in this folder below the trigger's")
	flags.StringVar(&o.Partner, "partner", "", "as if the trigger named this partner")
	flags.BoolVar(&o.Plain, "plain", false, "read the file as it is, whatever the trigger's decrypt and unpack say")
	flags.IntVar(&o.Records, "records", 10, "how many records of each delivery to show")
	return command
}

func try(ctx context.Context, s desk.Desk, path string, o desk.TryOptions) ([]*desk.Trial, error) {
	if _, err := s.Flow(o.Flow); err != nil && o.Flow != "" {
		return nil, &exitError{exitUsage, err}
	}
	content, file, err := flow.OpenFile(path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	o.Path = path
	o.Watch = func(content io.Reader, size int64) (io.Reader, func()) {
		bar := newProgress()
		return bar.reading(content, "reading", size), bar.stop
	}
	trials, err := s.Try(ctx, file, content, o)
	if open, ok := errors.AsType[*desk.UndecidedError](err); ok {
		return nil, usageError("%s; say --%s", open.Problem, strings.Join(open.Options, " or --"))
	}
	return trials, err
}

func (a *app) printTrial(t *desk.Trial) error {
	if a.json {
		return a.out.object(t)
	}
	a.out.line("%s has %s, and in flow %s it would %s.", record.Safe(t.File), count(t.Records, "record"), t.Flow, t.Fate())
	if t.Signer != "" {
		a.out.line("It is signed by %s.", t.Signer)
	}
	for _, d := range t.Deliveries {
		a.out.line("\nDelivery %d", d.Number)
		a.printDelivery(d.DeliveryView)
		if a.printStamps(4, d.Stamps); !d.Exact {
			a.out.indented(2, inexactPreview)
		}
		for _, message := range d.Preview {
			a.out.indented(4, message)
		}
	}
	a.printTrouble(desk.RunView{Holds: t.Holds, Errors: t.Errors})
	return nil
}
