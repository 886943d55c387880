package queue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/chute/chute/dynamic"
	_ "github.com/chute/chute/internal/testkit/fixedseed"
	"github.com/chute/chute/internal/testkit/natstest"
	"github.com/chute/chute/internal/testkit/proxytest"
)

func TestDeliveriesOfEveryShapeArriveInOrder(t *testing.T) {
	r := newRig(t)
	var all []dynamic.Delivery
	for i, count := range []int64{1, 1, 20, burstMessages - 22, burstMessages, burstMessages + 1, 3, 4500, 1} {
		all = append(all, r.place(fmt.Sprint("run.", i), count))
	}
	large, empty := delivery("large.1", 2*batchBursts+9, 180_000), delivery("empty.1", 3, 0)
	all = append(all, large, empty)
	r.wantQueue(r.deliver(r.writer(), append(all[:1:1], tried(all[1:]...)...)...), all...)
}

func TestMessagesThatGrowDoNotStallTheWindow(t *testing.T) {
	r := newRig(t)
	d := r.place("run.1", 2040)
	d.Open = func(ctx context.Context) (dynamic.Messages, error) {
		small, large, n := must(delivery("", 2000, 10).Open(ctx)), must(delivery("", 40, 300_000).Open(ctx)), 0
		return nextFunc(func() ([]byte, error) {
			if n++; n <= 2000 {
				return small.Next()
			}
			return large.Next()
		}), nil
	}
	r.wantQueue(r.deliver(r.writer(), d), d)
}

func TestEveryMessageCarriesItsHeadersAndNoOthers(t *testing.T) {
	r := newRig(t)
	d := r.place("run.7", 2)
	d.Partner, d.File = " Müller 100%", "a\r\nNats-Rollup: all\r\nNats-Expected-Last-Subject-Sequence: 9\xff"
	r.deliver(r.writer(), d)
	messages := natstest.ReadAll(t, r.server.URL(), subject)
	for i, m := range messages {
		want := map[string][]string{
			"Chute-Id":      {fmt.Sprint("run.7.", i+1)},
			"Chute-Count":   {"2"},
			"Chute-Partner": {"%20Müller 100%25"},
			"Chute-File":    {"a%0D%0ANats-Rollup: all%0D%0ANats-Expected-Last-Subject-Sequence: 9%FF"},
			"Chute-Batch":   messages[0].Header["Chute-Batch"],
		}
		if i == 0 {
			want["Nats-Expected-Last-Subject-Sequence"] = []string{"0"}
		}
		if !maps.EqualFunc(m.Header, want, slices.Equal) {
			t.Errorf("message %d has headers %v, want %v", i+1, m.Header, want)
		}
	}
}

func checkEscape(t interface{ Fatalf(string, ...any) }, text string) {
	escaped := escape(text)
	back, err := url.PathUnescape(escaped)
	if err != nil || back != text || strings.ContainsAny(escaped, "\r\n\x00\x1b") ||
		escaped != strings.TrimSpace(escaped) || escaped != strings.ToValidUTF8(escaped, "") {
		t.Fatalf("%q became %q", text, escaped)
	}
}

func TestEscapingIsReversible(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkEscape(t, rapid.String().Draw(t, "text")) })
}

func FuzzHeaders(f *testing.F) {
	f.Add("run.1.2", "3")
	f.Add("\t50% é\xff ", "")
	f.Fuzz(func(t *testing.T, id, count string) {
		checkEscape(t, id)
		e := parseEntry(1, map[string][]string{HeaderID: {id}, HeaderCount: {count}, HeaderBatch: {newBatchID("LIFE")}})
		if !e.foreign() && (e.n < 1 || e.n > e.count || !strings.HasPrefix(id, e.delivery+".")) {
			t.Fatalf("%q of %q was read as %+v", id, count, e)
		}
	})
}

func TestAWarmWriterSendsNothingButItsMessages(t *testing.T) {
	r := newRig(t)
	q := r.writer()
	r.deliver(q, r.place("run.1", 3))
	next := []dynamic.Delivery{r.place("run.2", 5), r.place("run.3", 7)}
	conn := must(r.client.link(t.Context())).conn
	before := conn.Stats().OutMsgs
	r.deliver(q, next...)
	if sent := conn.Stats().OutMsgs - before; sent != 12 {
		t.Errorf("12 messages took %d", sent)
	}
}

func TestARepeatedCallSendsNothingAgain(t *testing.T) {
	r := newRig(t)
	q, all := r.writer(), []dynamic.Delivery{r.place("a.1", 3), r.place("b.1", 1), r.place("c.1", 1500)}
	r.deliver(q, all...)
	unopened := tried(all...)
	for i := range unopened {
		unopened[i].Open = nil
	}
	r.wantQueue(r.deliver(q, unopened...), all...)
	r.wantQueue(r.deliver(r.writer(), unopened...), all...)

	q = r.writer() // one that is told of them one at a time
	r.wantQueue(slices.Concat(r.deliver(q, unopened[0]), r.deliver(q, unopened[1]), r.deliver(q, unopened[2])), all...)
}

func TestAnErrorOfOpenComesAfterWhatWasBefore(t *testing.T) {
	r := newRig(t)
	q, good, bad, later := r.writer(), r.place("good.1", 5), r.place("bad.1", 5), r.place("later.1", 5)
	broken := errors.New("the spool is gone")
	bad.Open = func(context.Context) (dynamic.Messages, error) { return nil, broken }
	receipts, err := try(t.Context(), q, good, bad, later)
	if wantText(t, err, "bad.1"); !errors.Is(err, broken) {
		t.Fatalf("got error %v", err)
	}
	r.wantQueue(append(receipts, r.deliver(q, later)...), good, later)
}

