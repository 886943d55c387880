// Package restore backs up and moves a project's database, notices when its
// ledger is behind what was sent, and recovers what it can. docs/backup.md has the reasoning.
package restore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
)

// maxLooking bounds the requests to NATS while many queues are compared.
const maxLooking = 8

// Witness compares a ledger with what outlasts it: the archive's notes, the
// queues and the receipts. With an Await, it is a ledger.Witness.
type Witness struct {
	project *project.Project
	book    *ledger.Ledger
	nats    *queue.Client
	flows   []string
	notes   notes
	log     *slog.Logger

	round     atomic.Pointer[round]
	complaint sync.Once
}

// round is what has been found since the ledger was last in question.
type round struct {
	lineage ledger.Lineage
	tidy    func()

	surveying singleflight.Group
	surveyed  atomic.Bool
	empty     bool          // chute's stream had nothing at the survey
	seen      sync.Map      // of queues
	failedOn  atomic.Uint64 // one more than the connection on which NATS did not answer
}

// NewWitness makes one for a project. Only Evidence can do without NATS.
func NewWitness(p *project.Project, book *ledger.Ledger, nats *queue.Client, log *slog.Logger) *Witness {
	w := &Witness{project: p, book: book, nats: nats, notes: notesIn(p.ArchiveDir), log: log}
	for _, f := range p.Flows {
		w.flows = append(w.flows, f.Name)
	}
	return w
}

// Keep implements ledger.Witness.
func (w *Witness) Keep(life string, steps int64) {
	r := w.round.Load()
	if r == nil {
		return
	}
	if err := w.notes.write(note{ledger: r.lineage.ID, life: life, steps: steps}); err != nil {
		w.complaint.Do(func() {
			w.log.Warn("can't note the ledger's progress in the archive, so only NATS would show an older ledger to be behind", "err", err)
		})
		return
	}
	r.tidy()
}

// Begin implements ledger.Witness.
func (w *Witness) Begin(ctx context.Context, lineage ledger.Lineage) (evidence string, err error) {
	all, err := w.notes.read()
	if err != nil {
		return "", fmt.Errorf("read the archive: %w", err)
	}
	ahead, err := w.notesAhead(ctx, lineage, all)
	if err != nil {
		return "", err
	}
	r := &round{lineage: lineage, tidy: func() {}}
	if len(ahead) == 0 {
		own := slices.DeleteFunc(all, func(one note) bool { return one.ledger != lineage.ID })
		r.tidy = sync.OnceFunc(func() { w.notes.drop(own) })
	}
	w.round.Store(r)
	return describeNotes(lineage, ahead), nil
}

// notesAhead must be given notes that were read before the call, as other daemons go on.
func (w *Witness) notesAhead(ctx context.Context, lineage ledger.Lineage, all []note) (ahead []note, err error) {
	for _, one := range all {
		if one.ledger != lineage.ID && !lineage.Unused {
			continue // another project's
		}
		lags, stepped, err := w.book.Lags(ctx, one.life, one.steps)
		if err != nil {
			return nil, err
		}
		if lags {
			one.known = stepped
			ahead = append(ahead, one)
		}
	}
	return ahead, nil
}

func describeNotes(lineage ledger.Lineage, ahead []note) string {
	if len(ahead) == 0 {
		return ""
	}
	newest := slices.MaxFunc(ahead, func(a, b note) int { return a.written.Compare(b.written) })
	until := newest.written.UTC().Format(time.RFC3339)
	if newest.ledger != lineage.ID {
		return "this ledger is new, but another one worked with the same archive until " + until +
			" (if you have just changed from SQLite to PostgreSQL, bring that one over with: chute database move)"
	}
	return "the archive shows work until " + until + " that the ledger does not have"
}

// Look implements ledger.Witness. An outage of NATS must not hold up folders and
// tables, so it is passed over here. A queue's own writer insists.
func (w *Witness) Look(ctx context.Context, queues []string) (evidence string, err error) {
	r, epoch := w.round.Load(), w.nats.Epoch()
	if r.failedOn.Load() == epoch+1 {
		return "", nil
	}
	if evidence, err = w.Insist(ctx, queues...); err != nil && ctx.Err() == nil {
		if _, err := w.book.Lineage(ctx); err != nil {
			return "", err // it was the database that failed
		}
		r.failedOn.Store(epoch + 1)
	}
	return evidence, ctx.Err()
}

// Insist is Look, but fails if NATS does not answer.
func (w *Witness) Insist(ctx context.Context, queues ...string) (evidence string, err error) {
	r := w.round.Load()
	if !r.surveyed.Load() {
		// All share one answer, so that a silent server keeps them waiting only once.
		select {
		case answer := <-r.surveying.DoChan("", func() (any, error) { return w.survey(context.WithoutCancel(ctx), r) }):
			if answer.Val != "" || answer.Err != nil {
				return answer.Val.(string), answer.Err
			}
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	var unseen []string
	for _, name := range queues {
		if _, seen := r.seen.Load(name); !seen && (!r.empty || !w.nats.Owns(name)) {
			unseen = append(unseen, name)
		}
	}
	if len(unseen) == 0 {
		return "", nil
	}
	slices.Sort(unseen)
	if evidence, err = w.compareQueues(ctx, r, slices.Compact(unseen)); err == nil {
		r.failedOn.Store(0)
	}
	return evidence, err
}

// survey compares the receipts, and every queue that the ledger knows.
func (w *Witness) survey(ctx context.Context, r *round) (evidence string, err error) {
	if r.surveyed.Load() {
		return "", nil
	}
	end, err := w.nats.End(ctx)
	if err != nil {
		return "", err
	}
	reached, err := w.book.Reached(ctx, end.Store)
	if err != nil {
		return "", err
	}
	queues, err := w.book.Queues(ctx)
	if err != nil {
		return "", err
	}
	// After a clean stop the stream ends where the ledger does, which answers for all its queues.
	queues = slices.DeleteFunc(queues, func(name string) bool {
		settled := reached == end.Sequence && w.nats.Owns(name)
		if settled {
			r.seen.Store(name, true)
		}
		return settled
	})
	if evidence, err = w.compareQueues(ctx, r, queues); evidence == "" && err == nil {
		evidence, err = w.compareReceipts(ctx, r.lineage)
	}
	if evidence == "" && err == nil {
		r.empty = end.Sequence == 0
		r.surveyed.Store(true)
		r.failedOn.Store(0)
	}
	return evidence, err
}

// compareQueues looks at each one's last delivery. That is enough, as a
// delivery is in the ledger before it is sent, and they are sent in order.
func (w *Witness) compareQueues(ctx context.Context, r *round, queues []string) (evidence string, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxLooking)
	for _, name := range queues {
		group.Go(func() error {
			last, ok, err := w.nats.LastOn(ctx, name)
			explained := !ok
			if ok {
				explained, err = w.book.Explains(ctx, last.ID, name, last.Last)
			}
			switch {
			case err != nil:
				return err
			case !explained:
				return &ledger.BehindError{Evidence: record.Safe(fmt.Sprintf(
					"the queue %s ends at sequence %d with delivery %s, which the ledger does not have", name, last.Last.Sequence, last.ID))}
			}
			r.seen.Store(name, true)
			return nil
		})
	}
	err = group.Wait()
	if behind, ok := errors.AsType[*ledger.BehindError](err); ok {
		return behind.Evidence, nil
	}
	return "", err
}
