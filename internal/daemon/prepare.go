package daemon

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/lookup"
)

// Small files are prepared side by side, and share one ledger commit.
const (
	batchFiles = 256
	batchBytes = 4 << 20
)

// preparer turns one flow's runs into deliveries, in the order of taking.
type preparer struct {
	*Daemon
	flow         *project.Flow
	pin, pinHash string
	pinned       time.Time
	wake         bell
	// book is the ledger under the flow's lease, or nil while another daemon has that.
	book atomic.Pointer[ledger.Ledger]
	// swept is true once this shift has looked at the flow's holds.
	swept bool
}

func (p *preparer) run(ctx context.Context, book *ledger.Ledger) {
	p.book.Store(book)
	defer p.book.Store(nil)
	for ctx.Err() == nil {
		var runs []ledger.Run
		_ = p.outages.retry(ctx, "preparing files of flow "+p.flow.Name, func() (err error) { // it fails only when ctx ends
			if runs, err = p.db.Ledger.Todo(ctx, p.flow.Name, batchFiles); err != nil || len(runs) == 0 {
				return err
			}
			if runs, err = p.together(ctx, runs); err != nil {
				return err
			}
			return p.prepare(ctx, runs)
		})
		if len(runs) == 0 {
			select {
			case <-ctx.Done():
			case <-p.wake:
			}
		}
	}
}

// firstBatch ends before a repeated name, as the later file may be the earlier one grown.
func firstBatch(runs []ledger.Run) []ledger.Run {
	names, size := map[[2]string]bool{}, int64(0)
	for i, run := range runs {
		name := [2]string{run.Folder, run.File}
		if size += run.Size; names[name] || i == batchFiles || i > 0 && size > batchBytes {
			return runs[:i]
		}
		names[name] = true
	}
	return runs
}

func (p *preparer) prepare(ctx context.Context, runs []ledger.Run) (err error) {
	if time.Since(p.pinned) > ledger.PinLasts {
		if _, err = p.db.Ledger.Pin(ctx, p.pin); err != nil {
			return err
		}
		p.pinned = ledger.Now().Time
	}
	routes, err := p.db.Finder(ctx, p.flow)
	if err != nil {
		return err
	}
	maxPayload := sync.OnceValues(func() (int, error) { return p.broker.MaxPayload(ctx) })
	var verdicts []verdict
	for len(runs) > 0 { // only a zip takes more than one batch
		more, err := p.examine(ctx, firstBatch(runs), routes, maxPayload)
		if verdicts, runs = append(verdicts, more...), runs[len(more):]; err != nil {
			for _, v := range verdicts {
				p.withdrawAllBut(ctx, v, nil)
			}
			return err
		}
	}
	failTogether(verdicts)
	return p.place(ctx, verdicts)
}

// examine reads a batch of files side by side. Their messages are kept as far as there is room.
func (p *preparer) examine(ctx context.Context, runs []ledger.Run, routes lookup.Finder, maxPayload func() (int, error)) ([]verdict, error) {
	attempts, verdicts := make([]*attempt, len(runs)), make([]verdict, 0, len(runs))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	tables := p.tables(ctx)
	for i, run := range runs {
		attempts[i] = p.newAttempt(run, maxPayload)
		defer attempts[i].discard()
		group.Go(func() error { return attempts[i].read(groupCtx, routes, tables) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	terms, err := p.admit(ctx, attempts)
	if err != nil {
		return nil, err
	}
	// A daemon that was frozen must not replace the error reports of its successor.
	if slices.ContainsFunc(attempts, func(a *attempt) bool { return a.report.Faults > 0 || a.run.Version > 0 }) {
		if err := p.book.Load().Held(ctx); err != nil {
			return nil, err
		}
	}
	for _, a := range attempts {
		pass, err := a.conclude(terms)
		if err != nil {
			return verdicts, err
		}
		kept, err := a.keep()
		if verdicts = append(verdicts, a.offer(pass, kept)); err != nil {
			return verdicts, err
		}
	}
	return verdicts, nil
}

// admit makes sure that each queue of the batch has a stream, and learns its terms.
func (p *preparer) admit(ctx context.Context, attempts []*attempt) (map[string]queue.Terms, error) {
	var names []queue.Name
	bySubject := map[string]queue.Terms{}
	for _, a := range attempts {
		for _, name := range a.queues() {
			if _, ok := bySubject[name.Subject]; !ok {
				names, bySubject[name.Subject] = append(names, name), queue.Terms{}
			}
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	// Waiting here spares the files from being read again at each try.
	var terms []queue.Terms
	err := p.outages.retry(ctx, "preparing files of flow "+p.flow.Name, func() (err error) {
		terms, err = p.broker.Admit(ctx, names)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		bySubject[name.Subject] = terms[i]
	}
	return bySubject, nil
}

// place commits the passes, and hands what they made to the writers.
func (p *preparer) place(ctx context.Context, verdicts []verdict) error {
	passes, lanes := make([]ledger.Pass, len(verdicts)), map[ledger.Lane]bool{}
	for i, v := range verdicts {
		passes[i] = v.Pass
		for _, lane := range v.lanes {
			lanes[lane] = true
		}
	}
	rules := ledger.Rules{Window: time.Duration(*p.flow.Duplicates), Strict: p.flow.Order == flow.OrderStrict}
	var placed []ledger.Placed
	err := p.outages.retry(ctx, "recording prepared files", func() (err error) {
		// The messages are here, so this daemon should send them. It asks before another can see them.
		if err = p.writers.take(ctx, slices.Collect(maps.Keys(lanes)), true); err == nil {
			placed, err = p.book.Load().Place(ctx, rules, passes)
		}
		return err
	})
	for i, v := range verdicts {
		var pending []ledger.Delivery
		if err == nil {
			pending = placed[i].Pending
		}
		p.withdrawAllBut(ctx, v, pending)
		for _, delivery := range pending {
			p.Progress.MessagesDue.Add(delivery.Messages)
		}
	}
	// Even a pass that seems stale or unrecorded may have been committed, its answer lost.
	p.writers.wake(slices.Collect(maps.Keys(lanes)))
	if err == nil {
		p.noteRested(placed)
	}
	return err
}

func (d *Daemon) noteRested(placed []ledger.Placed) {
	for _, one := range placed {
		if !one.Stale && one.Run.State != ledger.Working {
			d.rested(one.Run)
		}
	}
}
