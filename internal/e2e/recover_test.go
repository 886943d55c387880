//go:build unix

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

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
	p.drop("1.csv.gz", gzipOf(payments("A1")))
	p.once(0)
	p.top += ", receipts: false"
	p.configure()
	p.drop("2.csv.gz", gzipOf(payments("A2")))
	p.once(0)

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

func TestRowsThatWereSentAgainInTheLostPastAreNotSentAThirdTime(t *testing.T) {
	t.Parallel()
	books := "sqlite:" + filepath.Join(t.TempDir(), "books.db")
	w := warehouse(t, books, "CREATE TABLE paid (partner TEXT, id TEXT, amount TEXT, day TEXT, note TEXT)",
		"CREATE TRIGGER closed BEFORE INSERT ON paid WHEN new.id = 'A2' BEGIN SELECT RAISE(ABORT, 'closed'); END")
	p := newProject(t, setup{top: `receipts: false, destinations: {paid: "` + books + `#paid"}`})
	p.route("A", "destination", "paid")
	// The ledger is copied as it is when three deliveries are pending.
	p.sql(`CREATE TRIGGER unfinished BEFORE UPDATE ON chute_deliveries BEGIN SELECT RAISE(ABORT, 'not yet'); END`)
	for _, id := range []string{"A1", "A2", "A3"} {
		p.drop(id, payments(id))
	}
	d := p.start()
	eventually(t, "the runs to be prepared", func() bool { return len(p.column("SELECT id FROM chute_runs WHERE NOT todo")) == 3 })
	d.kill()
	p.sql("DROP TRIGGER unfinished")
	putBack := p.copyLedger()
	p.once(1)
	w.sql("DROP TRIGGER closed")
	p.must("runs", "retry", p.run("A2").ID)

	putBack()
	p.must("database", "recover", "--yes")
	p.start()
	p.awaitRest()
	wantList(t, "the table", w.column("SELECT id FROM paid ORDER BY id"), []string{"A1", "A2", "A3"})
	doubted := p.wantStates("done", "held", "done")[1]
	wantText(t, doubted.Error, "in doubt", "while the ledger was behind")
	p.must("runs", "retry", doubted.ID)
	p.awaitRest()
	wantList(t, "the table", w.column("SELECT id FROM paid ORDER BY id"), []string{"A1", "A2", "A2", "A3"}) // on purpose
}
