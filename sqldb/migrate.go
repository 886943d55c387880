package sqldb

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

// NewerError means that a later release of chute has changed the tables.
type NewerError struct {
	Part         string
	Found, Known int64
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("the %s tables are in format %d, and this chute knows formats up to %d; upgrade chute", e.Part, e.Found, e.Known)
}

// Migrate brings one part's tables up to date. files has a folder
// migrations/DIALECT with one file for each version. Processes may call it together.
func (db *DB) Migrate(ctx context.Context, part string, files fs.FS) error {
	scripts, err := fs.Sub(files, "migrations/"+string(db.Address.Dialect))
	if err != nil {
		return err
	}
	names, err := fs.Glob(scripts, "*.sql")
	if err != nil {
		return err
	}
	table, known := "chute_"+part+"_version", int64(len(names))
	var found int64
	// Without the table this fails, and goose makes it.
	switch err := db.pool.GetContext(ctx, &found, "SELECT coalesce(max(version_id), 0) FROM "+table); {
	case hasCode(err, "3D000"):
		return fmt.Errorf("%w; create the database first, with createdb", err)
	case err != nil && !Refused(err):
		return err
	case found > known:
		return &NewerError{Part: part, Found: found, Known: known}
	case found == known:
		return nil
	}

	dialect, options := goose.DialectPostgres, []goose.ProviderOption{goose.WithTableName(table)}
	if db.Address.Dialect == SQLite {
		guard := flock.New(db.Address.target + ".lock")
		if err := guard.Lock(); err != nil {
			return err
		}
		defer guard.Close()
		// The file remembers this. It lets commands read while the daemon writes.
		if _, err := db.pool.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
			return err
		}
		dialect = goose.DialectSQLite3
	} else {
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
		if err != nil {
			return err
		}
		options = append(options, goose.WithSessionLocker(locker))
	}
	provider, err := goose.NewProvider(dialect, db.pool.DB, scripts, options...)
	if err == nil {
		_, err = provider.Up(ctx)
	}
	if hasCode(err, "42501") {
		return fmt.Errorf("the role may not create chute's %s tables; make it the database's owner, or: GRANT CREATE ON SCHEMA public TO ROLE", part)
	} else if err != nil {
		return fmt.Errorf("setting up the %s tables: %w", part, err)
	}
	return nil
}