func TestAWriterGoesOnWithADeliveryThatItCouldNotRead(t *testing.T) {
	for _, n := range []int64{5, 2 * burstMessages} {
		r := newRig(t)
		q, d := r.writer(), r.place("run.1", 2500)
		for range 2 {
			_, err := try(t.Context(), q, breaking(d, n, func() error { return errors.New("the spool is unreadable") }))
			wantText(t, err, "unreadable")
			d.Untried = false
		}
		r.wantQueue(r.deliver(q, d), d)
	}
}

func TestADeliveryOfTheWrongLengthNeverLooksWhole(t *testing.T) {
	for actual, want := range map[int64]string{4: "ends after 4 of its 5", 6: "more than its 5"} {
		r := newRig(t)
		d := r.place("run.1", actual)
		d.Count = 5
		receipts, err := try(t.Context(), r.writer(), d)
		wantText(t, err, want)
		if stored := natstest.ReadAll(t, r.server.URL(), subject); len(stored) != 4 || len(receipts) != 0 {
			t.Errorf("got %d messages and %d receipts", len(stored), len(receipts))
		}
	}
}

func TestSlowOpensHoldUpNoOtherQueue(t *testing.T) {
	r := newRig(t)
	quick := r.place("quick.1", 3)
	var opening sync.WaitGroup
	var group errgroup.Group
	opened := make(chan struct{})
	for i := range maxOpenBatches + 2 {
		slow := r.place("slow.1", 2)
		open := slow.Open
		slow.Open = func(ctx context.Context) (dynamic.Messages, error) {
			opening.Done()
			<-opened
			return open(ctx)
		}
		opening.Add(1)
		group.Go(func() error {
			_, err := try(t.Context(), r.client.Queue(fmt.Sprint("cards.", i)), quick, slow)
			return err
		})
	}
	opening.Wait()
	r.wantQueue(r.deliver(r.writer(), quick), quick)
	close(opened)
	check(t, group.Wait())
}

func TestHundredsOfQueuesGetExactReceipts(t *testing.T) {
	r := newRig(t)
	// Two clients do not take turns, so their messages mix.
	clients := []*Client{r.client, connect(t, Settings{URL: r.server.URL()})}
	const queues = 400
	var group errgroup.Group
	var deliveries [queues][]dynamic.Delivery
	var receipts [queues][]dynamic.Receipt
	for i := range queues {
		for j, count := range []int64{1, 20, int64(1 + i%7), 3} {
			if i%100 < 2 && j%2 == 1 {
				count *= 200
			}
			deliveries[i] = append(deliveries[i], r.place(fmt.Sprintf("run%d.%d", i, j), count))
		}
		group.Go(func() (err error) {
			receipts[i], err = try(t.Context(), clients[i%2].Queue(fmt.Sprint("cards.", i)), deliveries[i]...)
			return err
		})
	}
	check(t, group.Wait())
	bySubject := map[string][]natstest.Message{}
	for _, m := range natstest.ReadAll(t, r.server.URL(), "cards.*") {
		bySubject[m.Subject] = append(bySubject[m.Subject], m)
	}
	for i := range queues {
		check(t, compare(bySubject[fmt.Sprint("cards.", i)], receipts[i], deliveries[i]))
	}
}

func TestRoomIsExactToTheByte(t *testing.T) {
	for name, streamLimit := range map[string]int32{"the server's limit": -1, "the stream's limit": 900} {
		t.Run(name, func(t *testing.T) {
			s := natstest.Start(t, func(o *server.Options) { o.MaxPayload = 2000 })
			r := &rig{TB: t, server: s, client: connect(t, Settings{URL: s.URL()})}
			// Only the longest sequences make the longest headers.
			must(r.js().CreateStream(t.Context(), jetstream.StreamConfig{
				Name: "CHUTE", Subjects: []string{subject}, AllowBatchPublish: true, MaxMsgSize: streamLimit, FirstSeq: 1e18,
			}))
			q := r.writer()
			r.deliver(q, r.place("first.1", 1))
			sized := func(id string, extra int) dynamic.Delivery {
				d := delivery(id, 1, 0)
				d.File = "100%\n.csv"
				d.Open = delivery(id, 1, r.admit(subject).Room(d)+extra).Open
				return d
			}
			r.deliver(q, sized("fits.1", 0))
			_, err := try(t.Context(), q, sized("over.1", 1))
			wantText(t, err, "no longer fits", "max_payload")
			if limit := must(r.client.MaxPayload(t.Context())); limit != 2000 {
				t.Errorf("the server's limit is %d", limit)
			}
		})
	}
}

func TestHeadersOverTheirOwnLimitLeaveNoRoom(t *testing.T) {
	d := delivery("run.1", 1, 0)
	d.Partner = strings.Repeat("x", 1<<16)
	if room := (Terms{maxMessage: 1 << 20}).Room(d); room >= 0 {
		t.Errorf("the room is %d", room)
	}
}

func TestCancellingStopsADeliveryToAFrozenServer(t *testing.T) {
	r := newRig(t)
	proxy := proxytest.New(t, r.server.Addr())
	q := connect(t, Settings{URL: proxy.Addr()}).Queue(subject)
	d := r.place("run.1", 40)
	d.Open = delivery("", 40, 1_000_000).Open
	frozen := proxy.FreezeAfter(1_500_000)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-frozen
		cancel()
	}()
	if _, err := try(ctx, q, d); !errors.Is(err, context.Canceled) {
		t.Fatalf("got error %v", err)
	}
	q.client.Close()
	r.wantQueue(r.deliver(r.writer(), tried(d)...), d)
}
