//go:build unix

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/natstest"
	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/internal/testkit/proxytest"
)

// stall starts a daemon, and returns with a.csv partly sent to a stream that is full at room messages.
func (p *project) stall(room int64, file string) (*daemon, jetstream.Stream) {
	p.Helper()
	d := p.start()
	stream := p.setStream(jetstream.StreamConfig{MaxMsgs: room})
	p.drop("a.csv", file)
	d.await("paused", "is full")
	return d, stream
}

func (p *project) makeRoom() { p.setStream(jetstream.StreamConfig{}) }

func TestFullStreamPausesOnlyItsOwnQueues(t *testing.T) {
	t.Parallel()
	p, ids := newProject(t, setup{}, "A"), series("A", 100)
	p.setStream(jetstream.StreamConfig{Name: "OTHER", Subjects: []string{"other"}})
	p.route("B", "queue", "other")
	d, _ := p.stall(40, payments(ids...))
	p.drop("b.csv", payments("B1"))
	d.await("run done", "b.csv")
	p.wantStates("working", "done")
	p.makeRoom()
	d.await("run done", "a.csv")
	p.wantIDs("q.A", ids...)
	p.wantIDs("other", "B1")
}

func TestStoppedServerPausesTheWork(t *testing.T) {
	t.Parallel()
	server := startNATS(t)
	p := newProject(t, setup{nats: server.url()}, "A")
	server.kill()
	p.drop("1.csv", payments("A1"))
	wantText(t, p.fails("run", "--once", "--timeout", "300ms"), "gave up", "NATS")
	p.wantStates("working")

	d := p.start()
	d.await("paused")
	server.resume()
	d.await("run done", "1.csv")

	server.kill()
	p.drop("2.csv", payments("A2"))
	d.await("paused", "q.A")
	server.resume()
	d.await("run done", "2.csv")

	server.kill()
	p.drop("3.csv", payments("A3"))
	d.await("paused", "q.A")
	d.stop()
	server.resume()
	p.once(0)
	p.wantIDs("q.A", "A1", "A2", "A3")
	p.wantAllDone(3)
}

func TestStoppedDatabasePausesTheWork(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	p, ids := newProject(t, setup{database: server.NewDatabase(t)}, "A"), series("A", 100)
	server.Stop()
	p.drop("1.csv", payments("A1"))
	wantText(t, p.fails("run", "--once", "--timeout", "300ms"), "database")
	d := p.launch()
	d.await("paused", "opening the database")
	server.Resume()
	d.await("run done", "1.csv")
	d.stop()

	// It goes down with one file half sent and another about to be taken.
	d, _ = p.stall(40, payments(ids...))
	server.Stop()
	p.makeRoom()
	p.drop("2.csv", payments("A2"))
	d.await("paused", "recording new files")
	wantList(t, "the inbox", p.list("inbox"), []string{"2.csv"})
	server.Resume()
	d.await("run done", "2.csv")

	server.Stop()
	p.drop("3.csv", payments("A3"))
	d.await("paused", "recording new files")
	d.stop()
	server.Resume()
	p.once(0)
	p.wantIDs("q.A", slices.Concat([]string{"A1"}, ids, []string{"A2", "A3"})...)
	p.wantAllDone(4)
}

func TestBacklogLargerThanTheSpool(t *testing.T) {
	t.Parallel()
	server := startNATS(t)
	p := newProject(t, setup{nats: server.url()}, "A", "B")
	d := p.start()
	p.drop("first.csv", payments("A", "B"))
	d.await("run done")
	server.kill()

	// Each file spills, and more of them wait than may keep their spools.
	const files, budget = 45, 33
	want, note := map[string][]string{"A": {"A"}, "B": {"B"}}, strings.Repeat("x", 30_000)
	for _, name := range series("f", files) {
		file := "partner,id,amount,note\n"
		for i, id := range series(name, 40) {
			partner := string("AB"[i%2])
			file, want[partner] = file+fmt.Sprintf("%s,%s,1,%s\n", partner, id, note), append(want[partner], id)
		}
		p.drop(name, file)
	}
	eventually(t, "all files to be prepared", func() bool { return len(p.column("SELECT id FROM chute_runs WHERE NOT todo")) == 1+files })
	eventually(t, "the spools to be within their budget", func() bool { return len(p.list(".chute/spool")) <= budget })
	server.resume()
	p.awaitRest()
	p.wantIDs("q.A", want["A"]...)
	p.wantIDs("q.B", want["B"]...)
	p.wantAllDone(1 + files)
	eventually(t, "the spools to go", func() bool { return len(p.list(".chute/spool")) == 0 })
}

