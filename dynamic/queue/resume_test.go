package queue

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/internal/testkit/natstest"
	"github.com/chute/chute/internal/testkit/proxytest"
	"github.com/chute/chute/wait"
)

func TestCutsAtRandomPointsLoseAndRepeatNothing(t *testing.T) {
	r := newRig(t)
	proxy := proxytest.New(t, r.server.Addr())
	random := rand.New(rand.NewPCG(1, 2))
	var all []dynamic.Delivery
	for i := range 60 {
		all = append(all, r.place(fmt.Sprint("run.", i), 1+random.Int64N([]int64{2, 30, 30, 1500}[i%4])))
	}
	var receipts []dynamic.Receipt
	cuts := 0
	for ; len(receipts) < len(all); cuts++ {
		client := connect(t, Settings{URL: proxy.Addr()})
		proxy.CutAfter(random.IntN([]int{3000, 100_000}[cuts%2]))
		done, err := try(t.Context(), client.Queue(subject), tried(all[len(receipts):]...)...)
		if _, doubted := errors.AsType[*dynamic.DoubtError](err); doubted {
			t.Fatal(err)
		}
		client.Close()
		// Another queue's message, and receipts that a crash keeps from the ledger.
		must(r.js().Publish(t.Context(), "cards.other", nil))
		receipts = append(receipts, done[:random.IntN(len(done)+1)]...)
	}
	if r.wantQueue(receipts, all...); cuts < 40 {
		t.Errorf("there were only %d cuts", cuts)
	}
}

func TestAnOldConnectionsDataArrivesAfterTheResume(t *testing.T) {
	run := func(t *testing.T, sealing bool) error {
		r := newRig(t)
		proxy := proxytest.New(t, r.server.Addr())
		d := r.place("run.1", 900)
		release := proxy.HoldAfter(30_000, 30_000)
		if _, err := try(t.Context(), connect(t, Settings{URL: proxy.Addr()}).Queue(subject), d); err == nil {
			t.Fatal("the connection was not cut")
		}
		q := r.writer()
		if !sealing {
			eventually(t, "the first part is stored", func() bool { return r.stream().CachedInfo().State.Msgs > 0 })
			q.mute = natstest.ReadAll(t, r.server.URL(), subject)[0].Header.Get(HeaderBatch)
		}
		receipts := r.deliver(q, tried(d)...)
		release()
		must(r.js().Publish(t.Context(), "cards.other", nil)) // queues behind the late data
		return compare(natstest.ReadAll(t, r.server.URL(), subject), receipts, []dynamic.Delivery{d})
	}
	check(t, run(t, true))
	wantText(t, run(t, false), "too many")
}

func TestABatchThatIsDelayedFromItsFirstByteIsRefused(t *testing.T) {
	r := newRig(t)
	proxy := proxytest.New(t, r.server.Addr())
	old, first, second := connect(t, Settings{URL: proxy.Addr()}).Queue(subject), r.place("run.1", 2), r.place("run.2", 200)
	receipts := r.deliver(old, first)
	release := proxy.HoldAfter(0, 10_000)
	if _, err := try(t.Context(), old, second); err == nil {
		t.Fatal("the connection was not cut")
	}
	receipts = append(receipts, r.deliver(r.writer(), tried(second)...)...)
	release()
	must(r.js().Publish(t.Context(), "cards.other", nil))
	r.wantQueue(receipts, first, second)
}

// race has three writers deliver the same files, in calls of different lengths.
func race(r *rig, urls []string, meanwhile func()) {
	var all []dynamic.Delivery
	for i := range 24 {
		all = append(all, tried(r.place(fmt.Sprint("run.", i), []int64{1, 7, 1300}[i%3]))...)
	}
	all[14] = breaking(all[14], 1100, func() error {
		meanwhile()
		return nil
	})
	var group errgroup.Group
	var receipts [3][]dynamic.Receipt
	for i := range receipts {
		q := connect(r, Settings{URL: urls[i%len(urls)]}).Queue(subject)
		group.Go(func() error {
			for some := range slices.Chunk(all, 1+4*i) {
				done, err := insist(r.Context(), q, some...)
				if receipts[i] = append(receipts[i], done...); err != nil {
					return err
				}
			}
			return nil
		})
	}
	check(r, group.Wait())
	messages := natstest.ReadAll(r, urls[0], subject)
	for _, one := range receipts {
		check(r, compare(messages, one, all))
	}
}

func TestRivalWritersSendEachMessageOnce(t *testing.T) {
	r := newRig(t)
	race(r, []string{r.server.URL()}, func() {})
}

