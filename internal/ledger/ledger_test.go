package ledger

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/dynamic/file"
	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/sqldb"
	"github.com/chute/chute/trigger"
)

func TestLedger(t *testing.T) {
	pgtest.OnBoth(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		for name, test := range map[string]func(*book){
			"a repeated write changes nothing":          repeatedWrites,
			"the same bytes are claimed once":           claims,
			"two copies at once can't both win":         rivalClaims,
			"a strict flow waits behind trouble":        strictOrder,
			"a doubt is lifted only by a person":        doubt,
			"a doubt stops a strict partner's queue":    strictDoubt,
			"a refused delivery counts as never sent":   refusal,
			"a file's stage never goes back":            stages,
			"a lost tail goes back to the queue's head": lostTail,
			"a trigger's memory keeps any bytes":        memory,
			"a newer format is refused by name":         newerFormat,
		} {
			t.Run(name, func(t *testing.T) { test(open(t, newDatabase(t))) })
		}
	})
}

// book is a ledger whose errors end the test.
type book struct {
	*testing.T
	*Ledger
	address string
	rules   Rules
}

func open(t *testing.T, address string) *book {
	b := &book{T: t, address: address, rules: Rules{Window: time.Hour}}
	parsed, err := sqldb.ParseAddress(address, "")
	b.must(err)
	db, err := sqldb.Open(parsed)
	b.must(err)
	t.Cleanup(func() { db.Close() })
	b.Ledger, err = Open(t.Context(), db)
	b.must(err)
	return b
}

func (b *book) exec(statement string, args ...any) {
	_, err := b.db.Exec(b.Context(), statement, args...)
	b.must(err)
}

func (b *book) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *book) take(sha256 string, started time.Time) Run {
	run := Run{ID: ulid.Make().String(), File: "a.csv", SHA256: sha256, Started: Time{started}}
	b.must(b.Take(b.Context(), Source{"f", "t"}, []Run{run}, nil, nil))
	return b.fresh(run)
}

func (b *book) fresh(run Run) Run {
	run, err := b.Ledger.Run(b.Context(), run.ID)
	b.must(err)
	return run
}

// send is a share of one message for the queue "q".
func send(run Run, partner string) Share {
	number := run.Version*10 + int64(partner[0])
	return Share{Hold: Hold{PartnerKey: partner}, Deliveries: []Delivery{{Run: run.Seq, RunID: run.ID, Number: number, PartnerKey: partner, Queue: "q", Messages: 1}}}
}

func hold(partner string) Share {
	return Share{Hold: Hold{PartnerKey: partner, Partner: partner, Kind: HoldRoute, Reason: "no route"}}
}

func (b *book) place(run Run, shares ...Share) Placed {
	placed, err := b.Place(b.Context(), b.rules, []Pass{{Run: run, Shares: shares}})
	b.must(err)
	return placed[0]
}

func (b *book) pending() []Delivery {
	pending, err := b.Sendable(b.Context(), Lane{Queue: "q"}, 0, 100)
	b.must(err)
	return pending
}

func (b *book) finishAll() []Delivery {
	pending := b.pending()
	_, err := b.Finish(b.Context(), pending, make([]dynamic.Receipt, len(pending)))
	b.must(err)
	return pending
}

func (b *book) want(run Run, state State) {
	b.Helper()
	if run = b.fresh(run); run.State != state {
		b.Fatalf("the run is %s (%s), want %s", run.State, run.Error, state)
	}
}

func repeatedWrites(b *book) {
	run := b.take("x", time.Now())
	b.must(b.Take(b.Context(), Source{"f", "t"}, []Run{run}, nil, nil))
	if runs, _ := b.Runs(b.Context(), Filter{}, math.MaxInt64, 9); len(runs) != 1 {
		b.Fatalf("%d runs after taking one twice", len(runs))
	}
	b.place(run, send(run, "a"), send(run, "b"))
	if again := b.place(run, send(run, "a")); !again.Stale || len(b.pending()) != 2 {
		b.Fatalf("placing twice gave %+v and %d pending", again, len(b.pending()))
	}
	first := b.pending()[:1]
	for range 2 {
		_, err := b.Finish(b.Context(), first, make([]dynamic.Receipt, 1))
		b.must(err)
	}
	b.want(run, Working)
	b.finishAll()
	b.want(run, Done)
}

