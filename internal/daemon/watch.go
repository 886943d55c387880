package daemon

import (
	"context"
	"sync/atomic"

	"github.com/chute/chute/internal/ledger"
)

// watch is what a daemon keeps of its alerts, from Open to Close.
type watch struct {
	stopping, reloadRefused atomic.Bool
}

// watchOpening tells of a database that is down at the start, until stop is called.
func (d *Daemon) watchOpening(context.Context) (stop func()) { return func() {} }

// watchOwn looks after what only this daemon can see.
func (s *shift) watchOwn(ctx context.Context) { s.watchSpace(ctx) }

// announce runs in one daemon at a time.
func (s *shift) announce(ctx context.Context, _ *ledger.Ledger) { <-ctx.Done() }

// windUp ends the work of a daemon that does not stay, once all runs are at rest.
func (s *shift) windUp(context.Context) error { return nil }
