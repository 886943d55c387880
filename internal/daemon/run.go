package daemon

import (
	"cmp"
	"context"
	"errors"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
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
