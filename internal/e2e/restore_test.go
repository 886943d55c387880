//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chute/chute/internal/testkit/natstest"
	"github.com/chute/chute/internal/testkit/pgtest"
)

const (
	isBehind  = "the ledger is behind"
	toAFolder = `destinations: {out: {to: outbox, name: "{stem}.ndjson"}}, `
)

// documented runs a block of docs/backup.md in the project.
func (p *project) documented(name string, postgres *pgtest.Server) string {
	p.Helper()
	page, err := os.ReadFile("../../docs/backup.md")
	check(p, err)
	block := regexp.MustCompile("(?s)<!-- test: " + name + " -->\n```sh\n(.*?)```").FindSubmatch(page)
	shell := exec.Command("sh", "-ec", string(block[1]))
	shell.Dir = p.dir
	shell.Env = []string{"CHUTE_DATABASE_URL=" + p.database, "PATH=" + filepath.Dir(postgres.Program("pg_dump")) + ":" + p.path("bin")}
	p.write("bin/.keep", "")
	_ = os.Symlink(chuteBinary, p.path("bin/chute")) // it may be there
	return spawn(p.T, shell).exits(0).out.String()
}

func (p *project) useDatabase(address string) { p.database, p.db = address, nil }

// copyLedger is a backup that does not know that it is one. No daemon may be running.
func (p *project) copyLedger() (putBack func()) {
	copied := filepath.Join(p.TempDir(), "copy.db")
	p.sql("VACUUM INTO ?", copied)
	return func() {
		p.useDatabase("sqlite:" + copied)
		p.column("PRAGMA journal_mode = WAL")
	}
}

func (p *project) loseArchive() { check(p, os.RemoveAll(p.path(".chute/archive"))) }

func (p *project) receiptCount() int {
	return len(natstest.ReadAll(p.T, p.natsURL(), "chute.runs.pay"))
}

func TestARestoredLedgerSendsNothingTwice(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		testRestore(t, "", func(p *project) { p.must("database", "backup", "backup.db") }, func(p *project) {
			wantText(t, p.fails("database", "backup", "backup.db"), "overwrites no backup")
			wantText(t, p.fails("database", "restore", "chute.yaml"), "can't be restored, so nothing was changed")
			p.db.Close()
			p.useDatabase(p.database)
			wantText(t, p.must("database", "restore", "backup.db"), "chute.db.replaced-")
			wantList(t, "the journal mode", p.column("PRAGMA journal_mode"), []string{"wal"})
		})
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		server := pgtest.Start(t)
		testRestore(t, server.NewDatabase(t), func(p *project) { p.documented("backup", server) }, func(p *project) {
			wantText(t, p.fails("database", "backup", "x"), "use pg_dump")
			p.useDatabase(server.NewDatabase(t))
			p.documented("restore", server)
		})
	})
}

func testRestore(t *testing.T, database string, backUp, restore func(*project)) {
	p := newProject(t, setup{database: database, trigger: "settle: 0s, after: keep", top: toAFolder + "alerts: {after: 60ms}"}, "A")
	p.route("A", "name, destination", "copy", "out")
	d := p.start()
	p.drop("1.csv", payments("A1"))
	d.await("run done")
	p.drop("2.csv", payments("A2", "B2"))
	d.await("run held")
	p.awaitFile("outbox/2.ndjson")
	backUp(p)
	d.stop()
	p.route("B", "")
	p.drop("3.csv", payments("A3", "B3"))
	p.once(0)
	before := p.wantStates("done", "done", "done")
	wantSent := func() {
		t.Helper()
		p.wantIDs("q.A", "A1", "A2", "A3")
		p.wantIDs("q.B", "B2", "B3")
		wantList(t, "the outbox", p.list("outbox"), []string{"1.ndjson", "2.ndjson", "3.ndjson"})
	}

	restore(p)
	p.route("B", "") // which would release 2.csv
	wantText(t, p.fails("check"), isBehind, "chute database recover")
	wantText(t, p.once(1), isBehind)
	d = p.start()
	d.await(isBehind, "chute database recover")
	eventually(t, "an alert", func() bool {
		return len(p.column("SELECT id FROM chute_alerts WHERE message LIKE ?", "%"+isBehind+"%")) == 1
	})
	wantText(t, p.must("database", "recover"), "record  "+before[1].ID, "record  "+before[2].ID, "records 2 runs from receipts, holds 0 runs")
	wantText(t, p.fails("database", "recover", "--yes"), "Every daemon must be stopped")
	d.stop()
	wantSent()

	p.must("database", "recover", "--yes")
	wantText(t, p.must("database", "recover"), "nothing to recover")
	p.once(0) // 3.csv is still listed
	after := p.wantStates("done", "done", "done", "duplicate")
	if wantSent(); after[2].ID != before[2].ID || len(p.run("2.csv").Deliveries) != 3 || p.receiptCount() != 4 {
		t.Errorf("got the runs %+v and %d receipts, want %+v and one receipt for each run", after, p.receiptCount(), before)
	}
	if got := p.must("runs", "file", before[2].ID); got != payments("A3", "B3") {
		t.Errorf("the recovered run's file is %q", got)
	}
	p.drop("4.csv", payments("B4"))
	p.once(0)
	p.wantIDs("q.B", "B2", "B3", "B4")
	p.must("check")
}

