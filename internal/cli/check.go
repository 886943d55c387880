package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/check"
)

func (a *app) checkCommand() *cobra.Command {
	var offline bool
	command := a.reporting(&cobra.Command{
		Use:   "check",
		Short: "Check every definition, route and connection",
		Long: `Type-check every definition and route, try the database, NATS and each
destination, and count the files that wait in each folder. It exits 1 if there
is a problem; a warning alone does not fail it.

With --offline it checks the definitions and routes.csv alone, and lists what
that leaves out. It needs no secret, contacts nothing and writes nothing.`,
		Args: arguments(),
		RunE: interruptible(func(ctx context.Context, _ []string) error {
			var problems int
			if offline {
				problems = check.Offline(a.dir, a.printFinding)
			} else {
				problems = check.Project(ctx, a.dir, a.printFinding)
			}
			if problems > 0 {
				return fmt.Errorf("the check found %s", count(problems, "problem"))
			}
			return nil
		}),
	})
	command.Flags().BoolVar(&offline, "offline", false, "check only the project's files, as in CI")
	return command
}

// printFinding leaves a failed write to the last Flush, which repeats its error.
func (a *app) printFinding(f check.Finding) {
	if a.json {
		_ = a.out.object(f)
	} else {
		a.out.line("%-7s %s: %s", f.Status, f.Subject, f.Message)
	}
	a.out.Flush()
}
