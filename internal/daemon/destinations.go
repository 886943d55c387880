package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/dynamic/file"
	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
)

// refusal means that a destination has none of a delivery, and won't take it as things are.
type refusal struct{ id, reason string }

func (r *refusal) Error() string { return r.reason }

// lockout spaces out logins that a server refuses, which could lock the account.
type lockout struct {
	err   error
	rest  time.Duration
	until time.Time
}

func (l *lockout) note(err error, now time.Time) {
	if !errors.Is(err, folder.ErrLogin) {
		*l = lockout{}
		return
	}
	rest := min(max(2*l.rest, time.Minute), 30*time.Minute)
	*l = lockout{err, rest, now.Add(rest)}
}

// toDestination sends to a folder or a table, as today's definitions describe it.
func (w *writer) toDestination(ctx context.Context, pending []ledger.Delivery) ([]dynamic.Receipt, error) {
	settings := w.latest.Load().Destinations[w.lane.Destination]
	fits := func(d ledger.Delivery) bool { return settings != nil && settings.IsFolder() == (d.FileName != "") }
	if !fits(pending[0]) {
		return nil, w.misfit(pending[0])
	}
	if i := slices.IndexFunc(pending, func(d ledger.Delivery) bool { return !fits(d) }); i >= 0 {
		pending = pending[:i]
	}
	if settings != w.settings {
		if err := w.connect(settings); err != nil {
			return nil, err
		}
	}
	if time.Now().Before(w.lockout.until) {
		return nil, w.lockout.err
	}
	receipts, err := w.destination.Deliver(ctx, w.outgoing(pending))
	w.lockout.note(err, time.Now())
	if taken, ok := errors.AsType[*file.TakenError](err); ok {
		err = &refusal{taken.ID, taken.Error()}
	}
	if refused, ok := errors.AsType[*table.RefusedError](err); ok && refused.ID != "" {
		err = &refusal{refused.ID, refused.Error()}
	}
	w.misses.discard()
	if settings.IsFolder() {
		w.mentionRenamed(ctx, pending[:len(receipts)])
	} else if err := w.misses.count(pending[:len(receipts)]); err != nil {
		return nil, err
	}
	return receipts, err
}

func (w *writer) misfit(delivery ledger.Delivery) error {
	reason := fmt.Sprintf("the project no longer has a destination %s of that kind", w.lane.Destination)
	if w.spools.isUntried(delivery.ID()) || delivery.FileName != "" && delivery.Stage == string(file.Unstaged) {
		return &refusal{delivery.ID(), reason + "; put it back, or change the route"}
	}
	return &dynamic.DoubtError{ID: delivery.ID(), Reason: reason}
}

func (w *writer) connect(settings *project.Destination) error {
	if w.disconnect(); settings.IsFolder() {
		opened, err := settings.Open(&w.pools)
		if err == nil {
			w.settings, w.destination = settings, &file.Destination{Folder: opened, Journal: w.book, IfTaken: settings.IfTaken, Stager: w.stager()}
		}
		return err
	}
	opened, err := settings.OpenTable(table.Options{Rejected: w.misses.add, BeforeCommit: w.beforeCommit})
	if err == nil {
		w.settings, w.destination = settings, opened
	}
	return err
}

func (w *writer) stager() string {
	if epoch := w.book.Lease().Epoch; epoch != 0 {
		return fmt.Sprint("-", epoch)
	}
	return ""
}

// beforeCommit stops a writer that has been replaced. From here on its successor would meet its transaction.
func (w *writer) beforeCommit(id string) error {
	if err := w.book.Held(w.ctx); err != nil {
		return err
	}
	return w.misses.save(id)
}

func (w *writer) disconnect() {
	if closer, ok := w.destination.(io.Closer); ok {
		closer.Close()
	}
	w.settings, w.destination, w.lockout = nil, nil, lockout{}
}

// mentionRenamed warns of files that gave way to another of their name.
func (w *writer) mentionRenamed(ctx context.Context, sent []ledger.Delivery) {
	for _, delivery := range sent {
		if now, err := w.db.Ledger.Notes(ctx, []string{delivery.ID()}); err == nil && now[0].Name != delivery.FileName {
			w.log.Warn("a file's name was taken, so it got another", "run", delivery.RunID, "destination", w.lane.Destination,
				"file", record.Safe(now[0].Name))
		}
	}
}
