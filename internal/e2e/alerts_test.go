//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/notify"
	"github.com/chute/chute/internal/testkit/natstest"
	"github.com/chute/chute/internal/testkit/pgtest"
)

// webhook is a server that keeps what it is told.
type webhook struct {
	*testing.T
	url           string
	broken, stuck atomic.Bool

	mu             sync.Mutex
	taken, refused []notify.Notification
}

func newWebhook(t *testing.T) *webhook {
	w := &webhook{T: t}
	server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		var n notify.Notification
		body, _ := io.ReadAll(r.Body)
		if json.Unmarshal(body, &n) != nil {
			return // its sender was killed
		}
		if w.stuck.Load() {
			<-r.Context().Done()
			return
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.broken.Load() {
			w.refused = append(w.refused, n)
			answer.WriteHeader(http.StatusServiceUnavailable)
		} else {
			w.taken = append(w.taken, n)
		}
	}))
	t.Cleanup(server.Close)
	w.url = server.URL + "/SECRET"
	return w
}

// notifying is the keys of a project with these webhooks, whose outages soon count.
func notifying(hooks ...*webhook) string {
	var items []string
	for _, hook := range hooks {
		items = append(items, fmt.Sprintf("{webhook: %q}", hook.url))
	}
	return fmt.Sprintf("alerts: {after: 600ms, unread: 0s}, notify: [%s], ", strings.Join(items, ", "))
}

func (w *webhook) all() (taken, refused []notify.Notification) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.taken), slices.Clone(w.refused)
}

func (w *webhook) events(kind ledger.AlertKind) (events []ledger.Event) {
	taken, _ := w.all()
	for _, n := range taken {
		events = append(events, slices.DeleteFunc(slices.Clone(n.Events), func(e ledger.Event) bool {
			return e.Alert.Kind != kind || kind == ledger.AlertSpace && !strings.HasPrefix(e.Alert.Subject, "stream") // this machine's disk may be low
		})...)
	}
	return events
}

// await waits for as many events of a kind as there are states, wants exactly those, and returns the last.
func (w *webhook) await(kind ledger.AlertKind, states ...string) ledger.Alert {
	w.Helper()
	eventually(w, fmt.Sprint(kind, states), func() bool { return len(w.events(kind)) >= len(states) })
	events, got := w.events(kind), []string{}
	for _, event := range events {
		got = append(got, string(event.State))
	}
	wantList(w, fmt.Sprint("the events ", events), got, states)
	return events[len(events)-1].Alert
}

// awaitTold waits until the ledger knows that every webhook has had every event, so that a kill repeats none.
func (p *project) awaitTold() {
	eventually(p, "the events to be told", func() bool { return len(p.column("SELECT body FROM chute_events")) == 0 })
}

func TestFailedAndHeldFilesAreToldOnceAcrossKills(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		good, broken, stuck := newWebhook(t), newWebhook(t), newWebhook(t)
		broken.broken.Store(true)
		stuck.stuck.Store(true)
		p := newProject(t, setup{database: database, top: notifying(stuck, broken, good)}, "A")
		d := p.start()
		p.drop("<!channel> 4111111111111111.csv", "partner,id,amount\nA,A1,4111111111111111x\n")
		failed := good.await(ledger.AlertFailed, "open")
		wantText(t, good.await(ledger.AlertWebhook, "open").Message, "webhook 2 answered 503")
		wantText(t, p.must("alerts"), "webhook 2", "failed  1 run")
		p.drop("held.csv", payments("B1"))
		held := good.await(ledger.AlertHeld, "open")
		wantText(t, held.Message, `partner "B" has no route`)
		eventually(t, "a webhook to be told of all", func() bool {
			return len(p.column("SELECT hash FROM chute_webhooks WHERE told = (SELECT max(seq) FROM chute_events)")) > 0
		})
		d.kill()
		logs := d.log.String()

		p.must("runs", "dismiss", failed.Subject)
		broken.broken.Store(false)
		stuck.stuck.Store(false)
		p.route("B", "")
		logs += p.once(0)
		for _, hook := range []*webhook{good, broken, stuck} {
			wantText(t, hook.await(ledger.AlertFailed, "open", "resolved").Message, "now dismissed")
			wantText(t, hook.await(ledger.AlertHeld, "open", "resolved").ID, held.ID)
		}
		taken, refused := broken.all()
		for _, n := range refused {
			wantText(t, n.ID+n.Text, taken[0].ID+taken[0].Text)
		}
		if all := fmt.Sprint(taken) + logs + p.must("alerts", "test"); strings.Contains(all, "SECRET") || strings.Contains(all, "411111") || strings.Contains(taken[0].Text, "<") {
			t.Errorf("too much is shown in %s", all)
		}
	})
}

