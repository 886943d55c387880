package ledger

import (
	"context"
	"encoding/json"
	"time"

	"github.com/oklog/ulid/v2"
)

// Event is news of an alert, for the webhooks.
type Event struct {
	ID    string     `json:"id"`
	State EventState `json:"state"`
	At    Time       `json:"at"`
	Alert Alert      `json:"alert"`
}

// EventState says whether an event's alert is open.
type EventState string

// The states of an event.
const (
	Opened   EventState = "open"
	Resolved EventState = "resolved"
)

// Opened is the event of the alert's beginning.
func (a Alert) Opened() Event { return Event{ulid.Make().String(), Opened, Now(), a} }

// Resolved is the event of the alert's end. how can be empty.
func (a Alert) Resolved(how string) Event {
	now := Now()
	if a.Message = how; how == "" {
		a.Message = "over after " + now.Sub(a.Since.Time).Round(time.Second).String()
	}
	return Event{ulid.Make().String(), Resolved, now, a.Masked()}
}

// storedEvents is the body of a row of chute_events.
type storedEvents struct {
	Version int     `json:"version"`
	Events  []Event `json:"events"`
}

// alerting is a script that gathers events, to store them in one row.
type alerting struct {
	*script
	events []Event
}

func (l *Ledger) writeAlerts(ctx context.Context, do func(*alerting)) error {
	return l.write(ctx, func(s *script) { s.alert(do) })
}

func (s *script) alert(do func(*alerting)) {
	a := &alerting{script: s}
	do(a)
	if len(a.events) == 0 || s.err != nil {
		return
	}
	var body []byte
	body, s.err = json.Marshal(storedEvents{1, a.events})
	s.exec("INSERT INTO chute_events (made, items, body) VALUES (?, ?, ?)", Now(), len(a.events), string(body))
}

// Tell queues an event whose alert is not in the ledger.
func (l *Ledger) Tell(ctx context.Context, event Event) error {
	return l.writeAlerts(ctx, func(s *alerting) { s.events = append(s.events, event) })
}

// Span is the stored events above Told and up to Sending, which make one notification.
type Span struct {
	Told    int64 `db:"told"`
	Sending int64 `db:"sending"`
}

// NextSpan returns what a webhook is to be told next. Until Told, that stays
// the same, so that a repeat can be recognized.
func (l *Ledger) NextSpan(ctx context.Context, webhook string) (span Span, ok bool, err error) {
	const read = "SELECT told, sending FROM chute_webhooks WHERE hash = ?"
	if _, err = found(l.db.Get(ctx, &span, read, webhook)); err != nil || span.Sending > span.Told {
		return span, err == nil, err
	}
	var newest int64
	if err = l.db.Get(ctx, &newest, "SELECT coalesce(max(seq), 0) FROM chute_events"); err != nil || newest <= span.Told {
		return span, false, err
	}
	err = l.write(ctx, func(s *script) {
		s.exec(`INSERT INTO chute_webhooks (hash, told, sending) VALUES (?, 0, ?) ON CONFLICT (hash)
			DO UPDATE SET sending = excluded.sending WHERE chute_webhooks.sending = chute_webhooks.told`, webhook, newest)
		s.get(&span, read, webhook)
	})
	return span, err == nil, err
}

// Events gives each event of a span, in order.
func (l *Ledger) Events(ctx context.Context, span Span, each func(Event)) error {
	for after := span.Told; ; {
		var page []struct {
			Seq  int64
			Body string
		}
		err := l.db.Select(ctx, &page, "SELECT seq, body FROM chute_events WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT 32", after, span.Sending)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, row := range page {
			var stored storedEvents
			if err := json.Unmarshal([]byte(row.Body), &stored); err != nil {
				return err
			}
			for _, event := range stored.Events {
				each(event)
			}
			after = row.Seq
		}
	}
}

// Told records that a webhook has had a span.
func (l *Ledger) Told(ctx context.Context, webhook string, span Span) error {
	return l.write(ctx, func(s *script) {
		s.exec("UPDATE chute_webhooks SET told = sending WHERE hash = ? AND sending = ?", webhook, span.Sending)
	})
}

// ForgetEvents deletes the events that all these webhooks have had, and those made before a time.
func (l *Ledger) ForgetEvents(ctx context.Context, webhooks []string, before time.Time) error {
	var through, expired int64
	if err := l.db.Get(ctx, &through, "SELECT coalesce(max(seq), 0) FROM chute_events"); err != nil || through == 0 {
		return err
	}
	for _, webhook := range webhooks {
		var told int64
		if _, err := found(l.db.Get(ctx, &told, "SELECT told FROM chute_webhooks WHERE hash = ?", webhook)); err != nil {
			return err
		}
		through = min(through, told)
	}
	err := l.db.Get(ctx, &expired, `SELECT coalesce((SELECT seq - 1 FROM chute_events WHERE made >= ? ORDER BY seq LIMIT 1),
		(SELECT max(seq) FROM chute_events), 0)`, Time{before})
	if err != nil {
		return err
	}
	through = max(through, expired)
	if spent, err := found(l.db.Get(ctx, new(int), "SELECT 1 FROM chute_events WHERE seq <= ? LIMIT 1", through)); !spent {
		return err
	}
	return l.write(ctx, func(s *script) { s.exec("DELETE FROM chute_events WHERE seq <= ?", through) })
}

// Backlog is what waits to be announced.
type Backlog struct {
	Receipts int64 `db:"receipts"`
	Events   int64 `db:"events"`
}

// Backlog counts the receipts that are not yet published, and the events that some webhook has not had.
func (l *Ledger) Backlog(ctx context.Context) (backlog Backlog, err error) {
	err = l.db.Get(ctx, &backlog, `SELECT (SELECT CAST(coalesce(sum(items), 0) AS BIGINT) FROM chute_outbox) AS receipts,
		(SELECT CAST(coalesce(sum(items), 0) AS BIGINT) FROM chute_events) AS events`)
	return backlog, err
}
