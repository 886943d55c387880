package trigger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chute/chute/folder"
)

// onServer runs a test in a bubble, on an inbox that passes for a server's. No connection is made.
func onServer(t *testing.T, tick time.Duration, settings string, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "")
		var err error
		w.settings, err = resolve(w.project, `{from: "sftp://me:x@127.0.0.1/in", `+settings+"}")
		w.tick = tick
		w.must(err)
		test(w)
	})
}

func TestSlowUploadWaitsForAListingThatShowsItStill(t *testing.T) {
	onServer(t, time.Second, "every: 10m", func(w *world) {
		w.drop("a", "1", 0)
		w.run()
		for _, content := range []string{"12", "123", "1234"} {
			time.Sleep(25 * time.Second)
			w.drop("a", content, 0)
		}
		w.wantTaken()
		time.Sleep(time.Minute)
		w.wantTaken("a=1234")
		if w.count("Open") != 1 || w.count("Stat") != 0 {
			w.Errorf("calls: %v", w.calls)
		}
	})
}

func TestLargeFileDoesNotOvertakeOneThatWaitsOutATick(t *testing.T) {
	onServer(t, time.Second, "settle: 0s", func(w *world) {
		w.drop("a", "A", 1)
		w.drop("b", large(), 2)
		w.once()
		w.wantTaken("a=A", "b="+large())
	})
}

func TestOnceOnABusyServerEnds(t *testing.T) {
	onServer(t, time.Second, "", func(w *world) {
		w.drop("a", "A", 0)
		w.on(func(call, _ string) error {
			if call == "List" {
				w.drop("growing", fmt.Sprint(time.Now()), w.count("List"))
				w.drop(fmt.Sprint("later", w.count("List")), "L", 99)
			}
			return nil
		})
		if err := w.trigger().Once(w.Context(), time.Minute); !says(err, "could not take growing: the file is still being written") {
			w.Errorf("got %v", err)
		}
		w.wantTaken("a=A", "later1=L")
	})
}

func TestPollOfKnownFilesIsOneListing(t *testing.T) {
	onServer(t, time.Second, "", func(w *world) {
		for i := range 100 {
			w.drop(fmt.Sprint(i), "x", i)
		}
		w.once()
		clear(w.calls)
		stop := w.run()
		time.Sleep(100 * time.Second)
		if stop(); len(w.calls) != 1 || w.count("List") != 4 {
			w.Errorf("calls: %v", w.calls)
		}
	})
}

func TestRewriteWithinACoarseTickIsNotMissed(t *testing.T) {
	for _, after := range []string{Keep, Remove} {
		onServer(t, time.Minute, "settle: 0s, after: "+after, func(w *world) {
			w.drop("a", "first", 1)
			w.drop("b", "still", 1)
			w.before("Committed", func() { w.before("Committed", func() { w.drop("a", "other", 2) }) })
			w.once()
			time.Sleep(2 * time.Minute)
			w.once()
			w.wantTaken("a=first", "b=still", "a=other")

			// When it is old, a file is listed by its day alone.
			time.Sleep(2 * time.Minute)
			w.once()
			w.tick, w.calls = 24*time.Hour, map[string]int{}
			if w.once(); w.count("Open") != 0 {
				w.Errorf("calls: %v", w.calls)
			}
		})
	}
}

func TestFileThatComesBackIsReadWhateverItsStamp(t *testing.T) {
	onServer(t, time.Second, "", func(w *world) {
		for _, content := range []string{"one", "one", "two"} {
			w.drop("a", content, 0)
			w.once()
			w.must(os.Remove(w.at("a")))
			w.once()
		}
		if w.wantTaken("a=one", "a=two"); w.count("Open") != 3 {
			w.Errorf("calls: %v", w.calls)
		}
	})
}

func TestServerOutageBacksOffAndIsReportedOnce(t *testing.T) {
	for failure, mostTries := range map[error]int{errors.New("gone"): 70, folder.ErrLogin: 8} {
		onServer(t, time.Second, "settle: 0s, after: remove", func(w *world) {
			w.drop("a", "A", 1)
			w.drop("b", "B", 2)
			w.before("Open", func() {
				w.on(func(call, _ string) error {
					if call == "Open" || call == "List" {
						return folder.Outage{Err: failure}
					}
					return nil
				})
			})
			w.run()
			time.Sleep(time.Hour)
			if tries := w.count("List") + w.count("Open"); tries > mostTries+5 {
				w.Errorf("%v was tried %d times", failure, tries)
			}
			w.on(nil)
			time.Sleep(time.Hour)
			w.wantTaken("a=A", "b=B")
			w.wantLeft()
			w.wantLogged("level=ERROR", 1)
			w.wantLogged("can be read again", 1)
		})
	}
}

