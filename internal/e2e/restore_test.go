//go:build unix

package e2e

import (
	"compress/gzip"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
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

func TestUnfinishedRunsOfARestoredLedger(t *testing.T) {
	t.Parallel()
	books := filepath.Join(t.TempDir(), "books.db")
	w := warehouse(t, "sqlite:"+books, "CREATE TABLE paid (partner TEXT, id TEXT, amount TEXT, day TEXT, note TEXT)")
	p := newProject(t, setup{top: `receipts: false, destinations: {out: outbox, books: "sqlite:` + books + `#paid"}`}, "Q", "W", "X")
	p.route("F", "destination", "out")
	p.route("T", "destination", "books")
	p.drop("first.csv", payments("Q0"))
	p.once(0)
	// The ledger is copied as it is when three deliveries are pending, a run waits, and one has failed.
	p.sql(`CREATE TRIGGER unfinished BEFORE UPDATE ON chute_deliveries BEGIN SELECT RAISE(ABORT, 'not yet'); END`)
	p.write("schemas/payment.yaml", strings.Replace(paymentSchema, "required: true", "check: amount < 5", 1))
	for name, content := range map[string]string{"f.csv": payments("F1"), "q.csv": payments("Q1"), "t.csv": payments("T1"), "x.csv": "partner,id,amount\nX,X1,9\n"} {
		p.drop(name, content)
	}
	d := p.start()
	eventually(t, "four runs to be prepared", func() bool { return len(p.column("SELECT id FROM chute_runs WHERE NOT todo")) == 5 })
	p.sql(`CREATE TRIGGER unprepared BEFORE INSERT ON chute_deliveries BEGIN SELECT RAISE(ABORT, 'not yet'); END`)
	p.drop("w.csv", payments("W1"))
	d.await("paused", "recording prepared files")
	d.kill()
	p.sql("DROP TRIGGER unfinished")
	p.sql("DROP TRIGGER unprepared")
	putBack := p.copyLedger()
	p.write("schemas/payment.yaml", paymentSchema)
	p.must("runs", "retry", p.run("x.csv").ID)
	check(t, os.RemoveAll(p.path("outbox"))) // the next system has taken the file

	putBack()
	wantText(t, p.once(1), isBehind)
	wantText(t, p.must("database", "recover", "--yes"), "held 2 runs", "q.W has 1 of the 1 messages")
	p.chute("run", "--once").exits(1)
	wantText(t, p.fails("runs", "retry", p.run("x.csv").ID), "may have been sent already", "q.X has 1 of the 1 messages")
	for file, want := range map[string]string{"q.csv": "done", "t.csv": "done", "f.csv": "held", "w.csv": "held", "x.csv": "held"} {
		if got := p.run(file); got.State != want {
			t.Errorf("%s is %s, want %s: %s", file, got.State, want, got.Error)
		}
	}
	p.wantIDs("q.Q", "Q0", "Q1")
	p.wantIDs("q.X", "X1")
	p.wantFile("outbox/*", "")
	wantList(t, "the table", w.column("SELECT id FROM paid"), []string{"T1"})
	p.must("runs", "retry", p.run("w.csv").ID)
	p.wantIDs("q.W", "W1", "W1") // on purpose, and with an id of its own
}

func TestWrappedFilesAreRecoveredFromAnEncryptedArchive(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{}, "A")
	p.top = "archive: {key_file: archive.key}"
	p.configure()
	p.must("keys", "new")
	p.drop("0.csv", payments("A0"))
	p.once(0)
	putBack := p.copyLedger()
	dropGzipped := func(name, content string) {
		var packed strings.Builder
		packer := gzip.NewWriter(&packed)
		_, err := packer.Write([]byte(content))
		check(t, errors.Join(err, packer.Close()))
		p.drop(name, packed.String())
		p.once(0)
	}
	dropGzipped("1.csv.gz", payments("A1"))
	p.top += ", receipts: false"
	p.configure()
	dropGzipped("2.csv.gz", payments("A2"))

	putBack()
	wantText(t, p.must("database", "recover", "--yes"), "recorded 1 run from receipts, held 2 runs")
	p.wantStates("done", "done", "failed", "failed") // the second file as it came, and unwrapped
	lost := p.run("2.csv")
	wantText(t, p.fails("runs", "retry", lost.ID), "q.A has 1 of the 1 messages", "chute runs file "+lost.ID)
	p.drop("2.csv", p.must("runs", "file", lost.ID))
	p.once(1)
	p.wantStates("done", "done", "failed", "failed", "held")
	p.wantIDs("q.A", "A0", "A1", "A2")
}

