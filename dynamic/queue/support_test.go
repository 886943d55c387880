package queue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/internal/testkit/natstest"
	"github.com/chute/chute/wait"
)

const subject = "cards.acme"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func wantRefusal(t testing.TB, err error, parts ...string) {
	t.Helper()
	if wantText(t, err, parts...); !isRefusal(err) {
		t.Fatalf("%v is not a refusal", err)
	}
}

func wantDoubt(t testing.TB, err error, id, part string) {
	t.Helper()
	if doubt, ok := errors.AsType[*dynamic.DoubtError](err); !ok || doubt.ID != id {
		t.Fatalf("got error %v, want a doubt about %s", err, id)
	}
	wantText(t, err, part)
}

func eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func connect(t testing.TB, settings Settings) *Client {
	t.Helper()
	check(t, settings.Resolve(t.TempDir()))
	c := must(Connect(settings, Options{}))
	t.Cleanup(c.Close)
	return c
}

// rig is a server, a client of it, and the right to meddle with chute's stream.
type rig struct {
	testing.TB
	server *natstest.Server
	client *Client
}

func newRig(t testing.TB) *rig {
	server := natstest.Start(t)
	return &rig{TB: t, server: server, client: connect(t, Settings{URL: server.URL()})}
}

func (r *rig) js() jetstream.JetStream { return natstest.Connect(r, r.server.URL()) }

func (r *rig) stream() jetstream.Stream { return must(r.js().Stream(r.Context(), "CHUTE")) }

func (r *rig) edit(change func(*jetstream.StreamConfig)) {
	config := r.stream().CachedInfo().Config
	change(&config)
	must(r.js().UpdateStream(r.Context(), config))
}

func (r *rig) admit(subject string) Terms {
	r.Helper()
	terms, err := r.client.Admit(r.Context(), []Name{{Subject: subject, Pattern: "cards.*"}})
	check(r, err)
	return terms[0]
}

// place makes a delivery as the ledger has it before its first try.
func (r *rig) place(id string, count int64) dynamic.Delivery {
	r.Helper()
	d := delivery(id, count, 40)
	d.Floor, d.Untried = r.admit(subject).Floor, true
	return d
}

// writer is a new process's writer, which knows nothing yet.
func (r *rig) writer() *Queue { return r.client.Queue(subject) }

func (r *rig) deliver(q *Queue, deliveries ...dynamic.Delivery) []dynamic.Receipt {
	r.Helper()
	receipts, err := try(r.Context(), q, deliveries...)
	if err != nil || len(receipts) != len(deliveries) {
		r.Fatalf("got %d receipts for %d deliveries, and error %v", len(receipts), len(deliveries), err)
	}
	return receipts
}

// deliverPart leaves the first n messages of d on the queue, as a crash would.
func (r *rig) deliverPart(d dynamic.Delivery, n int64) {
	r.Helper()
	if _, err := try(r.Context(), r.writer(), breaking(d, n, func() error { return io.ErrClosedPipe })); !errors.Is(err, io.ErrClosedPipe) {
		r.Fatalf("got error %v from a delivery that breaks", err)
	}
}

// restart does something while the server is down, and waits for the client to be back.
func (r *rig) restart(meanwhile func()) {
	epoch := r.client.Epoch()
	r.server.Stop()
	meanwhile()
	r.server.Restart()
	eventually(r, "the client is back", func() bool { return r.client.Epoch() > epoch })
}

func (r *rig) wantQueue(receipts []dynamic.Receipt, deliveries ...dynamic.Delivery) {
	r.Helper()
	check(r, compare(natstest.ReadAll(r, r.server.URL(), subject), receipts, deliveries))
}

// compare checks that messages are the deliveries, whole, once and in order, and where any receipts say.
func compare(messages []natstest.Message, receipts []dynamic.Receipt, deliveries []dynamic.Delivery) error {
	messages = slices.DeleteFunc(messages, func(m natstest.Message) bool { return m.Header.Get(HeaderID) == "" })
	for i, d := range deliveries {
		if int64(len(messages)) < d.Count {
			return fmt.Errorf("the queue has only %d of the %d messages of %s", len(messages), d.Count, d.ID)
		}
		source := must(d.Open(context.Background()))
		for n, m := range messages[:d.Count] {
			if id := fmt.Sprintf("%s.%d", d.ID, n+1); m.Header.Get(HeaderID) != id || string(m.Data) != string(must(source.Next())) {
				return fmt.Errorf("sequence %d is %s, want %s with its body", m.Sequence, m.Header.Get(HeaderID), id)
			}
		}
		if receipts != nil {
			want := dynamic.Receipt{ID: d.ID, Count: d.Count, Store: receipts[i].Store, First: messages[0].Sequence, Last: messages[d.Count-1].Sequence}
			if receipts[i] != want || want.Store == "" {
				return fmt.Errorf("got receipt %+v, want %+v", receipts[i], want)
			}
		}
		messages = messages[d.Count:]
	}
	if len(messages) > 0 {
		return fmt.Errorf("the queue has %d messages too many, from %s", len(messages), messages[0].Header.Get(HeaderID))
	}
	return nil
}

// try makes one call, on whatever connection there is.
func try(ctx context.Context, q *Queue, deliveries ...dynamic.Delivery) ([]dynamic.Receipt, error) {
	_, _ = q.client.link(ctx)
	q.Verified(q.client.Epoch())
	return q.Deliver(ctx, deliveries)
}

// insist repeats a call through outages, as the daemon does.
func insist(ctx context.Context, q *Queue, deliveries ...dynamic.Delivery) (all []dynamic.Receipt, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		receipts, err := try(ctx, q, deliveries...)
		all, deliveries = append(all, receipts...), tried(deliveries[len(receipts):]...)
		if _, doubted := errors.AsType[*dynamic.DoubtError](err); err == nil || doubted || wait.For(ctx, 2*time.Millisecond) != nil {
			return all, err
		}
	}
}

func tried(deliveries ...dynamic.Delivery) []dynamic.Delivery {
	deliveries = slices.Clone(deliveries)
	for i := range deliveries {
		deliveries[i].Untried = false
	}
	return deliveries
}

type nextFunc func() ([]byte, error)

func (f nextFunc) Next() ([]byte, error) { return f() }

// delivery has count messages of size bytes, each beginning with its number.
func delivery(id string, count int64, size int) dynamic.Delivery {
	return dynamic.Delivery{ID: id, Partner: "acme", File: "cards.csv", Count: count, Open: func(context.Context) (dynamic.Messages, error) {
		body, n := []byte(strings.Repeat("-", size)), int64(0)
		return nextFunc(func() ([]byte, error) {
			if n++; n > count {
				return nil, io.EOF
			}
			strconv.AppendInt(body[:0], n, 10)
			return body, nil
		}), nil
	}}
}

// breaking calls event each time that n of d's messages have been read.
func breaking(d dynamic.Delivery, n int64, event func() error) dynamic.Delivery {
	open := d.Open
	d.Open = func(ctx context.Context) (dynamic.Messages, error) {
		messages, read := must(open(ctx)), int64(0)
		return nextFunc(func() ([]byte, error) {
			if read++; read == n+1 {
				if err := event(); err != nil {
					return nil, err
				}
			}
			return messages.Next()
		}), nil
	}
	return d
}
