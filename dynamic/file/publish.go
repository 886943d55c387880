package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/folder"
)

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
