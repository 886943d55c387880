package local

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/chute/chute/folder"
)

func TestHasWriter(t *testing.T) {
	dir := t.TempDir()
	writer, err := os.Create(filepath.Join(dir, "a"))
	must(t, err)
	entry, err := New(dir).Stat(t.Context(), "a")
	must(t, err)
	content, err := New(dir).Open(t.Context(), entry)
	must(t, err)
	defer content.Close()
	checker := content.(folder.WriterChecker)
	if !checker.HasWriter() {
		t.Error("the writer was missed")
	}
	if must(t, writer.Close()); checker.HasWriter() {
		t.Error("a closed writer still counts")
	}

	// Writers that break the lease must not be held up, nor their SIGIO kill us.
	var writers sync.WaitGroup
	writers.Go(func() {
		for range 2000 {
			if err := os.WriteFile(writer.Name(), nil, 0o600); err != nil {
				t.Error(err)
			}
		}
	})
	for range 20_000 {
		checker.HasWriter()
	}
	writers.Wait()
}

func TestFIFOIsAbsentAndNeverBlocks(t *testing.T) {
	dir := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(dir, "a"), 0o600))
	if entries, err := New(dir).List(t.Context(), "."); err != nil || len(entries) != 0 {
		t.Errorf("got %v, %v", entries, err)
	}
	if _, err := New(dir).Open(t.Context(), folder.Entry{Path: "a"}); err == nil {
		t.Error("a FIFO was opened as a file")
	}
}

func TestMoveToAnotherFileSystem(t *testing.T) {
	dir := t.TempDir()
	other, err := os.MkdirTemp("/dev/shm", "chute") //nolint:usetesting // it must be another file system
	must(t, err)
	defer os.RemoveAll(other)
	write(t, filepath.Join(dir, "a"), "A")
	must(t, New(dir).Move(t.Context(), "a", other, "sub/b"))
	holdsOnly(t, filepath.Join(other, "sub"), "b", "A")
	moved, err := New(other).Stat(t.Context(), "sub/b")
	if left, _ := os.ReadDir(dir); err != nil || len(left) != 0 || moved.Modified.Unix() != 1e9 {
		t.Errorf("left %v, and moved %+v, %v", left, moved, err)
	}
}

func TestWatchersShareOneInstance(t *testing.T) {
	shared, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(shared, link))
	watch := func(dir string) folder.Watcher {
		w, err := New(dir).Watch()
		must(t, err)
		must(t, w.Add("."))
		return w
	}
	first, byLink := watch(shared), watch(link)
	defer byLink.Close()
	var others []folder.Watcher
	for range 200 {
		others = append(others, watch(t.TempDir()))
	}
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	isOther := func(fd string) bool { target, _ := os.Readlink(fd); return target != "anon_inode:inotify" }
	if instances := slices.DeleteFunc(descriptors, isOther); len(instances) != 1 {
		t.Errorf("%d instances", len(instances))
	}
	must(t, first.Close())
	write(t, filepath.Join(shared, "a"), "A")
	<-byLink.Wake()
	if paths, lost := byLink.Changes(); lost || !slices.Equal(paths, []string{"a"}) {
		t.Errorf("got %q, %t", paths, lost)
	}
	for _, other := range others {
		if paths, lost := other.Changes(); lost || paths != nil {
			t.Errorf("another folder got %q, %t", paths, lost)
		}
		must(t, other.Close())
	}
}
