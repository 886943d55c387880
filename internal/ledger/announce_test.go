package ledger

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/sqldb"
)

func TestAnnouncing(t *testing.T) {
	pgtest.OnBoth(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		for name, test := range map[string]func(*book){
			"a run has a receipt for each finish":         receiptForEachFinish,
			"a run that begins again has not finished":    restartIsNoFinish,
			"a run's alert opens and ends once":           alertOfARun,
			"an outage ends only if nobody has seen it":   sightings,
			"a notification stays the same until told":    spans,
			"only useful files are arrivals":              usefulArrivals,
			"a deadline is judged once, whoever tries it": rivalJudgments,
		} {
			t.Run(name, func(t *testing.T) { test(open(t, newDatabase(t))) })
		}
	})
}

func (b *book) failRun(run Run) {
	_, err := b.Place(b.Context(), b.rules, []Pass{{Run: run, Failure: "bad card 4111111111111111\nmore"}})
	b.must(err)
}

func (b *book) deliverAt(sequence uint64) []Delivery {
	pending := b.pending()
	for range 2 { // a write can be repeated
		_, err := b.Finish(b.Context(), pending, slices.Repeat([]dynamic.Receipt{{First: sequence, Last: sequence}}, len(pending)))
		b.must(err)
	}
	return pending
}

func (b *book) wantStrings(got []string, want ...string) {
	b.Helper()
	if !slices.Equal(got, want) {
		b.Fatalf("got %q, want %q", got, want)
	}
}

// wantTold takes the next notification of a webhook.
func (b *book) wantTold(want ...string) {
	b.Helper()
	span, _, err := b.NextSpan(b.Context(), "hook")
	b.must(err)
	var got []string
	b.must(b.Events(b.Context(), span, func(e Event) {
		message, _, _ := strings.Cut(e.Alert.Message, " after ")
		got = append(got, fmt.Sprint(e.Alert.Kind, " ", e.State, ": ", message))
	}))
	b.must(b.Told(b.Context(), "hook", span))
	b.wantStrings(got, want...)
}

func receiptForEachFinish(b *book) {
	run, other := b.take("x", time.Now()), b.take("y", time.Now())
	b.failRun(run)
	b.must(b.Retry(b.Context(), run, 0))
	b.place(b.fresh(run), send(b.fresh(run), "a"))
	b.must(b.Reopen(b.Context(), b.deliverAt(7)))
	b.deliverAt(9)
	b.place(other, hold("a"))
	b.must(b.Dismiss(b.Context(), other))
	copied := b.take("x", time.Now())
	b.place(copied, send(copied, "a"))

	box, err := b.Outbox(b.Context(), "f")
	b.must(err)
	var got []string
	for i, body := range box.Bodies {
		var r Receipt
		if b.must(json.Unmarshal(body, &r)); r.MessageID() != box.IDs[i] || strings.Contains(string(body), "41111111") {
			b.Errorf("%s is %s", box.IDs[i], body)
		}
		got = append(got, fmt.Sprint(r.State, " ", r.Number))
		for _, line := range r.Deliveries {
			got[i] += fmt.Sprint(" at ", line.LastSeq)
		}
	}
	b.wantStrings(got, "failed 1", "done 2 at 7", "done 3 at 9", "dismissed 1", "duplicate 1")

	b.failRun(b.take("z", time.Now()))
	b.must(b.Published(b.Context(), box, ReceiptMark{5, "new"}))
	b.must(b.Published(b.Context(), box, ReceiptMark{1, "stale"}))
	if box, err = b.Outbox(b.Context(), "f"); err != nil || len(box.IDs) != 1 || box.Mark.ID != "new" {
		b.Errorf("%v are left, at %v (%v)", box.IDs, box.Mark, err)
	}
}

