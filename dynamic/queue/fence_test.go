package queue

import (
	"context"
	"errors"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

func TestAReplacedWriterStopsBeforeItTrustsWhatItKnew(t *testing.T) {
	r := newRig(t)
	old, replaced := r.writer(), errors.New("replaced")
	first, second, third := r.place("run.1", 3), r.place("run.2", 3), r.place("run.3", 3)
	r.deliver(old, first)
	old.Fence = func(context.Context) error { return replaced }
	receipts := r.deliver(r.writer(), second, third)
	// With the second pruned, nothing in the stream shows that it was sent.
	check(t, r.stream().Purge(t.Context(), jetstream.WithPurgeSequence(receipts[1].First)))
	second.Untried = true
	if _, err := try(t.Context(), old, second); !errors.Is(err, replaced) {
		t.Errorf("it went on: %v", err)
	}
	if stored := r.stream().CachedInfo().State.Msgs; stored != 3 {
		t.Errorf("the stream has %d messages, want the third delivery's 3", stored)
	}
}
