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
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/folder"
)

// batchFiles is how many files share the journal's commits.
const batchFiles = 32

const witnessText = "chute is delivering a file to this folder, and removes this one when it has finished.\n"

// Stage is how far a delivery is known to have got. The ledger stores it.
type Stage string

// The stages, in order.
const (
	Unstaged  Stage = ""
	Staged    Stage = "staged"    // it is whole, and may have been given its name
	Published Stage = "published" // it has been given its name
)

// Note is what is remembered of a delivery.
type Note struct {
	ID    string `db:"id"`
	Name  string `db:"file_name"` // below the folder
	Stage Stage  `db:"stage"`
	// Stager is the writer whose hidden files count.
	Stager string `db:"stager"`
}

// Journal remembers what a folder can't.
type Journal interface {
	// Notes returns the note of each delivery, in the order given. A writer that
	// another has taken over from gets them with an error.
	Notes(ctx context.Context, ids []string) ([]Note, error)
	// Note replaces notes durably, all or none. It fails if one is no longer at
	// the given stage, which stops a writer that another has taken over from.
	Note(ctx context.Context, was Stage, notes ...Note) error
}

// Drafter is a folder in which many files can share the wait for the disk.
type Drafter interface {
	// Draft is Write for a file that nobody reads yet: it has its name from the start, and is not durable.
	Draft(ctx context.Context, path string, content io.Reader) error
	// Settle makes drafted files durable, and every name in their folders.
	Settle(ctx context.Context, paths []string) error
}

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

func stagedName(n Note) string  { return folder.OwnName(path.Dir(n.Name), n.ID+n.Stager+".staged") }
func witnessName(n Note) string { return folder.OwnName(path.Dir(n.Name), n.ID+n.Stager+".witness") }

// stage writes the witness first, so that whatever clears out old files takes it first.
func (d *Destination) stage(ctx context.Context, note Note, delivery dynamic.Delivery) error {
	if !delivery.Untried {
		if err := d.removeHidden(ctx, note); err != nil {
			return err
		}
	}
	pieces, err := delivery.Open(ctx)
	if err != nil {
		return err
	}
	write := d.Folder.Write
	if drafter, ok := d.Folder.(Drafter); ok {
		write = drafter.Draft
	}
	if err := write(ctx, witnessName(note), strings.NewReader(witnessText)); err != nil {
		return err
	}
	return write(ctx, stagedName(note), &joined{pieces: pieces})
}

// removeHidden removes all that unstaged deliveries may have left.
func (d *Destination) removeHidden(ctx context.Context, notes ...Note) error {
	for _, note := range notes {
		witness, staged := witnessName(note), stagedName(note)
		for _, name := range []string{witness, folder.TemporaryName(witness), staged, folder.TemporaryName(staged)} {
			if err := d.Folder.Remove(ctx, name); folder.IsOutage(err) {
				return err // any other trouble shows when the name is written
			}
		}
	}
	return nil
}

// publish gives a staged file its name, unless that has been done.
func (d *Destination) publish(ctx context.Context, note *Note) error {
	refusal := d.Folder.Rename(ctx, stagedName(*note), note.Name)
	if folder.IsOutage(refusal) {
		return refusal
	}
	if refusal != nil {
		switch _, err := d.Folder.Stat(ctx, stagedName(*note)); {
		case errors.Is(err, fs.ErrNotExist):
			if err := d.askWitness(ctx, *note); err != nil {
				return err
			}
		case err != nil:
			return err
		case errors.Is(refusal, fs.ErrExist):
			return d.giveWay(ctx, note)
		default:
			return refusal
		}
	}
	return nil
}

// askWitness returns nil if the staged file can only have gone by being renamed.
func (d *Destination) askWitness(ctx context.Context, note Note) error {
	if _, err := d.Folder.Stat(ctx, witnessName(note)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return &dynamic.DoubtError{ID: note.ID, Reason: fmt.Sprintf(
		"the hidden files that would show whether %s was delivered are gone, so the folder was emptied, replaced or unmounted", note.Name)}
}

// giveWay deals with a name that another file has.
func (d *Destination) giveWay(ctx context.Context, note *Note) error {
	if d.IfTaken != Hold && !strings.Contains(note.Name, note.ID) {
		note.Name = freeName(note.Name, note.ID)
		if err := d.Journal.Note(ctx, Staged, *note); err != nil {
			return err
		}
		return d.publish(ctx, note)
	}
	// While it counts as staged, its absence would mean that it was delivered.
	if err := d.Journal.Note(ctx, Staged, Note{ID: note.ID, Name: note.Name, Stager: note.Stager}); err != nil {
		return err
	}
	if err := d.removeHidden(ctx, *note); err != nil {
		return err
	}
	return &TakenError{ID: note.ID, Name: note.Name}
}

// TakenError means that a delivery was not made, as another file has its name.
type TakenError struct{ ID, Name string }

func (e *TakenError) Error() string {
	return fmt.Sprintf("there is a file %s already, and chute overwrites none; move it away", e.Name)
}

// joined reads pieces as one file.
type joined struct {
	pieces dynamic.Messages
	rest   []byte
}

func (j *joined) Read(into []byte) (n int, err error) {
	for n < len(into) && err == nil {
		if len(j.rest) == 0 {
			j.rest, err = j.pieces.Next()
		}
		copied := copy(into[n:], j.rest)
		n, j.rest = n+copied, j.rest[copied:]
	}
	return n, err
}