func restartIsNoFinish(b *book) {
	run := Run{ID: ulid.Make().String(), File: "a.pgp", Location: "v@1", Started: Now()}
	run.Original = Original{File: "a.pgp", Refusal: Refusal{Trigger: "t", Problem: "no key"}}
	b.must(b.Take(b.Context(), Source{"f", "t"}, []Run{run}, nil, nil))
	b.failRun(b.fresh(run))
	run = b.fresh(run)
	run.File, run.Location, run.Original = "a.csv", "v@2", Original{}
	b.must(b.Take(b.Context(), Source{"f", "t"}, []Run{run}, nil, nil))
	if run = b.fresh(run); !run.Finished.IsZero() {
		b.Errorf("it is %s, and finished at %v", run.State, run.Finished)
	}
	b.failRun(run)
	// A recovery begins a run again too, to put back how it ended.
	_, err := b.Recover(b.Context(), Gap{Receipts: []Receipt{{ID: run.ID, Number: 3, State: Dismissed, Finished: Now()}}}, false)
	b.must(err)
	b.want(run, Dismissed)

	box, err := b.Outbox(b.Context(), "f")
	b.must(err)
	var got []string
	for _, body := range box.Bodies {
		var r Receipt
		b.must(json.Unmarshal(body, &r))
		got = append(got, fmt.Sprint(r.State, " ", r.Number))
	}
	b.wantStrings(got, "failed 1", "failed 2")
}

func TestAReceiptIsShortenedToFit(t *testing.T) {
	whole, _ := json.Marshal(Receipt{Error: strings.Repeat("é", 2000), Deliveries: make([]ReceiptLine, 10_000)})
	for _, limit := range []int{1 << 20, 64 << 10, 1000} {
		body, err := ShortenReceipt(whole, limit)
		var r Receipt
		if err != nil || json.Unmarshal(body, &r) != nil || len(body) > limit || len(body) < limit/2 || len(r.Deliveries)+r.Omitted != 10_000 {
			t.Errorf("for %d, it has %d bytes, %d deliveries and %d omitted (%v)", limit, len(body), len(r.Deliveries), r.Omitted, err)
		}
	}
}

func alertOfARun(b *book) {
	run := b.take("x", time.Now())
	b.place(run, hold("a"), send(run, "b"))
	b.wantTold("held open: no route") // though the other partner's delivery may wait for long
	b.deliverAt(1)
	b.must(b.Retry(b.Context(), run, 0))
	b.place(b.fresh(run), hold("a"))
	b.wantTold()
	b.must(b.Retry(b.Context(), run, 0))
	b.failRun(b.fresh(run))
	b.wantTold("held resolved: the run is now failed", "failed open: bad card ************1111")
	b.must(b.Retry(b.Context(), run, 0))
	b.place(b.fresh(run), send(b.fresh(run), "a"))
	b.wantTold()
	b.must(b.Reopen(b.Context(), b.deliverAt(2)))
	b.deliverAt(3)
	b.wantTold("failed resolved: the run is now done")
}

func (b *book) openAlerts() []Alert {
	alerts, err := b.OpenAlerts(b.Context())
	b.must(err)
	return alerts
}

func sightings(b *book) {
	down := []Alert{{Kind: AlertNATS, Subject: "NATS", Message: "down"}}
	b.must(b.Sight(b.Context(), nil, down))
	b.wantTold()
	b.must(b.Sight(b.Context(), down, nil))
	read := b.openAlerts()
	b.must(b.Sight(b.Context(), down, nil)) // by another daemon
	b.must(b.EndUnsighted(b.Context(), read))
	b.wantTold("nats open: down")
	b.must(b.EndUnsighted(b.Context(), b.openAlerts()))
	b.wantTold("nats resolved: over")

	for _, kind := range AlertKinds {
		b.must(b.SetAlerts(b.Context(), kind, []Alert{{Kind: kind, Subject: "s"}}))
		if listed := len(b.openAlerts()) == 1; listed == (kind.OfRun() || kind == AlertDatabase) {
			b.Errorf("listing %s is %v", kind, listed)
		}
		b.must(b.SetAlerts(b.Context(), kind, nil))
	}
}

func spans(b *book) {
	unread := func(subjects ...string) {
		var alerts []Alert
		for _, subject := range subjects {
			alerts = append(alerts, Alert{Kind: AlertUnread, Subject: subject, Message: subject})
		}
		b.must(b.SetAlerts(b.Context(), AlertUnread, alerts))
	}
	wantKept := func(want int64, before time.Time, webhooks ...string) {
		b.Helper()
		b.must(b.ForgetEvents(b.Context(), webhooks, before))
		if backlog, err := b.Backlog(b.Context()); err != nil || backlog.Events != want {
			b.Errorf("%d events are kept, want %d (%v)", backlog.Events, want, err)
		}
	}
	longAgo := time.Now().Add(-time.Hour)
	unread("a")
	_, _, err := b.NextSpan(b.Context(), "hook") // and then the daemon dies
	b.must(err)
	unread("a", "b")
	unread("b")
	b.wantTold("unread open: a")
	wantKept(3, longAgo, "hook", "slow")
	wantKept(2, longAgo, "hook")
	b.wantTold("unread open: b", "unread resolved: over")
	wantKept(0, time.Now().Add(time.Hour), "hook", "slow")
	unread()
	b.wantTold("unread resolved: over")
	unread("c")
	wantKept(0, longAgo)
}

