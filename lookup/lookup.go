// Package lookup is activity 4: from a partner's key to its routes, which are
// in the partner table or come from the users' own query.
package lookup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
)

// Anyone is the partner whose rows serve those that have none.
const Anyone = "*"

// DefaultName is the name of a route that was given none.
const DefaultName = "main"

// Route is one row of the partner table.
type Route struct {
	Flow      string `json:"flow"`
	Partner   string `json:"partner_id"`
	Name      string `json:"name"`
	Condition string `json:"condition"`
	runctx.Placeholders
	Vars         string `json:"vars"`
	Enabled      bool   `json:"enabled"`
	SourceSchema string `json:"source_schema"`

	// Fault says what is wrong with a row that could not be read as a route.
	Fault string `json:"fault,omitempty"`
}

// Columns are the partner table's, in order.
var Columns = []string{
	"flow", "partner_id", "name", "condition", "mapping", "target_schema", "queue", "destination", "vars", "enabled", "source_schema",
}

// NewRoute returns a route with every column at its default.
func NewRoute(flow, partner string) Route {
	return Route{Flow: flow, Partner: strings.TrimSpace(partner), Name: DefaultName, Enabled: true}
}

// Values lists the route's columns.
func (r Route) Values() []any {
	return []any{
		r.Flow, r.Partner, r.Name, r.Condition, r.Mapping, r.TargetSchema, r.Queue, r.Destination, r.Vars, r.Enabled, r.SourceSchema,
	}
}

// Set fills in one column from its text.
func (r *Route) Set(column, text string) error {
	text = strings.TrimSpace(text)
	texts := [...]*string{
		&r.Flow, &r.Partner, &r.Name, &r.Condition, &r.Mapping, &r.TargetSchema, &r.Queue, &r.Destination, &r.Vars, nil, &r.SourceSchema,
	}
	switch i := slices.Index(Columns, column); {
	case i < 0:
		return definition.Unknown("column", column, Columns)
	case column == "name":
		r.Name = cmp.Or(text, DefaultName)
	case column != "enabled":
		*texts[i] = text
	case slices.Contains([]string{"", "true", "t", "yes", "y", "on", "1"}, strings.ToLower(text)):
		r.Enabled = true
	case slices.Contains([]string{"false", "f", "no", "n", "off", "0"}, strings.ToLower(text)):
		r.Enabled = false
	default:
		return fmt.Errorf(`enabled is "%s"; make it true or false`, record.Show(text, false))
	}
	return nil
}

// Key is what makes a route the same route: its flow, folded partner and name.
type Key [3]string

// Key returns the route's key.
func (r Route) Key() Key { return Key{r.Flow, Fold(r.Partner), r.Name} }

func (k Key) compare(other Key) int { return slices.Compare(k[:], other[:]) }

// Label names the route in messages, like ACME/review.
func (r Route) Label() string { return record.Safe(r.Partner + "/" + r.Name) }

// Fold returns the form in which keys are compared.
func Fold(key string) string { return strings.ToLower(strings.TrimSpace(key)) }

// Finder gives the routes of one flow. Goroutines share it.
type Finder interface {
	// Find returns the partner's rows, enabled or not, in the order of their
	// names; if it has none, those of Anyone. An error is an outage.
	Find(ctx context.Context, key string) ([]Route, error)
}

// Index is a Finder over routes in memory, by the folded partner.
type Index map[string][]Route

// NewIndex indexes the routes of one flow.
func NewIndex(routes []Route) Index {
	index := Index{}
	for _, route := range routes {
		key := Fold(route.Partner)
		index[key] = append(index[key], route)
	}
	for _, own := range index {
		arrange(own)
	}
	return index
}

// Find implements Finder.
func (x Index) Find(_ context.Context, key string) ([]Route, error) {
	if routes := x[Fold(key)]; len(routes) > 0 {
		return routes, nil
	}
	return x[Anyone], nil
}

// arrange sorts one partner's rows, and faults any that repeats a name, since
// both would get every record.
func arrange(routes []Route) {
	slices.SortStableFunc(routes, func(a, b Route) int { return cmp.Compare(a.Name, b.Name) })
	for i := 1; i < len(routes); i++ {
		if routes[i].Name == routes[i-1].Name {
			routes[i].Fault = "the partner has two rows of that name; delete one, or give each its own name"
		}
	}
}

// IndexByFlow indexes the routes of any number of flows.
func IndexByFlow(routes []Route) map[string]Index {
	byFlow := map[string][]Route{}
	for _, route := range routes {
		byFlow[route.Flow] = append(byFlow[route.Flow], route)
	}
	indexes := map[string]Index{}
	for flow, own := range byFlow {
		indexes[flow] = NewIndex(own)
	}
	return indexes
}
