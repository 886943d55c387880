package trigger

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// crashAt runs a trigger that dies at its nth call: that one and all later ones do nothing.
func (w *world) crashAt(n int) (crashed bool) {
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	var calls atomic.Int64 // removals run side by side
	w.on(func(string, string) error {
		if calls.Add(1) > int64(n) {
			cancel()
		}
		return ctx.Err()
	})
	defer w.on(nil)
	if err := w.trigger().Once(ctx, time.Minute); ctx.Err() == nil {
		w.must(err)
	}
	return ctx.Err() != nil
}

func TestCrashAtAnyStepTakesEachFileOnce(t *testing.T) {
	for _, settings := range []string{
		"", "settle: 0s", "after: keep", "after: move, move_to: done",
		`marker: "{name}.done"`, `marker: "{stem}.done", after: move, move_to: done`,
	} {
		for n, crashed := 0, true; crashed; n++ {
			scenario(t, `match: "**", `+settings, func(w *world) {
				w.drop("a.csv", "A", 0)
				w.drop("sub/b.csv", "B", 1)
				for _, path := range []string{"a.csv", "sub/b.csv"} {
					if w.settings.Marker != "" {
						w.write(w.settings.marker.of(path), "")
					}
				}
				all := w.files(".")
				crashed = w.crashAt(n)
				w.crashAt(n % 9) // and again while recovering
				w.once()
				w.wantTaken("a.csv=A", "sub/b.csv=B")
				if w.settings.After == Move {
					w.same("moved", w.files("../done"), all...)
				}
				if w.settings.After != Keep {
					all = nil
				}
				w.wantLeft(all...)
			})
		}
	}
}

// A second version is renamed in before each of the trigger's calls in turn, and
// a third a few calls later. A version may be overwritten, but chute loses none.
func TestNewFileUnderAnOldNameIsNeverLost(t *testing.T) {
	for _, settings := range []string{"", "settle: 0s"} {
		for first := range 18 {
			for gap := 1; gap < 7; gap++ {
				for _, crash := range []bool{false, true} {
					scenario(t, settings, func(w *world) { replaceTwice(w, first, first+gap, crash) })
				}
			}
		}
	}
}

func replaceTwice(w *world, second, third int, crash bool) {
	var owed []string // those that were not overwritten
	send := func(content string) {
		if old, err := os.ReadFile(w.at("a")); err == nil {
			owed = slices.DeleteFunc(owed, func(one string) bool { return one == "a="+string(old) })
		}
		w.drop("a", content, 0) // the same size and time
		owed = append(owed, "a="+content)
	}
	send("1")
	ctx, cancel := context.WithCancel(w.Context())
	defer cancel()
	calls := 0
	w.on(func(string, string) error {
		switch calls++; {
		case calls == second:
			send("2")
		case calls == third:
			send("3")
		case calls > third+1 && crash:
			cancel()
		}
		return ctx.Err()
	})
	_ = w.trigger().Once(ctx, time.Minute)
	w.on(nil)
	w.once()
	taken := w.taken()
	w.same("in order, once each", taken, slices.Compact(slices.Sorted(slices.Values(taken)))...)
	w.same(fmt.Sprint("lost at calls ", second, third), slices.DeleteFunc(owed, func(one string) bool { return slices.Contains(taken, one) }))
	w.wantLeft()
}

func TestRewriteThatTheStampMissesIsNotLost(t *testing.T) {
	scenario(t, "settle: 0s", func(w *world) {
		w.drop("a", "1", 0)
		w.before("Rename", func() { w.write("a", "2"); w.touch("a", 0) })
		w.once()
		w.wantTaken("a=1", "a=2")
		w.wantLeft()
	})
}

func TestSameFileSentAgainArrivesAgain(t *testing.T) {
	scenario(t, "settle: 0s, every: 10ms", func(w *world) {
		w.run()
		for range 3 {
			w.drop("a", "A", 0)
			pass(20 * time.Millisecond)
		}
		w.wantTaken("a=A", "a=A", "a=A")
	})
}

func TestFailedCleanUpIsRetriedAlone(t *testing.T) {
	for call, settings := range map[string]string{"Rename": "", "Remove": "", "Move": "after: move, move_to: done"} {
		scenario(t, settings, func(w *world) {
			w.drop("a", "A", 0)
			w.fail(call, "")
			stop := w.run()
			pass(5 * time.Minute)
			w.wantLogged("can't be cleaned up", 1)
			w.wantLeft("a")
			stop()
			w.must(os.Chmod(w.at("a"), 0o400))
			w.run()
			w.drop("b", "B", 0)
			pass(time.Minute)
			w.drop("b", "newer", 1)
			pass(time.Minute)
			w.on(nil)
			pass(time.Minute)
			w.wantTaken("a=A", "b=B", "b=newer")
			w.wantLeft()
			w.wantLogged("no more cleaning up", 3)
		})
	}
}

func TestFolderThatIsAwayDuringCleanUpCausesNoResend(t *testing.T) {
	for _, call := range []string{"Committed", "Rename", "Remove"} {
		scenario(t, "", func(w *world) {
			w.once()
			w.drop("a", "A", 0)
			w.before(call, func() { w.must(os.Rename(w.at("."), w.at("../away")), os.Mkdir(w.at("."), 0o700)) })
			w.run()
			pass(time.Hour)
			w.must(os.Remove(w.at(".")), os.Rename(w.at("../away"), w.at(".")))
			pass(time.Hour)
			w.wantTaken("a=A")
			w.wantLeft()
		})
	}
}

func TestHiddenFileIsPutBackIfAfterBecomesKeep(t *testing.T) {
	scenario(t, "after: keep", func(w *world) {
		w.drop("a", "A", 0)
		w.once()
		w.must(os.Rename(w.at("a"), w.at(asideName("a"))))
		w.once()
		w.wantTaken("a=A")
		w.wantLeft("a")
	})
}

func TestMoveNeverOverwrites(t *testing.T) {
	scenario(t, `match: "*/*", after: move, move_to: done`, func(w *world) {
		long := "z/" + strings.Repeat("n", 251) + ".csv"
		for _, content := range []string{"1", "2", "3"} {
			w.drop("sub/a.csv", content, 0)
			w.drop(long, content, 0)
			w.once()
		}
		if w.wantLeft(); len(w.files("../done/z")) != 3 {
			t.Errorf("got %v", w.files("../done/z"))
		}
		for name, want := range map[string]string{"a.csv": "1", "a.20010909T014640Z.csv": "2", "a.20010909T014640Z-2.csv": "3"} {
			if got, err := os.ReadFile(w.at("../done/sub/" + name)); string(got) != want {
				t.Errorf("%s holds %q, %v", name, got, err)
			}
		}
	})
}

func TestMoveToALinkThatLeadsNowhereIsAnError(t *testing.T) {
	w := newWorld(t, "settle: 0s, after: move, move_to: done")
	w.must(os.Symlink("unmounted", w.at("../done")))
	w.drop("a", "A", 1)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	if err := w.trigger().Once(ctx, 0); !says(err, "can't be made") {
		t.Fatalf("got %v", err)
	}
	w.wantLeft("a")
	w.must(os.Mkdir(w.at("../unmounted"), 0o700))
	w.once()
	w.wantTaken("a=A")
	w.same("moved", w.files("../unmounted"), "a")
}
