package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chute/chute/dynamic"
)

// sleeper is a writer's view of the world. It freezes before one of its changes,
// and when it wakes the journal refuses it.
type sleeper struct {
	*world
	left      int
	meanwhile func()
}

func (s *sleeper) step() {
	if s.left--; s.left == -1 {
		s.meanwhile()
	}
}

func (s *sleeper) Write(ctx context.Context, name string, content io.Reader) error {
	s.step()
	return s.write(ctx, name, content)
}

func (s *sleeper) Rename(ctx context.Context, from, to string) error {
	s.step()
	return s.Folder.Rename(ctx, from, to)
}

func (s *sleeper) Remove(ctx context.Context, name string) error {
	s.step()
	return s.Folder.Remove(ctx, name)
}

func (s *sleeper) Note(_ context.Context, _ Stage, notes ...Note) error {
	if s.step(); s.left < 0 {
		return errors.New("fenced")
	}
	for _, note := range notes {
		s.notes[note.ID] = note
	}
	return nil
}

func TestAWriterThatWakesBesideItsSuccessorsDoesNoHarm(t *testing.T) {
	for freezeAt, froze := 0, true; froze; freezeAt++ {
		for crashAt, crashed := 0, true; crashed; crashAt++ {
			w := newWorld(t, crashAt)
			deliver := func(d Destination) error {
				_, err := d.Deliver(t.Context(), twoFiles())
				w.take("x*")
				return err
			}
			froze, crashed = false, false
			first := &sleeper{world: w, left: freezeAt, meanwhile: func() {
				froze, crashed = true, deliver(Destination{Folder: w, Journal: w, Stager: "-2"}) != nil
			}}
			_ = deliver(Destination{Folder: first, Journal: first, Stager: "-1"}) // it may be fenced
			w.left = 1000
			err := deliver(Destination{Folder: w, Journal: w, Stager: "-3"})
			if left, _ := filepath.Glob(filepath.Join(w.dir, "a", ".*")); len(left) > 0 && !crashed {
				t.Errorf("frozen at change %d, it leaves %q", freezeAt, left)
			}
			if slices.Sort(w.taken); err != nil || fmt.Sprint(w.taken) != "[all of R.1 all of R.2]" {
				t.Fatalf("frozen at change %d, with its successor killed at %d: %q, %v", freezeAt, crashAt, w.taken, err)
			}
		}
	}
}

func twoFiles() (deliveries []dynamic.Delivery) {
	for _, id := range []string{"R.1", "R.2"} {
		open := func(context.Context) (dynamic.Messages, error) { return &pieces{"all ", "", "of " + id}, nil }
		deliveries = append(deliveries, dynamic.Delivery{ID: id, Count: 3, Open: open})
	}
	return deliveries
}