func claims(b *book) {
	now := time.Now()
	original, copied := b.take("x", now), b.take("x", now)
	b.place(original, send(original, "a"), hold("b"))
	b.place(copied, send(copied, "a"), send(copied, "b"))
	if b.want(copied, Duplicate); !strings.Contains(b.fresh(copied).Error, original.ID) {
		b.Errorf("the duplicate does not name its original: %s", b.fresh(copied).Error)
	}

	// Dismissing frees only what was not sent.
	b.finishAll()
	b.must(b.Dismiss(b.Context(), original))
	b.must(b.Retry(b.Context(), copied, 0))
	copied = b.fresh(copied)
	if placed := b.place(copied, send(copied, "a"), send(copied, "b")); len(placed.Pending) != 1 || placed.Pending[0].PartnerKey != "b" {
		b.Fatalf("the retry placed %+v, want b alone", placed.Pending)
	}

	failed, mended := b.take("y", now), b.take("y", now)
	_, err := b.Place(b.Context(), b.rules, []Pass{{Run: failed, Failure: "bad"}})
	b.must(err)
	b.place(mended, send(mended, "a"))
	b.want(mended, Working)

	kept, late := b.take("y", now.Add(2*time.Hour)), b.take("y", now.Add(2*time.Hour))
	kept.Again = true
	b.place(kept, send(kept, "a"))
	b.want(kept, Duplicate)
	b.place(late, send(late, "a"))
	b.want(late, Working)

	b.rules.Window = 0
	allowed := b.take("y", now.Add(2*time.Hour))
	b.place(allowed, send(allowed, "a"))
	b.want(allowed, Working)
}

func rivalClaims(b *book) {
	var rivals sync.WaitGroup
	for range 4 {
		own, run := open(b.T, b.address), b.take("x", time.Now())
		rivals.Go(func() {
			if _, err := own.Place(b.Context(), b.rules, []Pass{{Run: run, Shares: []Share{send(run, "a")}}}); err != nil {
				b.Error(err)
			}
		})
	}
	if rivals.Wait(); len(b.pending()) != 1 {
		b.Fatalf("%d copies won", len(b.pending()))
	}
}

func strictOrder(b *book) {
	b.rules.Strict = true
	first, second := b.take("1", time.Now()), b.take("2", time.Now())
	b.place(first, hold("a"))
	if placed := b.place(second, send(second, "a"), send(second, "b")); len(placed.Pending) != 1 || !strings.Contains(placed.Run.Error, first.ID) {
		b.Fatalf("the second run gave %+v", placed)
	}
	blocked := func() bool {
		blocked, err := b.Blocked(b.Context(), "f", "a")
		b.must(err)
		return blocked
	}
	if !blocked() {
		b.Fatal("not blocked behind a held run")
	}
	if b.must(b.Dismiss(b.Context(), first)); blocked() {
		b.Fatal("still blocked behind a dismissed run")
	}
	causes, err := b.Causes(b.Context())
	b.must(err)
	b.must(b.Release(b.Context(), causes))
	second = b.fresh(second)
	b.place(second, send(second, "a"))
	b.finishAll()
	b.want(second, Done)

	unread, behind := b.take("3", time.Now()), b.take("4", time.Now())
	_, err = b.Place(b.Context(), b.rules, []Pass{{Run: unread, Failure: "bad", Shares: []Share{{Hold: Hold{PartnerKey: Everyone, Kind: HoldFailed}}}}})
	b.must(err)
	b.place(behind, send(behind, "c"))
	b.want(behind, Held)
}

func doubt(b *book) {
	run := b.take("x", time.Now())
	b.place(run, send(run, "a"), hold("b"))
	_, err := b.Doubt(b.Context(), b.pending()[0], "purged", nil)
	b.must(err)
	causes, err := b.Causes(b.Context())
	if b.must(err); len(causes) != 1 || causes[0].PartnerKey != "b" {
		b.Fatalf("causes are %+v, want b alone", causes)
	}
	b.must(b.Release(b.Context(), causes))
	run = b.fresh(run)
	b.place(run, send(run, "b"))
	b.finishAll()
	if b.want(run, Held); !strings.Contains(b.fresh(run).Error, "purged") {
		b.Fatalf("the reason is %q", b.fresh(run).Error)
	}
	b.must(b.Retry(b.Context(), run, 0))
	run = b.fresh(run)
	b.place(run, send(run, "a"))
	b.finishAll()
	b.want(run, Done)
	if err := b.Retry(b.Context(), run, 0); err == nil {
		b.Fatal("a done run was retried")
	}
}