func TestNothingIsTakenOrPublishedAtTheReserve(t *testing.T) {
	t.Parallel()
	p, ids := newProject(t, setup{nats: embedded}, "A"), series("A", 100)
	d, _ := p.stall(40, payments(ids...))
	d.kill()
	p.top = "archive: {reserve: 1000000GiB}"
	p.configure()
	p.drop("b.csv", payments("A1"))
	d = p.start()
	d.await("the disk is nearly full")
	d.await("paused", "q.A", "reserve")
	p.makeRoom()
	d.stop()
	wantText(t, p.fails("run", "--once", "--timeout", "300ms"), "reserve")
	p.wantStates("working")

	p.top = ""
	p.configure()
	p.start().await("run done", "b.csv")
	p.wantIDs("q.A", append(ids, "A1")...)
}

func TestSpoolKeepsOutOfTheReserve(t *testing.T) {
	t.Parallel()
	server := startNATS(t)
	p, ids := newProject(t, setup{nats: server.url()}, "A"), series("A", 20_000)
	server.kill()
	p.drop("a.csv", payments(ids...))
	p.fails("run", "--once", "--timeout", "100ms") // the file is taken, and not yet prepared
	server.resume()
	p.top = "archive: {reserve: 1000000GiB}"
	p.configure()
	wantText(t, p.fails("run", "--once", "--timeout", "300ms"), "reserve")
	p.wantIDs("q.A")
}

func TestDeliveryInProgressKeepsItsDefinitionsAndRoute(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p, ids := newProject(t, setup{database: database}), series("A", 100)
		p.write("mappings/m.yaml", "{vars: {rate: int}, steps: [map: {id: id, amount: amount * vars.rate, run: run.id, at: run.started}]}")
		p.route("A", "mapping, vars", "m", `{"rate": 2}`)
		d, _ := p.stall(40, payments(ids...))
		d.kill()

		p.write("mappings/m.yaml", "steps: [map: {id: id, edited: amount}]")
		p.write("schemas/payment.yaml", "{format: csv, fields: {partner: string, id: string, amount: string}}")
		p.sql(`UPDATE partner_routes SET queue = 'q.moved', vars = '{"rate": 3}'`)
		p.makeRoom()
		p.drop("b.csv", payments("A1"))
		p.once(0)
		p.wantIDs("q.A", ids...)
		bodies := p.bodies("q.A")
		wantText(t, bodies[0], `"amount":2,`)
		for i, body := range bodies {
			if want := strings.Replace(bodies[0], ids[0], ids[i], 1); body != want {
				t.Fatalf("got %s, want %s", body, want)
			}
		}
		wantList(t, "q.moved", p.bodies("q.moved"), []string{`{"id":"A1","edited":"1"}`})
	})
}

func TestOldConnectionsDataArrivesAfterAResume(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	proxy := proxytest.New(t, server.Addr())
	p, ids := newProject(t, setup{nats: "nats://" + proxy.Addr()}, "A"), series("A", 5000)
	release := proxy.HoldAfter(100_000, 50_000)
	d := p.start()
	p.drop("a.csv", payments(ids...))
	d.await("run done", "a.csv")
	release()
	p.drop("b.csv", payments("A1"))
	d.await("run done", "b.csv")
	p.wantIDs("q.A", append(ids, "A1")...)
}

