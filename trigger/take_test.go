package trigger

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chute/chute/folder"
)

func scenario(t *testing.T, settings string, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newWorld(t, settings)) })
}

// pass lets time go by in a scenario, and the trigger do all that is due.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestSettleGoesByOurOwnClock(t *testing.T) {
	scenario(t, "every: 1h", func(w *world) {
		w.drop("old", "O", -9e8)
		w.drop("future", "F", 2e9)
		w.drop("growing", "1", 0)
		w.run()
		pass(4 * time.Second)
		w.wantTaken()
		w.write("growing", "12")
		pass(5 * time.Second)
		w.wantTaken("old=O", "future=F")
		pass(2 * time.Second)
		w.wantTaken("old=O", "future=F", "growing=12")
		w.wantLeft()
		if pass(time.Second); w.remembered() != 0 {
			t.Errorf("still remembers %v", w.known)
		}
	})
}

func TestOnlyPartnersFilesAreTaken(t *testing.T) {
	scenario(t, `match: ["**/*.CSV*", "*.txt"]`, func(w *world) {
		left := []string{".a.csv", ".git/a.csv", "a.csv.filepart", "a.csv.part", "a.csv.TMP", "link.csv", "other.xml", "sub/b.txt", "~$a.csv"}
		for _, path := range append([]string{"A.Csv", "b.TXT", "dir.csv/c d.csv"}, left...) {
			w.drop(path, "x", 0)
		}
		w.must(os.Remove(w.at("link.csv")), os.Symlink("other.xml", w.at("link.csv")))
		w.once()
		w.wantTaken("A.Csv=x", "b.TXT=x", "dir.csv/c d.csv=x")
		slices.Sort(left)
		w.wantLeft(left...)
	})
}

func TestEmptyFileWaitsForItsWriter(t *testing.T) {
	scenario(t, "settle: 0s, every: 100ms", func(w *world) {
		w.write("late", "")
		w.write("empty", "")
		w.run()
		pass(500 * time.Millisecond)
		w.write("late", "content")
		pass(time.Second)
		w.wantTaken("late=content", "empty=")
	})
}

func TestFileThatChangesWhileCopiedIsTakenOnlyWhole(t *testing.T) {
	for _, changed := range []string{"sh", "SAME", "longer"} {
		scenario(t, "settle: 0s", func(w *world) {
			w.drop("a", "same", 0)
			w.drop("b", "B", 1)
			w.before("Add", func() { w.write("a", changed) })
			w.once()
			w.wantTaken("b=B", "a="+changed)
		})
	}
}

func TestManyFilesComeOldestFirstThenByName(t *testing.T) {
	scenario(t, "", func(w *world) {
		const count = 3*packFiles + 1
		var want []string
		for i := range count {
			name := fmt.Sprintf("%d-%04d", 9-i/100, i)
			w.drop(name, "x", i/100)
			want = append(want, name+"=x")
		}
		w.once()
		w.wantTaken(want...)
		if !slices.Equal(w.packs, []int{packFiles, packFiles, packFiles, 1}) || w.count("List") > 2 {
			t.Errorf("packs of %v, and %d listings", w.packs, w.count("List"))
		}
	})
}

func TestLargeFileHasItsOwnPack(t *testing.T) {
	scenario(t, "", func(w *world) {
		for i, size := range []int{1, 1, packBytes, 1} {
			w.drop(fmt.Sprint(i), strings.Repeat("x", size), i)
		}
		if w.once(); !slices.Equal(w.packs, []int{2, 1, 1}) {
			t.Errorf("packs of %v", w.packs)
		}
	})
}

func TestFileWaitsForAnOlderOneOfTheSameDrop(t *testing.T) {
	scenario(t, "every: 1s", func(w *world) {
		w.drop("newer", "N", 100)
		w.run()
		pass(1500 * time.Millisecond)
		w.drop("older", "O", 99)
		for i := range 8 { // but not for an endless trickle of them
			pass(time.Second)
			w.drop(fmt.Sprint("trickle", i), "T", i)
		}
		pass(2 * time.Second)
		if taken := w.taken(); !slices.Contains(taken, "newer=N") {
			t.Errorf("taken %q", taken)
		}
	})
	scenario(t, "every: 1s", func(w *world) {
		w.drop("newer", "N", 100)
		w.run()
		pass(1500 * time.Millisecond)
		w.drop("older", "O", 99)
		pass(time.Minute)
		w.wantTaken("older=O", "newer=N")
	})
}

func TestListingThatMissesAnOlderFileKeepsTheOrder(t *testing.T) {
	scenario(t, "settle: 0s", func(w *world) {
		w.drop("second", "2", 2)
		w.on(func(call, _ string) error {
			if call == "List" && w.count("List") == 2 {
				w.drop("first", "1", 1)
				w.drop("fourth", "4", 4)
			}
			return nil
		})
		w.run()
		pass(time.Second)
		w.drop("third", "3", 3)
		pass(time.Minute)
		w.wantTaken("first=1", "second=2", "third=3", "fourth=4")
	})
}

func TestUnreadableFileHoldsUpNoOther(t *testing.T) {
	scenario(t, "", func(w *world) {
		const card = "4111111111111111.csv"
		w.drop(card, "A", 0)
		w.drop("b", "B", 1)
		w.fail("Open", card)
		w.run()
		pass(time.Hour)
		w.wantTaken("b=B")
		w.wantLogged("a file can't be read", 1)
		w.on(nil)
		pass(time.Minute)
		w.wantTaken("b=B", card+"=A")
		w.wantLogged("a file can be read again", 1)
		w.wantLogged(card, 0)
	})
}

