package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
)

const checkPatience = 10 * time.Second

// checker prints findings as it goes.
type checker struct {
	*app
	problems int
	err      error
}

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
			c := &checker{app: a}
			if offline {
				c.checkOffline()
			} else {
				c.checkProject(ctx)
			}
			if c.problems > 0 {
				return fmt.Errorf("the check found %s", count(c.problems, "problem"))
			}
			return c.err
		}),
	})
	command.Flags().BoolVar(&offline, "offline", false, "check only the project's files, as in CI")
	return command
}

func (c *checker) say(status, subject, message string) {
	if c.json {
		c.err = cmp.Or(c.err, c.out.object(map[string]string{"status": status, "subject": subject, "message": record.SafeLines(message)}))
	} else {
		c.out.line("%-7s %s: %s", status, subject, message)
	}
	c.err = cmp.Or(c.err, c.out.Flush())
}

// judge reports each of err's problems or, if there are none, what is well.
func (c *checker) judge(subject string, err error, well string) bool {
	for _, problem := range definition.Split(err) {
		c.problems++
		c.say("problem", subject, problem.Error())
	}
	if err == nil && well != "" {
		c.say("ok", subject, well)
	}
	return err == nil
}

func (c *checker) judgeDefinitions(p *project.Project, err error) bool {
	if !c.judge("definitions", err, "") {
		return false
	}
	texts := p.Catalog.Texts
	c.say("ok", "definitions", count(len(p.Flows), "flow")+", "+count(len(texts.Schemas), "schema")+", "+count(len(texts.Mappings), "mapping"))
	return true
}

func (c *checker) checkProject(ctx context.Context) {
	p, err := project.Load(c.dir)
	if !c.judgeDefinitions(p, err) {
		return
	}
	c.judge("console", p.Console.Check(), "")
	c.judge("archive", p.Archive().CheckKeys(), "")
	var queues []string
	db, err := p.OpenDatabase(ctx)
	if c.judge("database", err, p.Database.String()) {
		defer db.Close()
		s := session{p, db}
		c.checkRoutes(ctx, s)
		for _, f := range p.Flows {
			c.judge("flow "+f.Name, f.Check(f.PartnerGiven()), "") // again, now that its lookup steps can query
			c.checkFlow(ctx, s, f)
		}
		c.checkTriggers(ctx, s)
		c.checkDestinations(ctx, s)
		c.checkRuns(ctx, db.Ledger)
		c.checkLedgersPast(ctx, s)
		queues, err = db.Ledger.Queues(ctx)
		c.judge("database", err, "")
	}
	if p.UsesQueues() {
		c.checkNATS(ctx, p, queues)
	}
}

func (c *checker) checkRoutes(ctx context.Context, s session) {
	routes, err := s.db.Routes.List(ctx)
	if !c.judge("routes", err, "") {
		return
	}
	subject, file := "routes", filepath.Join(s.Dir, project.RoutesFile)
	if _, err := os.Stat(file); len(routes) == 0 && err == nil {
		c.say("warning", subject, "the partner table is empty; fill it with: chute routes import "+project.RoutesFile)
		subject = project.RoutesFile
		routes, err = project.ReadRoutes(file, nil)
		c.judge(subject, err, "")
	}
	// Several projects, or an old flow, can leave rows that do no harm here.
	foreign := map[string]int{}
	routes = slices.DeleteFunc(routes, func(route lookup.Route) bool {
		f, err := s.Flow(route.Flow)
		if err != nil || !f.UsesTable() {
			foreign[route.Flow]++
		}
		return foreign[route.Flow] > 0
	})
	for _, name := range slices.Sorted(maps.Keys(foreign)) {
		c.say("warning", subject, fmt.Sprintf("%s for %q, which is not a flow that uses the partner table", count(foreign[name], "route"), name))
	}
	c.judge(subject, s.CheckRoutes(routes), count(len(routes), "route"))
	c.checkSpareMappings(s.Project, routes)
}

// checkSpareMappings tries the mappings that nothing names on each flow's schema.
func (c *checker) checkSpareMappings(p *project.Project, routes []lookup.Route) {
	spare := maps.Clone(p.Catalog.Texts.Mappings)
	for _, route := range routes {
		if route.Enabled {
			delete(spare, route.Mapping)
		}
	}
	for _, f := range p.Flows {
		delete(spare, f.Mapping)
	}
	for _, name := range slices.Sorted(maps.Keys(spare)) {
		var misfits []error
		for _, f := range p.Flows {
			if schema, err := p.Catalog.Schema(f.Schema); err == nil && schema.Layout() != nil {
				if _, err = p.Catalog.BindMapping(name, schema.Layout(), mapping.Surroundings{}); errors.Is(err, mapping.ErrNeedsOutside) {
					err = nil
				}
				misfits = append(misfits, err)
			}
		}
		if len(misfits) > 0 && !slices.Contains(misfits, nil) {
			c.say("warning", "mapping "+name, fmt.Sprintf("no route uses it, and it fits no flow's schema: %v", misfits[0]))
		}
	}
}

func (c *checker) checkFlow(ctx context.Context, s session, f *project.Flow) {
	subject := "flow " + f.Name
	if f.Lookup != nil && !f.UsesTable() {
		query, err := s.db.Query(f)
		if err == nil {
			err = query.Try(ctx)
		}
		if err != nil {
			err = fmt.Errorf("the lookup query fails on %s: %w", f.QueryDatabase, err)
		}
		c.judge(subject, err, "the lookup query runs on "+f.QueryDatabase.String())
	}
}

func (c *checker) checkRuns(ctx context.Context, book *ledger.Ledger) {
	for _, state := range []ledger.State{ledger.Held, ledger.Failed} {
		if runs, err := book.Unfinished(ctx, state); c.judge("runs", err, "") && runs > 0 {
			c.say("warning", "runs", fmt.Sprintf("%d %s; see: chute runs list --state %[2]s", runs, state))
		}
	}
}

func (c *checker) checkNATS(ctx context.Context, p *project.Project, queues []string) {
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	broker, err := daemon.Visit(ctx, p.Stores, slog.New(slog.DiscardHandler))
	if !c.judge("nats", err, "") {
		return
	}
	defer broker.Close()
	warnings, err := broker.Check(ctx, queues...)
	c.judge("nats", err, p.NATS.String())
	for _, warning := range warnings {
		c.say("warning", "nats", warning)
	}
}
