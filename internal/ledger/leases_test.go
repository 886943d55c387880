package ledger

import (
	"errors"
	"testing"
	"time"

	"github.com/chute/chute/internal/testkit/pgtest"
)

// A writer removes the hidden files of the stager that a note names, which must never be its successor.
func TestAReplacedWriterReadsNoNotes(t *testing.T) {
	b := open(t, pgtest.Start(t).NewDatabase(t))
	run := b.take("x", time.Now())
	b.place(run, send(run, "a"))
	b.must(b.Join(b.Context(), "old", Profile{}, nil, nil))
	leases, err := b.Acquire(b.Context(), "old", []string{"destination out"})
	b.must(err)
	old, ids := b.Under(leases[0], func() {}), []string{b.pending()[0].ID()}
	_, err = old.Notes(b.Context(), ids)
	b.must(errors.Join(err, b.Leave(b.Context(), "old")))
	if _, err := old.Notes(b.Context(), ids); !errors.Is(err, ErrFenced) {
		t.Fatalf("got %v, want ErrFenced", err)
	}
}

// A replica that lagged has lost the newest leases, and gives their epochs out again.
func TestALeaseIsNotAnotherWithItsEpoch(t *testing.T) {
	b := open(t, pgtest.Start(t).NewDatabase(t))
	b.must(b.Join(b.Context(), "one", Profile{}, nil, nil))
	lost, err := b.Acquire(b.Context(), "one", []string{"queue a"})
	b.must(err)
	b.exec("TRUNCATE chute_leases RESTART IDENTITY")
	_, err = b.Acquire(b.Context(), "one", []string{"queue b"})
	b.must(err)
	if err := b.Under(lost[0], func() {}).Held(b.Context()); !errors.Is(err, ErrFenced) {
		t.Fatalf("got %v, want ErrFenced", err)
	}
}

func TestASharedCommitNeedsEveryLease(t *testing.T) {
	b := open(t, pgtest.Start(t).NewDatabase(t))
	b.must(b.Join(b.Context(), "one", Profile{}, nil, nil))
	leases, err := b.Acquire(b.Context(), "one", []string{"queue a", "queue b", "queue c"})
	b.must(err)
	var books []*Ledger
	for _, lease := range leases {
		books = append(books, b.Under(lease, func() {}))
	}
	b.must(UnderAll(books).Held(b.Context()))
	b.must(b.Yield(b.Context(), "one", []string{leases[2].Name}))
	_, err = b.Acquire(b.Context(), "one", []string{leases[2].Name}) // under another epoch
	b.must(errors.Join(err, UnderAll(books[:2]).Held(b.Context())))
	if _, err := UnderAll(books).Finish(b.Context(), nil, nil); !errors.Is(err, ErrFenced) {
		t.Fatalf("got %v, want ErrFenced", err)
	}
}
