//go:build unix

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/natstest"
)

func TestRetryWithAndWithoutADaemon(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database, nats: embedded}, "A")
		p.drop("1.csv", "partner,id,amount\nA,A1,none\n")
		p.drop("2.csv", "partner,id,amount\nA,A2,n/a\n")
		p.once(1)
		runs := p.wantStates("failed", "failed")
		p.write("schemas/payment.yaml", "{format: csv, nulls: [none], fields: {partner: string, id: string, amount: decimal}}")
		p.must("runs", "retry", runs[0].ID)
		wantText(t, p.fails("runs", "retry", runs[0].ID), "is done")

		d := p.start()
		wantText(t, p.fails("runs", "retry", runs[1].ID), "n/a")
		p.write("schemas/payment.yaml", "{format: csv, fields: {partner: string, id: string}}")
		wantText(t, p.fails("runs", "retry", runs[1].ID), "kill -HUP")
		wantText(t, p.must("check"), "has not loaded these definitions")
		d.reload()
		if found := p.must("check"); strings.Contains(found, "has not loaded") {
			t.Errorf("after a reload, check says:\n%s", found)
		}
		p.must("runs", "retry", runs[1].ID)
		p.wantIDs("q.A", "A1", "A2")
		if run := p.run("2.csv"); run.State != "done" || len(run.Errors) > 0 {
			t.Errorf("the run is %+v", run)
		}
	})
}

func TestRetryRefusesAKeyThatDealsOutSentRecordsAnew(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{}, "A")
	p.drop("a.csv", payments("A1", "N1"))
	p.once(1)
	p.route("*", "")
	p.lookup = "key: id"
	p.configure()
	wantText(t, p.fails("runs", "retry", p.run("a.csv").ID), "can't tell what is unsent")
	p.wantIDs("q.*", "A1")
}

func (d *daemon) reload() {
	d.t.Helper()
	d.signal(syscall.SIGHUP)
	d.await("reloaded")
	d.await("ready")
}

func TestReload(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{flow: "duplicates: allow"})
	mapTo := func(formula string) { p.write("mappings/m.yaml", "steps: [map: {id: '"+formula+"'}]") }
	mapTo(`"first"`)
	p.route("A", "mapping", "m")
	p.route("N", "mapping", "late")
	d := p.start()
	send := func() {
		p.drop("a.csv", payments("A1"))
		d.await("run done")
	}
	refused := func(reason string) {
		d.signal(syscall.SIGHUP)
		d.await("reload refused", reason)
		send()
	}
	mapTo(`"second"`)
	send()
	d.reload() // a route that was broken before is no obstacle
	send()

	mapTo("1 +")
	refused("m.yaml")
	mapTo("no_such_field")
	refused("no_such_field")
	mapTo(`"third"`)
	p.top = "nats: {stream: OTHER}"
	p.configure()
	refused("restart")
	p.wantIDs("q.A", "first", "second", "second", "second", "second")

	p.top = ""
	p.configure()
	p.drop("held.csv", payments("N1"))
	d.await("run held")
	p.write("mappings/late.yaml", "steps: [map: {id: id}]")
	d.reload()
	d.await("run done", "held.csv")
	p.wantIDs("q.N", "N1")
}

func TestReloadsDisturbNoFile(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		w := newWorkload(t, setup{database: database})
		d := w.start()
		for range 20 {
			w.dropSome()
			d.reload()
		}
		w.verify()
	})
}

func TestRunOfARemovedFlowFails(t *testing.T) {
	t.Parallel()
	server := startNATS(t)
	p := newProject(t, setup{nats: server.url()}, "A")
	server.kill()
	p.drop("a.csv", payments("A1"))
	p.fails("run", "--once", "--timeout", "100ms")
	server.resume()
	p.write("chute.yaml", "flows: {other: {trigger: inbox, schema: payment, queue: q.other}}")
	p.once(1)
	failed := p.wantStates("failed")[0]
	p.configure()
	p.must("runs", "retry", failed.ID)
	p.wantIDs("q.A", "A1")
}

func TestTerminationFinishesTheFilesInHand(t *testing.T) {
	t.Parallel()
	p, ids := newProject(t, setup{nats: embedded}, "A"), series("A", 20_000)
	d := p.start()
	p.drop("a.csv", payments(ids...))
	eventually(t, "the file to be taken", func() bool { return len(p.list("inbox")) == 0 })
	d.stop()
	p.wantAllDone(1)
	p.start()
	p.wantIDs("q.A", ids...)
}

func TestTwoDaemonsRefuseEachOther(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database}, "A")
		d := p.start()
		wantText(t, p.fails("run"), "another chute daemon")
		wantText(t, p.fails("run", "--once"), "another chute daemon")
		elsewhere := newProject(t, p.setup)
		wantText(t, elsewhere.fails("run"), "another chute daemon")
		d.kill()
		elsewhere.start()
	})
}

func TestNothingIsDeletedByDefault(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{}, "A")
	p.drop("a.csv", payments("A1"))
	p.once(0)
	stream, err := natstest.Connect(t, p.nats).Stream(t.Context(), "CHUTE")
	check(t, err)
	if c := stream.CachedInfo().Config; c.Discard != jetstream.DiscardNew || c.MaxAge != 0 || c.Retention != jetstream.LimitsPolicy || c.Storage != jetstream.FileStorage {
		t.Errorf("the stream is %+v", c)
	}
}
