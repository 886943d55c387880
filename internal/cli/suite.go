package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/changes/suite"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
)

// testView is one test's result.
type testView struct {
	Test   string `json:"test"`
	Status string `json:"status"` // ok, failed or updated
	Error  string `json:"error,omitempty"`
	suite.Result
}

func (a *app) testCommand() *cobra.Command {
	var update bool
	command := a.reporting(&cobra.Command{
		Use:   "test [NAME...]",
		Short: "Run the project's tests, offline",
		Long: `Take the files in tests/NAME/input through the flows, with the routes of
routes.csv, and compare what they give with tests/NAME/expected. It needs no
secret and contacts nothing. It exits 1 if a test fails, or if there is none.`,
		Example: "  chute test\n  chute test refunds --update",
		RunE:    interruptible(func(ctx context.Context, args []string) error { return a.runTests(ctx, args, update) }),
	})
	command.Flags().BoolVar(&update, "update", false, "make expected what the flows give now")
	return command
}

// chooseTests also takes a test by its path, as a shell completes it.
func (a *app) chooseTests(args []string) (chosen []string, err error) {
	names, err := suite.Names(a.dir)
	switch {
	case err != nil:
		return nil, err
	case len(names) == 0:
		return nil, fmt.Errorf("there are no tests; put a file in %s/NAME/input/, and run: chute test --update", suite.Folder)
	case len(args) == 0:
		return names, nil
	}
	for _, arg := range args {
		name := strings.TrimSuffix(strings.TrimPrefix(arg, suite.Folder+"/"), "/")
		if chosen = append(chosen, name); !slices.Contains(names, name) {
			return nil, &exitError{exitUsage, definition.Unknown("test", name, names)}
		}
	}
	return chosen, nil
}

func (a *app) runTests(ctx context.Context, args []string, update bool) error {
	if _, _, err := project.LoadOffline(a.dir); err != nil {
		return err // once, and not for each test
	}
	names, err := a.chooseTests(args)
	if err != nil {
		return err
	}
	failed, hint := 0, ""
	for _, name := range names {
		view := testView{Test: record.Safe(name), Status: "ok"}
		switch view.Result, err = suite.Run(ctx, a.dir, name, update); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			view.Status, view.Error, failed = "failed", record.SafeLines(err.Error()), failed+1
		case view.Differences != nil && update:
			view.Status = "updated"
		case view.Differences != nil:
			view.Status, failed, hint = "failed", failed+1, "; if the new output is right, run: chute test --update"
		}
		if !a.json {
			a.printTest(view)
		} else if err := a.out.object(view); err != nil {
			return err
		}
		if err := a.out.Flush(); err != nil {
			return err
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s failed%s", failed, count(len(names), "test"), hint)
	}
	return nil
}

func (a *app) printTest(view testView) {
	const shown = 10
	var states []string
	for _, state := range slices.Sorted(maps.Keys(view.States)) {
		states = append(states, fmt.Sprint(view.States[state], " ", state))
	}
	if view.Error != "" {
		a.out.line("%-7s %s: %s", view.Status, view.Test, view.Error)
		return
	}
	a.out.line("%-7s %s (files: %s)", view.Status, view.Test, strings.Join(states, ", "))
	verbs := map[string]string{suite.Differs: "differs", suite.Missing: "is missing", suite.Stale: "is no longer made"}
	if view.Status == "updated" {
		verbs = map[string]string{suite.Differs: "was changed", suite.Missing: "was written", suite.Stale: "was removed"}
	}
	for _, d := range view.Differences {
		a.out.line("  expected/%s %s", d.File, verbs[d.Kind])
		a.out.indented(4, d.Note)
		a.out.indented(4, strings.Join(d.Lines[:min(2*shown, len(d.Lines))], "\n"))
		for _, change := range d.Records[:min(shown, len(d.Records))] {
			a.printChange(4, change)
		}
		if more := max(len(d.Lines)-2*shown, len(d.Records)-shown); more > 0 {
			a.out.line("    and %d more; --json lists all", more)
		}
	}
}
