package archive

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestScratchGivesBackWhatItGot(t *testing.T) {
	dir := t.TempDir()
	a := made(dir, 0)
	scratch, want := a.NewScratch(), bytes.Repeat([]byte("0123456"), scratchMemory/2)
	for piece := range slices.Chunk(want, 300_000) {
		if _, err := scratch.Write(piece); err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(io.NewSectionReader(scratch, 0, scratch.Size()))
		if err != nil || !bytes.Equal(got, want[:scratch.Size()]) || len(scratch.memory) > scratchMemory {
			t.Fatalf("read %d of %d bytes, with %d in memory: %v", len(got), scratch.Size(), len(scratch.memory), err)
		}
	}
	scratch.Close()
	if left, err := os.ReadDir(filepath.Join(dir, unsealed)); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestScratchLeavesTheReserve(t *testing.T) {
	a := made(t.TempDir(), math.MaxInt64)
	if _, err := a.NewScratch().Write(make([]byte, scratchMemory+1)); !errors.Is(err, ErrFull) {
		t.Errorf("got %v", err)
	}
}