func TestManyFailuresAreFewNotifications(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t)
	p := newProject(t, setup{top: notifying(hook)}, "A")
	for _, name := range series("bad", 300) {
		p.write("inbox/"+name, "partner,id,amount\nA,A1,\n")
	}
	p.start()
	var taken []notify.Notification
	eventually(t, "all to be told", func() bool {
		failed := 0
		taken, _ = hook.all()
		for _, n := range taken {
			for _, c := range slices.DeleteFunc(slices.Clone(n.Counts), func(c notify.Count) bool { return c.Kind != ledger.AlertFailed }) {
				failed += c.Count
			}
		}
		return failed == 300
	})
	if len(taken) > 8 {
		t.Errorf("it took %d notifications", len(taken))
	}
}

func TestADatabaseOutageIsToldWhileItLastsAndOnce(t *testing.T) {
	t.Parallel()
	hook, postgres := newWebhook(t), pgtest.Start(t)
	p := newProject(t, setup{database: postgres.NewDatabase(t), top: notifying(hook)}, "A")
	s := p.startConsole()
	eventually(t, "readiness", func() bool { status, _, _ := s.ask("GET", "/readyz", ""); return status == 200 })
	postgres.Stop()
	p.drop("a.csv", payments("A1"))
	hook.await(ledger.AlertDatabase, "open")
	s.wants(503, "GET", "/readyz", "")
	wantText(t, s.get("/metrics"), "chute_database_up 0", "chute_ready 0")
	eventually(t, "the note", func() bool {
		note, _ := os.ReadFile(p.path(".chute/outage.json"))
		return strings.Contains(string(note), `"told":["`)
	})
	p.running.kill()

	// The next daemon starts in the outage, and tells only the webhook that is new.
	second := newWebhook(t)
	p.top = notifying(hook, second)
	p.configure()
	d := p.launch()
	second.await(ledger.AlertDatabase, "open")
	postgres.Resume()
	d.await("run done")
	wantText(t, hook.await(ledger.AlertDatabase, "open", "resolved").Message, "over after")
	if others := slices.Concat(hook.events(ledger.AlertStalled), hook.events(ledger.AlertSource)); len(others) > 0 {
		t.Errorf("its effects were told too: %v", others)
	}
}

func TestAnOutageThatSeveralDaemonsSeeIsToldOnce(t *testing.T) {
	hook, nats := newWebhook(t), natstest.Start(t)
	p := newCluster(t, setup{nats: nats.URL(), top: strings.Replace(notifying(hook), "600ms", "2s", 1)}, "A")
	first := p.join("1")
	p.join("2")
	nats.Stop()
	p.drop("a.csv", payments("A1"))
	opened := hook.await(ledger.AlertNATS, "open")
	p.awaitTold()
	first.stop()
	nats.Restart()
	wantText(t, hook.await(ledger.AlertNATS, "open", "resolved").ID, opened.ID)
	eventually(t, "the receipt", func() bool { return p.atRest() && p.outboxIsEmpty() })
	p.wantReceipts("a.csv done 1")
}

