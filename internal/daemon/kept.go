package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chute/chute/folder/local"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/report"
	"github.com/chute/chute/internal/spool"
)

// A mapping that read a database or another file may give other messages the
// next time. So its messages are kept on disk for as long as their delivery is pending.

func shelfKey(delivery ledger.Delivery) spool.Key {
	return spool.Key{ID: delivery.ID(), Hash: delivery.Hash}
}

// openArchive readies the archive for this daemon, and gives back the space of what its crash left unfinished.
func (d *Daemon) openArchive() (err error) {
	if d.archive, err = d.stores.OpenArchive(); err != nil {
		return err
	}
	d.reports, d.shelf = report.NewShelf(d.archive), spool.NewShelf(d.archive)
	id, err := lastingID(d.stores.DataDir)
	if err != nil {
		return err
	}
	return errors.Join(d.archive.CheckKeys(), d.archive.Own(id), os.RemoveAll(d.spools.dir), os.MkdirAll(d.spools.dir, 0o700))
}

// sweepRegularly goes on until ctx ends.
func (d *Daemon) sweepRegularly(ctx context.Context) {
	d.outages.every(ctx, time.Hour, "sweeping the archive", func() error { return d.sweepArchive(ctx, false) })
}

// sweepArchive removes the kept messages that no delivery awaits, and what daemons that never came back have left.
func (d *Daemon) sweepArchive(ctx context.Context, starting bool) error {
	if err := d.archive.Sweep(); err != nil {
		return err
	}
	if d.mayBeBehind(ctx) {
		return nil // a newer copy of the ledger may await them
	}
	return d.shelf.Sweep(starting, func(key spool.Key) (bool, error) { return d.db.Ledger.Awaits(ctx, key.ID, key.Hash) })
}

// lastingID tells a data folder's daemon from the others. It is the name of an
// empty file, which is whole or absent, and needs no room on a full disk.
func lastingID(dataDir string) (string, error) {
	const prefix = "id-"
	made, _ := fs.Glob(os.DirFS(dataDir), prefix+"*") // the pattern is sound
	if len(made) > 0 {
		return strings.TrimPrefix(made[0], prefix), nil
	}
	id := rand.Text()
	return id, errors.Join(os.WriteFile(filepath.Join(dataDir, prefix+id), nil, 0o600), local.SyncDir(dataDir))
}

// keep stores the attempt's messages that could not be remade. It comes before their placing.
func (a *attempt) keep() (kept []spool.Key, err error) {
	for made, packed := range a.output.packed {
		if a.result.Failure != nil || packed.id == "" || made.Repeatable() {
			continue
		}
		key, err := a.shelf.Put(packed.id, packed.part)
		if kept = append(kept, key); err != nil {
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
// committed. What it can't find out now, a sweep does.
func (d *Daemon) dropUnplaced(ctx context.Context, kept []spool.Key) {
	for _, key := range kept {
		if awaited, err := d.db.Ledger.Awaits(ctx, key.ID, key.Hash); !awaited && err == nil {
			d.shelf.Withdraw(key)
		}
	}
}

// forget drops all that is kept for deliveries that are no longer pending.
func (d *Daemon) forget(deliveries ...ledger.Delivery) {
	keys := make([]spool.Key, len(deliveries))
	for i, delivery := range deliveries {
		d.spools.forget(delivery.ID())
		keys[i] = shelfKey(delivery)
	}
	d.shelf.Remove(keys...)
}
