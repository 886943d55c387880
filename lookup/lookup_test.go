package lookup

import (
	"slices"
	"strings"
	"testing"

	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/sqldb"
)

func TestLookup(t *testing.T) {
	pgtest.OnBoth(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		for name, test := range map[string]func(fixture){
			"plain SQL is obeyed at once": plainSQL,
			"edits are all or nothing":    edits,
			"the users' own query":        ownQuery,
		} {
			t.Run(name, func(t *testing.T) {
				f := fixture{T: t}
				address, err := sqldb.ParseAddress(newDatabase(t), "")
				f.must(err)
				f.db, err = sqldb.Open(address)
				f.must(err)
				defer f.db.Close()
				f.table, err = OpenTable(t.Context(), f.db)
				f.must(err)
				test(f)
			})
		}
	})
}

type fixture struct {
	*testing.T
	db    *sqldb.DB
	table *Table
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) sql(statement string) {
	f.Helper()
	_, err := f.db.Pool().Exec(statement)
	f.must(err)
}

func (f fixture) find(finder Finder, key string, labels ...string) []Route {
	f.Helper()
	if finder == nil {
		index, err := f.table.Snapshot(f.Context(), "cards")
		f.must(err)
		finder = index
	}
	routes, err := finder.Find(f.Context(), key)
	f.must(err)
	var found []string
	for _, route := range routes {
		found = append(found, route.Label())
	}
	if !slices.Equal(found, labels) {
		f.Fatalf("%q found %v, want %v", key, found, labels)
	}
	return routes
}

func plainSQL(f fixture) {
	f.find(nil, "acme")
	f.sql("INSERT INTO partner_routes (flow, partner_id) VALUES ('cards', ' Acme '), ('cards', 'Müller'), ('other', 'XYZ')")
	if routes := f.find(nil, "ACME  ", "Acme/main"); !routes[0].Enabled {
		f.Error("a new route is not enabled")
	}
	f.find(nil, "MÜLLER", "Müller/main")
	f.find(nil, "XYZ")
	f.sql("INSERT INTO partner_routes (flow, partner_id, name) VALUES ('cards', '*', 'main'), ('cards', 'acme', 'audit')")
	f.find(nil, "XYZ", "*/main")
	f.sql("UPDATE partner_routes SET enabled = FALSE WHERE partner_id <> '*'")
	if routes := f.find(nil, "acme", "acme/audit", "Acme/main"); routes[0].Enabled {
		f.Error("a disabled route is enabled")
	}
	if _, err := f.db.Pool().Exec("INSERT INTO partner_routes (flow, partner_id) VALUES ('cards', 'ACME')"); err == nil {
		f.Error("the table took a second spelling of one route")
	}
	f.sql("INSERT INTO partner_routes (flow, partner_id) VALUES ('cards', 'MÜLLER')")
	if routes := f.find(nil, "müller", "Müller/main", "MÜLLER/main"); routes[1].Fault == "" {
		f.Error("two spellings that the database tells apart would both get every record")
	}
	f.sql("DELETE FROM partner_routes")
	f.find(nil, "acme")
}

func edits(f fixture) {
	f.sql("INSERT INTO partner_routes (flow, partner_id) VALUES ('cards', ' acme'), ('cards', 'old')")
	present, err := f.table.List(f.Context())
	f.must(err)
	acme, added := NewRoute("cards", "ACME"), NewRoute("cards", "x'); DROP TABLE partner_routes; --")
	acme.Queue = "q"
	changes := Diff(present, []Route{acme, added}, true)
	if err := f.table.ApplyAs(f.Context(), "", append(changes, Change{New: &added})); err == nil {
		f.Fatal("one route was added twice")
	}
	f.find(nil, "old", "old/main")
	f.must(f.table.ApplyAs(f.Context(), "", changes))
	if now, err := f.table.List(f.Context()); err != nil || !slices.Equal(now, []Route{acme, added}) {
		f.Fatalf("the table has %+v, %v", now, err)
	}
}

func ownQuery(f fixture) {
	f.sql("CREATE TABLE partners (code TEXT, q TEXT, fee NUMERIC(10, 4), since DATE, extra TEXT)")
	f.sql(`INSERT INTO partners VALUES ('ACME', 'a', 0.0295, '2026-03-14', '{"big": 12345678901234567890.123}')`)
	query := func(text string) Query {
		statement, err := ParseStatement(text)
		f.must(err)
		return Query{DB: f.db, Flow: "cards", Statement: statement}
	}
	q := query("SELECT q AS queue, fee, since, extra AS vars, ':key?' AS odd FROM partners WHERE code = :key OR code = upper(:key) -- :key")
	f.must(q.Try(f.Context()))
	const vars = `{"big":12345678901234567890.123,"fee":0.0295,"odd":":key?","since":"2026-03-14"}`
	if route := f.find(q, " acme", "acme/main")[0]; route.Queue != "a" || route.Vars != vars {
		f.Errorf("got %+v", route)
	}
	f.find(q, "' OR 1=1 --")
	f.sql("INSERT INTO partners (code) VALUES ('*')")
	f.find(q, "other", "*/main")
	if route := f.find(query("SELECT nope FROM partners WHERE code = :key"), "ACME", "ACME/main")[0]; !strings.Contains(route.Fault, "nope") {
		f.Errorf("a refused query gave %+v", route)
	}
	if _, err := ParseStatement("SELECT ':key', a::key FROM partners"); err == nil {
		f.Error("a query without a parameter was taken")
	}
}

func TestAnEditFindsItsRowWithoutReadingTheFlowsOthers(t *testing.T) {
	f := fixture{T: t}
	address, err := sqldb.ParseAddress("sqlite:routes.db", t.TempDir())
	f.must(err)
	f.db, err = sqldb.Open(address)
	f.must(err)
	defer f.db.Close()
	_, err = OpenTable(t.Context(), f.db)
	f.must(err)
	for _, statement := range []string{"SELECT count(*) FROM partner_routes", updateRoute, "DELETE FROM partner_routes"} {
		var plan string
		query := "EXPLAIN QUERY PLAN " + statement + ofKey
		f.must(f.db.Pool().QueryRow(query, make([]any, strings.Count(query, "?"))...).Scan(new(any), new(any), new(any), &plan))
		if !strings.Contains(plan, "flow=? AND <expr>=?") {
			t.Errorf("%s: %s", statement, plan)
		}
	}
}
