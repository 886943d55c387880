package project

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
)

// RoutesFile is where a project keeps routes to import.
const RoutesFile = "routes.csv"

// CheckRoutes type-checks the routes of each partner together.
func (p *Project) CheckRoutes(routes []lookup.Route) error {
	var errs []error
	indexes := lookup.IndexByFlow(routes)
	for _, name := range slices.Sorted(maps.Keys(indexes)) {
		f, err := p.Flow(name)
		if err == nil && !f.UsesTable() {
			err = fmt.Errorf("flow %s does not use the partner table; give it a lookup with no query, like lookup: {key: partner_id}", name)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("a route that nothing would use: %w", err))
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(indexes[name])) {
			errs = append(errs, f.CheckRoutes(indexes[name][key], f.PartnerGiven()))
		}
	}
	return errors.Join(errs...)
}

// ReadRoutes reads a CSV file of routes. A column that the file lacks keeps
// its value from the present route, if there is one.
func ReadRoutes(path string, present []lookup.Route) ([]lookup.Route, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	routes, err := readRoutes(file, present)
	if err != nil {
		fault := record.AsError(err)
		fault.File = path
		return nil, fault
	}
	return routes, nil
}

func readRoutes(file io.Reader, present []lookup.Route) (routes []lookup.Route, err error) {
	schema, _ := formats.Bare("csv")
	source, err := schema.Open(file, runctx.File{})
	if err != nil {
		return nil, err
	}
	columns := source.Layout().Names()
	for i, title := range columns {
		columns[i] = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(title)), " ", "_")
		if !slices.Contains(lookup.Columns, columns[i]) {
			return nil, definition.Unknown("column", title, lookup.Columns)
		}
	}
	known, lines := map[lookup.Key]lookup.Route{}, map[lookup.Key]int64{}
	for _, route := range present {
		known[route.Key()] = route
	}
	var chunk schemas.Chunk
	var batch record.Batch
	for decode := source.NewDecoder(); ; {
		if err = source.Next(&chunk); errors.Is(err, io.EOF) {
			return routes, nil
		} else if err == nil {
			err = decode(&chunk, &batch)
		}
		if err != nil {
			return nil, err
		}
		if len(batch.Faults) > 0 {
			return nil, batch.Faults[0].Err
		}
		for i, origin := range batch.Origins {
			route, err := routeFromRow(columns, batch.Row(int32(i)), known)
			if line, twice := lines[route.Key()]; twice && err == nil {
				err = fmt.Errorf("route %s is on line %d too; give one of them another name", route.Label(), line)
			}
			if err != nil {
				return nil, record.AsError(err).At(origin)
			}
			routes, lines[route.Key()] = append(routes, route), origin.Line
		}
	}
}

func routeFromRow(columns []string, row []record.Value, known map[lookup.Key]lookup.Route) (lookup.Route, error) {
	fill := func(route lookup.Route) (lookup.Route, error) {
		var err error
		for i, column := range columns {
			err = errors.Join(err, route.Set(column, row[i].String()))
		}
		return route, err
	}
	route, err := fill(lookup.NewRoute("", ""))
	if route.Flow == "" || route.Partner == "" {
		return route, errors.New("a route needs a flow and a partner_id")
	}
	if old, ok := known[route.Key()]; ok {
		old.Fault = ""
		return fill(old)
	}
	return route, err
}