// Each kind of evidence must be enough alone.
func TestALedgerIsShownToBeBehind(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		top, flow, destination string
		archiveLost, empty     bool
		evidence, action       string
		states                 string // once the second file has come again
	}{
		"by the archive":          {top: "receipts: false", destination: "out", evidence: "the archive shows work", action: "hold", states: "done held held"},
		"by a queue":              {top: "receipts: false", archiveLost: true, evidence: "the queue q.A ends", action: "suspect", states: "done held"},
		"by a receipt":            {destination: "out", archiveLost: true, evidence: "chute.runs.pay has a receipt", action: "record", states: "done done duplicate"},
		"allowing duplicates":     {flow: "duplicates: allow", evidence: "the archive shows work", action: "record", states: "done done held"},
		"empty, by the archive":   {empty: true, destination: "out", evidence: "this ledger is new", action: "record", states: "done done duplicate"},
		"empty, by an old stream": {empty: true, archiveLost: true, evidence: "the queue q.A ends", action: "record", states: "done done held duplicate"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, setup{top: toAFolder + c.top, flow: c.flow})
			p.route("A", "destination", c.destination)
			sent := func() int { return strings.Count(p.contents("outbox/*"), "\n") + len(p.queue("q.A")) }
			putBack := p.copyLedger()
			p.drop("1.csv", payments("A1"))
			if p.once(0); !c.empty {
				putBack = p.copyLedger()
			}
			p.drop("2.csv", payments("A2"))
			p.once(0)
			if putBack(); c.empty {
				p.sql("UPDATE chute_lineage SET id = 'another'")
			}
			if c.archiveLost {
				p.loseArchive()
			}
			p.drop("2.csv", payments("A2"))
			wantText(t, p.once(1), isBehind, c.evidence)
			wantText(t, p.must("database", "recover", "--yes", "--json"), c.evidence, `"action":"`+c.action+`"`)
			p.drop("2.csv", payments("A2"))
			p.chute("run", "--once").exits(min(strings.Count(c.states, "held"), 1))
			if p.wantStates(strings.Fields(c.states)...); sent() != 2 {
				t.Fatalf("%d payments were sent, want 2", sent())
			}
			if last := p.run("2.csv"); last.State == "held" {
				wantText(t, last.Error, "may have been sent already")
				if p.must("runs", "retry", last.ID); sent() != 3 {
					t.Errorf("%d payments were sent after a retry, want 3", sent())
				}
			}
		})
	}
}

func TestALedgerThatIsNotBehindIsNotStopped(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{}, "A", "B")
	neighbour := newProject(t, setup{nats: p.nats}, "N") // with the same stream and flow
	p.drop("1.csv", payments("A1", "B1"))
	p.once(0)
	neighbour.drop("1.csv", payments("N1"))
	neighbour.once(0)
	_, err := p.jetStream().Publish(t.Context(), "q.A", []byte("another publisher's"))
	check(t, err)

	// A crash between the archive and the ledger.
	p.sql(`CREATE TRIGGER unrecorded BEFORE INSERT ON chute_runs BEGIN SELECT RAISE(ABORT, 'not yet'); END`)
	p.drop("2.csv", payments("A2"))
	d := p.start()
	d.await("paused", "recording new files")
	d.kill()
	p.sql("DROP TRIGGER unrecorded")
	p.once(0)
	p.copyLedger()()
	wantText(t, p.must("database", "recover", "--restored"), "records 0 runs from receipts, holds 0 runs")

	// Even a queue's last delivery may be gone.
	for _, table := range []string{"chute_deliveries", "chute_claims", "chute_runs"} {
		p.sql("DELETE FROM " + table)
	}
	p.drop("3.csv", payments("B3"))
	p.once(0)
	p.wantIDs("q.B", "B1", "B3")
	neighbour.once(0)
}
