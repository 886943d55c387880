package trigger

import (
	"os"
	"testing"
	"time"
)

func TestMarkerReleasesItsFileAndGoesWithIt(t *testing.T) {
	for marker, name := range map[string]string{"{name}.done": "A.CSV.Done", "{stem}.ok": "a.ok", ".{name}.ready": ".a.csv.ready"} {
		scenario(t, `marker: "`+marker+`", settle: 1h`, func(w *world) {
			w.drop("a.csv", "A", 0)
			w.once()
			w.wantTaken()
			w.run()
			w.write(name, "")
			pass(time.Minute)
			w.wantTaken("a.csv=A")
			w.wantLeft()
		})
	}
}

func TestSharedMarkerStaysForItsLastFile(t *testing.T) {
	scenario(t, `marker: "{stem}.done"`, func(w *world) {
		w.drop("a.csv", "C", 0)
		w.drop("a.xml", "X", 0)
		w.write("a.done", "")
		w.fail("Open", "a.xml")
		w.run()
		pass(time.Minute)
		w.wantLeft("a.done", "a.xml")
		w.on(nil)
		pass(time.Minute)
		w.wantTaken("a.csv=C", "a.xml=X")
		w.wantLeft()
	})
}

func TestSpentMarkerDoesNotReleaseTheNextUpload(t *testing.T) {
	for _, after := range []string{Keep, Remove} {
		scenario(t, `marker: "{name}.done", after: `+after, func(w *world) {
			w.drop("a", "1", 0)
			w.drop("a.done", "", 10)
			w.fail("Remove", "a.done")
			stop := w.run()
			pass(time.Minute)
			w.drop("a", "2", 0)
			pass(time.Minute)
			stop()
			w.on(nil)
			w.once()
			w.wantTaken("a=1")
			w.drop("a.done", "", 11)
			w.once()
			w.wantTaken("a=1", "a=2")
		})
	}
}

func TestMarkerOlderThanItsFileIsStale(t *testing.T) {
	scenario(t, `marker: "{name}.done"`, func(w *world) {
		w.drop("a.done", "", 0)
		w.drop("a", "half", 1)
		changed := func(path string) int64 {
			entry, _ := w.trigger().source.Stat(w.Context(), path)
			return entry.Changed
		}
		for changed("a") != 0 && changed("a") == changed("a.done") { // until the system's clock ticks
			w.touch("a", 1)
		}
		w.once()
		w.wantTaken()
		w.wantLogged("its marker is older", 1)
		w.drop("a", "whole", 2e9) // a future date does not block
		w.must(os.Remove(w.at("a.done")))
		w.write("a.done", "")
		w.once()
		w.wantTaken("a=whole")
	})
}

func TestNextUploadsMarkerSurvivesTheCleanUp(t *testing.T) {
	for _, call := range []string{"Seal", "Rename", "Remove"} {
		scenario(t, `marker: "{name}.done"`, func(w *world) {
			w.drop("a", "1", 0)
			w.drop("a.done", "", 1)
			w.before(call, func() { w.drop("a", "2", 2); w.drop("a.done", "", 3) })
			w.once()
			w.wantTaken("a=1", "a=2")
			w.wantLeft()
		})
	}
}

func TestSharedMarkerSurvivesForTheNextUploadOfAnyOfItsFiles(t *testing.T) {
	for _, name := range []string{"a.csv", "a.xml"} {
		scenario(t, `marker: "{stem}.done"`, func(w *world) {
			w.drop("a.csv", "C", 0)
			w.drop("a.xml", "X", 0)
			w.drop("a.done", "", 1)
			w.before("Seal", func() { w.drop(name, "2", 2); w.drop("a.done", "", 3) })
			w.once()
			w.wantTaken("a.csv=C", "a.xml=X", name+"=2")
			w.wantLeft()
		})
	}
}
