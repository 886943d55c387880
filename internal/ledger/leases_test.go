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