func TestRivalWritersOutliveTheLeaderOfThreeReplicas(t *testing.T) {
	t.Parallel()
	servers := natstest.StartCluster(t, 3)
	r := &rig{TB: t, server: servers[0], client: connect(t, Settings{URL: servers[0].URL()})}
	js := r.js()
	must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "CHUTE", Subjects: []string{"cards.*"}, Replicas: 3, AllowBatchPublish: true}))
	race(r, []string{servers[0].URL(), servers[1].URL(), servers[2].URL()}, sync.OnceFunc(func() {
		check(t, js.Conn().PublishRequest("$JS.API.STREAM.LEADER.STEPDOWN.CHUTE", "nobody", nil))
	}))

	// The client was given one address, and learnt the others.
	servers[0].Stop()
	eventually(t, "the client finds another server", func() bool { return r.client.Epoch() > 1 })
}

func TestABatchThatIdlesOutIsResumed(t *testing.T) {
	const idle = 20 * time.Millisecond
	s := natstest.Start(t, func(o *server.Options) { o.JetStreamLimits.MaxBatchTimeout = idle })
	r := &rig{TB: t, server: s, client: connect(t, Settings{URL: s.URL()})}
	d := r.place("run.1", 4000)
	slow := breaking(d, 1500, sync.OnceValue(func() error { return wait.For(t.Context(), 5*idle) }))
	r.wantQueue(r.deliver(r.writer(), slow), d)
}

func TestTheServerRestartsInTheMiddleOfABatch(t *testing.T) {
	r := newRig(t)
	d := r.place("run.1", 6000)
	q := r.writer()
	_, err := try(t.Context(), q, breaking(d, 3500, func() error {
		r.restart(func() {})
		return nil
	}))
	wantText(t, err, "connection to NATS was lost")
	if _, err := q.Deliver(t.Context(), tried(d)); !errors.Is(err, ErrUnverified) {
		t.Fatalf("on a new connection, got error %v", err)
	}
	r.wantQueue(r.deliver(q, tried(d)...), d)
	select {
	case <-r.client.Reconnected():
	default:
		t.Error("there was no hint of the new connection")
	}
}

func TestAFullStreamPausesUntilThereIsRoom(t *testing.T) {
	r := newRig(t)
	q, all := r.writer(), []dynamic.Delivery{r.place("a.1", 10), r.place("b.1", 3000), r.place("c.1", 10)}
	r.edit(func(c *jetstream.StreamConfig) { c.MaxBytes = 100_000 })
	var receipts []dynamic.Receipt
	for range 3 {
		done, err := try(t.Context(), q, tried(all[len(receipts):]...)...)
		wantText(t, err, "CHUTE is full", "nats.max_bytes")
		receipts = append(receipts, done...)
	}
	if len(receipts) != 1 {
		t.Fatalf("got %d receipts, though one delivery is whole", len(receipts))
	}
	wantText(t, errors.New(must(r.client.Space(t.Context()))), "CHUTE holds", "of its 98 KiB")

	raised := connect(t, Settings{URL: r.server.URL(), MaxBytes: 10 << 20})
	r.wantQueue(append(receipts, r.deliver(raised.Queue(subject), tried(all[1:]...)...)...), all...)
	if warning := must(raised.Space(t.Context())); warning != "" {
		t.Errorf("still warned: %s", warning)
	}
}

func TestAStreamThatFillsToTheLastByteKeepsAPrefix(t *testing.T) {
	r := newRig(t)
	r.deliverPart(r.place("probe.1", 9), 3)
	three := r.stream().CachedInfo().State.Bytes
	for limit := three - 1; limit <= three+1; limit++ {
		r := newRig(t)
		d := r.place("whole.1", 9)
		r.edit(func(c *jetstream.StreamConfig) { c.MaxBytes = int64(limit) })
		q := r.writer()
		_, err := try(t.Context(), q, d)
		wantText(t, err, "is full")
		r.edit(func(c *jetstream.StreamConfig) { c.MaxBytes = -1 })
		r.wantQueue(r.deliver(q, tried(d)...), d)
	}
}

func TestPurgingAFullStreamFreesTheDeliveriesThatWaited(t *testing.T) {
	r := newRig(t)
	q, first, second, third := r.writer(), r.place("a.1", 10), r.place("b.1", 4), r.place("c.1", 4)
	r.edit(func(c *jetstream.StreamConfig) { c.MaxMsgs = 10 })
	receipts, err := try(t.Context(), q, first, second, third)
	if wantText(t, err, "is full"); len(receipts) != 1 {
		t.Fatalf("got %d receipts", len(receipts))
	}
	check(t, r.stream().Purge(t.Context()))
	r.wantQueue(r.deliver(q, tried(second, third)...), second, third)
}
