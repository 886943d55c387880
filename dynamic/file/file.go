// Package file delivers to a folder, each delivery as one file.
//
// The next system may take a file the moment that it appears, so its absence
// proves nothing. A file is therefore written under a hidden name, noted in a
// journal as staged, and only then renamed. After an interruption, a staged file
// that is still there has not been delivered, and one that is gone has. A second
// hidden file, the witness, tells that from a folder that was emptied or replaced.
package file

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/folder"
)

// batchFiles is how many files share the journal's commits.
const batchFiles = 32

// Destination implements dynamic.Destination. A delivery's messages are the pieces of its file.
type Destination struct {
	Folder  folder.Folder
	Journal Journal
	IfTaken string
	// Stager tells this writer from any that it took over from, which may still
	// be at work. Each has hidden names of its own. A writer with no rivals needs none.
	Stager string
}

// Deliver implements dynamic.Destination.
func (d *Destination) Deliver(ctx context.Context, deliveries []dynamic.Delivery) ([]dynamic.Receipt, error) {
	ids := make([]string, min(len(deliveries), batchFiles))
	if d.IfTaken == Hold {
		ids = ids[:1] // so that none is left staged behind one that is held
	}
	for i := range ids {
		ids[i] = deliveries[i].ID
	}
	notes, err := d.Journal.Notes(ctx, ids)
	if err != nil {
		return nil, err
	}
	// Making it again would hide that the folder with the staged files is away.
	if !slices.ContainsFunc(notes, func(n Note) bool { return n.Stage == Staged }) {
		if err := d.Folder.Make(ctx); err != nil {
			return nil, err
		}
	}
	if err := d.takeOver(ctx, notes, deliveries); err != nil {
		return nil, err
	}
	notes, stageErr := d.advance(ctx, notes, Unstaged, Staged, func(i int) error { return d.stage(ctx, notes[i], deliveries[i]) })
	if stageErr != nil {
		d.withdraw(ctx, ids)
	}
	notes, publishErr := d.advance(ctx, notes, Staged, Published, func(i int) error { return d.publish(ctx, &notes[i]) })
	var receipts []dynamic.Receipt
	for i, note := range notes {
		// An account that may not delete files must still be able to deliver them.
		if err := d.Folder.Remove(ctx, witnessName(note)); folder.IsOutage(err) || ctx.Err() != nil {
			return receipts, errors.Join(err, ctx.Err())
		}
		receipts = append(receipts, dynamic.Receipt{ID: note.ID, Count: deliveries[i].Count})
	}
	if publishErr != nil {
		return receipts, publishErr
	}
	return receipts, stageErr
}

// advance takes the notes that are at one stage to the next, in order, until a
// step fails. It returns those before that one, once the journal has them.
func (d *Destination) advance(ctx context.Context, notes []Note, from, to Stage, step func(i int) error) (_ []Note, err error) {
	var moved []Note
	for i := range notes {
		if notes[i].Stage != from {
			continue
		}
		if err = step(i); err != nil {
			notes = notes[:i]
			break
		}
		notes[i].Stage = to
		moved = append(moved, notes[i])
	}
	if len(moved) > 0 {
		if err := d.settle(ctx, moved); err != nil {
			return nil, err
		}
		if err := d.Journal.Note(ctx, from, moved...); err != nil {
			return nil, err
		}
	}
	return notes, err
}

// settle makes what has brought the notes to their stage durable, for all of them at once.
func (d *Destination) settle(ctx context.Context, notes []Note) error {
	var drafts []string
	dirs := map[string]bool{}
	for _, note := range notes {
		if note.Stage == Staged {
			drafts = append(drafts, stagedName(note))
		} else {
			dirs[path.Dir(note.Name)] = true
		}
	}
	if drafter, ok := d.Folder.(Drafter); ok && drafts != nil {
		return drafter.Settle(ctx, drafts)
	}
	if syncer, ok := d.Folder.(folder.Syncer); ok {
		for dir := range dirs {
			if err := syncer.Sync(ctx, dir); err != nil {
				return err
			}
		}
	}
	return nil
}
