package trigger

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestFileOpenForWritingWaits(t *testing.T) {
	scenario(t, "", func(w *world) {
		writer, err := os.Create(w.at("a"))
		w.must(err)
		fmt.Fprint(writer, "half")
		if err := w.trigger().Once(w.Context(), time.Second); err == nil || !strings.Contains(err.Error(), "take a: the file is still being written") {
			t.Errorf("got %v", err)
		}
		w.run()
		pass(time.Minute)
		w.wantTaken()
		w.must(writer.Close())
		pass(time.Second)
		w.wantTaken("a=half")
	})
}

func TestWriterThatComesAfterTheCopyKeepsItsFile(t *testing.T) {
	for more, want := range map[string][]string{"": {"a=A"}, "+": {"a=A", "a=A+"}} {
		for _, settings := range []string{"", "settle: 0s"} {
			scenario(t, settings, func(w *world) {
				var writer *os.File
				w.drop("a", "A", 0)
				w.before("Rename", func() { writer, _ = os.OpenFile(w.at("a"), os.O_WRONLY|os.O_APPEND, 0) })
				w.run()
				pass(time.Minute)
				w.wantLeft("a")
				fmt.Fprint(writer, more)
				w.must(writer.Close())
				pass(time.Minute)
				w.wantTaken(want...)
				w.wantLeft()
			})
		}
	}
}

func TestFilesWrittenInPlaceArriveWholeAndInOrder(t *testing.T) {
	w := watched(t, "")
	var want []string
	for i := range 300 {
		writer, err := os.Create(w.at(fmt.Sprintf("%03d", i)))
		w.must(err)
		for _, part := range []string{"one", "two", "three"} {
			fmt.Fprint(writer, part)
		}
		w.must(writer.Close())
		want = append(want, fmt.Sprintf("%03d=onetwothree", i))
	}
	w.awaitTaken(len(want))
	w.wantTaken(want...)
}

func TestOddNamesAreTakenAndLoggedSafely(t *testing.T) {
	scenario(t, `match: "*.csv"`, func(w *world) {
		w.drop("caf\xe9.CSV", "1", 1)
		w.drop("caf\xe8.CSV", "2", 2)
		w.drop("two\nlines\x1b.csv", "3", 3)
		w.fail("Remove", "")
		if err := w.trigger().Once(w.Context(), time.Second); err == nil || !strings.Contains(err.Error(), `two\nlines\x1b.csv`) {
			t.Errorf("got %v", err)
		}
		w.on(nil)
		w.once()
		w.wantTaken("caf\xe9.CSV=1", "caf\xe8.CSV=2", "two\nlines\x1b.csv=3")
		w.wantLeft()
	})
}
