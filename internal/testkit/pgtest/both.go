package pgtest

import (
	"path/filepath"
	"testing"
)

// OnBoth runs a suite on SQLite and on PostgreSQL. Each call of newDatabase
// gives the address of an empty database.
func OnBoth(t *testing.T, suite func(t *testing.T, newDatabase func(testing.TB) string)) {
	t.Run("sqlite", func(t *testing.T) {
		suite(t, func(t testing.TB) string { return "sqlite:" + filepath.Join(t.TempDir(), "chute.db") })
	})
	t.Run("postgres", func(t *testing.T) { suite(t, Start(t).NewDatabase) })
}