func TestOutagesAreLoggedOnceAndWaitedOut(t *testing.T) {
	for call, logs := range map[string][2]string{
		"Make":    {"the folder can't be read", "the folder can be read again"},
		"List":    {"the folder can't be read", "the folder can be read again"},
		"NewPack": {"files can't be archived", "files can be archived again"},
		"Add":     {"files can't be archived", "files can be archived again"},
		"Seal":    {"files can't be archived", "files can be archived again"},
		"Sync":    {"the folder can't be synced", "the folder can be synced again"},
	} {
		scenario(t, "", func(w *world) {
			w.drop("a", "A", 0)
			w.drop("b", "B", 1)
			w.fail(call, "")
			w.run()
			if pass(10 * time.Minute); w.count(call) > 200 || call == "Sync" && w.remembered() != 2 {
				t.Errorf("%s was tried %d times, and %d files are remembered", call, w.count(call), w.remembered())
			}
			w.on(nil)
			pass(time.Minute)
			w.wantTaken("a=A", "b=B")
			w.wantLeft()
			w.wantLogged(logs[0], 1)
			w.wantLogged(logs[1], 1)
		})
	}
}

func TestFullArchiveKeepsTheOrder(t *testing.T) {
	scenario(t, "", func(w *world) {
		for i, name := range []string{"a", "big", "c"} {
			w.drop(name, "x", i)
		}
		w.fail("Add", "big")
		w.run()
		pass(time.Minute)
		w.wantTaken("a=x")
		w.on(nil)
		pass(time.Minute)
		w.wantTaken("a=x", "big=x", "c=x")
	})
}

func TestUnreadableSubfolderHoldsUpNoOther(t *testing.T) {
	scenario(t, `match: "*/*", after: keep`, func(w *world) {
		w.drop("x/a", "A", 0)
		w.once()
		w.drop("y/b", "B", 0)
		w.fail("List", "x")
		w.run()
		pass(time.Hour)
		w.on(nil)
		w.touch("x/a", 1)
		pass(time.Minute)
		w.wantTaken("x/a=A", "y/b=B", "x/a=A!")
		w.wantLogged("a subfolder can't be read", 1)
		w.wantLogged("a subfolder can be read again", 1)
	})
}

func TestPartnerComesFromThePath(t *testing.T) {
	scenario(t, `match: "**", partner: "{folder}"`, func(w *world) {
		w.drop("ACME/a", "A", 0)
		w.drop("stray", "S", 0)
		stop := w.run()
		pass(time.Hour)
		w.wantTaken("ACME/a=A")
		w.wantLeft("stray")
		if w.wantLogged("`partner` is empty", 1); w.arrivals[0].Partner != "ACME" {
			t.Errorf("got %+v", w.arrivals[0])
		}
		stop()
		w.once()
	})
}

func TestOnceNamesWhatStaysOutOfReach(t *testing.T) {
	for call, want := range map[string]string{
		"List":   "could not read the folder",
		"Open":   "could not take sub/a: permission denied",
		"Seal":   "could not take sub/a: permission denied",
		"Rename": "could not remove sub/a: permission denied",
	} {
		scenario(t, `match: "**"`, func(w *world) {
			w.drop("sub/a", "A", 0)
			w.fail(call, "")
			began := time.Now()
			err := w.trigger().Once(w.Context(), 3*time.Second)
			if took := time.Since(began); err == nil || !strings.Contains(err.Error(), want) || took < 3*time.Second || took > 8*time.Second {
				t.Errorf("%s: got %v after %v, want %q", call, err, took, want)
			}
		})
	}
}

func TestOnceGivesUpOnAnEndlessUpload(t *testing.T) {
	scenario(t, "", func(w *world) {
		w.write("endless", "x")
		w.drop("whole", "W", 0)
		w.on(func(call, path string) error {
			if call == "Open" && path == "endless" {
				w.write(path, strings.Repeat("x", 1+w.count(call)))
			}
			return nil
		})
		if err := w.trigger().Once(w.Context(), time.Minute); !errors.Is(err, folder.ErrChanged) || !strings.Contains(err.Error(), "endless") {
			t.Errorf("got %v", err)
		}
		w.wantTaken("whole=W")
	})
}

func TestOnceDoesNotTakeALostFolderForDone(t *testing.T) {
	scenario(t, "", func(w *world) {
		w.drop("a", "A", 0)
		w.before("Open", func() { w.must(os.Rename(w.at("."), w.at("../away"))) })
		if err := w.trigger().Once(w.Context(), time.Second); err == nil || !strings.Contains(err.Error(), "could not read the folder") {
			t.Errorf("got %v", err)
		}
		ctx, cancel := context.WithCancel(w.Context())
		if cancel(); !errors.Is(w.trigger().Once(ctx, time.Second), context.Canceled) {
			t.Error("a cancelled Once passed for a finished one")
		}
	})
}

func TestWaitingChangesNothing(t *testing.T) {
	scenario(t, `match: "*.csv", after: keep`, func(w *world) {
		waiting := func(want int) {
			t.Helper()
			before := w.count("Commit") + w.count("Open") + w.count("Make")
			if got, err := w.trigger().Waiting(w.Context()); got != want || err != nil || w.count("Commit")+w.count("Open")+w.count("Make") != before {
				t.Errorf("got %d, %v, want %d; calls %v", got, err, want, w.calls)
			}
		}
		w.must(os.Remove(w.at(".")))
		waiting(0)
		w.drop("a.csv", "A", 0)
		w.drop("b.txt", "B", 0)
		waiting(1)
		w.once()
		waiting(0)
		w.drop("a.csv", "AA", 0)
		waiting(1)
	})
}
