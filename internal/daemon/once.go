package daemon

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/chute/chute/internal/ledger"
)

// Once finishes what was interrupted, takes what is in the folders, releases
// what can be released, and returns when all has come to rest. It gives up on
// what stays out of reach for longer than patience.
func (d *Daemon) Once(ctx context.Context, patience time.Duration) error {
	return d.briefly(ctx, patience, func(ctx context.Context, s *shift) error {
		// Releasing first keeps a partner's held files ahead of its new ones.
		if _, err := s.releaseNow(ctx, 0); err != nil {
			return err
		}
		// No other daemon can join while this one is a member, so any lease of its own fences them all.
		var books map[string]*ledger.Ledger
		err := d.outages.retry(ctx, readingLedger, func() (err error) {
			books, err = d.member.acquire(ctx, []string{"triggers"})
			return err
		})
		if err != nil || books["triggers"] == nil {
			return cmp.Or(err, ledger.ErrFenced)
		}
		folders, err := s.openFolders()
		if err != nil {
			return err
		}
		untaken := takeOnce(ctx, folders, books["triggers"], patience)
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
	asked := ctx
	ctx, giveUp := d.asMember(ctx)
	defer giveUp(nil)
	go func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			if err := cmp.Or(d.witness.behind(), d.outages.longerThan(patience)); err != nil {
				giveUp(err)
			}
		}
	}()
	defer d.startWriters(ctx).stop()
	s := d.newShift(ctx)
	defer s.stop()
	err := s.start()
	if err == nil {
		if err = work(ctx, s); ctx.Err() == nil {
			err = errors.Join(err, s.windUp(ctx))
		}
	}
	if ctx.Err() != nil {
		s.abandon(asked)
		return context.Cause(ctx)
	}
	return err
}

func takeOnce(ctx context.Context, folders []watched, book *ledger.Ledger, patience time.Duration) error {
	takers, errs := newCrew(ctx), make([]error, len(folders))
	defer takers.stop()
	for i, w := range folders {
		takers.Go(func() { errs[i] = w.newTrigger(ctx, book).Once(ctx, patience) })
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
		err := d.outages.retry(ctx, readingLedger, func() (err error) {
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
