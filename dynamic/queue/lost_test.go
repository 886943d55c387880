package queue

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/internal/testkit/natstest"
)

func TestALostTailIsSentAgain(t *testing.T) {
	for _, index := range []string{"none", "older", "newer"} {
		for name, keep := range map[string]int{"within a delivery": 1, "between deliveries": 0} {
			t.Run(index+" index, "+name, func(t *testing.T) {
				r := newRig(t)
				blocks := natstest.BlockDir(r.server.StoreDir, "CHUTE")
				block, indexFile := filepath.Join(blocks, "1.blk"), filepath.Join(blocks, "index.db")
				all := []dynamic.Delivery{r.place("a.1", 5)}
				q := r.writer()
				receipts := r.deliver(q, all...)
				r.restart(func() {})
				older, size := must(os.ReadFile(indexFile)), must(os.Stat(block)).Size()
				for _, id := range []string{"b.1", "c.1", "d.1"} {
					all = append(all, r.place(id, 20))
					receipts = append(receipts, r.deliver(q, all[len(all)-1])...)
				}
				r.restart(func() {
					check(t, os.Truncate(block, size+int64(keep)*1000))
					switch index {
					case "none":
						check(t, os.Remove(indexFile))
					case "older":
						check(t, os.WriteFile(indexFile, older, 0o600))
					}
				})
				r.publish("cards.b", 30) // takes some of the lost sequences, unless the index kept them
				for i, receipt := range receipts {
					if lost := must(q.Lost(t.Context(), receipt)); lost != (i > 0) {
						t.Fatalf("Lost says %v of %s", lost, receipt.ID)
					}
				}
				// The repair is cut short as well, with the last delivery now under its floor.
				r.deliver(q, tried(all[1:3]...)...)
				r.deliverPart(tried(all[3])[0], 2)
				receipts = append(receipts[:1], r.deliver(r.writer(), tried(all[1:]...)...)...)
				if r.wantQueue(receipts, all...); must(q.Lost(t.Context(), receipts[3])) {
					t.Error("it is still lost")
				}
			})
		}
	}
}

func TestAWriterThatFindsItsOwnTailLostSendsNothingNew(t *testing.T) {
	r := newRig(t)
	q := r.writer()
	r.deliver(q, r.place("run.1", 20))
	blocks := natstest.BlockDir(r.server.StoreDir, "CHUTE")
	r.restart(func() { check(t, os.Truncate(filepath.Join(blocks, "1.blk"), 1000)) })
	// As in a cluster, where the stream's server can restart without a new epoch.
	epoch, before := r.client.Epoch(), r.ids()
	if _, err := try(t.Context(), q, r.place("run.2", 1)); !errors.Is(err, ErrUnverified) || !slices.Equal(r.ids(), before) {
		t.Fatalf("got error %v, and the queue has %v", err, r.ids())
	}
	eventually(t, "the epoch changes", func() bool { return r.client.Epoch() > epoch })
}

func TestALostFileOfMessagesIsSentAgain(t *testing.T) {
	for name, lose := range map[string][]string{"with its index": {"1.blk", "index.db"}, "alone": {"1.blk"}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			q, d := r.writer(), r.place("run.1", 5)
			receipt := r.deliver(q, d)[0]
			r.restart(func() {
				for _, file := range lose {
					check(t, os.Remove(filepath.Join(natstest.BlockDir(r.server.StoreDir, "CHUTE"), file)))
				}
			})
			if !must(q.Lost(t.Context(), receipt)) {
				t.Fatal("the loss went unnoticed")
			}
			r.wantQueue(r.deliver(q, tried(d)...), d)
		})
	}
}

func TestWhatWasRemovedOnPurposeIsNotLost(t *testing.T) {
	restart := func(r *rig) { r.restart(func() {}) }
	for name, steps := range map[string][]func(*rig){
		"nothing":              {restart, func(r *rig) { r.edit(func(c *jetstream.StreamConfig) { c.Description = "new" }) }, restart},
		"purge":                {func(r *rig) { r.purge() }, restart},
		"purge of the queue":   {func(r *rig) { r.purge(jetstream.WithPurgeSubject(subject)) }, restart},
		"limits":               {func(r *rig) { r.publish("cards.b", 2); r.edit(func(c *jetstream.StreamConfig) { c.MaxMsgs = 1 }) }, restart},
		"no stream":            {(*rig).recreate},
		"new stream":           {(*rig).recreate, restart, func(r *rig) { r.admit(subject) }},
		"deleted by hand":      {func(r *rig) { r.remove(5) }},
		"deleted, and restart": {func(r *rig) { r.deliver(r.client.Queue("cards.b"), r.place("b.1", 1)); r.remove(5) }, restart},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.admit(subject)
			r.publish("cards.b", 2)
			q := r.writer()
			receipt := r.deliver(q, r.place("run.1", 3))[0]
			for _, step := range steps {
				step(r)
			}
			if must(q.Lost(t.Context(), receipt)) {
				t.Error("it is said to be lost")
			}
			if store := r.admit(subject).Floor.Store; name == "nothing" && store != receipt.Store {
				t.Errorf("the stream was %s, and is now %s", receipt.Store, store)
			}
		})
	}
}
