package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chute/chute/wait"
)

// In a long run the faults crowd into the first half of each cycle. They aim at
// whatever moves, so without a lull the work would mostly be done after the last of them.
const cycle = 40 * time.Second

// storm strikes the faults, each in a goroutine of its own, so that they overlap.
type storm struct {
	*arena
	kinds   []kind
	journal *log.Logger
	started time.Time

	// One fault at a time has each of these.
	onNATS, onPostgres, onDisk, onLease sync.Mutex
	ceiling                             ceiling

	mu      sync.Mutex
	active  []*strike
	tallies map[string]tally
}

// tally counts faults: all, those that came while files were unfinished, those
// that caught data on its way, and those that overlapped another.
type tally struct{ struck, inFlight, midTransfer, overlapped int }

func (t tally) plus(u tally) tally {
	return tally{t.struck + u.struck, t.inFlight + u.inFlight, t.midTransfer + u.midTransfer, t.overlapped + u.overlapped}
}

// strike is one fault.
type strike struct {
	*storm
	*rand.Rand
	ctx   context.Context
	kind  kind
	tally tally
}

// newStorm must be called before the first file is dropped.
func newStorm(ctx context.Context, a *arena) (*storm, error) {
	kinds, err := chooseKinds(a.only)
	if err != nil {
		return nil, err
	}
	file, err := os.Create(a.path("faults.log"))
	if err != nil {
		return nil, err
	}
	a.cleanups = append(a.cleanups, file.Close)
	s := &storm{arena: a, kinds: kinds, journal: log.New(file, "", log.Ltime|log.Lmicroseconds), tallies: map[string]tally{}}
	if i := slices.IndexFunc(kinds, func(k kind) bool { return k.name == fullStream }); i >= 0 && s.count(kinds[i]) > 0 {
		err = s.setCeiling(ctx, s.count(kinds[i]))
	}
	return s, err
}

// count is a kind's share of the faults.
func (s *storm) count(of kind) int {
	shares := 0
	for _, k := range s.kinds {
		shares += k.share
	}
	return (s.faults*of.share + shares/2) / shares
}

// rage returns when every fault has come and gone.
func (s *storm) rage(ctx context.Context) error {
	s.started = time.Now()
	group, ctx := errgroup.WithContext(ctx)
	random := rand.New(rand.NewPCG(s.seed, 1))
	for _, k := range s.kinds {
		count := s.count(k)
		for i := range count {
			one := &strike{storm: s, Rand: rand.New(rand.NewPCG(s.seed, random.Uint64())), ctx: ctx, kind: k}
			// Each has a slot of its own, which ends early enough for the fault to be over with the last file.
			at := time.Duration((float64(i) + random.Float64()) / float64(count) * float64(max(s.length/4, s.length-k.longest)))
			if k.name == fullStream {
				at = 0
			} else if s.length > cycle {
				at -= at % cycle / 2
			}
			group.Go(func() error { return one.run(at) })
		}
	}
	return group.Wait()
}

func (s *strike) run(at time.Duration) error {
	if err := wait.For(s.ctx, at); err != nil {
		return err
	}
	err := s.kind.strike(s)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active = slices.DeleteFunc(s.active, func(other *strike) bool { return other == s })
	if s.tallies[s.kind.name] = s.tallies[s.kind.name].plus(s.tally); err != nil {
		return fmt.Errorf("fault %s: %w", s.kind.name, err)
	}
	return nil
}

// landed counts the fault, which has just begun.
func (s *strike) landed(target any) {
	s.mu.Lock()
	if s.active = append(s.active, s); len(s.active) > 1 {
		for _, other := range s.active {
			other.tally.overlapped = 1
		}
	}
	s.mu.Unlock()
	s.journal.Printf("%s: %v", s.kind.name, target)
	s.tally.struck = 1
	if b, _ := s.backlog(s.ctx); b != (backlog{}) {
		s.tally.inFlight = 1
	}
}

// last lets the fault go on, for at least so long and at most its kind's longest.
func (s *strike) last(least time.Duration) {
	s.pause(least, s.kind.longest)
	s.journal.Printf("%s is over", s.kind.name)
}

// pause is cut short when the run is, so that the fault is still undone.
func (s *strike) pause(least, most time.Duration) {
	_ = wait.For(s.ctx, least+time.Duration(s.Int64N(int64(most-least)+1)))
}

func (s *storm) total() (total tally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tallies {
		total = total.plus(t)
	}
	return total
}
