//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chute/chute/internal/testkit/natstest"
	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/internal/testkit/proxytest"
)

// newCluster makes the usual project on PostgreSQL, for several daemons.
func newCluster(t *testing.T, s setup, partners ...string) *project {
	t.Parallel()
	s.database = pgtest.Start(t).NewDatabase(t)
	s.top += `data_dir: "${DATA}", archive: {dir: archive}`
	p := emptyProject(t, s)
	p.env = []string{"DATA=commands"}
	p.write("schemas/payment.yaml", paymentSchema)
	p.configure()
	p.must("runs", "list")
	for _, partner := range partners {
		p.route(partner, "")
	}
	return p
}

// join starts a daemon with a data folder of its own.
func (p *project) join(name string, env ...string) *daemon {
	defer func(usual []string) { p.env = usual }(p.env)
	p.env = append(env, "DATA="+name)
	return p.start()
}

type member struct {
	PID    int
	Leases []string
}

func (p *project) members() (members []member) {
	for line := range strings.Lines(p.must("daemons", "--json")) {
		var one member
		check(p, json.Unmarshal([]byte(line), &one))
		members = append(members, one)
	}
	return members
}

// expire spares a test the wait for a silent daemon's leases to run out.
func (p *project) expire(d *daemon) {
	p.sql("UPDATE chute_daemons SET expires = now() WHERE CAST(CAST(profile AS JSON) ->> 'pid' AS INT) = ?", d.command.Process.Pid)
}

func (p *project) awaitTriggers(want ...int) {
	p.Helper()
	eventually(p, fmt.Sprint("the triggers to be shared as ", want), func() bool {
		var counts []int
		for _, m := range p.members() {
			counts = append(counts, len(slices.DeleteFunc(m.Leases, func(name string) bool { return !strings.HasPrefix(name, "trigger ") })))
		}
		return slices.Equal(counts, want)
	})
}

func TestDaemonsShareTheTriggersAndHandThemOver(t *testing.T) {
	p := newCluster(t, setup{}, "A")
	var triggers, want []string
	for i := range 6 {
		triggers = append(triggers, fmt.Sprintf("{from: inbox/%d, settle: 0s}", i))
	}
	p.write("chute.yaml", fmt.Sprintf(`{flows: {pay: {trigger: [%s], lookup: {key: partner}, schema: payment, queue: "q.{partner}"}}, %s}`, strings.Join(triggers, ","), p.top))
	dropInEach := func() {
		for i := range triggers {
			want = append(want, fmt.Sprintf("A%03d", len(want)))
			p.drop(fmt.Sprintf("%d/%d.csv", i, len(want)), payments(want[len(want)-1]))
			eventually(t, "the file to be sent", func() bool { return len(p.queue("q.A")) >= len(want) })
		}
		p.wantIDs("q.A", want...)
	}
	first, second := p.join("1"), p.join("2")
	p.join("3")
	p.awaitTriggers(2, 2, 2)
	dropInEach()
	wantText(t, p.fails("run", "--once"), "another chute daemon", "runs only once")
	first.stop()
	p.awaitTriggers(3, 3)
	dropInEach()
	second.kill()
	p.awaitTriggers(6) // once its leases have really run out
	dropInEach()
}

func TestAFrozenDaemonIsReplacedInMidDeliveryAndWakesHarmless(t *testing.T) {
	server := natstest.Start(t)
	p := newCluster(t, setup{nats: server.URL()}, "A")
	proxy := proxytest.New(t, server.Addr())
	frozen := p.join("1", "CHUTE_NATS_URL="+proxy.Addr())
	stalled := proxy.FreezeAfter(300_000)
	ids := series("A", 20_000)
	p.drop("1.csv", payments(ids[:19_000]...))
	p.drop("2.csv", payments(ids[19_000:19_500]...))
	<-stalled
	frozen.signal(syscall.SIGSTOP)
	if p.atRest() {
		t.Fatal("it was frozen too late")
	}

	// Its successor has another schema, and must send the rest by the pinned one.
	p.write("schemas/payment.yaml", paymentSchema+"  extra: {type: string, optional: true}\n")
	p.expire(frozen)
	successor := p.join("2")
	successor.await("run done", "1.csv")
	frozen.signal(syscall.SIGCONT)
	frozen.await("joining again")
	frozen.await("ready")
	proxy.SetDown(true) // ends the stalled connection
	proxy.SetDown(false)
	wantText(t, p.must("daemons"), "different definitions of pay")
	successor.stop()
	p.drop("3.csv", payments(ids[19_500:]...))
	frozen.await("run done", "3.csv")
	p.wantAllDone(3)
	p.wantIDs("q.A", ids...)
	if last := p.bodies("q.A")[18_999]; strings.Contains(last, "extra") {
		t.Errorf("the first file ends with %s", last)
	}
}

