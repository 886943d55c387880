package cli

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
)

func (a *app) demoCommand() *cobra.Command {
	var stay bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Show five partner files going from a folder to their queues",
		Long:  "Run the cards example in a temporary folder, with its own database and NATS\nserver, show what reached each queue, and clean up.",
		Args:  arguments(),
		RunE:  interruptible(func(ctx context.Context, _ []string) error { return a.demo(ctx, stay) }),
	}
	command.Flags().BoolVar(&stay, "stay", false, "leave it running with its web console, until Ctrl-C")
	return command
}

func (a *app) demo(ctx context.Context, stay bool) error {
	dir, err := os.MkdirTemp("", "chute-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// The demo must not reach the servers of a real project.
	for name, value := range map[string]string{
		"CHUTE_DATABASE_URL": "", "CHUTE_NATS_URL": "", "CHUTE_NATS_LISTEN": "127.0.0.1:0",
		"CHUTE_CONSOLE_LISTEN": "127.0.0.1:0", "CHUTE_CONSOLE_TOKEN": "", "CHUTE_CONSOLE_METRICS_TOKEN": "",
	} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	if _, err := writeExample(ctx, "cards", dir); err != nil {
		return err
	}
	p, err := project.Load(dir)
	if err != nil {
		return err
	}
	db, err := p.OpenDatabase(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	routes, err := db.Routes.List(ctx)
	if err != nil {
		return err
	}
	a.out.line("The partner table says what each partner gets. Empty columns leave the flow's own choice.\n")
	a.printRoutes(2, routes)
	if err := a.dropSamples(ctx, p); err != nil {
		return err
	}
	if err := a.showDemoRuns(ctx, db.Ledger); err != nil {
		return err
	}
	if err := a.showDemoQueues(ctx, p); err != nil {
		return err
	}
	a.out.line("\nThe held file waits for a route, and the failed one sent nothing.")
	if !stay {
		a.out.line("To see it in the web console: chute demo --stay\nTo go on by yourself: chute init myproject")
		return nil
	}
	return a.stayInDemo(ctx, dir)
}

func (a *app) stayInDemo(ctx context.Context, dir string) error {
	p, err := project.Load(dir) // without the demo's haste, as people now write the files
	if err != nil {
		return err
	}
	fmt.Fprintf(a.out, "\nThe demo stays in %s until Ctrl-C, which removes it.\nDrop files in its inbox, and edit its schemas.\n", dir)
	if !a.out.terminal {
		fmt.Fprintf(a.out, "For the link to its console: chute console -C %s\n", dir)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return a.stay(p, a.warnings(), watchSignals())
}

func (a *app) dropSamples(ctx context.Context, p *project.Project) error {
	settings := &p.Flows[0].Triggers[0]
	settings.Settle = new(definition.Duration) // the files are whole before chute looks
	if err := os.CopyFS(settings.Dir(), os.DirFS(filepath.Join(p.Dir, "samples"))); err != nil {
		return err
	}
	d, err := daemon.Open(ctx, p, slog.New(slog.DiscardHandler), defaultPatience)
	if err != nil {
		return err
	}
	defer d.Close()
	return d.Once(ctx, defaultPatience)
}

func (a *app) showDemoRuns(ctx context.Context, book *ledger.Ledger) error {
	runs, err := book.Runs(ctx, ledger.Filter{}, math.MaxInt64, pageSize)
	if err != nil {
		return err
	}
	a.out.line("\n%s went into the inbox.\n", count(len(runs), "file"))
	for _, run := range slices.Backward(runs) {
		deliveries, err := book.Deliveries(ctx, run)
		if err != nil {
			return err
		}
		a.out.line("  %s: %s, %s", run.File, count(run.Records, "record"), run.State)
		rows := a.out.table(4)
		for _, d := range deliveries {
			route, err := d.PinnedRoute()
			if err != nil {
				return err
			}
			rows.row("route "+route.Label(), "mapping "+d.Mapping, "schema "+d.TargetSchema, count(d.Written, "record")+" to "+d.Queue)
		}
		rows.Flush()
		a.out.indented(4, run.Error)
	}
	return nil
}

func (a *app) showDemoQueues(ctx context.Context, p *project.Project) error {
	broker, err := daemon.Visit(ctx, p.Stores, a.warnings())
	if err != nil {
		return err
	}
	defer broker.Close()
	queues := map[string][]string{}
	err = broker.Tail(ctx, "", queue.TailOptions{}, func(message queue.Message) error {
		queues[message.Queue] = append(queues[message.Queue], string(message.Data))
		return nil
	})
	a.out.line("\nThis is what reached each queue, read back from NATS.")
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		a.out.line("\n  %s: %s", name, count(len(queues[name]), "message"))
		for _, message := range queues[name] {
			a.out.indented(4, message)
		}
	}
	return err
}
