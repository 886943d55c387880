package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/notify"
	"github.com/chute/chute/wait"
)

// databaseWatch reports the one outage that can't go through the ledger.
// Each daemon posts its own, and notes in its data folder who has been told.
type databaseWatch struct {
	*crew

	probing sync.Mutex
	began   time.Time // of the probe that is under way
	err     error     // of the last one

	noting sync.Mutex
	note   *outageNote // nil if no outage has been reported
}

type outageNote struct {
	Version int          `json:"version"`
	Event   ledger.Event `json:"event"`
	Told    []string     `json:"told"` // hashes of webhooks
}

func (w *databaseWatch) probe(ctx context.Context, write func() error) error {
	w.probing.Lock()
	w.began = time.Now()
	w.probing.Unlock()
	err := write()
	w.probing.Lock()
	defer w.probing.Unlock()
	if w.began = (time.Time{}); ctx.Err() == nil {
		w.err = err
	}
	return err
}

// databaseProblem says why the database can't be used, if it can't.
func (d *Daemon) databaseProblem() error {
	for _, pause := range d.outages.list() {
		if pause.ofDatabase() {
			return pause.err
		}
	}
	w := &d.watch.database
	w.probing.Lock()
	defer w.probing.Unlock()
	if w.err == nil && !w.began.IsZero() && time.Since(w.began) > max(2*d.glance(), 5*time.Second) {
		return errors.New("a write has had no answer; look at the server, and for a transaction that holds a lock")
	}
	return w.err
}

func (d *Daemon) watchDatabase(ctx context.Context) {
	w := &d.watch.database
	var tellers *crew
	stopTellers := func() {
		if tellers != nil {
			tellers.stop()
		}
		tellers = nil
	}
	defer stopTellers()
	for seen := 0; wait.For(ctx, d.glance()) == nil; {
		problem := d.databaseProblem()
		if problem == nil {
			if seen = 0; d.watch.serving.Load() {
				stopTellers()
				_ = d.endDatabaseOutage(ctx) // the next look tries again
			}
			continue
		}
		if seen++; seen > looks && tellers == nil {
			event := d.beginDatabaseOutage(problem, time.Now().Add(-time.Duration(seen)*d.glance()))
			tellers = newCrew(ctx)
			for _, webhook := range d.Project().Notify {
				if telling := tellers.ctx; !w.hasTold(webhook) {
					tellers.Go(func() { d.tellDirectly(telling, webhook, event) })
				}
			}
		}
	}
}

func (d *Daemon) outageFile() string { return filepath.Join(d.stores.DataDir, "outage.json") }

// recallDatabaseOutage takes over the one that the last daemon here left open.
func (d *Daemon) recallDatabaseOutage() {
	var note outageNote
	if text, err := os.ReadFile(d.outageFile()); err == nil && json.Unmarshal(text, &note) == nil && note.Version == 1 {
		d.watch.database.note = &note
	}
}

func (d *Daemon) beginDatabaseOutage(problem error, since time.Time) ledger.Event {
	w := &d.watch.database
	w.noting.Lock()
	defer w.noting.Unlock()
	if w.note == nil {
		subject := fmt.Sprintf("%s, from %s", d.stores.Database, hostname())
		alert := ledger.Alert{Kind: ledger.AlertDatabase, Subject: subject, Message: problem.Error(), Since: ledger.Time{Time: since}}.Begun()
		w.note = &outageNote{Version: 1, Event: alert.Opened()}
		d.logAlert(alert)
		d.saveOutageNote()
	}
	return w.note.Event
}

// saveOutageNote may fail, as a full disk can be the outage. A restart then tells of it again.
func (d *Daemon) saveOutageNote() {
	if text, err := json.Marshal(d.watch.database.note); err == nil && os.WriteFile(d.outageFile()+".new", text, 0o600) == nil {
		_ = os.Rename(d.outageFile()+".new", d.outageFile())
	}
}

func (w *databaseWatch) hasTold(webhook notify.Webhook) bool {
	w.noting.Lock()
	defer w.noting.Unlock()
	return w.note == nil || slices.Contains(w.note.Told, webhook.Hash())
}

func (d *Daemon) tellDirectly(ctx context.Context, webhook notify.Webhook, event ledger.Event) {
	digest := notify.Digest{For: webhook, Project: d.Project().Name()}
	digest.Add(event)
	notification, wanted := digest.Notification()
	for pauses := (notify.Pauses{}); wanted; {
		failure := webhook.Post(ctx, notification)
		if failure == nil {
			break
		}
		if wait.For(ctx, pauses.After(failure)) != nil {
			return
		}
	}
	w := &d.watch.database
	w.noting.Lock()
	defer w.noting.Unlock()
	if w.note != nil {
		w.note.Told = append(w.note.Told, webhook.Hash())
		d.saveOutageNote()
	}
}

// endDatabaseOutage gives the cause again, for a webhook that was out of reach too.
func (d *Daemon) endDatabaseOutage(ctx context.Context) error {
	w := &d.watch.database
	w.noting.Lock()
	defer w.noting.Unlock()
	if w.note == nil {
		return nil
	}
	alert := w.note.Event.Alert
	end := alert.Resolved(alert.Resolved("").Alert.Message + "; the error was: " + alert.Message)
	end.ID = w.note.Event.ID + "E" // a crash just here repeats it
	if err := d.db.Ledger.Tell(ctx, end); err != nil {
		return err
	}
	w.note = nil
	d.logResolved(alert)
	if err := os.Remove(d.outageFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