func TestAFrozenDaemonsOpenTransactionsHoldUpNobody(t *testing.T) {
	p := newCluster(t, setup{})
	p.top += fmt.Sprintf(`, destinations: {books: "%s#paid"}`, p.database)
	p.configure()
	p.write("mappings/short.yaml", "steps: [{map: {id: id}}]")
	p.route("A", "mapping, destination", "short", "books")
	p.sql("CREATE TABLE paid (id TEXT)")
	obstacle, err := p.openDatabase().Pool().Begin()
	check(t, err)
	_, err = obstacle.Exec("LOCK TABLE paid IN SHARE MODE")
	check(t, err)
	frozen := p.join("1")
	p.drop("1.csv", payments("A1", "A2"))
	eventually(t, "the delivery to wait for the table", func() bool { return len(p.column("SELECT mode FROM pg_locks WHERE NOT granted")) > 0 })

	// It also gets the ledger's lock while it is frozen.
	_, err = obstacle.Exec("SELECT pg_advisory_xact_lock(hashtext('chute write'), hashtext(current_schema()))")
	check(t, err)
	p.drop("2.csv", payments("A3"))
	eventually(t, "a write to wait its turn", func() bool { return len(p.column("SELECT mode FROM pg_locks WHERE NOT granted")) > 1 })
	frozen.signal(syscall.SIGSTOP)
	check(t, obstacle.Rollback())
	p.expire(frozen)
	p.join("2").await("run done", "2.csv")
	frozen.signal(syscall.SIGCONT)
	frozen.await("joining again")
	p.wantAllDone(2)
	wantList(t, "the table", p.column("SELECT id FROM paid ORDER BY id"), []string{"A1", "A2", "A3"})
}

func TestDaemonsThatCanNotShareAreRefusedWithTheReason(t *testing.T) {
	p := newCluster(t, setup{}, "A")
	p.join("1")
	for reason, change := range map[string]setup{
		"archive.dir": {nats: p.nats},
		"nats.url":    {nats: embedded, top: fmt.Sprintf("archive: {dir: %q}", p.path("archive"))},
		"nats.stream": {nats: p.nats, top: fmt.Sprintf("archive: {dir: %q}, nats: {stream: OTHER}", p.path("archive"))},
	} {
		change.database = p.database
		other := emptyProject(t, change)
		other.write("schemas/payment.yaml", paymentSchema)
		other.configure()
		wantText(t, other.fails("run"), "another chute daemon", reason)
	}
}

func TestDaemonsStartTogetherOnAnEmptyDatabaseAndStopAtANewerFormat(t *testing.T) {
	p := newCluster(t, setup{})
	p.sql("DROP SCHEMA public CASCADE")
	p.sql("CREATE SCHEMA public")
	var daemons []*daemon
	for i := range 3 {
		p.env = []string{fmt.Sprint("DATA=", i)}
		daemons = append(daemons, p.launch())
	}
	for _, d := range daemons {
		d.await("ready")
	}
	p.sql("INSERT INTO chute_ledger_version (version_id, is_applied) VALUES (99, TRUE)")
	for _, d := range daemons {
		wantText(t, d.exits(1).log.String(), "format 99", "upgrade chute")
	}
}

func TestAStartOutlastsAConnectionThatBreaksAnywhere(t *testing.T) {
	p := newCluster(t, setup{}, "A")
	address, err := url.Parse(p.database)
	check(t, err)
	proxy := proxytest.New(t, address.Host)
	address.Host = proxy.Addr()
	start := func() { p.join("1", "CHUTE_DATABASE_URL="+address.String()).kill() }
	start()
	for whole, at := int(proxy.Passed()), 0; at < whole; at += whole/24 + 1 {
		proxy.CutAfter(at)
		start()
	}
}

func TestADestinationIsLeftToTheDaemonsThatStillHaveIt(t *testing.T) {
	p := newCluster(t, setup{})
	define := func(name, to, top string) {
		p.write("chute.yaml", fmt.Sprintf("{flows: {%s: {trigger: {from: %[1]s, settle: 0s}, schema: payment, %s}}, %s}", name, to, top))
	}
	define("inbox", "destination: out", toAFolder+p.top)
	first := p.join("1")
	p.drop("1.csv", payments("A1"))
	first.await("run done")
	second := p.join("2")
	define("other", "queue: q", p.top)
	first.signal(syscall.SIGHUP)
	first.await("reloaded the definitions")
	first.await("ready")
	p.drop("2.csv", payments("A2"))
	second.await("run done")
}
