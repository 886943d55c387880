package daemon

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/trigger"
	"github.com/chute/chute/wait"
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
	for more := true; more; more = wait.For(ctx, s.glance()) == nil {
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
