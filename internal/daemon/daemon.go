// Package daemon keeps files moving: triggers take them into the ledger, one
// preparer for each flow turns runs into deliveries, and one writer for each
// queue, folder and table sends those. The three meet only in the ledger, so a restart needs no
// separate recovery.
package daemon

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/archive"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/internal/report"
	"github.com/chute/chute/internal/spool"
	"github.com/chute/chute/sqldb"
)

// Version is the program's, as others are told it.
var Version = "unknown"

// Daemon works on a project from Open to Close, alone or beside others that share its PostgreSQL database.
type Daemon struct {
	Progress Progress

	stores  project.Stores
	project *project.Project // a reload replaces it, between shifts; what outlasts a shift uses Project
	log     *slog.Logger
	outages outages
	opened  time.Time

	owner   *owner
	db      *project.Database
	seat    *flock.Flock
	member  *membership // Run replaces it after an eviction
	archive *archive.Archive
	reports report.Shelf
	broker  *Broker
	spools  spools
	shelf   spool.Shelf
	writers writers
	witness *witness
	watch   watch
	reloads chan chan error
	asker   chan error // of the reload that is under way

	latest       atomic.Pointer[project.Project] // project, for the writers
	foreignFlows sync.Map                        // when another daemon last had a flow that this one lacks
	pinnedFlows  sync.Map                        // by hash
}

// Open joins the project's daemons, or fails with a *RunningError. One that is
// to Run has no patience, and waits for ever for a database that is down. One
// that has patience is for Once or Finish, and needs the project to itself.
func Open(ctx context.Context, p *project.Project, log *slog.Logger, patience time.Duration) (*Daemon, error) {
	d := &Daemon{stores: p.Stores, project: p, log: log, opened: time.Now(), outages: outages{log: log, current: map[string]*outage{}}, reloads: make(chan chan error)}
	d.latest.Store(p)
	d.spools.init(filepath.Join(p.DataDir, "spool"), func() *spool.Spool { return d.stores.NewSpool(d.spools.dir, d.checkReserve) })
	if err := d.open(ctx, patience); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Daemon) open(ctx context.Context, patience time.Duration) (err error) {
	if d.owner, err = own(ctx, d.project.Stores); err != nil {
		return err
	}
	d.startWatch()
	if err = d.openArchive(); err != nil {
		return err
	}
	if err = d.awaitRoom(ctx, patience); err != nil {
		return err
	}
	for _, step := range []func() error{
		func() (err error) { d.db, err = d.project.OpenDatabase(ctx); return err },
		func() error { return d.takePlace(ctx, patience > 0) },
		d.archive.Admit,
		func() error { return d.sweepArchive(ctx, true) },
	} {
		if err := d.withDatabase(ctx, patience, step); err != nil {
			return err
		}
	}
	if d.broker, err = startBroker(d.project.Stores, d.log); err != nil {
		return err
	}
	if d.watchLedgersPast(); !d.project.UsesQueues() {
		return nil
	}
	// A server that is down is waited for later. One that will never do is better refused now.
	brief, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	warnings, err := d.broker.Check(brief)
	if _, refused := errors.AsType[*queue.RefusedError](err); refused {
		return err
	}
	for _, warning := range warnings {
		d.log.Warn("check the NATS stream", "reason", warning)
	}
	return nil
}

// withDatabase repeats a step of the start while the database is down. Patience does not cut short one that is merely slow.
func (d *Daemon) withDatabase(ctx context.Context, patience time.Duration, step func() error) (err error) {
	if patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	_ = d.outages.retry(ctx, "opening the database", func() error { // err has the outcome
		if err = step(); sqldb.Unreachable(err) {
			return err
		}
		return nil
	})
	return err
}

// Project is the definitions that the daemon works by.
func (d *Daemon) Project() *project.Project { return d.latest.Load() }

// Database is the project's, open until Close.
func (d *Daemon) Database() *project.Database { return d.db }

// Close releases the project.
func (d *Daemon) Close() {
	d.stopWatch()
	d.spools.clear()
	if d.broker != nil {
		d.broker.Close()
	}
	if d.member != nil {
		d.member.leave()
	}
	if d.seat != nil {
		d.seat.Close()
	}
	if d.db != nil {
		d.db.Close()
	}
	if d.owner != nil {
		d.owner.release()
	}
}
