package daemon

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/ledger"
)

const (
	ledgerPoll = 250 * time.Millisecond // for what commands and other daemons put there
	// orphanPatience is how long a flow's runs wait for the only daemon that knows it to come back.
	orphanPatience = 10 * time.Minute
)

// shift is the work that depends on one set of definitions. A reload ends it
// and starts another; the writers go on meanwhile.
type shift struct {
	*Daemon
	*crew
	preparers map[string]*preparer
	roster    roster
	keeper    *crew // of the roster
	releaser  releaser
	pools     folder.Pools
	failed    chan error // a trigger can't go on
}

func (d *Daemon) newShift(ctx context.Context) *shift {
	s := &shift{Daemon: d, crew: newCrew(ctx), keeper: newCrew(ctx), preparers: map[string]*preparer{}, failed: make(chan error, 1)}
	s.roster = roster{membership: d.member, duties: map[string]duty{}, posts: map[string]*post{}}
	for _, f := range d.project.Flows {
		p := &preparer{Daemon: d, flow: f, wake: newBell(), pin: f.Pin()}
		p.pinHash, s.preparers[f.Name] = ledger.PinHash(p.pin), p
		s.addDuty(ledger.Duty{Kind: flowDuty, Name: "flow " + f.Name}, p.run)
	}
	return s
}

func (s *shift) addDuty(what ledger.Duty, do func(context.Context, *ledger.Ledger)) {
	s.roster.duties[what.Name] = duty{what, do}
}

// start begins the duties that are free, and the others as they come free.
func (s *shift) start() error {
	notice := Notice{NATS: s.broker.localURL(), Definitions: map[string]string{}}
	for name, p := range s.preparers {
		notice.Definitions[name] = p.pinHash
	}
	if err := s.owner.announce(notice); err != nil {
		return err
	}
	var duties []ledger.Duty
	for _, d := range s.roster.duties {
		duties = append(duties, d.Duty)
	}
	if err := s.member.offer(s.ctx, notice.Definitions, duties, slices.Sorted(maps.Keys(s.project.Destinations))); err != nil {
		return err
	}
	if err := s.roster.settle(s.ctx, s.ctx, s.roster.own()); err != nil {
		return err
	}
	s.keeper.Go(func() { s.roster.keep(s.keeper.ctx, s.ctx) })
	s.Go(s.watchLedger)
	return nil
}

// stopTaking leaves the files in hand to be finished.
func (s *shift) stopTaking() {
	s.keeper.stop()
	s.roster.relieve(func(_ string, p *post) bool { return p.kind == triggerDuty })
}

// stop ends the shift's work. Its leases last until they are yielded, or the daemon leaves.
func (s *shift) stop() {
	s.keeper.stop()
	s.cancel()
	s.roster.relieve(func(string, *post) bool { return true })
	s.Wait()
	s.pools.Close()
}

// stay starts the shift of a daemon that stays, with its triggers and chores.
func (s *shift) stay() error {
	folders, err := s.openFolders()
	if err != nil {
		return err
	}
	for _, w := range folders {
		s.addDuty(w.Duty, func(ctx context.Context, book *ledger.Ledger) {
			if err := w.newTrigger(ctx, book).Run(ctx); err != nil && ctx.Err() == nil && s.member.ended.Err() == nil {
				select {
				case s.failed <- err:
				default:
				}
			}
		})
	}
	s.addDuty(ledger.Duty{Kind: choreDuty, Name: "chore announce"}, s.announce)
	s.addDuty(ledger.Duty{Kind: choreDuty, Name: "chore prune"}, s.pruneRegularly)
	if err := s.start(); err != nil {
		return err
	}
	s.Go(func() { s.watchOwn(s.ctx) })
	s.Go(func() { s.sweepRegularly(s.ctx) })
	s.Go(func() {
		s.outages.every(s.ctx, time.Second, "looking for held runs to release", func() error {
			_, err := s.release(s.ctx, routeQuiet)
			return err
		})
	})
	return nil
}

// watchLedger finds the runs that a command or another daemon has made ready.
func (s *shift) watchLedger() {
	s.outages.every(s.ctx, ledgerPoll, readingLedger, func() error {
		for _, member := range *s.member.members.Load() {
			for flow := range member.Definitions {
				if member.ID != s.member.id && s.preparers[flow] == nil {
					s.foreignFlows.Store(flow, time.Now())
				}
			}
		}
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

// failOrphans ends the wait of runs whose flow has been removed or renamed in every daemon.
func (s *shift) failOrphans(flow string) error {
	if seen, ok := s.foreignFlows.Load(flow); ok && time.Since(seen.(time.Time)) < orphanPatience {
		return nil
	}
	runs, err := s.db.Ledger.Todo(s.ctx, flow, batchFiles)
	if err != nil {
		return err
	}
	// A daemon that has only just begun may have taken them.
	members, err := s.db.Ledger.Members(s.ctx)
	if err != nil || slices.ContainsFunc(members, func(m ledger.Member) bool { return m.Definitions[flow] != "" }) {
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
