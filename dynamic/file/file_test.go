package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/folder"
	"github.com/chute/chute/folder/local"
)

var errCrash = folder.Outage{Err: errors.New("crash")}

// world is a folder and a journal that stop for good after some changes, as a killed process does.
type world struct {
	folder.Folder
	t     *testing.T
	dir   string
	notes map[string]Note
	left  int // the change at 0 is made, but not answered
	taken []string
}

func newWorld(t *testing.T, left int) *world {
	dir := filepath.Join(t.TempDir(), "out")
	notes := map[string]Note{"R.1": {ID: "R.1", Name: "a/x.csv"}, "R.2": {ID: "R.2", Name: "a/x.csv"}}
	return &world{Folder: local.New(dir), t: t, dir: dir, notes: notes, left: left}
}

func (w *world) change(do func() error) error {
	if w.left--; w.left < -1 {
		return errCrash
	}
	if err := do(); w.left >= 0 {
		return err
	}
	return errCrash
}

func (w *world) Write(ctx context.Context, name string, content io.Reader) error {
	return w.change(func() error { return w.write(ctx, name, content) })
}

// write spares the tests the disk's syncs.
func (w *world) write(ctx context.Context, name string, content io.Reader) error {
	return w.Folder.(Drafter).Draft(ctx, name, content)
}

func (w *world) Rename(ctx context.Context, from, to string) error {
	return w.change(func() error { return w.Folder.Rename(ctx, from, to) })
}

func (w *world) Remove(ctx context.Context, name string) error {
	return w.change(func() error { return w.Folder.Remove(ctx, name) })
}

func (w *world) Note(_ context.Context, was Stage, notes ...Note) error {
	return w.change(func() error {
		for _, note := range notes {
			if w.notes[note.ID].Stage != was {
				w.t.Errorf("%v is not at stage %q", w.notes[note.ID], was)
			}
			w.notes[note.ID] = note
		}
		return nil
	})
}

func (w *world) Notes(_ context.Context, ids []string) (notes []Note, _ error) {
	for _, id := range ids {
		notes = append(notes, w.notes[id])
	}
	return notes, nil
}

type pieces []string

func (p *pieces) Next() ([]byte, error) {
	if len(*p) == 0 {
		return nil, io.EOF
	}
	defer func() { *p = (*p)[1:] }()
	return []byte((*p)[0]), nil
}

func (w *world) deliver() ([]dynamic.Receipt, error) {
	return (&Destination{Folder: w, Journal: w}).Deliver(w.t.Context(), twoFiles())
}

// take moves the files that match out of the folder.
func (w *world) take(pattern string) {
	names, _ := filepath.Glob(filepath.Join(w.dir, "a", pattern))
	for _, name := range names {
		content, err := os.ReadFile(name)
		if err = errors.Join(err, os.Remove(name)); err != nil {
			w.t.Fatal(err)
		}
		w.taken = append(w.taken, string(content))
	}
}

func TestEachFileAppearsOnceWhereverItIsInterrupted(t *testing.T) {
	for _, pattern := range []string{"x*", "nothing"} {
		for crashAt := 0; ; crashAt++ {
			w := newWorld(t, crashAt)
			if _, err := w.deliver(); err == nil {
				break
			}
			w.take(pattern)
			w.left = 1000
			receipts, err := w.deliver()
			w.take("*")
			if slices.Sort(w.taken); err != nil || len(receipts) != 2 || fmt.Sprint(w.taken) != "[all of R.1 all of R.2]" {
				t.Errorf("after a crash at change %d, with %s taken away: %q, %v", crashAt, pattern, w.taken, err)
			}
		}
	}
}

// cached is a world in which a crash is a power cut: it undoes what has not been made durable.
type cached struct {
	*world
	drafts  []string
	renames [][2]string
}

func (c *cached) Draft(ctx context.Context, name string, content io.Reader) error {
	c.drafts = append(c.drafts, name)
	return c.Write(ctx, name, content)
}

func (c *cached) Settle(_ context.Context, names []string) error {
	return c.change(func() error {
		c.drafts = slices.DeleteFunc(c.drafts, func(name string) bool { return slices.Contains(names, name) })
		return nil
	})
}

func (c *cached) Rename(ctx context.Context, from, to string) error {
	err := c.world.Rename(ctx, from, to)
	if err == nil {
		c.renames = append(c.renames, [2]string{from, to})
	}
	return err
}

func (c *cached) Sync(context.Context, string) error {
	return c.change(func() error { c.renames = nil; return nil })
}

func TestAPowerCutLosesAndCutsNoFile(t *testing.T) {
	for crashAt, crashed := 0, true; crashed; crashAt++ {
		c := &cached{world: newWorld(t, crashAt)}
		_, err := (&Destination{Folder: c, Journal: c}).Deliver(t.Context(), twoFiles())
		crashed = err != nil
		for _, names := range c.renames {
			_ = c.Folder.Rename(t.Context(), names[1], names[0]) // the count of files shows if it failed
		}
		for _, name := range c.drafts {
			_ = os.Truncate(filepath.Join(c.dir, name), 0) // it may not have been made
		}
		c.left = 1000
		_, err = c.deliver()
		if c.take("x*"); err != nil || fmt.Sprint(slices.Sorted(slices.Values(c.taken))) != "[all of R.1 all of R.2]" {
			t.Errorf("after a cut at change %d: %q, %v", crashAt, c.taken, err)
		}
	}
}

func TestAFolderEmptiedDuringADeliveryIsADoubtAndNeverALoss(t *testing.T) {
	doubts := 0
	for crashAt := 0; ; crashAt++ {
		w := newWorld(t, crashAt)
		if _, err := w.deliver(); err == nil {
			break
		}
		w.take("x*")
		if err := os.RemoveAll(w.dir); err != nil {
			t.Fatal(err)
		}
		w.left = 1000
		_, err := w.deliver()
		if w.take("x*"); errors.As(err, new(*dynamic.DoubtError)) {
			doubts++
		} else if err != nil || len(w.taken) != 2 {
			t.Errorf("after a crash at change %d: %q, %v", crashAt, w.taken, err)
		}
	}
	if doubts == 0 {
		t.Error("there was never a doubt")
	}
}

func TestNames(t *testing.T) {
	for _, name := range []string{"", "/a", "../a", "a/../b", "a/", ".a", "a/.b/c", "~$a", `a\b`, strings.Repeat("a", 256)} {
		if CheckName(name) == nil {
			t.Errorf("%q is allowed", name)
		}
	}
	long := freeName("a/"+strings.Repeat("é", 125)+".csv", "RUN.10")
	if CheckName(long) != nil || !utf8.ValidString(long) || !strings.HasSuffix(long, "é-RUN.10.csv") {
		t.Errorf("a long name gives way to %q", long)
	}
}
