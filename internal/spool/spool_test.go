package spool

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/chute/chute/spill"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSpool(dir string) *Spool {
	return New(func() (*spill.File, error) { return spill.Create(dir, "spool-", true) }, func() error { return nil })
}

func addInPieces(part *Part, message []byte) error {
	const size = 700
	for ; len(message) > size; message = message[size:] {
		if err := part.Add(message[:size], false); err != nil {
			return err
		}
	}
	return part.Add(message, true)
}

func TestPartsComeBackAndHashTheSameWhetherOrNotTheySpilled(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	shared := newSpool(dir)
	parts, written := []*Part{shared.NewPart(), shared.NewPart(), shared.NewPart(), shared.NewPart()}, make([][][]byte, 4)
	for range 3000 {
		i, body := random.IntN(4), bytes.Repeat([]byte{byte(random.Uint32())}, random.IntN(2000))
		if err := addInPieces(parts[i], body); err != nil {
			t.Fatal(err)
		}
		written[i] = append(written[i], body)
	}
	if !shared.Spilled() || shared.Memory() > 2*memoryLimit {
		t.Fatalf("spilled: %v, with %d bytes in memory", shared.Spilled(), shared.Memory())
	}
	for i, part := range parts {
		alone, reader := newSpool(dir).NewPart(), part.Open()
		for _, want := range written[i] {
			if got, err := reader.Next(); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("part %d gave %d bytes and %v, want %d bytes", i, len(got), err, len(want))
			}
			if err := addInPieces(alone, want); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := reader.Next(); !errors.Is(err, io.EOF) || alone.spool.Spilled() || alone.Hash() != part.Hash() {
			t.Fatalf("part %d ended with %v and hash %s, want EOF and %s", i, err, part.Hash(), alone.Hash())
		}
	}

	if err := os.Truncate(must(filepath.Glob(dir + "/*"))[0], 10); err != nil {
		t.Fatal(err)
	}
	if _, err := parts[0].Open().Next(); err == nil || errors.Is(err, io.EOF) {
		t.Errorf("a spool cut short gave %v", err)
	}
	shared.Close()
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

// The ledger has hashes of unfinished runs, which a later release must reproduce.
func TestTheHashIsAStoredFormat(t *testing.T) {
	part := New(nil, func() error { return nil }).NewPart()
	if err := part.Add([]byte("abc"), true); err != nil || part.Hash() != "xxh64:63a0098a3c3773f8" {
		t.Fatalf("got %s, %v", part.Hash(), err)
	}
}
