package daemon

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/restore"
	"github.com/chute/chute/record"
)

// witness makes one outage of a ledger that is behind, however many workers wait for it.
type witness struct {
	*restore.Witness
	daemon  *Daemon
	asking  chan struct{}
	verdict atomic.Pointer[ledger.BehindError]
}

func (d *Daemon) watchLedgersPast() {
	d.witness = &witness{Witness: restore.NewWitness(d.project, d.db.Ledger, d.broker.Client, d.log), daemon: d, asking: make(chan struct{}, 1)}
	d.db.Ledger.Watch(d.witness)
}

// Await implements ledger.Witness.
func (w *witness) Await(ctx context.Context, vouch func() error) error {
	select {
	case w.asking <- struct{}{}:
		defer func() { <-w.asking }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return w.daemon.outages.retry(ctx, "comparing the ledger with what was sent", func() error {
		err := vouch()
		if behind, ok := errors.AsType[*ledger.BehindError](err); ok && w.verdict.Swap(behind) == nil {
			w.daemon.log.Error("the ledger is behind", "err", record.Safe(behind.Error()))
		}
		return err
	})
}

// behind is for work that has no reason to wait, as only a person can end this outage.
func (w *witness) behind() error {
	if behind := w.verdict.Load(); behind != nil {
		return behind
	}
	return nil
}

// Witness is for recovering the ledger, which a daemon that has the project to itself may do.
func (d *Daemon) Witness() *restore.Witness { return d.witness.Witness }

// mayBeBehind is for tidying up before there is a connection to NATS.
func (d *Daemon) mayBeBehind(ctx context.Context) bool {
	evidence, err := restore.NewWitness(d.Project(), d.db.Ledger, nil, d.log).Evidence(ctx)
	return evidence != "" || err != nil
}
