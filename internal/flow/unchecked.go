package flow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/lookup"
)

// Unchecked says what Check and CheckRoutes pass over while no database may be asked. routes may be of any flow.
func (f *Flow) Unchecked(routes []lookup.Route) (gaps []string) {
	for _, route := range append([]lookup.Route{lookup.NewRoute(f.Name, lookup.Anyone)}, routes...) {
		schemaName, placeholders := cmp.Or(route.SourceSchema, f.Schema), f.Overwrite(route.Placeholders)
		schema, err := f.Catalog.Source(schemaName)
		if err != nil || route.Flow != f.Name || !route.Enabled {
			continue
		}
		gap := fmt.Sprintf("the fields that its formulas name, as schema %s takes them from each file", schemaName)
		if schema.Layout() != nil {
			if _, err := f.planFor(newInput(schema.Layout()), placeholders); !errors.Is(err, mapping.ErrNeedsOutside) {
				continue
			}
			gap = fmt.Sprintf("mapping %s from its first lookup step on, as only the database knows its columns", placeholders.Mapping)
		}
		if !slices.Contains(gaps, gap) {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}
