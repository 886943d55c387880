package file

import (
	"context"
	"io"
	"path"
	"strings"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/folder"
)

const witnessText = "chute is delivering a file to this folder, and removes this one when it has finished.\n"

// Drafter is a folder in which many files can share the wait for the disk.
type Drafter interface {
	// Draft is Write for a file that nobody reads yet: it has its name from the start, and is not durable.
	Draft(ctx context.Context, path string, content io.Reader) error
	// Settle makes drafted files durable, and every name in their folders.
	Settle(ctx context.Context, paths []string) error
}

func stagedName(n Note) string { return folder.OwnName(path.Dir(n.Name), n.ID+n.Stager+".staged") }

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
