package daemon

import (
	"context"

	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/spool"
)

// A mapping that read a database or another file may give other messages the
// next time. So its messages are kept on disk for as long as their delivery is pending.

func shelfKey(delivery ledger.Delivery) spool.Key {
	return spool.Key{ID: delivery.ID(), Hash: delivery.Hash}
}

// sweep gives back the space of what a crash left behind.
func (d *Daemon) sweep(ctx context.Context) error {
	if err := d.archive.Sweep(); err != nil {
		return err
	}
	return d.shelf.Sweep(func(key spool.Key) (bool, error) { return d.db.Ledger.Awaits(ctx, key.ID, key.Hash) })
}

// keep stores the attempt's messages that could not be remade. It comes before their placing.
func (a *attempt) keep() (kept []spool.Key, err error) {
	for made, packed := range a.output.packed {
		if a.result.Failure != nil || packed.id == "" || made.Repeatable() {
			continue
		}
		kept = append(kept, spool.Key{ID: packed.id, Hash: packed.hash})
		if err := a.shelf.Put(packed.id, packed.part); err != nil {
			return kept, err
		}
	}
	return kept, nil
}

// restore offers a delivery's kept messages to its writer, if there are any.
func (d *Daemon) restore(delivery ledger.Delivery) (bool, error) {
	stored, part, err := d.shelf.Get(shelfKey(delivery), delivery.Messages)
	if stored == nil {
		return false, err
	}
	out := &output{spool: stored, users: 1}
	defer d.spools.release(out)
	out.packed = map[*flow.Delivery]*packed{nil: {part: part, output: out, id: delivery.ID(), hash: delivery.Hash}}
	d.spools.offer(out, false)
	return true, nil
}

// dropUnplaced asks the ledger, since a pass that seems unrecorded may have been
// committed. What it can't find out now, the next start does.
func (d *Daemon) dropUnplaced(ctx context.Context, kept []spool.Key) {
	for _, key := range kept {
		if awaited, err := d.db.Ledger.Awaits(ctx, key.ID, key.Hash); !awaited && err == nil {
			d.shelf.Remove(key)
		}
	}
}

// forget drops all that is kept for a delivery that is no longer pending.
func (d *Daemon) forget(delivery ledger.Delivery) {
	d.spools.forget(delivery.ID())
	d.shelf.Remove(shelfKey(delivery))
}
