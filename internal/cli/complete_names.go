package cli

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/changes/suite"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/sqldb"
)

// What is listed here is for completion, where an error only means fewer words.

const (
	completionPatience = time.Second
	completedRuns      = 50
)

func (a *app) flows(*cobra.Command, []string) []string { return project.ReadNames(a.dir).Flows }

func (a *app) destinations(*cobra.Command, []string) []string {
	return project.ReadNames(a.dir).Destinations
}

func (a *app) tests(*cobra.Command, []string) []string {
	names, _ := suite.Names(a.dir)
	return names
}

func (a *app) definitions(folder string, builtIn ...string) choices {
	return func(*cobra.Command, []string) []string {
		texts, _ := project.ReadFolder(a.dir, folder)
		return append(slices.Sorted(maps.Keys(texts)), builtIn...)
	}
}

// peek asks the project's database, if it is there and answers at once. It makes and migrates nothing.
func (a *app) peek(ask func(context.Context, *sqldb.DB) []string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), completionPatience)
	defer cancel()
	answer := make(chan []string, 1)
	go func() { // neither driver can be interrupted everywhere
		var words []string
		defer func() { answer <- words }()
		p, err := project.LoadStores(a.dir)
		if err != nil {
			return
		}
		if db, err := sqldb.OpenUsers(p.Database); err == nil {
			defer db.Close()
			words = ask(ctx, db)
		}
	}()
	select {
	case words := <-answer:
		return words
	case <-ctx.Done():
		return nil
	}
}

// ofRoutes lists one column of the routes of the flow and partner that have been typed.
func ofRoutes(ctx context.Context, db *sqldb.DB, command *cobra.Command, args []string, column func(lookup.Route) string) (words []string) {
	var typed []string
	if command.Parent().Name() == "routes" {
		typed = args
	}
	routes, _ := lookup.PeekTable(db).List(ctx)
	for _, route := range routes {
		if (len(typed) < 1 || typed[0] == route.Flow) && (len(typed) < 2 || lookup.Fold(typed[1]) == lookup.Fold(route.Partner)) {
			words = append(words, column(route))
		}
	}
	return words
}

// partners has those with routes, and those that wait for one.
func (a *app) partners(command *cobra.Command, args []string) []string {
	return a.peek(func(ctx context.Context, db *sqldb.DB) []string {
		words := ofRoutes(ctx, db, command, args, func(r lookup.Route) string { return r.Partner })
		causes, _ := ledger.Peek(db).Causes(ctx)
		for _, cause := range causes {
			words = append(words, cause.Partner)
		}
		return words
	})
}

func (a *app) routeNames(command *cobra.Command, args []string) []string {
	return a.peek(func(ctx context.Context, db *sqldb.DB) []string {
		return ofRoutes(ctx, db, command, args, func(r lookup.Route) string { return r.Name })
	})
}

func (a *app) queues(command *cobra.Command, _ []string) []string {
	names := project.ReadNames(a.dir)
	words := append(names.Queues, a.peek(func(ctx context.Context, db *sqldb.DB) []string {
		used, _ := ledger.Peek(db).Queues(ctx)
		return append(used, ofRoutes(ctx, db, command, nil, func(r lookup.Route) string { return r.Queue })...)
	})...)
	if command.Flags().Lookup("state") != nil {
		return append(words, names.Destinations...) // a search for runs takes either
	}
	return words
}

// runIDs has the newest runs that the command can be used on.
func (a *app) runIDs(command *cobra.Command, _ []string) []string {
	states := []ledger.State{""}
	if name := command.Name(); name == "retry" || name == "dismiss" {
		states = []ledger.State{ledger.Failed, ledger.Held, ledger.Duplicate}
	}
	return a.peek(func(ctx context.Context, db *sqldb.DB) (words []string) {
		for _, state := range states {
			runs, _ := ledger.Peek(db).Runs(ctx, ledger.Filter{State: state}, math.MaxInt64, completedRuns)
			for _, run := range runs {
				words = append(words, run.ID+"\t"+string(run.State)+" "+run.Path())
			}
		}
		return words
	})
}