func TestLostTailIsSentAgainBeforeAnythingNew(t *testing.T) {
	t.Parallel()
	server, backup := startNATS(t), t.TempDir()
	p := newProject(t, setup{nats: server.url()}, "A", "B")
	d := p.start()
	p.drop("1.csv", payments("A1", "B1"))
	d.await("run done", "1.csv")
	server.kill()
	check(t, os.CopyFS(backup, os.DirFS(server.store)))
	server.resume()
	p.drop("2.csv", payments("A2", "B2", "A3"))
	p.drop("3.csv", payments("A4"))
	p.awaitRest()

	server.kill()
	p.drop("4.csv", payments("A5"))
	server.store = backup
	server.resume()
	d.await("the NATS server lost", "q.A")
	d.await("the NATS server lost", "q.B") // which has nothing new to send
	p.awaitRest()
	p.wantIDs("q.A", "A1", "A2", "A3", "A4", "A5")
	p.wantIDs("q.B", "B1", "B2")
	p.wantAllDone(4)
}

// purge empties a full stream, and lifts its limit.
func (p *project) purge(stream jetstream.Stream) {
	p.Helper()
	check(p, stream.Purge(p.Context()))
	p.makeRoom()
}

// purgeMidway leaves the run of a.csv in doubt, with the daemon running and the stream empty.
func (p *project) purgeMidway(d *daemon, stream jetstream.Stream) run {
	p.Helper()
	p.purge(stream)
	d.await("run held", "a.csv", "may be partly sent")
	return p.run("a.csv")
}

func TestPurgeInMidDeliveryHoldsTheRun(t *testing.T) {
	t.Parallel()
	ids := series("A", 100)
	for name, c := range map[string]struct {
		command []string
		state   string
		sent    []string
	}{
		"retry":         {[]string{"retry"}, "done", ids},
		"retry --start": {[]string{"retry", "--start", "41"}, "done", ids[40:]},
		"dismiss":       {[]string{"dismiss"}, "dismissed", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, setup{}, "A")
			d, stream := p.stall(40, payments(ids...))
			held := p.purgeMidway(d, stream)
			p.drop("b.csv", payments("A1"))
			d.await("run done", "b.csv")
			d.stop()
			p.once(1) // only a person lifts a doubt
			p.must(slices.Concat([]string{"runs"}, c.command, []string{held.ID})...)
			p.once(0)
			p.wantStates(c.state, "done")
			p.wantIDs("q.A", append([]string{"A1"}, c.sent...)...)
		})
	}
}

func TestStrictOrderHoldsWhatIsQueuedBehindADoubt(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p, ids := newProject(t, setup{database: database, flow: "order: strict"}, "A"), series("A", 100)
		p.route("B", "queue", "q.A")
		d, stream := p.stall(40, payments(ids...))
		p.drop("b.csv", payments("A1", "B1"))
		eventually(t, "b.csv to be queued", func() bool { return len(p.column("SELECT id FROM chute_runs WHERE NOT todo")) == 2 })
		held := p.purgeMidway(d, stream)
		p.awaitRest()
		p.wantStates("held", "held")
		p.wantIDs("q.A", "B1")
		p.must("runs", "retry", held.ID)
		d.await("run done", "b.csv")
		p.wantIDs("q.A", slices.Concat([]string{"B1"}, ids, []string{"A1"})...)
	})
}

func TestStartAfterADoubtSkipsNoOtherPartnersRecords(t *testing.T) {
	t.Parallel()
	p, ids := newProject(t, setup{}, "A"), series("A", 100)
	d, stream := p.stall(40, payments(append([]string{"N1"}, ids...)...))
	held := p.purgeMidway(d, stream)
	d.stop()
	p.route("N", "")
	wantText(t, p.fails("runs", "retry", held.ID, "--start", "42"), `partner "N"`)
	p.once(1)
	p.must("runs", "retry", held.ID, "--start", "42")
	p.wantIDs("q.N", "N1")
	p.wantIDs("q.A", ids[40:]...)
}