func TestAFailoverThatLosesCommitsStopsRunningDaemons(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	p := newProject(t, setup{database: server.NewDatabase(t)}, "A")
	d := p.start()
	p.drop("1.csv", payments("A1"))
	d.await("run done")
	server.Stop() // a restart that loses nothing stops nothing
	server.Resume()
	p.drop("2.csv", payments("A2"))
	d.await("run done")
	failOver := server.Snapshot()
	p.drop("3.csv", payments("A3"))
	d.await("run done")
	eventually(t, "its receipt", func() bool { return p.receiptCount() == 3 })

	failOver()
	p.drop("3-again.csv", payments("A3"))
	d.await(isBehind)
	p.drop("4.csv", payments("A4"))
	eventually(t, "the file to be archived", func() bool { return len(p.list("inbox")) == 0 })
	d.stop()
	p.wantIDs("q.A", "A1", "A2", "A3")
	p.must("database", "recover", "--yes")
	p.once(1)
	p.must("runs", "retry", p.run("3-again.csv").ID) // it was taken before the loss was seen, so it is held
	p.wantStates("done", "done", "done", "duplicate", "done")
	p.wantIDs("q.A", "A1", "A2", "A3", "A4")
}

func TestADaemonNoticesThatAFailoverLostAnothersSteps(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	p := emptyProject(t, setup{database: server.NewDatabase(t), top: `data_dir: "${DATA}", receipts: false, archive: {dir: archive}, ` + toAFolder})
	p.env = []string{"DATA=commands"}
	p.write("schemas/payment.yaml", paymentSchema)
	p.configure()
	p.must("routes", "list")
	p.route("A", "destination", "out")
	survivor := p.join("1")
	p.drop("1.csv", payments("A1"))
	survivor.await("run done")
	survivor.signal(syscall.SIGSTOP)
	failOver := server.Snapshot()
	p.expire(survivor)
	other := p.join("2")
	p.drop("2.csv", payments("A2"))
	other.await("run done")
	other.kill()

	failOver()
	survivor.signal(syscall.SIGCONT)
	p.drop("2.csv", payments("A2"))
	survivor.await(isBehind, "the archive shows work")
	wantList(t, "the outbox", p.list("outbox"), []string{"1.ndjson", "2.ndjson"})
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

func TestAWriterDoesNotRepeatWhatAFailoverMadePendingAgain(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	p := newProject(t, setup{database: server.NewDatabase(t), top: "receipts: false"}, "A")
	d := p.start()
	p.drop("1.csv", payments("A1"))
	d.await("run done")
	// The replica has the first delivery as it was before it was sent.
	d.signal(syscall.SIGSTOP)
	p.sql("UPDATE chute_deliveries SET state = 'pending'")
	failOver := server.Snapshot()
	p.sql("UPDATE chute_deliveries SET state = 'done'")
	d.signal(syscall.SIGCONT)
	p.drop("2.csv", payments("A2"))
	d.await("run done")

	failOver()
	d.await(isBehind)
	p.wantIDs("q.A", "A1", "A2")
}

func TestARetryAfterARecoveryGivesNoLostDeliverysID(t *testing.T) {
	t.Parallel()
	books := "sqlite:" + filepath.Join(t.TempDir(), "books.db")
	const columns = " (partner TEXT, id TEXT, amount TEXT, day TEXT, note TEXT)"
	w := warehouse(t, books, "CREATE TABLE wrong"+columns+"; CREATE TABLE paid"+columns)
	p := newProject(t, setup{top: `receipts: false, destinations: {wrong: "` + books + `#wrong", paid: "` + books + `#paid"}`})
	p.drop("1.csv", payments("A1"))
	p.once(1)
	putBack := p.copyLedger()
	p.route("A", "destination", "wrong")
	p.once(0)

	putBack()
	p.route("A", "destination", "paid")
	p.must("database", "recover", "--yes")
	p.must("runs", "retry", p.run("1.csv").ID)
	wantList(t, "the table", w.column("SELECT id FROM paid"), []string{"A1"})
}

func TestADamagedVolumeDoesNotPreventARecovery(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{top: toAFolder + "receipts: false, retain: 400d"})
	p.route("A", "destination", "out")
	putBack := p.copyLedger()
	p.drop("1.csv", payments("A1"))
	p.once(0)
	volumes, err := filepath.Glob(p.path(".chute/archive/v1/*/*/*/*.tar"))
	check(t, errors.Join(err, os.Truncate(volumes[0], 520))) // a header, and the start of its file

	putBack()
	wantText(t, p.fails("prune"), isBehind)
	wantText(t, p.must("database", "recover", "--yes"), "damaged", filepath.Base(volumes[0]), "suspected 1 file name")
	p.drop("1.csv", payments("A1"))
	p.once(1)
	p.wantStates("held")
}

func TestAFileThatHasGrownFromALostOneIsHeld(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{top: "receipts: false", flow: "grown: rest"}, "A")
	putBack := p.copyLedger()
	p.drop("day.csv", payments("A1"))
	p.once(0)

	putBack()
	p.must("database", "recover", "--yes")
	p.must("runs", "dismiss", p.run("day.csv").ID) // it had arrived
	p.drop("day.csv", payments("A1", "A2"))
	p.once(1)
	grown := p.wantStates("dismissed", "held")[1]
	wantText(t, grown.Error, "may have been sent while the ledger was behind")
	p.must("runs", "retry", grown.ID, "--start", "2")
	p.drop("day.csv", payments("A1", "A2", "A3"))
	p.once(0)
	p.wantIDs("q.A", "A1", "A2", "A3")
}
