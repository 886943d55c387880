//go:build unix

package e2e

import (
	"syscall"
	"testing"

	"github.com/chute/chute/internal/testkit/pgtest"
)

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
