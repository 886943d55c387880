package repeater

import (
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// counting has chunks of 0 to 4 records, whose one value is the chunk's number.
type counting struct {
	next, chunks int64
	failAt       int64
}

func (s *counting) Layout() record.Layout { return nil }

func (s *counting) Next(chunk *schemas.Chunk) error {
	if s.next++; s.next == s.failAt {
		return errors.New("unreadable")
	} else if s.next > s.chunks {
		return io.EOF
	}
	*chunk = schemas.Chunk{Line: s.next}
	return nil
}

func (s *counting) NewDecoder() schemas.Decoder {
	return func(chunk *schemas.Chunk, batch *record.Batch) error {
		batch.Reset(1)
		for range chunk.Line % 5 {
			batch.Add(record.Origin{Line: chunk.Line})[0] = record.NewInt(chunk.Line)
		}
		return nil
	}
}

// collect runs a source through a stage of uneven speed, and returns what came out.
func collect(t *testing.T, source *counting, stage func(line int64) error) (origins []record.Origin, err error) {
	err = Run(t.Context(), source, 6, func(CatchUp) []Stage {
		return []Stage{
			{Do: func(batch *record.Batch) error {
				for range rand.IntN(20) {
					runtime.Gosched()
				}
				if batch.Len() == 0 {
					return nil
				}
				return stage(batch.Row(0)[0].Int())
			}},
			{InOrder: true, Do: func(batch *record.Batch) error {
				origins = append(origins, batch.Origins...)
				return nil
			}},
		}
	})
	for i, origin := range origins {
		if origin.Record != int64(i+1) || i > 0 && origin.Line < origins[i-1].Line {
			t.Fatalf("record %d came out as %+v", i+1, origin)
		}
	}
	return origins, err
}

func TestOrderIsKept(t *testing.T) {
	if origins, err := collect(t, &counting{chunks: 1000}, func(int64) error { return nil }); err != nil || len(origins) != 2000 {
		t.Fatalf("%d records, %v", len(origins), err)
	}
}

func TestTheFirstErrorInTheFileWins(t *testing.T) {
	for want, stage := range map[string]func(int64) error{
		"unreadable": func(int64) error { return nil },
		"bad 101": func(line int64) error {
			return map[int64]error{101: errors.New("bad 101"), 102: errors.New("bad 102")}[line]
		},
		"has a bug": func(line int64) error { _ = 1 / (line - 101); return nil },
	} {
		source := &counting{chunks: 1000, failAt: 103}
		if want == "unreadable" {
			source.failAt = 101
		}
		if origins, err := collect(t, source, stage); err == nil || !strings.Contains(err.Error(), want) || len(origins) != 200 {
			t.Errorf("%d records and %v, want 200 and %q", len(origins), err, want)
		}
	}
}

func TestAStageThatCatchesUpComesAfterEveryEarlierBatch(t *testing.T) {
	var lines []int64 // of the batches that have passed
	err := Run(t.Context(), &counting{chunks: 1000}, 6, func(catchUp CatchUp) []Stage {
		return []Stage{
			{InOrder: true, Do: func(batch *record.Batch) error {
				if batch.Len() != 3 {
					return nil
				}
				err := catchUp()
				if line := batch.Origins[0].Line; (err != nil) != (line > 502) || err == nil && lines[len(lines)-1] != line-1 {
					t.Errorf("chunk %d caught up with %v", line, err)
				}
				return err
			}},
			{Do: func(*record.Batch) error { runtime.Gosched(); return nil }},
			{InOrder: true, Do: func(*record.Batch) error {
				if lines = append(lines, int64(len(lines)+1)); len(lines) == 502 {
					return errors.New("bad")
				}
				return nil
			}},
		}
	})
	if err == nil || len(lines) != 502 {
		t.Errorf("%d chunks, %v", len(lines), err)
	}
}

func TestEnoughStopsTheReading(t *testing.T) {
	source := &counting{chunks: 1000}
	if _, err := collect(t, source, func(int64) error { return ErrEnough }); err != nil || source.next > 10 {
		t.Fatalf("read %d chunks, %v", source.next, err)
	}
}

func TestFanKeepsEachReadersOrder(t *testing.T) {
	var fan Fan
	dealt := map[int][]int32{}
	for reader, rows := range fan.Deal([]int32{3, 4, 7, 8, 9}, []int32{2, 0, 2, 0, 3}, 4) {
		dealt[reader] = slices.Clone(rows)
	}
	if len(dealt) != 3 || !slices.Equal(dealt[0], []int32{4, 8}) || !slices.Equal(dealt[2], []int32{3, 7}) || !slices.Equal(dealt[3], []int32{9}) {
		t.Fatalf("dealt %v", dealt)
	}
}
