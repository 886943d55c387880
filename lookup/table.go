package lookup

import (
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

// PeekTable is OpenTable for a database that must stay as it is. Reads fail unless it is up to date.
func PeekTable(db *sqldb.DB) *Table { return &Table{db: db} }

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