func TestFileThatBreaksEveryConnectionHoldsUpNoOther(t *testing.T) {
	onServer(t, time.Second, "", func(w *world) {
		w.drop("a", "A", 1)
		w.drop("b", "B", 2)
		w.on(func(call, path string) error {
			if call == "Open" && path == "a" {
				return folder.Outage{Err: errors.New("cut")}
			}
			return nil
		})
		if err := w.trigger().Once(w.Context(), time.Hour); !says(err, "could not take a: cut") {
			w.Errorf("got %v", err)
		}
		w.wantTaken("b=B")
		w.wantLogged("level=ERROR", 1)
	})
}

func TestMissingFolderOnAServerIsNotMade(t *testing.T) {
	onServer(t, time.Second, "", func(w *world) {
		w.must(os.Remove(w.at(".")))
		_, err := w.trigger().Waiting(w.Context())
		if !says(err, "has no folder /in; check the path in `from`, which begins with /~/") || !says(w.trigger().Once(w.Context(), time.Minute), "has no folder /in") || w.count("Make") != 0 {
			w.Errorf("got %v, calls: %v", err, w.calls)
		}
	})
}

func TestFullArchiveOpensNothingOnAServer(t *testing.T) {
	onServer(t, time.Second, "", func(w *world) {
		w.drop("a", "A", 1)
		w.fail("Add", "")
		if err := w.trigger().Once(w.Context(), time.Minute); !errors.Is(err, fs.ErrPermission) || w.count("Open") != 0 {
			w.Errorf("got %v, calls: %v", err, w.calls)
		}
	})
}

func TestRenameThatGivesANewTime(t *testing.T) {
	onServer(t, time.Second, "after: remove", func(w *world) {
		w.drop("a", "A", 1)
		w.before("Rename", func() { w.touch("a", 1000) })
		w.once()
		w.wantTaken("a=A")
		w.wantLeft()
	})
}

func TestLeftFileStaysUntilItOrTheFingerprintChanges(t *testing.T) {
	test := func(w *world) {
		w.leaves = "forged"
		w.drop("a", "forged", 1)
		w.drop("b", "forged", 2)
		w.drop("a.ok", "", 3)
		w.drop("b.ok", "", 3)
		w.once()
		w.once()
		w.wantTaken("a=forged", "b=forged")
		w.wantLeft("a", "a.ok", "b", "b.ok")

		w.drop("a", "signed", 4)
		w.drop("a.ok", "", 5)
		w.once()
		w.wantLeft("b", "b.ok")
		w.leaves = "something else"
		w.once()
		w.wantTaken("a=forged", "b=forged", "a=signed", "b=forged")
		w.wantLeft()
	}
	const settings = `after: remove, marker: "{name}.ok"`
	onServer(t, time.Second, settings, test)
	synctest.Test(t, func(t *testing.T) { test(newWorld(t, settings)) })
}

func TestNextUploadsMarkerSurvivesTheCleanUpOnAServer(t *testing.T) {
	for _, call := range []string{"Stat", "Rename", "Remove"} {
		onServer(t, time.Second, `after: remove, marker: "{name}.ok"`, func(w *world) {
			w.drop("a", "first", 1)
			w.drop("a.ok", "", 2)
			w.before(call, func() {
				w.drop("a", "second", 3)
				w.drop("a.ok", "", 4)
			})
			w.run()
			time.Sleep(5 * time.Minute)
			w.wantTaken("a=first", "a=second")
			w.wantLeft()
		})
	}
}

func TestMarkerRewrittenWithinACoarseTickIsWarnedOf(t *testing.T) {
	onServer(t, time.Minute, `marker: "{name}.ok"`, func(w *world) {
		for i, content := range []string{"first", "second"} {
			w.drop("a", content, 2*i)
			w.drop("a.ok", "", 2*i+1)
			w.once()
		}
		w.wantLogged("have the marker written again", 1)
		w.drop("a.ok", "", 100)
		w.once()
		w.wantTaken("a=first", "a=second")
	})
}

func TestOutageIsReportedAgainWhenWaitingWillNotEndIt(t *testing.T) {
	onServer(t, time.Second, "", func(w *world) {
		w.run()
		newKey := folder.Untrusted{Err: errors.New("a new key")}
		for _, cause := range []error{errors.New("down"), newKey, errors.New("cut"), newKey, folder.ErrLogin} {
			w.on(func(string, string) error { return folder.Outage{Err: cause} })
			time.Sleep(time.Hour)
		}
		w.wantLogged("level=ERROR", 3)
		w.wantLogged("a new key", 1)
		w.wantLogged("refused the login", 1)
	})
}
