package trigger

import (
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/chute/chute/folder"
	_ "github.com/chute/chute/internal/testkit/fixedseed"
)

func TestKeptFileIsTakenOnlyWhenItIsNew(t *testing.T) {
	scenario(t, "after: keep", func(w *world) {
		w.drop("a", "1", 0)
		w.once()
		if w.once(); w.count("Open") != 1 {
			t.Errorf("read %d times", w.count("Open"))
		}
		w.drop("a", "1", 0) // a copy
		w.once()
		if w.once(); w.count("Open") != 2 || w.count("Add") != 1 {
			t.Errorf("calls: %v", w.calls)
		}
		w.drop("a", "2", 0) // the same size and time
		w.once()
		w.touch("a", 1)
		w.once()
		w.must(os.Remove(w.at("a")))
		w.once()
		w.drop("a", "2", 2)
		w.once()
		w.wantTaken("a=1", "a=2", "a=2!", "a=2")
		w.wantLeft("a")
	})
}

func TestFolderThatWasAwayCausesNoResend(t *testing.T) {
	for _, leavesEmptyFolder := range []bool{false, true} {
		scenario(t, "after: keep, every: 12h", func(w *world) {
			w.drop("a", "A", 0)
			w.run()
			pass(time.Minute)
			away := 13 * time.Hour
			if w.must(os.Rename(w.at("."), w.at("../away"))); leavesEmptyFolder {
				w.must(os.Mkdir(w.at("."), 0o700))
				away = 3 * rememberGone
			}
			pass(away)
			if err := os.Remove(w.at(".")); (err == nil) != leavesEmptyFolder {
				t.Errorf("the folder was made again: %v", err)
			}
			w.must(os.Rename(w.at("../away"), w.at(".")))
			w.drop("b", "B", 1)
			pass(24 * time.Hour)
			w.wantTaken("a=A", "b=B")
		})
	}
}

func TestOnlyFilesThatAreLongGoneAreForgotten(t *testing.T) {
	scenario(t, `after: keep, every: 24h, match: "**"`, func(w *world) {
		for i, path := range []string{"gone", "stays.csv", "stays.txt", "sub/stays"} {
			w.drop(path, "x", i)
		}
		w.once()
		w.must(os.Remove(w.at("gone")))
		w.configure(`after: keep, every: 24h, match: "*.csv"`)
		stop := w.run()
		if pass(rememberGone - time.Hour); w.remembered() != 4 {
			t.Errorf("remembers %v", w.known)
		}
		if pass(rememberGone); w.remembered() != 3 {
			t.Errorf("remembers %v", w.known)
		}
		stop()
		w.configure(`after: keep, match: "**"`)
		w.once()
		w.wantTaken("gone=x", "stays.csv=x", "stays.txt=x", "sub/stays=x")
	})
}

func TestExistingIgnoreIsForTheFirstListingEver(t *testing.T) {
	for _, after := range []string{Keep, Remove} {
		scenario(t, `existing: ignore, match: "*.csv", after: `+after, func(w *world) {
			for _, path := range []string{"old.csv", "old.txt", "touched.csv"} {
				w.drop(path, "O", 0)
			}
			if count, err := w.trigger().Waiting(w.Context()); count != 0 || err != nil {
				t.Errorf("%d waiting, %v", count, err)
			}
			w.once()
			w.drop("new.csv", "N", 0)
			w.drop("old.csv", "O", 0) // as after a restore from a backup
			w.touch("touched.csv", 1)
			w.configure("existing: ignore, after: " + after)
			w.once()
			if w.wantTaken("new.csv=N", "touched.csv=O"); after == Remove {
				w.wantLeft("old.csv", "old.txt")
			}
		})
	}
	scenario(t, "", func(w *world) {
		w.must(os.Remove(w.at(".")))
		w.once()
		w.must(os.WriteFile(w.at("a"), []byte("A"), 0o600))
		w.configure("existing: ignore")
		w.once()
		w.wantTaken("a=A")
	})
}

func TestUnknownStateIsRefused(t *testing.T) {
	scenario(t, "", func(w *world) {
		w.known["a"] = "v2 something"
		if err := w.trigger().Run(w.Context()); err == nil || !strings.Contains(err.Error(), "newer version") {
			t.Errorf("got %v", err)
		}
	})
}

func TestMemoSurvivesItsState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stamps := rapid.Make[folder.Stamp]()
		want := memo{
			sha256: rapid.StringMatching("[0-9a-f]{64}|ignored").Draw(t, "sha256"),
			stamp:  stamps.Draw(t, "stamp"), marker: stamps.Draw(t, "marker"), gone: rapid.Int64().Draw(t, "gone"),
		}
		if got, err := parseMemo(want.state()); got != want || err != nil {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}
