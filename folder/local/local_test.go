package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/folder/foldertest"
)

func TestConformance(t *testing.T) {
	kind := foldertest.Kind{Open: func(_ *testing.T, dir string) folder.Folder { return New(dir) }}
	if runtime.GOOS == "linux" {
		kind.Names = []string{"two\nlines", "caf\xe9.csv", `back\slash`}
	}
	foldertest.Run(t, kind)
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, name, content string) {
	t.Helper()
	old := time.Unix(1e9, 0)
	must(t, os.WriteFile(name, []byte(content), 0o600), os.Chtimes(name, old, old))
}

// holdsOnly checks that a directory has one file.
func holdsOnly(t *testing.T, dir, name, want string) {
	t.Helper()
	entries, _ := os.ReadDir(dir)
	if got, err := os.ReadFile(filepath.Join(dir, name)); len(entries) != 1 || string(got) != want {
		t.Fatalf("%v: %s holds %q (%v), want only that, with %q", entries, name, got, err, want)
	}
}

func TestFolderMayItselfBeALink(t *testing.T) {
	target, link := t.TempDir(), filepath.Join(t.TempDir(), "inbox")
	write(t, filepath.Join(target, "a"), "A")
	must(t, os.Symlink(target, link))
	entries, err := New(link).List(t.Context(), ".")
	top, statErr := New(link).Stat(t.Context(), ".")
	if must(t, err, statErr); len(entries) != 1 || !top.IsDir {
		t.Errorf("got %v and %v", entries, top)
	}
}

func TestPathsStayInside(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "a"), "A")
	if err := New(filepath.Join(dir, "inbox")).Remove(t.Context(), "../a"); !errors.Is(err, fs.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestFallbacksNeverOverwriteAndCanBeRepeated(t *testing.T) {
	for name, way := range map[string]struct {
		move, allButLastStep func(source, target string) error
	}{
		"by link": {renameByLink, os.Link},
		"by copy": {moveByCopy, copyFile},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			source, target := filepath.Join(t.TempDir(), ".a"), filepath.Join(dir, "a")
			write(t, source, "first")
			must(t, way.move(source, target))
			holdsOnly(t, dir, "a", "first")

			write(t, source, "other")
			if err := way.move(source, target); !errors.Is(err, fs.ErrExist) {
				t.Fatalf("got %v", err)
			}
			holdsOnly(t, dir, "a", "first")

			must(t, os.Remove(target), way.allButLastStep(source, target), way.move(source, target))
			holdsOnly(t, dir, "a", "other")
			if _, err := os.Stat(source); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("the source is still there: %v", err)
			}
		})
	}
}
