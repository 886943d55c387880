package restore

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/sqldb"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t testing.TB, address string) *sqldb.DB {
	db := must(project.Stores{DataDir: t.TempDir(), Database: must(sqldb.ParseAddress(address, ""))}.OpenDatabase(t.Context()))
	t.Cleanup(db.Close)
	return db.DB
}

func newSQLite(t testing.TB) *sqldb.DB {
	return open(t, "sqlite:"+filepath.Join(t.TempDir(), "chute.db"))
}

func texts(t testing.TB, db *sqldb.DB, query string, args ...any) (values []string) {
	t.Helper()
	if err := db.Select(t.Context(), &values, query, args...); err != nil {
		t.Fatal(err)
	}
	return values
}

// fill gives a table rows, from its catalog alone, with text that COPY must escape.
func fill(t testing.TB, db *sqldb.DB, table string, rows int) {
	var values []string
	for _, c := range texts(t, db, "SELECT name || ' ' || type FROM pragma_table_info(?)", table) {
		switch name, kind, _ := strings.Cut(c, " "); {
		case name == "state" || name == "outcome":
			values = append(values, "'done'")
		case name == "todo" || name == "pending":
			values = append(values, "0")
		case kind == "TEXT":
			values = append(values, `printf('%09d', n) || '\N é' || char(9, 10, 13)`)
		case kind == "BLOB":
			values = append(values, "CASE n WHEN 1 THEN x'' ELSE CAST(x'00ff5c' || n AS BLOB) END")
		case kind == "BOOLEAN":
			values = append(values, "n % 2")
		default:
			values = append(values, "n + 1")
		}
	}
	must(db.Exec(t.Context(), fmt.Sprintf("WITH RECURSIVE ns (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ns WHERE n < %d) INSERT INTO %s SELECT %s FROM ns",
		rows, table, strings.Join(values, ", "))))
}

func TestMoveLeavesOutNoTable(t *testing.T) {
	server := pgtest.Start(t)
	from, to := newSQLite(t), open(t, server.NewDatabase(t))
	tables := texts(t, to, `SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'
		AND table_name NOT IN ('chute_daemons', 'chute_leases', 'chute_ledger_version', 'chute_routes_version') ORDER BY table_name DESC`)
	for _, table := range tables {
		if len(texts(t, from, "SELECT 1 FROM "+table)) == 0 {
			fill(t, from, table, 3)
		}
	}
	must(from.Exec(t.Context(), "DELETE FROM chute_runs WHERE seq = 4"))
	moved := must(Move(t.Context(), from, to))
	if slices.Sort(tables); !slices.Equal(slices.Sorted(maps.Keys(moved.Rows)), tables) || len(moved.Left) > 0 {
		t.Fatalf("moved %v, want the tables %v", moved, tables)
	}
	for _, table := range tables {
		columns := texts(t, to, "SELECT column_name FROM information_schema.columns WHERE table_name = ? ORDER BY 1", table)
		if want := texts(t, from, "SELECT name FROM pragma_table_info(?) ORDER BY 1", table); !slices.Equal(columns, want) {
			t.Errorf("%s has the columns %v in PostgreSQL, and %v in SQLite", table, columns, want)
		}
		count := "SELECT count(*) FROM " + table
		if got, want := texts(t, to, count), texts(t, from, count); got[0] != want[0] || got[0] == "0" {
			t.Errorf("%s has %s rows, want %s", table, got, want)
		}
	}
	if got := texts(t, to, "SELECT file FROM chute_runs WHERE seq = 2 UNION ALL SELECT CAST(nextval('chute_runs_seq_seq') AS TEXT)"); !slices.Equal(got, []string{"000000001\\N é\t\n\r", "5"}) {
		t.Errorf("got the file and next number %q", got)
	}
	must(to.Exec(t.Context(), "DELETE FROM partner_routes"))
	if got := texts(t, to, "SELECT count(*) FROM chute_routes_history"); got[0] != "6" {
		t.Errorf("the history has %s rows, want 3 from before and 3 deletions", got)
	}
}

func TestAMoveThatFailsChangesNothingAndCanBeRepeated(t *testing.T) {
	from, to := newSQLite(t), open(t, pgtest.Start(t).NewDatabase(t))
	fill(t, from, "chute_runs", 3)
	fill(t, from, "partner_routes", 1)
	for _, c := range []struct {
		db                  *sqldb.DB
		spoil, mend, reason string
	}{
		{from, "UPDATE partner_routes SET enabled = 'perhaps'", "UPDATE partner_routes SET enabled = 'true'", "column enabled is not of the type boolean"},
		{from, "ALTER TABLE partner_routes ADD COLUMN own TEXT", "ALTER TABLE partner_routes DROP COLUMN own", "no place for partner_routes.own"},
		{to, "INSERT INTO chute_daemons VALUES ('d', '{}', 0, 'infinity')", "DELETE FROM chute_daemons", "a daemon is using"},
	} {
		must(c.db.Exec(t.Context(), c.spoil))
		if _, err := Move(t.Context(), from, to); err == nil || !strings.Contains(err.Error(), c.reason) {
			t.Fatalf("got error %v, want %q", err, c.reason)
		}
		if len(texts(t, to, "SELECT id FROM chute_runs")) > 0 || texts(t, from, "SELECT moved FROM chute_lineage")[0] != "" {
			t.Fatalf("something was changed, though %s", c.reason)
		}
		must(c.db.Exec(t.Context(), c.mend))
	}

	must(from.Exec(t.Context(), "CREATE TRIGGER cut_short BEFORE UPDATE ON chute_lineage BEGIN SELECT RAISE(ABORT, 'no'); END"))
	if _, err := Move(t.Context(), from, to); err == nil || !strings.Contains(err.Error(), "run the command again") {
		t.Fatalf("got error %v", err)
	}
	must(from.Exec(t.Context(), "DROP TRIGGER cut_short"))
	must(to.Exec(t.Context(), "UPDATE chute_runs SET size = size + 1 WHERE seq = 2"))
	if _, err := Move(t.Context(), from, to); err == nil || !strings.Contains(err.Error(), "differ") {
		t.Fatalf("got error %v from a target that differs", err)
	}
	must(to.Exec(t.Context(), "UPDATE chute_runs SET size = size - 1 WHERE seq = 2"))
	if moved := must(Move(t.Context(), from, to)); moved.Rows["chute_runs"] != 3 {
		t.Errorf("moved %v", moved)
	}
}

// BenchmarkMove moves runs that have a delivery and a claim each. Use -benchtime 1000000x.
func BenchmarkMove(b *testing.B) {
	from, to := newSQLite(b), open(b, pgtest.Start(b).NewDatabase(b))
	for _, table := range []string{"chute_runs", "chute_deliveries", "chute_claims"} {
		fill(b, from, table, b.N)
	}
	b.ResetTimer()
	must(Move(b.Context(), from, to))
}
