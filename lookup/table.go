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
	updateRoute  = "UPDATE partner_routes SET " + strings.Join(Columns, " = ?, ") + " = ?"
)

const ofKey = " WHERE flow = ? AND lower(trim(partner_id)) = lower(?) AND (trim(name) = ? OR name = '' AND ? = 'main')"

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

// ApplyAs makes the changes in one transaction. The history names their author.
func (t *Table) ApplyAs(ctx context.Context, author string, changes []Change) error {
	const sign = "UPDATE chute_routes_revision SET author = ?"
	return t.db.Write(ctx, func(tx sqldb.Queries) error {
		_, err := tx.Exec(ctx, sign, author)
		for i := 0; i < len(changes) && err == nil; i++ {
			err = changes[i].apply(ctx, tx)
		}
		if err == nil {
			_, err = tx.Exec(ctx, sign, "")
		}
		return err
	})
}

func (c Change) apply(ctx context.Context, tx sqldb.Queries) (err error) {
	if c.Old != nil {
		key := []any{c.Old.Flow, c.Old.Partner, c.Old.Name, c.Old.Name}
		if c.New != nil {
			var rows int
			if err := tx.Get(ctx, &rows, "SELECT count(*) FROM partner_routes"+ofKey, key...); err != nil {
				return err
			}
			// Plain SQL can spell one route's name in two ways. Both rows then make way for the new one.
			if rows == 1 {
				_, err = tx.Exec(ctx, updateRoute+ofKey, append(c.New.Values(), key...)...)
				return err
			}
		}
		_, err = tx.Exec(ctx, "DELETE FROM partner_routes"+ofKey, key...)
	}
	if c.New != nil && err == nil {
		_, err = tx.Exec(ctx, insertRoute, c.New.Values()...)
	}
	return err
}
