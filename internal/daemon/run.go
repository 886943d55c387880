package daemon

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/trigger"
)

// shutdownPatience is how long files that are already taken may go on after a stop.
const shutdownPatience = 20 * time.Second

// Run works until stop is closed, and then finishes the files that it has
// taken, for a while. Ending ctx stops it at once. Each value on reload makes
// it read the project again.
func (d *Daemon) Run(ctx context.Context, stop <-chan struct{}, reload <-chan struct{}) error {
	for {
		if err := d.serve(ctx, stop, reload); !errors.Is(err, errUnseated) {
			return err
		}
		d.log.Warn("standing by", "reason", errUnseated)
		d.spools.clear() // the other daemon may send any of these
		if !d.standBy(ctx, stop) {
			return nil
		}
	}
}

var errUnseated = errors.New("another chute daemon is using this database; this one goes on when that one stops")

// standBy waits until the database is this daemon's again, unless it is stopped first.
func (d *Daemon) standBy(ctx context.Context, stop <-chan struct{}) (seated bool) {
	waiting := newCrew(ctx)
	defer waiting.stop()
	waiting.Go(func() {
		select {
		case <-stop:
			waiting.cancel()
		case <-waiting.ctx.Done():
		}
	})
	err := d.outages.retry(waiting.ctx, "waiting for the database", func() error {
		if taken, err := d.seat.Take(waiting.ctx); taken || err != nil {
			return err
		}
		return errUnseated
	})
	return err == nil
}

// serve runs the writers, and one shift after another.
func (d *Daemon) serve(ctx context.Context, stop, reload <-chan struct{}) error {
	defer d.startWriters(ctx).stop()
	for {
		next, err := d.runShift(ctx, stop, reload)
		if next == nil {
			return err
		}
		d.project = next
		d.latest.Store(next)
		d.log.Info("reloaded the definitions")
	}
}

// runShift works with one set of definitions, and returns the next if there is one.
func (d *Daemon) runShift(ctx context.Context, stop, reload <-chan struct{}) (*project.Project, error) {
	s, err := d.startShift(ctx)
	if err != nil {
		return nil, err
	}
	defer s.stop()
	s.tend()
	unseated := newBell()
	s.Go(func() { s.watchSeat(unseated) })
	takers, failed := newCrew(ctx), make(chan error, 1)
	defer takers.stop()
	triggers, err := s.triggers(takers.ctx)
	if err != nil {
		return nil, err
	}
	for _, t := range triggers {
		takers.Go(func() {
			if err := t.Run(takers.ctx); err != nil && takers.ctx.Err() == nil {
				select {
				case failed <- err:
				default:
				}
			}
		})
	}
	d.log.Info("ready", "flows", len(d.project.Flows), "database", d.project.Database.String(), "nats", cmp.Or(d.broker.localURL(), d.stores.NATS.String()))
	if d.asker != nil {
		d.asker <- nil
		d.asker = nil
	}
	for {
		select {
		case <-ctx.Done():
			return nil, nil
		case err := <-failed:
			return nil, err
		case <-unseated:
			return nil, errUnseated
		case <-reload:
			if next, err := d.reloaded(ctx); err == nil {
				return next, nil
			}
		case answer := <-d.reloads:
			next, err := d.reloaded(ctx)
			if err == nil {
				d.asker = answer
				return next, nil
			}
			answer <- err
		case <-stop:
			d.log.Info("stopping")
			takers.stop()
			brief, cancel := context.WithTimeout(ctx, shutdownPatience)
			defer cancel()
			if d.awaitRest(brief, time.Second) != nil {
				d.log.Info("unfinished runs will go on at the next start")
			}
			return nil, nil
		}
	}
}

// Once finishes what was interrupted, takes what is in the folders, releases
// what can be released, and returns when all has come to rest. It gives up on
// what stays out of reach for longer than patience.
func (d *Daemon) Once(ctx context.Context, patience time.Duration) error {
	return d.briefly(ctx, patience, func(ctx context.Context, s *shift) error {
		// Releasing first keeps a partner's held files ahead of its new ones.
		if _, err := s.releaseNow(ctx, 0); err != nil {
			return err
		}
		triggers, err := s.triggers(ctx)
		if err != nil {
			return err
		}
		untaken := takeOnce(ctx, triggers, patience)
		for {
			if err := d.awaitRest(ctx, patience); err != nil {
				return err
			}
			// Only what waited its turn is left. Routes that never stay the same would keep this going for ever.
			if released, err := s.releaseNow(ctx, math.MaxInt64); err != nil || released == 0 {
				return errors.Join(untaken, err)
			}
		}
	})
}

// Finish works off the runs that are in the ledger, and takes no new files.
func (d *Daemon) Finish(ctx context.Context, patience time.Duration) error {
	return d.briefly(ctx, patience, func(ctx context.Context, _ *shift) error { return d.awaitRest(ctx, patience) })
}

// briefly runs the preparers and writers while work does, and cuts it short if an outage lasts.
func (d *Daemon) briefly(ctx context.Context, patience time.Duration, work func(context.Context, *shift) error) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	go func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			if err := d.outages.longerThan(patience); err != nil {
				giveUp(err)
			}
		}
	}()
	defer d.startWriters(ctx).stop()
	s, err := d.startShift(ctx)
	if err == nil {
		defer s.stop()
		s.Go(s.watchLedger)
		if err = work(ctx, s); ctx.Err() == nil {
			err = errors.Join(err, s.windUp(ctx))
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func takeOnce(ctx context.Context, triggers []*trigger.Trigger, patience time.Duration) error {
	takers, errs := newCrew(ctx), make([]error, len(triggers))
	defer takers.stop()
	for i, t := range triggers {
		takers.Go(func() { errs[i] = t.Once(ctx, patience) })
	}
	takers.Wait()
	return errors.Join(errs...)
}

// awaitRest returns when no run is working, or an outage has lasted longer than patience.
func (d *Daemon) awaitRest(ctx context.Context, patience time.Duration) error {
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if err := d.outages.longerThan(patience); err != nil {
			return err
		}
		// A writer that is still comparing its queue with the ledger may yet find work.
		if !d.writers.idle() {
			continue
		}
		var busy bool
		err := d.outages.retry(ctx, "reading the ledger", func() (err error) {
			busy, err = d.db.Ledger.Busy(ctx)
			return err
		})
		if err != nil || !busy {
			return err
		}
	}
	return ctx.Err()
}

// Held counts the project's held runs.
func (d *Daemon) Held(ctx context.Context) (int64, error) {
	return d.db.Ledger.Unfinished(ctx, ledger.Held)
}
