package restore

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/chute/chute/sqldb"
)

// Moved is what Move did.
type Moved struct {
	Rows map[string]int64 `json:"rows"` // by table
	Left []string         `json:"left"` // tables that are not chute's
}

// Move copies chute's tables from SQLite to PostgreSQL in one transaction, reads
// them back, and then marks the file as out of date. Both must be migrated, and no daemon may use the file.
func Move(ctx context.Context, from, to *sqldb.DB) (moved Moved, err error) {
	source, err := from.Pool().BeginTxx(ctx, nil) // keeps writers out until the file is marked
	if err != nil {
		return moved, err
	}
	defer source.Rollback() //nolint:errcheck // it has nothing to do after a commit
	target, err := to.Pool().BeginTxx(ctx, nil)
	if err != nil {
		return moved, err
	}
	defer target.Rollback() //nolint:errcheck // likewise
	if moved, err = copyAll(ctx, source, target); err == nil {
		err = target.Commit()
	}
	if err != nil {
		return moved, fmt.Errorf("the project was not moved to %s: %w", to.Address, err)
	}
	if err := retire(ctx, source, to.Address); err != nil {
		return moved, fmt.Errorf("all is copied, but %s could not be marked as out of date; run the command again: %w", from.Address, err)
	}
	return moved, nil
}

func copyAll(ctx context.Context, source, target *sqlx.Tx) (Moved, error) {
	moved := Moved{Rows: map[string]int64{}, Left: []string{}}
	var names []string
	if err := source.SelectContext(ctx, &names, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name`); err != nil {
		return moved, err
	}
	var tables []table
	for _, name := range names {
		switch {
		case name == "chute_applied" || name != "partner_routes" && !strings.HasPrefix(name, "chute_"):
			moved.Left = append(moved.Left, name) // chute_applied belongs with the users' tables that it is about
		case !strings.HasSuffix(name, "_version"): // each database has its own migrations
			t, err := describe(ctx, source, target, name)
			if err != nil {
				return moved, err
			}
			tables = append(tables, t)
		}
	}
	copied, err := claimTarget(ctx, source, target, tables)
	if err != nil {
		return moved, err
	}
	for _, t := range tables {
		if moved.Rows[t.name], err = t.move(ctx, source, target, copied); err != nil {
			if copied {
				err = errors.Join(errNotEmpty, err)
			}
			return moved, fmt.Errorf("table %s: %w", t.name, err)
		}
	}
	return moved, nil
}

var errNotEmpty = errors.New("that database already has runs or routes; name an empty one")

// claimTarget locks the target, and makes sure that it has nothing worth keeping. It
// reports whether it has this same ledger, as after a move that was cut short at its very end.
func claimTarget(ctx context.Context, source, target *sqlx.Tx, tables []table) (copied bool, err error) {
	names := []string{"chute_daemons"}
	for _, t := range tables {
		names = append(names, t.quoted())
	}
	if _, err := target.ExecContext(ctx, "LOCK TABLE "+strings.Join(names, ", ")); err != nil {
		return false, err
	}
	var there struct {
		ID            string
		Used, Running bool
	}
	var id string
	err = errors.Join(source.GetContext(ctx, &id, "SELECT id FROM chute_lineage"), target.GetContext(ctx, &there, `SELECT id,
		EXISTS (SELECT FROM chute_runs) OR EXISTS (SELECT FROM chute_lives) OR EXISTS (SELECT FROM partner_routes) AS used,
		EXISTS (SELECT FROM chute_daemons WHERE expires > now()) AS running FROM chute_lineage`))
	switch {
	case err != nil:
		return false, err
	case there.Running:
		return false, errors.New("a daemon is using that database; stop it first")
	case there.Used && there.ID != id:
		return false, errNotEmpty
	}
	return there.ID == id, nil
}

// retire stops chute from opening the file, and people from editing routes that nothing reads.
func retire(ctx context.Context, source *sqlx.Tx, to sqldb.Address) error {
	_, err := source.ExecContext(ctx, "UPDATE chute_lineage SET moved = ?", to.String())
	for _, verb := range []string{"insert", "update", "delete"} {
		if err == nil {
			_, err = source.ExecContext(ctx, fmt.Sprintf(`CREATE TRIGGER chute_moved_%s BEFORE %[1]s ON partner_routes
				BEGIN SELECT RAISE(ABORT, 'the project has moved to PostgreSQL; edit its routes there'); END`, verb))
		}
	}
	if err != nil {
		return err
	}
	return source.Commit()
}
