package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chute/chute/torture/check"
	"github.com/chute/chute/torture/input"
	"github.com/chute/chute/wait"
)

const (
	poll  = 100 * time.Millisecond
	lease = 15 * time.Second
	// patience is how long anything may take to get going, once nothing is in its way.
	patience = time.Minute
	// quiet is how long the work must stay finished, as late data or a lost tail can undo that.
	quiet = 3 * time.Second
)

// result is what a run saw.
type result struct {
	storm           *storm
	samples         [][]sample // by daemon, in a soak
	played, drained time.Duration
	report          check.Report
}

// play drops the files amid the faults, lets the daemons finish, and stops them.
func (a *arena) play(ctx context.Context) (r result, err error) {
	if r.storm, err = newStorm(ctx, a); err != nil {
		return r, err
	}
	watching, stopWatching := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer stopWatching()
	watchers.Go(func() { a.supervise(watching) })
	watchers.Go(func() { a.showProgress(watching, r.storm) })

	log.Printf("dropping %d files for %v", len(a.files), a.length)
	started := time.Now()
	group, playing := errgroup.WithContext(ctx)
	group.Go(func() error { return a.feed(playing) })
	group.Go(func() (err error) {
		if a.soak {
			r.samples, err = a.sample(playing)
			return err
		}
		return r.storm.rage(playing)
	})
	if err := group.Wait(); err != nil {
		return r, err
	}
	r.played = time.Since(started)
	log.Print("waiting for the daemons to finish")
	r.drained = a.drain(ctx)
	stopWatching()
	watchers.Wait()
	for _, d := range a.crew {
		a.troubles.add(d.finish())
	}
	return r, context.Cause(ctx)
}

// feed renames the files in, evenly over the run's length.
func (a *arena) feed(ctx context.Context) error {
	weight := func(f *input.File) float64 { return float64(f.Rows + a.largest/50) }
	var total, done float64
	for _, f := range a.files {
		total += weight(f)
	}
	started := time.Now()
	for _, f := range a.files {
		staged, err := os.Create(a.path("staged"))
		if err != nil {
			return err
		}
		if err := errors.Join(f.WriteCSV(staged), staged.Close()); err != nil {
			return err
		}
		done += weight(f)
		if err := wait.For(ctx, time.Duration(float64(a.length)*done/total)-time.Since(started)); err != nil {
			return err
		}
		if err := os.Rename(staged.Name(), filepath.Join(a.inbox(f.Flow), f.Name())); err != nil {
			return err
		}
	}
	return nil
}

// backlog is the work that is in flight. Its parts are 0 while their server is away.
type backlog struct{ inInbox, working int }

func (a *arena) backlog(ctx context.Context) (b backlog, err error) {
	for _, flow := range input.Flows {
		entries, readErr := os.ReadDir(a.inbox(flow))
		b.inInbox, err = b.inInbox+len(entries), errors.Join(err, readErr)
	}
	return b, errors.Join(err, a.ledger.QueryRowContext(ctx, "SELECT count(*) FROM chute_runs WHERE state = 'working'").Scan(&b.working))
}

func (b backlog) String() string {
	return fmt.Sprintf("%d files in the inboxes, %d runs working", b.inInbox, b.working)
}

// drain waits for as long as the daemons get on, and returns how long they took.
func (a *arena) drain(ctx context.Context) time.Duration {
	type state struct {
		backlog
		receipts int
	}
	var last state
	started, changed := time.Now(), time.Now()
	giveUp := started.Add(a.length + 2*patience)
	for wait.For(ctx, 2*poll) == nil {
		now := state{receipts: a.countReceipts(ctx)}
		var err error
		if now.backlog, err = a.backlog(ctx); now != last {
			last, changed = now, time.Now()
		}
		if err == nil && now.backlog == (backlog{}) && (now.receipts >= len(a.files) || a.without != "") && time.Since(changed) > quiet {
			break
		}
		if time.Since(changed) > patience || time.Now().After(giveUp) {
			a.troubles.add(errors.Join(fmt.Errorf("the work did not finish: %v, %d receipts for %d files", now.backlog, now.receipts, len(a.files)), err))
			break
		}
	}
	return changed.Sub(started)
}

func (a *arena) showProgress(ctx context.Context, s *storm) {
	for wait.For(ctx, max(10*time.Second, a.length/60)) == nil {
		b, _ := a.backlog(ctx)
		log.Printf("%d faults so far; %v", s.total().struck, b)
	}
}
