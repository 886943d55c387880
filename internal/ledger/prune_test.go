package ledger

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/trigger"
)

const day = 24 * time.Hour

// retention is that of a time ahead, with nothing retained.
func (b *book) retention(ahead, window time.Duration) Retention {
	now := time.Now().Add(ahead + time.Millisecond)
	return Retention{Now: now, Before: now, Windows: map[string]time.Duration{"f": window, "": window}}
}

// prune also checks that a dry run foretells it.
func (b *book) prune(ahead, window time.Duration) Pruned {
	b.Helper()
	var results [2]Pruned
	for i, r := 0, b.retention(ahead, window); i < 2; i++ {
		var err error
		r.DryRun = i == 0
		results[i], err = b.Prune(b.Context(), r)
		b.must(err)
	}
	dry, wet := results[0], results[1]
	if dry.Leftovers = wet.Leftovers; !reflect.DeepEqual(dry, wet) || leftNames(results[0]) != leftNames(wet) {
		b.Fatalf("a dry run said %+v, and then it was %+v", results[0], wet)
	}
	return wet
}

func leftNames(p Pruned) string {
	var names []string
	for _, one := range p.Leftovers {
		names = append(names, one.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func (b *book) add(run Run) Run {
	if run.ID == "" {
		run.ID = ulid.Make().String()
	}
	if run.Started.IsZero() {
		run.Started = Now()
	}
	b.must(b.Take(b.Context(), Source{"f", "t"}, []Run{run}, nil, nil))
	return b.fresh(run)
}

// deliver sends a file for one partner.
func (b *book) deliver(run Run) Run {
	run = b.add(run)
	run.Records = 3
	b.place(run, send(run, "a"))
	b.finishAll()
	return b.fresh(run)
}

func (b *book) fail(run Run) Run {
	run = b.add(run)
	run.Faults = 1
	_, err := b.Place(b.Context(), b.rules, []Pass{{Run: run, Failure: "bad"}})
	b.must(err)
	return b.fresh(run)
}

// endQueue sends a file, so that no earlier one is its queue's last.
func (b *book) endQueue() Run { return b.deliver(Run{File: "last", SHA256: ulid.Make().String()}) }

func (b *book) wantRuns(want ...Run) {
	b.Helper()
	var ids []string
	for _, run := range slices.Backward(want) {
		ids = append(ids, run.ID)
	}
	if got := b.search(Filter{}, 100); !slices.Equal(got, ids) {
		b.Fatalf("the runs are %v, want %v", got, ids)
	}
}

func (b *book) wantRows(table string, want int) {
	b.Helper()
	var got int
	if b.must(b.db.Get(b.Context(), &got, "SELECT count(*) FROM "+table)); got != want {
		b.Fatalf("%s has %d rows, want %d", table, got, want)
	}
}

func (b *book) list(path, sha256 string) {
	known := trigger.Known{Path: path, State: fmt.Sprintf(`v1 %s file 0 0 0 0 marker 0 0 0 0 gone 0 left "" recheck 0`, sha256)}
	b.must(b.Take(b.Context(), Source{"f", "t"}, nil, []trigger.Known{known}, nil))
}

func pruneChooses(b *book) {
	done, duplicate := b.deliver(Run{File: "1", SHA256: "x"}), b.deliver(Run{File: "2", SHA256: "x"})
	dismissed, failed := b.fail(Run{File: "3"}), b.fail(Run{File: "4"})
	b.must(b.Dismiss(b.Context(), dismissed))
	held := b.add(Run{File: "5", SHA256: "h"})
	b.place(held, hold("b"))
	b.sealBlock()
	lateFinisher := b.add(Run{File: "6", SHA256: "l", Started: Time{time.Now().Add(-9 * day)}})
	b.place(lateFinisher, send(lateFinisher, "a"))
	last, pending := b.endQueue(), b.add(Run{File: "7", SHA256: "p"})
	b.place(pending, send(pending, "a"))
	if got := b.prune(-time.Hour, 0); got.Runs != 0 {
		b.Fatalf("%+v before any run was due", got)
	}
	if got := b.prune(0, time.Hour); got.Runs != 5 || got.Deliveries != 2 || got.Needed != 1 || leftNames(got) != dismissed.ID {
		b.Fatalf("%+v", got)
	}
	b.wantRuns(failed, held, last, pending)
	if _, err := b.Ledger.Run(b.Context(), done.ID); !errors.Is(err, ErrNoRun) || !strings.Contains(err.Error(), "pruned") {
		b.Fatalf("a pruned run gives error %v", err)
	}
	if b.Retry(b.Context(), duplicate, 0) == nil {
		b.Fatal("a pruned run was retried")
	}
	b.prune(day, time.Hour)
	for table, want := range map[string]int{"chute_runs": 4, "chute_deliveries": 2, "chute_claims": 3, "chute_holds": 1, "chute_run_partners": 1} {
		b.wantRows(table, want)
	}
	if b.Retry(b.Context(), duplicate, 0) == nil {
		b.Fatal("a deleted run was retried")
	}
}

func pruneKeepsClaims(b *book) {
	first := b.deliver(Run{File: "a", SHA256: "x", Size: 7})
	b.endQueue()
	b.prune(0, time.Hour)
	if again := b.deliver(Run{File: "b", SHA256: "x"}); again.State != Duplicate || !strings.Contains(again.Error, first.ID) {
		b.Fatalf("a copy is %s: %s", again.State, again.Error)
	}
	b.prune(0, time.Hour)
	for name, want := range map[string]bool{"a": true, "b": false} { // only the first has sent anything
		namesake, ok, err := b.Namesake(b.Context(), b.add(Run{File: name}), false)
		if b.must(err); ok != want || ok && (namesake.SHA256 != "x" || namesake.Size != 7 || namesake.Records != 3) {
			b.Fatalf("the namesake of %s is %+v", name, namesake)
		}
	}
}

func pruneKeepsListed(b *book) {
	zipped := func(name, hash string) Original { return Original{File: name, SHA256: hash, Location: "v@0"} }
	b.deliver(Run{File: "kept", SHA256: "k"})
	b.deliver(Run{File: "member", SHA256: "m", Original: zipped("kept.zip", "z")})
	b.deliver(Run{File: "first", SHA256: "c"})
	b.deliver(Run{File: "copy", SHA256: "c", Original: zipped("copy.zip", "y")})
	b.deliver(Run{File: "log", SHA256: "short"})
	longer := b.deliver(Run{File: "log", SHA256: "longer"})
	b.deliver(Run{File: "gone", SHA256: "g"})
	last := b.endQueue()
	for path, hash := range map[string]string{"kept": "k", "kept.zip": "z", "copy.zip": "y", "log": "longest"} {
		b.list(path, hash)
	}
	b.prune(999*day, time.Hour)
	b.prune(999*day, time.Hour)
	b.wantRuns(last)
	b.wantRows("chute_runs", 6)
	for hash, want := range map[string]State{"k": Duplicate, "m": Duplicate, "c": Duplicate, "g": Done} {
		if got := b.deliver(Run{File: "again", SHA256: hash, Again: true}).State; got != want {
			b.Errorf("the bytes %s are %s, want %s", hash, got, want)
		}
	}
	if namesake, _, err := b.Namesake(b.Context(), b.add(Run{File: "log"}), false); namesake.ID != longer.ID {
		b.Fatalf("the namesake is %+v, with error %v", namesake, err)
	}
}

func pruneKeepsForRetry(b *book) {
	earlier := b.deliver(Run{File: "a", SHA256: "1"})
	b.deliver(Run{File: "other", SHA256: "2"})
	failed := b.fail(Run{File: "a", SHA256: "2"})
	b.deliver(Run{File: "a", SHA256: "3"})
	later := b.deliver(Run{File: "a", SHA256: "4", Location: "v@4"})
	zip := ulid.Make().String()
	head, member := b.deliver(Run{ID: zip, Zip: zip, File: "m1", SHA256: "5"}), b.fail(Run{Zip: zip, File: "m2"})
	last := b.endQueue()
	b.prune(999*day, time.Hour)
	b.wantRuns(failed, later, head, member, last)
	if namesake, _, err := b.Namesake(b.Context(), failed, false); namesake.ID != earlier.ID {
		b.Fatalf("the earlier namesake is %+v, with error %v", namesake, err)
	}
	b.must(b.Retry(b.Context(), failed, 0))
	b.place(b.fresh(failed), send(failed, "a"))
	b.want(failed, Duplicate)
}

func pruneVolumes(b *book) {
	b.deliver(Run{File: "1", SHA256: "1", Location: "own.tar@512", Original: Original{File: "1.gz", Location: "original.tar@512"}})
	b.deliver(Run{File: "2", SHA256: "2", Location: "shared.tar@512"})
	b.skipSeqs(3 * blockRuns)
	failed := b.fail(Run{File: "3", Location: "shared.tar@2048"})
	b.endQueue()
	for range 2 { // as after a crash before the files were removed
		if got := leftNames(b.prune(0, 0)); got != "original.tar own.tar" {
			b.Fatalf("%q are left over", got)
		}
	}
	b.must(b.Clear(b.Context(), b.prune(0, 0).Leftovers))
	b.must(b.Dismiss(b.Context(), failed))
	if got := leftNames(b.prune(0, 0)); got != failed.ID+" shared.tar" {
		b.Fatalf("%q are left over", got)
	}
}

func pruneDefinitions(b *book) {
	for _, text := range []string{"old", "used", "table", "current"} {
		_, err := b.Pin(b.Context(), text)
		b.must(err)
	}
	for _, pins := range [][2]string{{"old", "old"}, {"used", "table"}} {
		run := b.add(Run{File: pins[0], SHA256: pins[0]})
		share := send(run, "a")
		share.Deliveries[0].Definitions, share.Deliveries[0].TablePin = PinHash(pins[0]), PinHash(pins[1])
		b.place(run, share)
		b.finishAll()
	}
	if got := b.prune(0, 0); got.Definitions != 0 {
		b.Fatalf("%+v, though a daemon may be about to use them", got)
	}
	r := b.retention(2*day, 0)
	r.Pins = []string{PinHash("current")}
	got, err := b.Prune(b.Context(), r)
	b.must(err)
	if _, err := b.Pinned(b.Context(), PinHash("old")); got.Definitions != 1 || err == nil {
		b.Fatalf("%+v, and the old definitions give error %v", got, err)
	}
	b.wantRows("chute_definitions", 3)
}

func pruneLosesRace(b *book) {
	b.deliver(Run{SHA256: "x"})
	duplicate := b.deliver(Run{SHA256: "x", Location: "v@1"})
	p := b.newPruning(b.retention(0, 0))
	b.must(b.Retry(b.Context(), duplicate, 0))
	b.must(b.write(b.Context(), func(s *script) { p.strip(s, []Run{duplicate}, nil) }))
	b.want(duplicate, Working)
	b.wantRows("chute_leftovers", 0)
}
