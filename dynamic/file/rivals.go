package file

import (
	"context"
	"time"

	"github.com/chute/chute/dynamic"
)

// takeOver makes the unstaged deliveries this writer's.
func (d *Destination) takeOver(ctx context.Context, notes []Note, deliveries []dynamic.Delivery) error {
	var taken, earlier []Note
	for i, note := range notes {
		if note.Stage != Unstaged || note.Stager == d.Stager {
			continue
		}
		if note.Stager != "" || !deliveries[i].Untried {
			earlier = append(earlier, note)
		}
		notes[i].Stager = d.Stager
		taken = append(taken, notes[i])
	}
	if len(taken) == 0 {
		return nil
	}
	// Once the journal has forgotten the earlier writer, a crash would leave its files for good.
	if err := d.removeHidden(ctx, earlier...); err != nil {
		return err
	}
	if err := d.Journal.Note(ctx, Unstaged, taken...); err != nil {
		return err
	}
	// It may have written more meanwhile. What it writes from now on, it withdraws itself.
	return d.removeHidden(ctx, earlier...)
}

// withdraw removes this writer's hidden files of the deliveries that another has taken over.
// It does what it can, as the writer is on its way out.
func (d *Destination) withdraw(ctx context.Context, ids []string) {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	notes, _ := d.Journal.Notes(ctx, ids)
	for _, note := range notes {
		if note.Stager != d.Stager && d.removeHidden(ctx, Note{ID: note.ID, Name: note.Name, Stager: d.Stager}) != nil {
			return
		}
	}
}