func refusal(b *book) {
	run := b.take("x", time.Now())
	b.place(run, send(run, "a"))
	_, err := b.Refuse(b.Context(), b.pending()[0], "no")
	b.must(err)
	b.want(run, Held)
	b.must(b.Dismiss(b.Context(), run))
	again := b.take("x", time.Now())
	b.place(again, send(again, "a"))
	b.finishAll()
	b.want(again, Done)
}

func stages(b *book) {
	run := b.take("x", time.Now())
	b.place(run, send(run, "a"))
	staged := file.Note{ID: b.pending()[0].ID(), Name: "x.csv", Stage: file.Staged}
	b.must(b.Note(b.Context(), file.Unstaged, staged))
	if b.Note(b.Context(), file.Unstaged, staged) == nil {
		b.Fatal("two writers staged one file")
	}
	notes, err := b.Notes(b.Context(), []string{staged.ID})
	if b.must(err); notes[0] != staged {
		b.Fatalf("the note is %+v", notes[0])
	}
}

func strictDoubt(b *book) {
	b.rules.Strict = true
	var runs []Run
	for i, partner := range []string{"a", "a", "b", "a"} {
		runs = append(runs, b.take(fmt.Sprint(i), time.Now()))
		b.place(runs[i], send(runs[i], partner))
	}
	queued := b.pending()
	_, err := b.Doubt(b.Context(), queued[0], "purged", func(id string) bool { return id == queued[3].ID() })
	b.must(err)
	var kinds []HoldKind
	for _, run := range runs {
		holds, err := b.Holds(b.Context(), run)
		b.must(err)
		for _, hold := range holds {
			kinds = append(kinds, hold.Kind)
		}
	}
	if left := b.pending(); len(left) != 1 || left[0].PartnerKey != "b" || !slices.Equal(kinds, []HoldKind{HoldDoubt, HoldDoubt, HoldOrder}) {
		b.Fatalf("the holds are %v, and the queue has %+v", kinds, left)
	}
}

func lostTail(b *book) {
	var runs []Run
	for i := range 3 {
		if i == 2 {
			b.finishAll()
		}
		runs = append(runs, b.take(fmt.Sprint(i), time.Now()))
		b.place(runs[i], send(runs[i], "a"))
	}
	last, _, err := b.LastDone(b.Context(), "q", math.MaxInt64)
	b.must(err)
	b.must(b.Reopen(b.Context(), []Delivery{last}))
	b.want(runs[1], Working)
	if again := b.finishAll(); len(again) != 2 || again[0].RunID != runs[1].ID || again[1].RunID != runs[2].ID {
		b.Fatalf("the queue was %+v", again)
	}
	if queues, err := b.Queues(b.Context()); err != nil || !slices.Equal(queues, []string{"q"}) {
		b.Fatalf("queues are %v, %v", queues, err)
	}
}

func memory(b *book) {
	source, odd := Source{"f", "t"}, "caf\xe9'; --\n.csv"
	if _, listed, err := b.Recall(b.Context(), source); listed || err != nil {
		b.Fatalf("a new trigger has listed: %v, %v", listed, err)
	}
	b.must(b.Take(b.Context(), source, nil, []trigger.Known{{Path: odd, State: "1"}, {Path: "gone", State: "1"}}, nil))
	b.must(b.Take(b.Context(), source, nil, []trigger.Known{{Path: odd, State: "2"}}, []string{"gone"}))
	known, listed, err := b.Recall(b.Context(), source)
	if b.must(err); !listed || !slices.Equal(known, []trigger.Known{{Path: odd, State: "2"}}) {
		b.Fatalf("recalled %q, %v", known, listed)
	}
}

func newerFormat(b *book) {
	b.exec("INSERT INTO chute_ledger_version (version_id, is_applied) VALUES (99, TRUE)")
	_, err := Open(b.Context(), b.db)
	if newer, ok := errors.AsType[*sqldb.NewerError](err); !ok || newer.Found != 99 {
		b.Fatalf("got %v", err)
	}
}
