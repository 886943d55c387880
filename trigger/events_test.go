package trigger

import (
	"fmt"
	"os"
	"testing"

	"github.com/chute/chute/folder"
)

// watched runs a trigger that only events can wake, and waits for its first listing.
func watched(t *testing.T, settings string) *world {
	w := newWorld(t, "settle: 0s, every: 1d, "+settings)
	w.events = true
	w.run()
	w.await("the first listing", func() bool { return w.count("Committed") > 0 })
	return w
}

func TestEventsNeedNoListing(t *testing.T) {
	w := watched(t, "")
	var want []string
	for i := range 600 {
		w.drop(fmt.Sprint(i), "x", i)
		want = append(want, fmt.Sprint(i, "=x"))
	}
	w.awaitTaken(len(want))
	if w.wantTaken(want...); w.count("List") != 1 {
		t.Errorf("%d listings", w.count("List"))
	}
}

func TestEventsFollowSubfolders(t *testing.T) {
	w := watched(t, `match: "**"`)
	w.drop("../ready/deep/a", "A", 0)
	w.must(os.Rename(w.at("../ready"), w.at("x")))
	w.awaitTaken(1)
	w.drop("x/deep/b", "B", 1)
	w.awaitTaken(2)
	w.await("the clean-up", func() bool { return w.files(".") == nil })
	w.must(os.Rename(w.at("x"), w.at("y")))
	for i := range 2 {
		w.drop(fmt.Sprint("y/deep/", i), "C", 2)
		w.awaitTaken(3 + i)
	}
	w.wantTaken("x/deep/a=A", "x/deep/b=B", "y/deep/0=C", "y/deep/1=C")
}

func TestEventsFollowAReplacedFolder(t *testing.T) {
	w := watched(t, "")
	w.must(os.Rename(w.at("."), w.at("../old")))
	w.await("the outage", func() bool { return w.count("List") > 1 })
	for i := range 2 {
		w.drop(fmt.Sprint(i), "x", i)
		w.awaitTaken(1 + i)
	}
	w.wantTaken("0=x", "1=x")
}

func TestMarkerEventReleasesAFile(t *testing.T) {
	w := watched(t, `marker: "{name}.done"`)
	for i := range 50 {
		w.write("a", fmt.Sprint(i))
		w.write("a.done", "done")
		w.awaitTaken(1 + i)
		w.await("the clean-up", func() bool { return w.files(".") == nil })
	}
	if taken := w.taken(); len(taken) != 50 || taken[49] != "a=49" {
		t.Errorf("taken %q", taken)
	}
}

// overflowing is a notifier that only ever says that it lost events.
type overflowing struct {
	folder.Folder
}

func (o overflowing) Watch() (folder.Watcher, error)       { return o, nil }
func (o overflowing) Add(string) error                     { return nil }
func (o overflowing) Wake() <-chan struct{}                { return nil }
func (o overflowing) Changes() (paths []string, lost bool) { return nil, true }
func (o overflowing) Close() error                         { return nil }

func TestLostEventsBringListingsAtALimitedRate(t *testing.T) {
	scenario(t, "settle: 0s, every: 1d", func(w *world) {
		trigger := w.trigger()
		trigger.source = overflowing{trigger.source}
		go func() { _ = trigger.Run(w.Context()) }()
		pass(10 * shortestRest)
		w.drop("a", "A", 0)
		pass(10 * shortestRest)
		if w.wantTaken("a=A"); w.count("List") > 22 {
			t.Errorf("%d listings", w.count("List"))
		}
	})
}
