package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/project"
)

// checkDestinations tries them all at once, and writes nothing. Then it fits the routes to the tables.
func (c *checker) checkDestinations(ctx context.Context, s desk.Desk) {
	names := slices.Sorted(maps.Keys(s.Destinations))
	found, errs := make([]string, len(names)), make([]error, len(names))
	var trying sync.WaitGroup
	for i, name := range names {
		trying.Go(func() { found[i], errs[i] = tryDestination(ctx, s.Destinations[name]) })
	}
	trying.Wait()
	for i, name := range names {
		c.judge("destination "+name, errs[i], found[i])
	}
	if len(names) == 0 || c.problems > 0 {
		return
	}
	routes, err := s.DB.Routes.List(ctx)
	if c.judge("routes", err, "") {
		tables := s.Tables(ctx)
		for _, f := range s.Flows {
			c.judge("flow "+f.Name, f.CheckTables(routes, tables), "")
		}
	}
}

func tryDestination(ctx context.Context, d *project.Destination) (string, error) {
	if !d.IsFolder() {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_, err := d.Describe(ctx)
		return d.String(), err
	}
	var pools folder.Pools
	defer pools.Close()
	opened, err := d.Open(&pools)
	if err != nil {
		return "", err
	}
	switch entry, err := opened.Stat(ctx, "."); {
	case errors.Is(err, fs.ErrNotExist) && !folder.IsOutage(err):
		return d.String() + ", which will be made", nil
	case err != nil:
		return "", fmt.Errorf("%s: %w", d, err)
	case !entry.IsDir:
		return "", fmt.Errorf("%s is a file; `to` names a folder, and `name` its files", d)
	}
	return d.String(), nil
}
