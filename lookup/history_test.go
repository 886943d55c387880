package lookup

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/sqldb"
)

// history tells the edits in a line each, oldest first. It reads them two at a time.
func (f fixture) history(filter HistoryFilter) (lines []string) {
	for before := int64(math.MaxInt64); ; {
		edits, err := f.table.History(f.Context(), filter, before, 2)
		f.must(err)
		for _, edit := range edits {
			if user := map[sqldb.Dialect]string{sqldb.Postgres: "chute"}[f.db.Address.Dialect]; edit.DatabaseUser != user || time.Since(edit.Time).Abs() > time.Hour {
				f.Fatalf("an edit is by %q at %v", edit.DatabaseUser, edit.Time)
			}
			before, lines = edit.ID, append(lines, strings.TrimSpace(fmt.Sprintln(edit.Action(), edit.Route().Label(), edit.Differences(), edit.Author)))
		}
		if len(edits) < 2 {
			slices.Reverse(lines)
			return lines
		}
	}
}

func TestHistory(t *testing.T) {
	pgtest.OnBoth(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		f := fixture{T: t}
		address, err := sqldb.ParseAddress(newDatabase(t), "")
		f.must(err)
		f.db, err = sqldb.Open(address)
		f.must(err)
		defer f.db.Close()
		f.table, err = OpenTable(t.Context(), f.db)
		f.must(err)
		seen := 0
		expect := func(want ...string) {
			t.Helper()
			all := f.history(HistoryFilter{})
			if got := all[seen:]; !slices.Equal(slices.Sorted(slices.Values(got)), want) {
				t.Fatalf("the history has %q, want %q", got, want)
			}
			seen = len(all)
		}
		after := func(statement string, want ...string) {
			t.Helper()
			_, err := f.db.Pool().Exec(statement)
			f.must(err)
			expect(want...)
		}
		const insert = " INTO partner_routes (flow, partner_id, queue) VALUES "
		after("INSERT"+insert+`('f', 'ACME', 'a'), ('g', 'Ü"_', 'u')`, "added ACME/main [{queue  a}]", `added Ü"_/main [{queue  u}]`)
		after("UPDATE partner_routes SET enabled = FALSE WHERE flow = 'f'", "changed ACME/main [{enabled true false}]")
		after("UPDATE partner_routes SET queue = queue")
		after("INSERT" + insert + "('f', 'ACME', 'x') ON CONFLICT DO NOTHING")
		after("BEGIN; DELETE FROM partner_routes; ROLLBACK")
		after("INSERT"+insert+"('f', 'ACME', 'b') ON CONFLICT (flow, partner_id, name) DO UPDATE SET queue = excluded.queue", "changed ACME/main [{queue a b}]")

		present, err := f.table.List(t.Context())
		f.must(err)
		wanted := []Route{present[0], NewRoute("f", "NEW")}
		wanted[0].Mapping = "m"
		f.must(f.table.ApplyAs(t.Context(), "someone", Diff(present, wanted, false)))
		expect("added NEW/main [] someone", "changed ACME/main [{mapping  m}] someone")
		after("UPDATE partner_routes SET partner_id = 'RENAMED' WHERE partner_id = 'NEW'", "changed RENAMED/main [{partner_id NEW RENAMED}]")

		for filter, want := range map[HistoryFilter]int{{Flow: "f"}: 6, {Partner: " acme"}: 4, {Partner: "new"}: 2, {"g", `ü"_`}: 1, {"g", "acme"}: 0, {Partner: "%"}: 0} {
			if got := f.history(filter); len(got) != want {
				t.Errorf("%+v finds %q, want %d", filter, got, want)
			}
		}
		after("DELETE FROM partner_routes WHERE flow = 'g'", `deleted Ü"_/main [{queue u }]`)
		if address.Dialect == sqldb.Postgres {
			after("CREATE ROLE clerk; GRANT ALL ON partner_routes TO clerk")
			after("SET LOCAL ROLE clerk; TRUNCATE partner_routes", "deleted ACME/main [{mapping m } {queue b } {enabled false true}]", "deleted RENAMED/main []")
			after("SET LOCAL ROLE clerk; INSERT"+insert+"('f', 'B', 'b')", "added B/main [{queue  b}]")
			return
		}
		after("REPLACE"+insert+"('f', 'renamed', 'r')", "changed renamed/main [{partner_id RENAMED renamed} {queue  r}]")
		after("UPDATE OR REPLACE partner_routes SET partner_id = 'Renamed' WHERE queue = 'b'",
			"changed Renamed/main [{partner_id ACME Renamed}]", "deleted renamed/main [{queue r }]")
		after("DELETE FROM partner_routes", "deleted Renamed/main [{mapping m } {queue b } {enabled false true}]")
	})
}
