//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/testkit/natstest"
	"github.com/chute/chute/internal/testkit/proxytest"
)

func (p *project) receipts() (receipts []ledger.Receipt) {
	p.Helper()
	for line := range strings.Lines(p.must("tail", "chute.runs.pay")) {
		var receipt ledger.Receipt
		check(p, json.Unmarshal([]byte(line), &receipt))
		receipts = append(receipts, receipt)
	}
	return receipts
}

// wantReceipts wants exactly these, each like "a.csv done 1", in any order.
func (p *project) wantReceipts(want ...string) {
	p.Helper()
	var got []string
	for _, r := range p.receipts() {
		got = append(got, fmt.Sprint(r.File, " ", r.State, " ", r.Number))
	}
	wantList(p, "the receipts", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func (p *project) outboxIsEmpty() bool { return len(p.column("SELECT flow FROM chute_outbox")) == 0 }

func TestReceiptsTellEachFinishBeforeACommandExits(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{nats: embedded, flow: "totals: [amount]"}, "A")
	p.route("A", "name, condition, queue", "large", "amount > 100", "q.large")
	p.drop("a.csv", payments("A1", "A2"))
	p.drop("b.csv", payments("A1", "A2"))
	p.drop("bad.csv", "partner,id,amount\nA,A3,\n")
	p.drop("held.csv", payments("B1"))
	p.once(1)
	p.wantReceipts("a.csv done 1", "b.csv duplicate 1", "bad.csv failed 1")
	receipts := p.receipts()
	done := receipts[slices.IndexFunc(receipts, func(r ledger.Receipt) bool { return r.State == ledger.Done })]
	var lines []string
	for _, d := range done.Deliveries {
		lines = append(lines, fmt.Sprint(d.Queue, " ", d.Counts, d.FirstSeq, d.LastSeq, d.Totals["amount"]))
	}
	slices.Sort(lines)
	wantList(t, "its deliveries", lines, []string{"q.A {2 0 0 2} 1 2 {2 2}", "q.large {2 2 0 0} 0 0 {2 0}"})
	wantText(t, done.SHA256, p.run("a.csv").SHA256)

	p.must("runs", "dismiss", p.run("held.csv").ID)
	p.write("schemas/payment.yaml", strings.Replace(paymentSchema, "required: true", "required: false", 1))
	p.must("runs", "retry", p.run("bad.csv").ID)
	p.wantReceipts("a.csv done 1", "b.csv duplicate 1", "bad.csv failed 1", "bad.csv done 2", "held.csv dismissed 1")
}

func TestReceiptsAreExactAcrossKillsAndLostAnswers(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		nats := natstest.Start(t)
		proxy := proxytest.New(t, nats.Addr())
		p := newProject(t, setup{database: database, nats: proxy.Addr()}, "A")
		random := rand.New(rand.NewPCG(6, 2))
		var want []string
		dropSome := func() {
			for range 20 {
				name := fmt.Sprintf("%03d.csv", len(want))
				p.drop(name, payments("A"+name))
				want = append(want, name+" done 1")
			}
		}
		stored := func() int { return len(natstest.ReadAll(t, nats.URL(), "chute.runs.pay")) }
		for range 4 {
			d, before := p.start(), stored()
			dropSome()
			eventually(t, "receipts", func() bool { return stored() > before || !p.outboxIsEmpty() })
			time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
			d.kill()
		}

		// A kill between the publishing and the ledger's hearing of it is too narrow to leave to chance.
		p.once(0)
		refuse, allow := "CREATE TRIGGER deaf BEFORE DELETE ON chute_outbox BEGIN SELECT raise(ABORT, 'deaf'); END", "DROP TRIGGER deaf"
		if strings.HasPrefix(database, "postgres") {
			p.sql("CREATE FUNCTION deaf() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''deaf''; END'")
			refuse, allow = "CREATE TRIGGER deaf BEFORE DELETE ON chute_outbox EXECUTE FUNCTION deaf()", "DROP TRIGGER deaf ON chute_outbox"
		}
		p.sql(refuse)
		d := p.start()
		dropSome()
		d.await("paused", "receipts", "deaf")
		d.kill()
		p.sql(allow)
		dropSome()
		p.once(0)
		p.wantReceipts(want...)
	})
}

func TestAStopPublishesTheLastReceipts(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{}, "A")
	d := p.start()
	p.drop("a.csv", payments("A1"))
	d.await("run done")
	d.stop()
	p.wantReceipts("a.csv done 1")
}

func TestAReceiptThatIsTooLargeHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{nats: natstest.Start(t, func(o *server.Options) { o.MaxPayload = 4096 }).URL()})
	p.route("*", "queue", "q.all")
	many := "partner,id,amount\n"
	for _, partner := range series("P", 100) {
		many += partner + ",1,1\n"
	}
	p.drop("1.csv", many)
	p.drop("2.csv", payments("A1"))
	p.once(0)
	p.wantReceipts("1.csv done 1", "2.csv done 1")
	if r := p.receipts()[0]; len(r.Deliveries) == 0 || len(r.Deliveries)+r.Omitted != 100 || r.Records != 100 {
		t.Errorf("it lists %d deliveries, and omits %d", len(r.Deliveries), r.Omitted)
	}
}

func TestReceiptsWaitForAPermissionAndFilesDoNot(t *testing.T) {
	t.Parallel()
	denied := []string{"chute.runs.>"}
	nats := natstest.Start(t, func(o *server.Options) {
		o.Users = []*server.User{{Username: "u", Password: "p", Permissions: &server.Permissions{Publish: &server.SubjectPermission{Deny: denied}}}}
	})
	p := newProject(t, setup{nats: "nats://u:p@" + nats.Addr()}, "A")
	p.drop("a.csv", payments("A1"))
	wantText(t, p.once(1), "the receipts of flow pay wait for the next run", "give chute's user that permission")
	p.wantIDs("q.A", "A1")
	denied = nil
	nats.Restart()
	p.once(0)
	p.top = "receipts: false"
	p.configure()
	p.drop("b.csv", payments("A2"))
	p.once(0)
	if p.wantReceipts("a.csv done 1"); !p.outboxIsEmpty() {
		t.Error("receipts that are switched off pile up")
	}
}

func TestAProjectWithoutQueuesHasReceipts(t *testing.T) {
	t.Parallel()
	nats := natstest.Start(t)
	p := emptyProject(t, setup{nats: nats.URL()})
	p.write("chute.yaml", "{flows: {pay: {trigger: {from: inbox, settle: 0s}, schema: csv, target_schema: ndjson, destination: out}}, destinations: {out: {to: outbox}}}")
	p.drop("a.csv", payments("A1"))
	nats.Stop()
	wantText(t, p.once(0), "receipts wait for the next run")
	nats.Restart()
	p.once(0)
	if r := p.receipts(); len(r) != 1 || r[0].Deliveries[0].Destination != "out" || r[0].Deliveries[0].FileName != p.list("outbox")[0] {
		t.Errorf("got %+v", r)
	}
}
