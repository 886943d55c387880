package local

import (
	"os"
	"path/filepath"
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
