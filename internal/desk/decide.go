package desk

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
)

// ErrNoZip means that a whole zip was to be dismissed through a run that has not failed with one.
var ErrNoZip = errors.New("a whole zip is dismissed through a failed run that is a member of it")

// FlowToRetry is the flow that would read a run's file again, unless a retry can't help it.
func (d Desk) FlowToRetry(run ledger.Run) (*project.Flow, error) {
	if run.IsRefused() && run.State == ledger.Failed {
		return nil, fmt.Errorf("%s\nA retry can't mend that. Once the trigger's decrypt, unpack or unpack_limits has changed, chute takes the file from its folder again, "+
			"as this same run. If it has gone from there, put it back with: chute runs file %s > FILE", run.Error, run.ID)
	}
	return d.Flow(run.Flow)
}

// CheckPeers fails if a daemon other than this process would read the flow's files by other definitions.
func (d Desk) CheckPeers(ctx context.Context, f *project.Flow) error {
	members, err := d.DB.Ledger.Members(ctx)
	pin := ledger.PinHash(f.Pin())
	for _, m := range members {
		if loaded, has := m.Definitions[f.Name]; has && loaded != pin && !d.IsThisProcess(m) {
			return fmt.Errorf("the daemon on %s has other definitions of flow %s; give it these, and reload it there with: kill -HUP %d", m.Host, f.Name, m.PID)
		}
	}
	return err
}

// IsThisProcess reports whether a member is the daemon that runs in this process.
func (d Desk) IsThisProcess(m ledger.Member) bool {
	return m.IsHere(d.DataDir) && m.PID == os.Getpid()
}

// Dismiss closes a run for good and, with wholeZip, the other failed runs of its zip.
func (d Desk) Dismiss(ctx context.Context, run ledger.Run, wholeZip bool) error {
	switch {
	case !wholeZip:
		return d.DB.Ledger.Dismiss(ctx, run)
	case run.Member == "" || run.State != ledger.Failed:
		return ErrNoZip
	}
	return d.DB.Ledger.DismissZip(ctx, run)
}
