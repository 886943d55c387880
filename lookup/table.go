package lookup

import (
	"cmp"
	"context"
	"embed"
	"slices"
	"strings"
	"sync"

	"github.com/chute/chute/sqldb"
)

//go:embed migrations
var migrations embed.FS

var (
	selectRoutes = "SELECT " + strings.Join(Columns, ", ") + " FROM partner_routes"
	insertRoute  = "INSERT INTO partner_routes (" + strings.Join(Columns, ", ") + ") VALUES (?" + strings.Repeat(", ?", len(Columns)-1) + ")"
)

// Table is the partner table.
type Table struct {
	db *sqldb.DB

	mu       sync.Mutex
	revision int64
	indexes  map[string]Index // by flow, as of revision
}

// OpenTable creates or migrates the partner table.
func OpenTable(ctx context.Context, db *sqldb.DB) (*Table, error) {
	return &Table{db: db}, db.Migrate(ctx, "routes", migrations)
}

// Snapshot returns a flow's routes as they are now.
func (t *Table) Snapshot(ctx context.Context, flow string) (Index, error) {
	// The revision is read first, so the rows can only be newer than it says.
	var revision int64
	if err := t.db.Get(ctx, &revision, "SELECT revision FROM chute_routes_revision"); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.indexes == nil || revision != t.revision {
		routes, err := t.List(ctx)
		if err != nil {
			return nil, err
		}
		t.revision, t.indexes = revision, IndexByFlow(routes)
	}
	return t.indexes[flow], nil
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

// List returns every route, by flow, partner and name.
func (t *Table) List(ctx context.Context) ([]Route, error) {
	rows, err := t.db.Pool().QueryxContext(ctx, selectRoutes)
	if err != nil {
		return nil, err
	}
	routes, err := scanRoutes(rows, t.db.Address.Dialect, Route{})
	slices.SortFunc(routes, func(a, b Route) int { return a.Key().compare(b.Key()) })
	return routes, err
}

// Key is what makes a route the same route: its flow, folded partner and name.
type Key [3]string

// Key returns the route's key.
func (r Route) Key() Key { return Key{r.Flow, Fold(r.Partner), r.Name} }

func (k Key) compare(other Key) int { return slices.Compare(k[:], other[:]) }

// Change is one edit of the table. Old is nil for a new route, and New for a deleted one.
type Change struct {
	Old *Route `json:"old"`
	New *Route `json:"new"`
}

// Route is the route as it will be or, if deleted, as it was.
func (c Change) Route() Route { return *cmp.Or(c.New, c.Old) }

// Diff lists the changes that put the wanted routes among the present ones.
// With prune, they also delete all others.
func Diff(present, wanted []Route, prune bool) []Change {
	unmatched := map[Key]*Route{}
	for i, route := range present {
		unmatched[route.Key()] = &present[i]
	}
	var changes []Change
	for i, route := range wanted {
		if old := unmatched[route.Key()]; old == nil || *old != route {
			changes = append(changes, Change{Old: old, New: &wanted[i]})
		}
		delete(unmatched, route.Key())
	}
	for i, route := range present {
		if prune && unmatched[route.Key()] != nil {
			changes = append(changes, Change{Old: &present[i]})
		}
	}
	return changes
}

// Apply makes the changes in one transaction.
func (t *Table) Apply(ctx context.Context, changes []Change) error {
	return t.db.Write(ctx, func(tx sqldb.Queries) error {
		for _, change := range changes {
			var err error
			if old := change.Old; old != nil {
				_, err = tx.Exec(ctx, `DELETE FROM partner_routes WHERE flow = ? AND lower(trim(partner_id)) = lower(?)
					AND (trim(name) = ? OR name = '' AND ? = 'main')`, old.Flow, old.Partner, old.Name, old.Name)
			}
			if change.New != nil && err == nil {
				_, err = tx.Exec(ctx, insertRoute, change.New.Values()...)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
