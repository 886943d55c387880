package daemon

import (
	"errors"
	"fmt"
	"maps"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/trigger"
)

// Readiness says why the daemon can't work, if it can't. It asks no server, and
// the outage of a partner's folder or of one destination does not count.
func (d *Daemon) Readiness() error {
	if d.watch.stopping.Load() {
		return errors.New("chute is stopping")
	}
	if err := d.databaseProblem(); err != nil {
		return fmt.Errorf("the database can't be used: %s", safe(err))
	}
	if !d.watch.serving.Load() {
		return errors.New("chute is starting")
	}
	if err := d.broker.Outage(); err != nil && d.Project().UsesQueues() {
		return errors.New(safe(err))
	}
	return d.checkReserve()
}

// Status is what a daemon knows of itself.
type Status struct {
	DatabaseUp, NATSUp bool
	ReloadRefused      bool
	Paused             int // kinds of work that wait out an outage
	Disks              []Disk
	Triggers           map[ledger.Source]trigger.Health // those that run here
}

// Status asks no server.
func (d *Daemon) Status() Status {
	status := Status{
		DatabaseUp: d.databaseProblem() == nil, NATSUp: d.broker.Outage() == nil,
		ReloadRefused: d.watch.reloadRefused.Load(), Paused: len(d.outages.list()),
	}
	d.watch.mu.Lock()
	defer d.watch.mu.Unlock()
	status.Disks, status.Triggers = d.watch.disks, maps.Clone(d.watch.triggers)
	return status
}
