package trigger

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/chute/chute/folder/local"
	"github.com/chute/chute/internal/archive"
)

// archiving is an intake with a real archive and no ledger.
type archiving struct {
	archive *archive.Archive
	arrived chan int
}

func (a archiving) Recall(context.Context) ([]Known, bool, error) { return nil, true, nil }
func (a archiving) NewPack() (Pack, error)                        { return a.archive.NewPack() }

func (a archiving) Commit(_ context.Context, change Change) error {
	if len(change.Arrivals) > 0 {
		a.arrived <- len(change.Arrivals)
	}
	return nil
}

func benchTrigger(b *testing.B) (*world, *Trigger, chan int) {
	w := newWorld(b, "settle: 0s")
	store := archive.New(archive.Settings{Dir: b.TempDir()})
	w.must(store.Make())
	intake := archiving{store, make(chan int, 30_000)}
	return w, New(w.settings, local.New(w.settings.Dir()), intake, slog.New(slog.DiscardHandler)), intake.arrived
}

func BenchmarkSmallFiles(b *testing.B) {
	for _, count := range []int{5000, 30_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			w, trigger, arrived := benchTrigger(b)
			for b.Loop() {
				b.StopTimer()
				for i := range count {
					w.write(fmt.Sprint(i), strings.Repeat("x", 1600))
				}
				b.StartTimer()
				w.must(trigger.Once(b.Context(), time.Minute))
				for left := count; left > 0; {
					left -= <-arrived
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/file")
		})
	}
}

func BenchmarkRenameToCommit(b *testing.B) {
	w, trigger, arrived := benchTrigger(b)
	done := make(chan error)
	go func() { done <- trigger.Run(b.Context()) }()
	b.Cleanup(func() { w.must(<-done) })
	var waited time.Duration
	for i := 0; b.Loop(); i++ {
		time.Sleep(time.Millisecond) // for the clean-up of the one before
		w.drop(fmt.Sprint(i), strings.Repeat("x", 1600), i)
		renamed := time.Now()
		<-arrived
		waited += time.Since(renamed)
	}
	b.ReportMetric(float64(waited.Nanoseconds())/float64(b.N), "ns/op")
}
