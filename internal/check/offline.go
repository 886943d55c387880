package check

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

// Offline is Project for the files alone. It needs no secret, and lists what that leaves out.
func Offline(dir string, tell func(Finding)) (problems int) {
	c := &checker{tell: tell}
	if p, gaps, err := project.LoadOffline(dir); c.judgeDefinitions(p, err) {
		c.checkFiles(p, gaps)
	}
	return c.problems
}

func (c *checker) checkFiles(p *project.Project, gaps project.Gaps) {
	routes, err := project.ReadRoutes(filepath.Join(p.Dir, project.RoutesFile), nil)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		if c.judge(project.RoutesFile, err, "") {
			c.judge(project.RoutesFile, p.CheckRoutes(routes), count(len(routes), "route"))
		}
	case slices.ContainsFunc(p.Flows, (*project.Flow).UsesTable):
		c.say(Skipped, "routes", "there is no routes.csv; write one with: chute routes export > routes.csv")
	}
	c.checkSpareMappings(p, routes)
	for _, f := range p.Flows {
		c.sayUnchecked(f, routes)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Destinations)) {
		if !p.Destinations[name].IsFolder() {
			c.say(Skipped, "destination "+name, "whether the records fit its table")
		}
	}
	if gaps.Variables != nil {
		c.say(Skipped, "variables", "the values that use "+strings.Join(gaps.Variables, ", ")+", as they are not set")
	}
	if gaps.Secrets != nil {
		c.say(Skipped, "secrets", "the keys and certificates of "+strings.Join(slices.Compact(gaps.Secrets), ", "))
	}
	c.say(Skipped, "connections", "the database and its partner table, NATS, the console and every folder")
}

func (c *checker) sayUnchecked(f *project.Flow, routes []lookup.Route) {
	if f.Lookup != nil && !f.UsesTable() {
		c.say(Skipped, "flow "+f.Name, "its lookup query, and the routes that it finds")
	}
	for _, unchecked := range f.Unchecked(routes) {
		c.say(Skipped, "flow "+f.Name, unchecked)
	}
}
