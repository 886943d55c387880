package daemon

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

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
		if err := d.serve(ctx, stop, reload); !errors.Is(err, ledger.ErrFenced) {
			return err
		}
		d.log.Warn("joining again", "reason", ledger.ErrFenced)
		d.spools.clear() // others may have sent any of these
		if !d.rejoin(ctx, stop) {
			return nil
		}
	}
}

// rejoin makes the daemon a new member, unless it is stopped first.
func (d *Daemon) rejoin(ctx context.Context, stop <-chan struct{}) (joined bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-stop:
			cancel()
		case <-ctx.Done():
		}
	}()
	old := d.member
	old.leave()
	err := d.outages.retry(ctx, "joining the other daemons", func() error {
		member, err := d.join(ctx, old.profile.Alone, func(other ledger.Member) bool { return other.ID == old.id })
		if err == nil {
			d.member = member
		}
		return err
	})
	return err == nil
}

// asMember returns a context that also ends with the membership.
func (d *Daemon) asMember(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	ended := d.member.ended
	release := context.AfterFunc(ended, func() { cancel(context.Cause(ended)) })
	return ctx, func(cause error) {
		release()
		cancel(cause)
	}
}

// serve runs the writers, and one shift after another, while the membership lasts.
func (d *Daemon) serve(ctx context.Context, stop, reload <-chan struct{}) error {
	ctx, cancel := d.asMember(ctx)
	defer cancel(nil)
	defer d.startWriters(ctx).stop()
	for {
		next, err := d.runShift(ctx, stop, reload)
		if ctx.Err() != nil {
			return context.Cause(d.member.ended)
		}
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
	s := d.newShift(ctx)
	defer s.stop()
	started := make(chan error, 1)
	go func() { started <- s.stay() }()
	select {
	case err := <-started:
		if err != nil {
			return nil, err
		}
	case <-stop: // while the database is away
		s.cancel()
		<-started //nolint:errcheck // it only says that it was cut short
		return nil, nil
	}
	d.log.Info("ready", "flows", len(d.project.Flows), "database", d.project.Database.String(), "nats", cmp.Or(d.broker.localURL(), d.stores.NATS.String()))
	tellSupervisor(systemd.SdNotifyReady)
	if d.asker != nil {
		d.asker <- nil
		d.asker = nil
	}
	for {
		answer := make(chan error, 1)
		select {
		case <-ctx.Done():
			return nil, nil
		case err := <-s.failed:
			return nil, err
		case <-stop:
			s.windDown()
			return nil, nil
		case <-reload:
		case answer = <-d.reloads:
		}
		tellSupervisor(systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec())
		next, err := d.reloaded(ctx)
		if err == nil {
			d.asker = answer
			return next, nil
		}
		answer <- err
		tellSupervisor(systemd.SdNotifyReady)
	}
}

// tellSupervisor does nothing unless systemd started the process.
func tellSupervisor(state string) { _, _ = systemd.SdNotify(false, state) }

// windDown finishes the files in hand, for a while. Where there are other daemons, those do.
func (s *shift) windDown() {
	s.log.Info("stopping")
	s.watch.stopping.Store(true)
	tellSupervisor(systemd.SdNotifyStopping)
	if s.stopTaking(); s.member.hasCompany() {
		return
	}
	brief, cancel := context.WithTimeout(s.ctx, shutdownPatience)
	defer cancel()
	if s.awaitRest(brief, time.Second) != nil {
		s.log.Info("unfinished runs will go on at the next start")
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
		// No other daemon can join while this one is a member, so any lease of its own fences them all.
		var books map[string]*ledger.Ledger
		err := d.outages.retry(ctx, readingLedger, func() (err error) {
			books, err = d.member.acquire(ctx, []string{"triggers"})
			return err
		})
		if err != nil || books["triggers"] == nil {
			return cmp.Or(err, ledger.ErrFenced)
		}
		var triggers []*trigger.Trigger
		err = s.eachTrigger(func(_ ledger.Duty, create func(context.Context, *ledger.Ledger) *trigger.Trigger) {
			triggers = append(triggers, create(ctx, books["triggers"]))
		})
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
