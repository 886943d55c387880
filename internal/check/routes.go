package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/sqldb"
)

func (c *checker) checkRoutes(ctx context.Context, s desk.Desk) {
	routes, err := s.DB.Routes.List(ctx)
	if !c.judge("routes", err, "") {
		return
	}
	subject, file := "routes", filepath.Join(s.Dir, project.RoutesFile)
	if _, err := os.Stat(file); len(routes) == 0 && err == nil {
		remedy := "fill it with: chute routes import " + project.RoutesFile
		// An import would stand in the way of the move, which needs an empty database.
		if _, err := os.Stat(filepath.Join(s.DataDir, "chute.db")); err == nil && s.Database.Dialect == sqldb.Postgres {
			remedy = "bring the routes and runs over from SQLite with: chute database move; or, to begin anew, " + remedy
		}
		c.say(Warning, subject, "the partner table is empty; "+remedy)
		subject = project.RoutesFile
		routes, err = project.ReadRoutes(file, nil)
		c.judge(subject, err, "")
	} else if wanted, err := project.ReadRoutes(file, routes); err == nil {
		// The file is not read unless it is imported, which whoever edits it may not expect.
		if unlike := len(lookup.Diff(routes, wanted, false)); unlike > 0 {
			c.say(Warning, project.RoutesFile, fmt.Sprintf("it differs from the partner table in %s, and the table is what counts; "+
				"see with: chute routes import %s --dry-run", count(unlike, "route"), project.RoutesFile))
		}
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
		c.say(Warning, subject, fmt.Sprintf("%s for %q, which is not a flow that uses the partner table", count(foreign[name], "route"), name))
	}
	c.judge(subject, s.CheckRoutes(routes), count(len(routes), "route"))
	c.checkSpareMappings(s.Project, routes)
}

// checkSpareMappings tries the mappings that nothing names on each schema, as they may be for convert.
func (c *checker) checkSpareMappings(p *project.Project, routes []lookup.Route) {
	spare := maps.Clone(p.Catalog.Texts.Mappings)
	for _, route := range routes {
		if route.Enabled {
			delete(spare, route.Mapping)
		}
	}
	var sources []string // the flows' own first, as the first misfit is shown
	for _, f := range p.Flows {
		delete(spare, f.Mapping)
		sources = append(sources, f.Schema)
	}
	sources = append(sources, slices.Sorted(maps.Keys(p.Catalog.Texts.Schemas))...)
	for _, name := range slices.Sorted(maps.Keys(spare)) {
		var misfits []error
		for _, source := range sources {
			if schema, err := p.Catalog.Schema(source); err == nil && schema.Layout() != nil {
				if _, err = p.Catalog.BindMapping(name, schema.Layout(), mapping.Surroundings{}); errors.Is(err, mapping.ErrNeedsOutside) {
					err = nil
				}
				misfits = append(misfits, err)
			}
		}
		if len(misfits) > 0 && !slices.Contains(misfits, nil) {
			c.say(Warning, "mapping "+name, fmt.Sprintf("no route uses it, and it fits no schema: %v", misfits[0]))
		}
	}
}

func (c *checker) checkLookupQuery(ctx context.Context, s desk.Desk, f *project.Flow) {
	if f.Lookup == nil || f.UsesTable() {
		return
	}
	query, err := s.DB.Query(f)
	if err == nil {
		err = query.Try(ctx)
	}
	if err != nil {
		err = fmt.Errorf("the lookup query fails on %s: %w", f.QueryDatabase, err)
	}
	c.judge("flow "+f.Name, err, "the lookup query runs on "+f.QueryDatabase.String())
}
