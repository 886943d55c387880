package daemon

import (
	"context"
	"fmt"
	"time"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/trigger"
)

const ledgerPoll = 250 * time.Millisecond // for what commands put there

// shift is the work that depends on one set of definitions. A reload ends it
// and starts another; the writers go on meanwhile.
type shift struct {
	*Daemon
	*crew
	preparers map[string]*preparer
	releaser  releaser
	pools     folder.Pools
}

func (d *Daemon) startShift(ctx context.Context) (*shift, error) {
	s := &shift{Daemon: d, crew: newCrew(ctx), preparers: map[string]*preparer{}}
	notice := Notice{NATS: d.broker.localURL(), Definitions: map[string]string{}}
	for _, f := range d.project.Flows {
		p := &preparer{Daemon: d, flow: f, wake: newBell(), pin: f.Pin()}
		p.pinHash = ledger.PinHash(p.pin)
		s.preparers[f.Name], notice.Definitions[f.Name] = p, p.pinHash
	}
	if err := d.owner.announce(notice); err != nil {
		s.stop()
		return nil, err
	}
	for _, p := range s.preparers {
		s.Go(func() { p.run(s.ctx) })
	}
	return s, nil
}

func (s *shift) stop() {
	s.crew.stop()
	s.pools.Close()
}

func (s *shift) triggers(ctx context.Context) ([]*trigger.Trigger, error) {
	var triggers []*trigger.Trigger
	for _, p := range s.preparers {
		for _, settings := range p.flow.Triggers {
			source, err := settings.Open(&s.pools)
			if err != nil {
				return nil, err
			}
			to := &intake{preparer: p, source: ledger.Source{Flow: p.flow.Name, Trigger: settings.Key()}}
			to.unwrapper = &unwrapper{settings: settings.Unwrapping, ctx: ctx}
			if settings.OnServer() {
				to.ctx = context.WithoutCancel(ctx) // what was downloaded may be the only copy
			}
			triggers = append(triggers, trigger.New(settings.Settings, source, to, s.log.With("flow", p.flow.Name)))
		}
	}
	return triggers, nil
}

// every calls do now and then at each interval, until ctx ends.
func (d *Daemon) every(ctx context.Context, interval time.Duration, doing string, do func() error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for d.outages.retry(ctx, doing, do) == nil {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// tend does the chores of a daemon that stays.
func (s *shift) tend() {
	s.Go(s.watchLedger)
	s.Go(func() { s.watchOwn(s.ctx) })
	s.Go(func() { s.announce(s.ctx, s.db.Ledger) })
	s.Go(func() { s.pruneRegularly(s.ctx, s.db.Ledger) })
	s.Go(func() {
		s.every(s.ctx, time.Second, "looking for held runs to release", func() error {
			_, err := s.release(s.ctx, routeQuiet)
			return err
		})
	})
}

// watchSeat rings if another daemon has the database, as it may after a lost connection.
func (s *shift) watchSeat(lost bell) {
	s.every(s.ctx, ledgerPoll, "reading the ledger", func() error {
		taken, err := s.seat.Take(s.ctx)
		if !taken && err == nil {
			lost.ring()
		}
		return err
	})
}

// watchLedger finds the runs that a command has made ready.
func (s *shift) watchLedger() {
	s.every(s.ctx, ledgerPoll, "reading the ledger", func() error {
		flows, err := s.db.Ledger.FlowsTodo(s.ctx)
		for _, name := range flows {
			if p, ok := s.preparers[name]; ok {
				p.wake.ring()
			} else if err := s.failOrphans(name); err != nil {
				return err
			}
		}
		return err
	})
}

// failOrphans ends the wait of runs whose flow has been removed or renamed.
func (s *shift) failOrphans(flow string) error {
	runs, err := s.db.Ledger.Todo(s.ctx, flow, batchFiles)
	if err != nil {
		return err
	}
	passes := make([]ledger.Pass, len(runs))
	for i, run := range runs {
		passes[i] = ledger.Pass{Run: run, Failure: fmt.Sprintf("the project no longer has a flow %q; put it back and retry the run, or dismiss it", flow)}
	}
	placed, err := s.db.Ledger.Place(s.ctx, ledger.Rules{}, passes)
	if err == nil {
		s.noteRested(placed)
	}
	return err
}
