package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/record"
)

// AlertKind says what is wrong. docs/runbook.md says what to do about each.
type AlertKind string

// The kinds of alert.
const (
	AlertFailed      AlertKind = "failed"      // a run
	AlertHeld        AlertKind = "held"        // a run
	AlertLate        AlertKind = "late"        // a file of `expect`
	AlertUnread      AlertKind = "unread"      // a queue
	AlertDatabase    AlertKind = "database"    // it can't be written, so this is never in the ledger
	AlertNATS        AlertKind = "nats"        // it is out of reach, or takes no messages
	AlertSource      AlertKind = "source"      // a trigger's folder or server
	AlertDestination AlertKind = "destination" // a folder or a table
	AlertStalled     AlertKind = "stalled"     // any other work that keeps failing
	AlertSpace       AlertKind = "space"       // a disk or a stream is nearly full
	AlertReceipts    AlertKind = "receipts"    // a flow's can't be published
	AlertWebhook     AlertKind = "webhook"     // it takes no notifications
)

// AlertKinds lists them all.
var AlertKinds = []AlertKind{
	AlertFailed, AlertHeld, AlertLate, AlertUnread, AlertDatabase, AlertNATS,
	AlertSource, AlertDestination, AlertStalled, AlertSpace, AlertReceipts, AlertWebhook,
}

// OfRun reports whether the alert's subject is a run's id.
func (k AlertKind) OfRun() bool { return k == AlertFailed || k == AlertHeld }

// Alert is something that needs a person. Only one with a given kind and
// subject is open at a time. Its texts are masked, and have one line each.
type Alert struct {
	ID        string    `db:"id" json:"id"`
	Kind      AlertKind `db:"kind" json:"kind"`
	Subject   string    `db:"subject" json:"subject"` // such as a queue, a folder or a run
	Flow      string    `db:"flow" json:"flow,omitempty"`
	Partner   string    `db:"partner" json:"partner,omitempty"`
	File      string    `db:"file" json:"file,omitempty"`
	Message   string    `db:"message" json:"message"`
	Since     Time      `db:"since" json:"since"`
	Sightings int64     `db:"sightings" json:"-"`
}

const longestAlertText = 600 // characters

// Masked returns the alert with its texts as they are stored and shown.
func (a Alert) Masked() Alert {
	for _, text := range []*string{&a.Subject, &a.Partner, &a.File, &a.Message} {
		// Masking comes first, as a cut could hide that digits are a card's.
		line, _, _ := strings.Cut(*text, "\n")
		if *text = record.Safe(line); len([]rune(*text)) > longestAlertText {
			*text = string([]rune(*text)[:longestAlertText]) + "…"
		}
	}
	return a
}

// Begun returns a new alert, masked, with its ID and Since.
func (a Alert) Begun() Alert {
	a.ID, a.Since = ulid.Make().String(), Time{cmp.Or(a.Since, Now()).UTC().Truncate(time.Microsecond)}
	return a.Masked()
}

const notOfRuns = "kind IN ('late', 'unread', 'nats', 'source', 'destination', 'stalled', 'space', 'receipts', 'webhook')"

// OpenAlerts lists, oldest first, what any daemon has found, but for failed and held runs.
func (l *Ledger) OpenAlerts(ctx context.Context) (alerts []Alert, err error) {
	err = l.db.Select(ctx, &alerts, "SELECT * FROM chute_alerts WHERE "+notOfRuns+" ORDER BY since, id")
	return alerts, err
}

// Sight counts a sighting of each alert that is open. Of the others, it opens those that are lasting.
func (l *Ledger) Sight(ctx context.Context, lasting, recent []Alert) error {
	return l.writeAlerts(ctx, func(s *alerting) {
		for i, alert := range slices.Concat(lasting, recent) {
			alert = alert.Masked()
			if s.exec("UPDATE chute_alerts SET sightings = sightings + 1, message = coalesce(nullif(?, ''), message) WHERE kind = ? AND subject = ?",
				alert.Message, alert.Kind, alert.Subject) == 0 && i < len(lasting) {
				s.raise(alert)
			}
		}
	})
}

// EndUnsighted ends those of the open alerts that have had no sighting since they were read.
func (l *Ledger) EndUnsighted(ctx context.Context, alerts []Alert) error {
	return l.writeAlerts(ctx, func(s *alerting) {
		for _, alert := range alerts {
			if s.get(new(int), "SELECT 1 FROM chute_alerts WHERE kind = ? AND subject = ? AND id = ? AND sightings = ?",
				alert.Kind, alert.Subject, alert.ID, alert.Sightings) {
				s.end(alert.Kind, alert.Subject, "")
			}
		}
	})
}

// SetAlerts makes these the only open alerts of their kind.
func (l *Ledger) SetAlerts(ctx context.Context, kind AlertKind, alerts []Alert) error {
	var subjects []string
	if err := l.db.Select(ctx, &subjects, "SELECT subject FROM chute_alerts WHERE kind = ?", kind); err != nil {
		return err
	}
	over := map[string]bool{}
	for _, subject := range subjects {
		over[subject] = true
	}
	var fresh []Alert
	for _, alert := range alerts {
		alert = alert.Masked()
		if _, open := over[alert.Subject]; open {
			over[alert.Subject] = false
		} else {
			fresh = append(fresh, alert)
		}
	}
	if subjects = slices.DeleteFunc(subjects, func(subject string) bool { return !over[subject] }); len(subjects)+len(fresh) == 0 {
		return nil
	}
	return l.writeAlerts(ctx, func(s *alerting) {
		for _, subject := range subjects {
			s.end(kind, subject, "")
		}
		for _, alert := range fresh {
			s.raise(alert)
		}
	})
}

// raise opens an alert, unless it is open.
func (s *alerting) raise(a Alert) {
	a = a.Begun()
	if s.exec(`INSERT INTO chute_alerts (kind, subject, id, flow, partner, file, message, since) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO NOTHING`, a.Kind, a.Subject, a.ID, a.Flow, a.Partner, a.File, a.Message, a.Since) == 1 {
		s.events = append(s.events, a.Opened())
	}
}

// end closes an alert, if it is open.
func (s *alerting) end(kind AlertKind, subject, how string) {
	var alert Alert
	if s.get(&alert, "DELETE FROM chute_alerts WHERE kind = ? AND subject = ? RETURNING *", kind, subject) {
		s.events = append(s.events, alert.Resolved(how))
	}
}

// alertOf keeps a run's alert in step with it. A run that is held again, as
// it can be at each start, has its alert already.
func (s *alerting) alertOf(run Run) {
	if run.Todo {
		return
	}
	troubled := run.Outcome == Failed || run.Outcome == Held
	for _, kind := range []AlertKind{AlertFailed, AlertHeld} {
		// Only a run that was prepared before, or decided on, can have one.
		if string(kind) != string(run.Outcome) && run.Version > 1 && (troubled || run.State != Working) {
			s.end(kind, run.ID, fmt.Sprintf("the run is now %s", run.Outcome))
		}
	}
	if troubled {
		s.raise(Alert{Kind: AlertKind(run.Outcome), Subject: run.ID, Flow: run.Flow, Partner: run.Partner, File: run.Path(), Message: run.Error})
	}
}
