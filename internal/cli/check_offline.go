package cli

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/lookup"
)

func (c *checker) checkOffline() {
	p, gaps, err := project.LoadOffline(c.dir)
	if !c.judgeDefinitions(p, err) {
		return
	}
	routes, err := project.ReadRoutes(filepath.Join(p.Dir, project.RoutesFile), nil)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		if c.judge(project.RoutesFile, err, "") {
			c.judge(project.RoutesFile, p.CheckRoutes(routes), count(len(routes), "route"))
		}
	case slices.ContainsFunc(p.Flows, (*project.Flow).UsesTable):
		c.say("skipped", "routes", "there is no routes.csv; write one with: chute routes export > routes.csv")
	}
	c.checkSpareMappings(p, routes)
	for _, f := range p.Flows {
		c.sayUnchecked(f, routes)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Destinations)) {
		if !p.Destinations[name].IsFolder() {
			c.say("skipped", "destination "+name, "whether the records fit its table")
		}
	}
	if gaps.Variables != nil {
		c.say("skipped", "variables", "the values that use "+strings.Join(gaps.Variables, ", ")+", as they are not set")
	}
	if gaps.Secrets != nil {
		c.say("skipped", "secrets", "the keys and certificates of "+strings.Join(slices.Compact(gaps.Secrets), ", "))
	}
	c.say("skipped", "connections", "the database and its partner table, NATS, the console and every folder")
}

func (c *checker) sayUnchecked(f *project.Flow, routes []lookup.Route) {
	if f.Lookup != nil && !f.UsesTable() {
		c.say("skipped", "flow "+f.Name, "its lookup query, and the routes that it finds")
	}
	for _, unchecked := range f.Unchecked(routes) {
		c.say("skipped", "flow "+f.Name, unchecked)
	}
}
