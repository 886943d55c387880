package daemon

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/trigger"
)

// looks is how many times in a row a trouble is seen before it is an alert, and
// missed before that ends. Counting them, and not time, allows for a frozen process.
const looks = 6

// watch is what a daemon keeps of its alerts, from Open to Close.
type watch struct {
	serving, stopping, reloadRefused atomic.Bool

	chores     outages // of announcing, which must hold up no stop
	database   databaseWatch
	publishing sync.Mutex // receipts

	mu       sync.Mutex
	triggers map[ledger.Source]trigger.Health
	disks    []Disk
	space    []ledger.Alert
	webhooks map[string]ledger.Alert // that are failing, by hash
}

// startWatch needs the data folder, but not the database.
func (d *Daemon) startWatch() {
	w := &d.watch
	w.chores = outages{log: d.log, current: map[string]*outage{}}
	w.triggers, w.webhooks = map[ledger.Source]trigger.Health{}, map[string]ledger.Alert{}
	d.recallDatabaseOutage()
	w.database.crew = newCrew(context.Background())
	w.database.Go(func() { d.watchDatabase(w.database.ctx) })
}

func (d *Daemon) stopWatch() {
	if d.watch.database.crew != nil {
		d.watch.database.stop()
	}
}

// glance is the time between two looks.
func (d *Daemon) glance() time.Duration {
	return max(d.Project().Alerts.Patience()/looks, 10*time.Millisecond)
}

// rest reports whether it got to the end of the pause.
func rest(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err() == nil
}

// Observe implements trigger.Observer.
func (in *intake) Observe(health *trigger.Health) {
	in.watch.mu.Lock()
	defer in.watch.mu.Unlock()
	if delete(in.watch.triggers, in.source); health != nil {
		in.watch.triggers[in.source] = *health
	}
}

type alertKey struct {
	kind    ledger.AlertKind
	subject string
}

// watchOwn puts in the ledger what only this daemon can see. Doing so also shows whether the database takes writes.
func (s *shift) watchOwn(ctx context.Context) {
	s.watch.serving.Store(true)
	s.Go(func() { s.watchSpace(ctx) })
	seen := map[alertKey]int{}
	for more := true; more; more = rest(ctx, s.glance()) {
		var lasting, recent []ledger.Alert
		next := map[alertKey]int{}
		for _, alert := range s.troubles() {
			key := alertKey{alert.Kind, alert.Subject}
			if _, twice := next[key]; twice {
				continue
			}
			if next[key] = 0; alert.Message != "" {
				next[key] = seen[key] + 1
			}
			if next[key] > looks || alert.Kind == ledger.AlertSpace {
				lasting = append(lasting, alert)
			} else {
				recent = append(recent, alert)
			}
		}
		// All work fails while the database is away, and none of that deserves an alert of its own.
		if s.watch.database.probe(ctx, func() error { return s.db.Ledger.Sight(ctx, lasting, recent) }) == nil {
			seen = next
		}
	}
}

// troubles lists what is wrong just now. One without a message is not known to be over.
func (d *Daemon) troubles() (alerts []ledger.Alert) {
	natsDown := d.broker.Outage()
	if natsDown != nil {
		alerts = append(alerts, ledger.Alert{Kind: ledger.AlertNATS, Subject: d.stores.NATS.String(), Message: natsDown.Error()})
	}
	for _, pause := range slices.Concat(d.outages.list(), d.watch.chores.list()) {
		alert := d.alertOf(pause)
		if !pause.ofDatabase() && (natsDown == nil || alert.Kind != ledger.AlertReceipts && pause.doing != lookingForUnread) {
			alerts = append(alerts, alert)
		}
	}
	d.watch.mu.Lock()
	defer d.watch.mu.Unlock()
	for source, health := range d.watch.triggers {
		if health.Problem != "" || health.Listed.IsZero() {
			alerts = append(alerts, ledger.Alert{Kind: ledger.AlertSource, Subject: source.Flow + ": " + source.Trigger, Flow: source.Flow, Message: health.Problem})
		}
	}
	return slices.Concat(alerts, d.watch.space, slices.Collect(maps.Values(d.watch.webhooks)))
}

// alertOf gives all queues one alert, as what stops one mostly stops thousands.
func (d *Daemon) alertOf(p pause) ledger.Alert {
	alert := ledger.Alert{Kind: ledger.AlertStalled, Subject: p.doing, Message: p.err.Error(), Since: ledger.Time{Time: p.since}}
	if name, ok := strings.CutPrefix(p.doing, delivering(ledger.Lane{})); ok {
		alert.Kind, alert.Subject = ledger.AlertDestination, name
	} else if flow, ok := strings.CutPrefix(p.doing, publishingReceipts); ok {
		alert.Kind, alert.Subject, alert.Flow = ledger.AlertReceipts, flow, flow
	} else if strings.HasPrefix(p.doing, "delivering to ") {
		alert.Kind, alert.Subject, alert.Message = ledger.AlertNATS, d.stores.NATS.String(), p.doing+": "+alert.Message
	}
	return alert
}

// announce runs in one daemon at a time. Waking after its lease has gone, it can repeat a notification, under the same id, and nothing else.
func (s *shift) announce(ctx context.Context, book *ledger.Ledger) {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	regularly := func(interval time.Duration, doing string, do func(context.Context, *ledger.Ledger) error) {
		jobs.Go(func() { s.watch.chores.every(ctx, interval, doing, func() error { return do(ctx, book) }) })
	}
	jobs.Go(func() { s.keepPublishing(ctx, book) })
	for _, webhook := range s.project.Notify {
		jobs.Go(func() { s.keepTelling(ctx, book, webhook) })
	}
	regularly(min(s.glance(), 2*time.Second), "looking for late files", s.judgeDeadlines)
	regularly(min(max(s.project.Alerts.UnreadFor()/4, s.glance()), time.Minute), lookingForUnread, s.findUnread)
	regularly(s.glance(), "reviewing the alerts", (&reviewer{Daemon: s.Daemon}).review)
}

// windUp ends the work of a daemon that does not stay, once all runs are at rest.
// What no webhook takes now is sent by a later run, and fails nothing.
func (s *shift) windUp(ctx context.Context) error {
	book := s.db.Ledger
	published := s.publishAll(ctx, book)
	if err := s.findUnread(ctx, book); err != nil {
		s.log.Warn("could not look for queues that nobody reads", "err", safe(err))
	}
	return errors.Join(published, s.tellOnce(ctx, book))
}

// abandon is windUp for a daemon that has given up on an outage. One destination
// that stays down must not keep everything else from being told, run after run.
func (s *shift) abandon(ctx context.Context) {
	if s.databaseProblem() != nil || s.member.ended.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, shutdownPatience)
	defer cancel()
	s.publishBriefly(ctx, s.db.Ledger)
	_ = s.tellOnce(ctx, s.db.Ledger) // the outage is the error to report
}

func (s *shift) tellOnce(ctx context.Context, book *ledger.Ledger) error {
	err := errors.Join(s.judgeDeadlines(ctx, book), book.SetAlerts(ctx, ledger.AlertSpace, s.measureSpace(ctx)), s.endDatabaseOutage(ctx))
	s.tellAll(ctx, book)
	return errors.Join(err, (&reviewer{Daemon: s.Daemon}).review(ctx, book))
}