func usefulArrivals(b *book) {
	want := func(run Run, partner string, want bool) {
		b.Helper()
		filter := Filter{Flow: "f", PartnerKey: partner}.Between(run.Started.Add(-time.Microsecond), run.Started.Time)
		if _, got, err := b.LastArrival(b.Context(), filter, func(string) bool { return true }); err != nil || got != want {
			b.Errorf("for %q, arrived is %v (%v)", partner, got, err)
		}
	}
	next := time.Now()
	take := func(sha256 string) Run { next = next.Add(time.Second); return b.take(sha256, next) }
	first := take("x")
	want(first, "", false) // it has not been read yet
	b.place(first, send(first, "a"), hold("b"))
	want(first, "a", true)
	want(first, "b", true)
	want(first, "c", false)
	b.deliverAt(1)
	b.must(b.Dismiss(b.Context(), first))
	want(first, "a", true)
	want(first, "b", false)

	partly := take("x")
	b.place(partly, send(partly, "a"), send(partly, "b"))
	want(partly, "a", false)
	want(partly, "b", true)
	copied := take("x")
	b.place(copied, send(copied, "a"))
	want(copied, "", false)
	bad := take("y")
	b.failRun(bad)
	want(bad, "", false)
	empty := take("z")
	b.place(empty)
	want(empty, "", true)
}

func rivalJudgments(b *book) {
	day := func(n, missed int64) Deadline {
		return Deadline{"s", Time{time.Unix(n*86400, 0)}, Time{time.Unix(1, 0)}, missed}
	}
	judge := func(was, now Deadline, state EventState, message string) {
		j := Judgment{was, now, []Event{{State: state, Alert: Alert{Kind: AlertLate, Subject: "s", Message: message}}}}
		b.must(b.Judge(b.Context(), []Judgment{j, j}, nil))
	}
	b.must(b.Judge(b.Context(), []Judgment{{Now: day(1, 0)}}, nil))
	judge(day(1, 0), day(2, 1), Opened, "one")
	judge(day(2, 1), day(3, 2), Opened, "two")
	judge(day(3, 2), day(3, 0), Resolved, "came")
	judge(day(1, 0), day(2, 1), Opened, "stale")
	judge(day(3, 0), day(4, 1), Opened, "again")
	b.must(b.Judge(b.Context(), nil, []string{"s"}))
	b.wantTold("late open: one", "late open: two", "late resolved: came", "late open: again", "late resolved: the file is no longer expected")
}

// BenchmarkReceipts is what a receipt adds to the transaction that finishes its run.
func BenchmarkReceipts(bench *testing.B) {
	const files = 512
	ctx, must := bench.Context(), func(err error) {
		if err != nil {
			bench.Fatal(err)
		}
	}
	address, _ := sqldb.ParseAddress("sqlite:chute.db", bench.TempDir())
	db, err := sqldb.Open(address)
	must(err)
	defer db.Close()
	l, err := Open(ctx, db)
	must(err)
	runs := make([]*Run, files)
	must(l.write(ctx, func(s *script) {
		for i := range runs {
			runs[i] = &Run{Seq: int64(i + 1), ID: fmt.Sprintf("%026d", i), Flow: "f", SHA256: strings.Repeat("f", 64), Started: Now(), Finished: Now()}
			s.insertDelivery(Delivery{Run: runs[i].Seq, Number: 1, State: Done, Route: `{"flow":"f","partner_id":"ACME","name":"main"}`, Queue: "q"})
		}
	}))
	for bench.Loop() {
		must(l.write(ctx, func(s *script) {
			for some := range slices.Chunk(runs, runsAtOnce) {
				s.storeReceipts(some)
			}
		}))
	}
	bench.ReportMetric(float64(bench.Elapsed().Microseconds())/float64(bench.N*files), "µs/receipt")
}
