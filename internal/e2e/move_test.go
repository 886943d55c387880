//go:build unix

package e2e

import (
	"testing"

	"github.com/chute/chute/internal/testkit/natstest"
	"github.com/chute/chute/internal/testkit/pgtest"
)

func TestAProjectMovesToPostgreSQLAndACluster(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	p := newProject(t, setup{nats: embedded, trigger: "settle: 0s, after: keep"}, "A")
	sqlite, postgres, used := p.database, server.NewDatabase(t), server.NewDatabase(t)
	p.sql("CREATE TABLE rates (rate TEXT)")
	p.drop("1.csv", payments("A1"))
	p.drop("2.csv", payments("B2"))
	p.once(1)
	p.sql(`CREATE TRIGGER unfinished BEFORE UPDATE ON chute_deliveries BEGIN SELECT RAISE(ABORT, 'not yet'); END`)
	p.drop("3.csv", payments("A3"))
	d := p.start()
	d.await("paused", "recording deliveries")
	wantText(t, p.fails("database", "move"), "first name the PostgreSQL one")
	p.database = postgres
	wantText(t, p.fails("database", "move"), "is running in this project")
	d.kill()
	p.database = sqlite
	runs, history := p.must("runs", "list", "--json"), p.must("routes", "history", "--json")

	p.useDatabase(used)
	p.must("routes", "list")
	p.route("Z", "")
	wantText(t, p.fails("database", "move"), "already has runs or routes")
	p.useDatabase(postgres)
	wantText(t, p.once(1), isBehind, "this ledger is new") // started too early, which does no harm
	wantText(t, p.documented("move", server), "moved 3 runs and 1 route", "not chute's own: rates", "unfinished: 1 run")
	wantList(t, "the runs and the routes' history", []string{p.must("runs", "list", "--json"), p.must("routes", "history", "--json")}, []string{runs, history})

	p.useDatabase(sqlite)
	wantText(t, p.fails("run", "--once"), "the project has moved to postgres://127.0.0.1")
	if _, err := p.openDatabase().Exec(t.Context(), "DELETE FROM partner_routes"); err == nil {
		t.Error("the routes in the old file can be edited")
	}

	p.useDatabase(postgres)
	p.nats, p.top = natstest.URLs(natstest.StartCluster(t, 3)), "nats: {replicas: 3}"
	p.configure()
	p.route("B", "")
	p.drop("4.csv", payments("A1"))
	p.drop("5.csv", payments("A5"))
	p.once(1)
	wantText(t, p.wantStates("done", "done", "held", "duplicate", "done")[2].Error, "is not the one that it was first meant for")
	p.wantIDs("q.A", "A5")
	p.wantIDs("q.B", "B2")
	stream, err := p.jetStream().Stream(t.Context(), "CHUTE")
	if check(t, err); stream.CachedInfo().Config.Replicas != 3 {
		t.Errorf("the stream has %d replicas", stream.CachedInfo().Config.Replicas)
	}
}
