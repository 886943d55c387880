package spill

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

func create(t *testing.T, encrypted bool) *File {
	f, err := Create(t.TempDir(), "test-", encrypted)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func TestAnyRangeComesBackBetweenWrites(t *testing.T) {
	for _, encrypted := range []bool{false, true} {
		f, random := create(t, encrypted), rand.New(rand.NewPCG(1, 2))
		size := func() int {
			return []int{random.IntN(50), blockSize, random.IntN(3 * blockSize), random.IntN(3 * blocksAtOnce * blockSize)}[random.IntN(4)]
		}
		var want []byte
		for i := range 60 {
			more := make([]byte, size())
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(more)
			if n, err := f.Write(more); n != len(more) || err != nil {
				t.Fatal(n, err)
			}
			want = append(want, more...)
			for range 10 {
				at, got := max(0, len(want)+10-size()), make([]byte, size())
				n, err := f.ReadAt(got, int64(at))
				if !bytes.Equal(got[:n], want[min(at, len(want)):min(at+len(got), len(want))]) || (n < len(got)) != errors.Is(err, io.EOF) {
					t.Fatalf("%d bytes at %d of %d: got %d, %v", len(got), at, len(want), n, err)
				}
			}
		}
	}
}

func TestTheDiskSeesNothingAndCanChangeNothing(t *testing.T) {
	f, text := create(t, true), bytes.Repeat([]byte("account "), 3*blockSize/8)
	_, _ = f.Write(text)
	sound, err := os.ReadFile(f.file.Name())
	if err != nil || len(sound) != 3*sealedSize || bytes.Contains(sound, []byte("account")) || bytes.Equal(sound[:16], sound[sealedSize:][:16]) {
		t.Fatalf("the disk has %.40q: %v", sound, err)
	}
	flipped := slices.Clone(sound)
	flipped[5000] ^= 1
	swapped := slices.Concat(sound[sealedSize:2*sealedSize], sound[:sealedSize], sound[2*sealedSize:])
	for _, changed := range [][]byte{flipped, swapped, sound[:2*sealedSize]} {
		if err := os.WriteFile(f.file.Name(), changed, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := f.ReadAt(make([]byte, len(text)), 0); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("got %v", err)
		}
	}
}
