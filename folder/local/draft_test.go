package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
)

func TestDraftsAreSettledTogether(t *testing.T) {
	dir, names := t.TempDir(), []string{".a", "sub/deeper/.b", "sub/.c"}
	f := New(dir)
	for _, name := range names {
		if err := f.Draft(t.Context(), name, strings.NewReader(name)); err != nil {
			t.Fatal(err)
		}
	}
	if err := f.Draft(t.Context(), ".a", strings.NewReader("other")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a taken name gave %v", err)
	}
	if f.Draft(t.Context(), ".cut", iotest.ErrReader(fs.ErrClosed)) == nil || !errors.Is(f.Settle(t.Context(), []string{".a", ".cut"}), fs.ErrNotExist) {
		t.Error("a draft that failed is still there")
	}
	if err := f.Settle(t.Context(), names); err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if content, err := os.ReadFile(filepath.Join(dir, name)); string(content) != name {
			t.Errorf("%s has %q, %v", name, content, err)
		}
	}
}
