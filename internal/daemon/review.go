package daemon

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/chute/chute/internal/ledger"
)

const (
	lookingForUnread = "looking for queues that nobody reads"
	// keepEvents is how long events wait for a webhook that takes none.
	keepEvents = 7 * 24 * time.Hour
)

// reviewer logs alerts as they come and go, and ends the outages that no daemon
// sees any more. So an alert outlasts a restart, and needs no owner.
type reviewer struct {
	*Daemon
	known map[string]reviewed // by id
}

type reviewed struct {
	ledger.Alert
	missed int // looks in a row without a sighting
}

func (r *reviewer) review(ctx context.Context, book *ledger.Ledger) error {
	open, err := book.OpenAlerts(ctx)
	// No sighting can be recorded while the database is away.
	trusted := err == nil && r.databaseProblem() == nil
	now := make(map[string]reviewed, len(open))
	var over []ledger.Alert
	for _, alert := range open {
		was, known := r.known[alert.ID]
		if !known {
			r.logAlert(alert)
		}
		is := reviewed{Alert: alert}
		if known && trusted && was.Sightings == alert.Sightings && alert.Kind != ledger.AlertLate && alert.Kind != ledger.AlertUnread {
			is.missed = was.missed + 1
		}
		if now[alert.ID] = is; is.missed >= looks {
			over = append(over, alert)
		}
	}
	for id, was := range r.known {
		if _, still := now[id]; err != nil {
			now[id] = reviewed{Alert: was.Alert}
		} else if !still {
			r.logResolved(was.Alert)
		}
	}
	if r.known = now; err == nil && len(over) > 0 {
		err = book.EndUnsighted(ctx, over)
	}
	if err != nil {
		return err
	}
	var webhooks []string
	for _, webhook := range r.Project().Notify {
		webhooks = append(webhooks, webhook.Hash())
	}
	return book.ForgetEvents(ctx, webhooks, time.Now().Add(-keepEvents))
}

func (d *Daemon) logAlert(alert ledger.Alert) {
	d.log.Warn("alert opened", "kind", alert.Kind, "subject", alert.Subject, "reason", alert.Message)
}

func (d *Daemon) logResolved(alert ledger.Alert) {
	d.log.Info("alert resolved", "kind", alert.Kind, "subject", alert.Subject)
}

func (s *shift) findUnread(ctx context.Context, book *ledger.Ledger) error {
	patience := s.project.Alerts.UnreadFor()
	if patience == 0 {
		return book.SetAlerts(ctx, ledger.AlertUnread, nil)
	}
	queues, err := book.Queues(ctx)
	if err != nil || len(queues) == 0 || s.broker.Outage() != nil {
		return err
	}
	unread, err := s.broker.Unread(ctx, queues, time.Now().Add(-patience))
	if err != nil {
		return err
	}
	alerts := make([]ledger.Alert, len(unread))
	for i, queue := range unread {
		cause := "no consumer's filter covers it; make a durable consumer, or mend the route's queue"
		if queue.Consumer != "" {
			cause = "the consumer " + queue.Consumer + " has not fetched them; see whether its program is running"
		}
		message := fmt.Sprintf("messages have waited since %s, and %s", queue.Since.UTC().Format("2006-01-02 15:04 MST"), cause)
		alerts[i] = ledger.Alert{Kind: ledger.AlertUnread, Subject: queue.Queue, Message: message}
	}
	return book.SetAlerts(ctx, ledger.AlertUnread, alerts)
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
