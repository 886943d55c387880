package queue

import (
	"slices"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/natstest"
)

func (r *rig) purge(options ...jetstream.StreamPurgeOpt) {
	check(r, r.stream().Purge(r.Context(), options...))
}

func (r *rig) remove(sequence uint64) { check(r, r.stream().DeleteMsg(r.Context(), sequence)) }

func (r *rig) publish(subject string, n int) {
	js := r.js()
	for range n {
		must(js.Publish(r.Context(), subject, []byte("someone else's")))
	}
}

func (r *rig) recreate() {
	check(r, r.js().DeleteStream(r.Context(), "CHUTE"))
}

func (r *rig) ids() (ids []string) {
	for _, m := range natstest.ReadAll(r, r.server.URL(), subject) {
		ids = append(ids, m.Header.Get(HeaderID))
	}
	return ids
}

func TestAPositionThatCannotBeProvedIsDoubted(t *testing.T) {
	// The queue has 3 messages of an older delivery, then 6 of the 10.
	for name, c := range map[string]struct {
		damage func(*rig)
		reason string
	}{
		"purge":                 {func(r *rig) { r.purge() }, "purged"},
		"purge of the queue":    {func(r *rig) { r.publish("cards.b", 2); r.purge(jetstream.WithPurgeSubject(subject)) }, "purged"},
		"purge, then a foreign": {func(r *rig) { r.purge(); r.publish(subject, 1) }, "purged"},
		"hole":                  {func(r *rig) { r.remove(6) }, "missing"},
		"hole at its start":     {func(r *rig) { r.remove(4) }, "lacks"},
		"new stream":            {(*rig).recreate, "deleted or replaced"},
		"another came after":    {func(r *rig) { r.deliver(r.writer(), r.place("other.1", 2)) }, "then another"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.deliver(r.writer(), r.place("old.1", 3))
			d := r.place("run.1", 10)
			r.deliverPart(d, 6)
			c.damage(r)
			before, q := r.ids(), r.writer()
			_, err := try(t.Context(), q, tried(d)...)
			wantDoubt(t, err, "run.1", c.reason)

			r.deliver(q, r.place("next.1", 2))
			if got, want := r.ids(), append(before, "next.1.1", "next.1.2"); !slices.Equal(got, want) {
				t.Errorf("the queue has %v, want %v", got, want)
			}
		})
	}
}

func TestDeliveriesBeforeADoubtedOneGetTheirReceipts(t *testing.T) {
	r := newRig(t)
	first, second, third := r.place("a.1", 3), r.place("b.1", 9), r.place("c.1", 2)
	want := r.deliver(r.writer(), first)
	r.deliverPart(second, 6)
	r.remove(6)
	receipts, err := try(t.Context(), r.writer(), tried(first, second, third)...)
	if wantDoubt(t, err, "b.1", "missing"); !slices.Equal(receipts, want) {
		t.Fatalf("got receipts %v, want %v", receipts, want)
	}
	if again := r.deliver(r.writer(), tried(first, third)...); again[0] != want[0] || again[1].First != 10 {
		t.Errorf("without the doubted one, got receipts %v", again)
	}
}

func TestWhatCanBeProvedIsNotDoubted(t *testing.T) {
	for name, c := range map[string]struct {
		sent  int64
		since func(*rig)
	}{
		"nothing sent":                   {0, func(*rig) {}},
		"other queues went on":           {0, func(r *rig) { r.publish("cards.b", 3) }},
		"old messages expired":           {0, func(r *rig) { r.publish("cards.b", 3); r.purge(jetstream.WithPurgeSequence(6)) }},
		"the queue's old ones went":      {0, func(r *rig) { r.publish("cards.b", 3); r.purge(jetstream.WithPurgeSubject(subject)) }},
		"all was purged before it began": {0, func(r *rig) { r.purge() }},
		"another queue was purged":       {0, func(r *rig) { r.publish("cards.b", 3); r.purge(jetstream.WithPurgeSubject("cards.b")) }},
		"foreign messages":               {0, func(r *rig) { r.publish(subject, 40) }},
		"foreign ones after its part":    {4, func(r *rig) { r.publish(subject, 40); r.publish("cards.b", 40) }},
		"its start expired":              {4, func(r *rig) { r.purge(jetstream.WithPurgeKeep(1)) }},
		"a hole in an older delivery":    {4, func(r *rig) { r.remove(4) }},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.admit(subject)
			r.publish("cards.b", 2)
			r.deliver(r.writer(), r.place("old.1", 3))
			d := r.place("run.1", 6)
			r.deliverPart(d, c.sent)
			c.since(r)
			want := append(r.ids(), []string{"run.1.1", "run.1.2", "run.1.3", "run.1.4", "run.1.5", "run.1.6"}[c.sent:]...)
			receipts := r.deliver(r.writer(), tried(d)...)
			if got := r.ids(); !slices.Equal(got, want) || receipts[0].Last != r.stream().CachedInfo().State.LastSeq {
				t.Errorf("the queue has %v, want %v; the receipt is %+v", got, want, receipts[0])
			}
		})
	}
}

func TestAWholeDeliveryThatExpiredIsProvedByTheNext(t *testing.T) {
	r := newRig(t)
	first, second := r.place("a.1", 3), r.place("b.1", 3)
	r.deliver(r.writer(), first)
	r.deliverPart(second, 2)
	r.purge(jetstream.WithPurgeKeep(2))
	receipts := r.deliver(r.writer(), tried(first, second)...)
	if r.wantQueue(receipts[1:], second); receipts[0].First != 0 || receipts[0].Last != 0 {
		t.Errorf("got receipt %+v for messages that nobody saw", receipts[0])
	}
}

func TestAWarmWriterStartsAfreshOnAnEmptiedQueue(t *testing.T) {
	for _, empty := range []func(*rig){(*rig).recreate, func(r *rig) { r.purge() }} {
		r := newRig(t)
		q := r.writer()
		r.deliver(q, r.place("old.1", 3))
		d := r.place("run.1", 1200)
		empty(r)
		r.wantQueue(r.deliver(q, d), d)
	}
}