func TestFoldersSpaceAndUnreadQueuesAreTold(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t)
	top := strings.Replace(notifying(hook), "unread: 0s", "unread: 200ms", 1) + "destinations: {out: {to: outbox/today}}"
	p := newProject(t, setup{top: top}, "A")
	p.route("B", "destination", "out")
	p.write("outbox", "a file is in the folder's way")
	stream := p.setStream(jetstream.StreamConfig{MaxMsgs: 10, Discard: jetstream.DiscardNew})
	d := p.start()
	p.drop("a.csv", payments(append(series("A", 9), "B1")...))
	wantText(t, hook.await(ledger.AlertUnread, "open").Subject, "q.A")
	p.move("inbox", "away")
	wantText(t, hook.await(ledger.AlertDestination, "open").Subject, "out")
	wantText(t, hook.await(ledger.AlertSpace, "open").Message, "9 of its 10 messages")
	wantText(t, hook.await(ledger.AlertSource, "open").Message, "the folder can't be read")
	wantText(t, p.must("alerts", "--json"), `"kind":"source"`, `"kind":"unread"`)

	p.move("away", "inbox")
	p.move("outbox", "aside")
	check(t, stream.Purge(t.Context()))
	d.signal(syscall.SIGHUP) // which spares the wait for the trigger's next try
	for _, kind := range []ledger.AlertKind{ledger.AlertUnread, ledger.AlertDestination, ledger.AlertSpace, ledger.AlertSource} {
		hook.await(kind, "open", "resolved")
	}
}

func TestALateFileIsToldOnceThoughChuteWasDown(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		hook := newWebhook(t)
		due := time.Now().UTC().Add(-time.Hour).Truncate(time.Minute)
		tokyo := due.Add(9 * time.Hour)
		rule := func(keys string) string {
			return fmt.Sprintf(`{by: "%d %d * * *", zone: Asia/Tokyo, %s}`, tokyo.Minute(), tokyo.Hour(), keys)
		}
		p := newProject(t, setup{database: database, top: notifying(hook), flow: fmt.Sprintf("expect: [%s, %s, %s]",
			rule("partner: a"), rule("partner: B"), rule("partner: C, except: ["+tokyo.Format(time.DateOnly)+"]"))}, "A", "B")
		p.drop("b.csv", payments("B1"))
		p.drop("old.csv", payments("A1"))
		p.once(0)
		if events := hook.events(ledger.AlertLate); len(events) > 0 {
			t.Fatalf("a new project tells of the past: %v", events)
		}

		// Go back to before the deadline. B's file came for it, and A's for the one before.
		day := 24 * time.Hour
		p.sql("UPDATE chute_deadlines SET judged = ?, opened = ?", due.Add(-day).UnixMicro(), due.Add(-day).UnixMicro())
		p.sql("UPDATE chute_runs SET started = ? WHERE file = 'b.csv'", due.Add(-time.Hour).UnixMicro())
		p.sql("UPDATE chute_runs SET started = ? WHERE file = 'old.csv'", due.Add(-day).UnixMicro())
		d := p.start()
		late := hook.await(ledger.AlertLate, "open")
		wantText(t, late.Partner+" "+late.Message, "a no file came by "+tokyo.Format("Mon 2006-01-02 15:04 JST"))
		p.awaitTold()
		d.kill()
		p.drop("copy.csv", payments("A1"))
		p.drop("bad.csv", "partner,id,amount\nA,A2,\n")
		p.once(1)
		hook.await(ledger.AlertLate, "open")
		p.start()
		p.drop("a.csv", payments("A2"))
		wantText(t, hook.await(ledger.AlertLate, "open", "resolved").Message, "a.csv was taken at")
	})
}

func TestADeadlinePassesWhileChuteRuns(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t)
	p := newProject(t, setup{top: notifying(hook), flow: `expect: [{match: "day_*.csv", by: "* * * * * *"}]`}, "A")
	s := p.startConsole()
	eventually(t, "the alert", func() bool { return len(hook.events(ledger.AlertLate)) > 0 })
	wantText(t, s.get("/metrics"), `chute_late_files{flow="pay"} 1`, `chute_alerts{kind="late"} 1`)
	p.flow = ""
	p.configure()
	p.running.signal(syscall.SIGHUP)
	p.running.await("alert resolved", "late")
}

func TestOnceTellsOfFilesThoughItGivesUpOnAnOutage(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t)
	p := newProject(t, setup{top: notifying(hook) + "destinations: {out: {to: outbox/today}}"}, "A")
	p.route("B", "destination", "out")
	p.write("outbox", "a file is in the folder's way")
	p.drop("1.csv", "partner,id,amount\nA,A1,\n")
	p.once(1)
	p.drop("2.csv", payments("B1"))
	p.must("runs", "dismiss", p.run("1.csv").ID)
	wantText(t, p.fails("run", "--once", "--timeout", "500ms"), "gave up delivering to destination out")
	hook.await(ledger.AlertFailed, "open", "resolved")
}
