package meter_test

import (
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chute/chute/internal/meter"
)

func TestRandomAccessIsKeptAndCountedUpToTheSize(t *testing.T) {
	var total atomic.Int64
	r, finish := meter.Reader(strings.NewReader("0123456789"), 10, &total)
	part := make([]byte, 4)
	for _, want := range []int64{4, 8, 10, 10} {
		if _, err := r.(io.ReaderAt).ReadAt(part, 3); err != nil || string(part) != "3456" || total.Load() != want {
			t.Fatalf("read %q, %v; counted %d, want %d", part, err, total.Load(), want)
		}
	}
	if finish(); total.Load() != 10 {
		t.Errorf("counted %d in the end", total.Load())
	}
}

func TestAStreamStaysOne(t *testing.T) {
	for size, want := range map[int64]int64{0: 3, 10: 10} {
		var total atomic.Int64
		r, finish := meter.Reader(io.MultiReader(strings.NewReader("abc")), size, &total)
		_, random := r.(io.ReaderAt)
		if all, err := io.ReadAll(r); random || err != nil || string(all) != "abc" || total.Load() != 3 {
			t.Errorf("read %q, %v; counted %d; random access: %v", all, err, total.Load(), random)
		}
		if finish(); total.Load() != want {
			t.Errorf("counted %d of %d in the end", total.Load(), size)
		}
	}
}
