package queue

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/dynamic/queue/fastingest"
	"github.com/chute/chute/wait"
)

// maxStalls bounds the tries in a row, within one call, that get no further.
const maxStalls = 8

// Queue is the one writer of a subject. Calls must not overlap.
type Queue struct {
	// Fence, if not nil, is asked after each reading of the queue's end. Its error
	// stops a writer that has been replaced, whose deliveries may be out of date.
	Fence func(context.Context) error

	client   *Client
	subject  string
	verified uint64

	end      *position         // nil until the stream is asked, and after anything unclean
	receipts []dynamic.Receipt // those last returned
	unsent   map[string]bool   // unfinished deliveries of which we know that nothing is in the stream
	suspect  bool              // the server may have left a hole that its counters don't show
	mute     string            // a batch that no longer answers
}

// position is where the queue's next message goes.
type position struct {
	home     *snapshot
	after    uint64 // the sequence of the queue's last message
	unsealed string // the batch of chute's last message, unless we saw it end
}

// parcel is a delivery with what is known of it during one call.
type parcel struct {
	dynamic.Delivery
	stored      int64
	first, last uint64
	unsent      bool
}

func (p *parcel) whole() bool { return p.stored == p.Count }

var _ dynamic.Destination = (*Queue)(nil)

// Queue returns a writer for subject. Keep one for each subject: it remembers where the queue ends.
func (c *Client) Queue(subject string) *Queue {
	return &Queue{client: c, subject: subject, unsent: map[string]bool{}}
}

// Verified lets Deliver send on the connection of that epoch. Read Epoch, put
// back each delivery that is Lost, and then call it.
func (q *Queue) Verified(epoch uint64) { q.verified = epoch }

// Deliver implements dynamic.Destination. The delivery that an error is about
// is the first without a receipt. A sequence in a receipt is 0 if the stream's
// limits removed that message before chute could see where it was.
func (q *Queue) Deliver(ctx context.Context, deliveries []dynamic.Delivery) ([]dynamic.Receipt, error) {
	if len(deliveries) == 0 {
		return nil, nil
	}
	parcels := make([]parcel, len(deliveries))
	for i, d := range deliveries {
		if d.Count < 1 {
			return nil, fmt.Errorf("delivery %s has no messages", d.ID)
		}
		parcels[i] = parcel{Delivery: d, unsent: d.Untried || q.unsent[d.ID]}
	}
	defer q.rememberUnsent(parcels)
	l, err := q.client.link(ctx)
	if err != nil {
		return nil, err
	}
	if l.epoch != q.verified {
		return nil, ErrUnverified
	}
	if slices.ContainsFunc(q.receipts, func(r dynamic.Receipt) bool { return r.ID == deliveries[0].ID }) {
		q.end, q.receipts = nil, nil // the caller could not record them
	}
	if q.end != nil && q.end.home.epoch != l.epoch {
		q.end = nil
	}
	home, err := q.complete(ctx, l, parcels)
	done := parcels[:len(parcels)-len(unfinished(parcels))]
	if len(done) == 0 {
		return nil, err
	}
	q.receipts = make([]dynamic.Receipt, len(done))
	for i, p := range done {
		q.receipts[i] = dynamic.Receipt{ID: p.ID, Count: p.Count, Store: home.store, First: p.first, Last: p.last}
	}
	home.watchTail(q.subject, q.receipts[len(done)-1])
	if err := q.client.sync(ctx, home); err != nil {
		return nil, err
	}
	return slices.Clone(q.receipts), err
}

func unfinished(parcels []parcel) []parcel {
	for len(parcels) > 0 && parcels[0].whole() {
		parcels = parcels[1:]
	}
	return parcels
}

// rememberUnsent spares deliveries that only waited from being doubted after a purge.
func (q *Queue) rememberUnsent(parcels []parcel) {
	for _, p := range parcels {
		if p.unsent {
			q.unsent[p.ID] = true
		} else {
			delete(q.unsent, p.ID)
		}
	}
}

// complete sends until all is stored or something needs waiting for. It
// returns the stream that the whole parcels are in.
func (q *Queue) complete(ctx context.Context, l *link, parcels []parcel) (*snapshot, error) {
	var home *snapshot
	var furthest int64
	for stalls := 0; ; stalls++ {
		if q.end == nil {
			now, err := q.client.home(ctx, l, q.subject)
			if err != nil {
				return home, err
			}
			if home != nil && now.store != home.store && parcels[0].whole() {
				return home, fmt.Errorf("the stream %s was replaced during a delivery", home.stream.name)
			}
			if err := q.survey(ctx, l, now, unfinished(parcels)); err != nil || len(unfinished(parcels)) == 0 {
				return now, err
			}
			if err := q.confirm(ctx); err != nil {
				return now, err
			}
		}
		home = q.end.home
		readErr, err := q.send(ctx, l, unfinished(parcels))
		if readErr != nil || err != nil {
			q.end = nil // part of a delivery may be there
		}
		if err == nil {
			return home, readErr
		}
		if home.isLone() && parcels[0].whole() {
			return home, explainSend(ctx, l, home, err) // the next call makes sure that those are still there
		}
		if stored := storedIn(parcels); stored > furthest {
			furthest, stalls = stored, 0
		}
		// A batch that was refused part way may hold whole deliveries, which the next survey finds.
		rejection, _ := errors.AsType[*fastingest.RejectedError](err)
		if !overtaken(err) && (rejection == nil || rejection.Position == 1) || stalls == maxStalls {
			return home, explainSend(ctx, l, home, err)
		}
		if err := wait.For(ctx, rand.N(time.Millisecond<<stalls)); err != nil {
			return home, err
		}
	}
}

func (q *Queue) confirm(ctx context.Context) error {
	if q.Fence == nil {
		return nil
	}
	err := q.Fence(ctx)
	if err != nil {
		q.end = nil
	}
	return err
}

func storedIn(parcels []parcel) (total int64) {
	for _, p := range parcels {
		total += p.stored
	}
	return total
}

// overtaken reports whether an error only means that the stream is not where we thought.
func overtaken(err error) bool {
	return errors.Is(err, fastingest.ErrEnded) || errors.Is(err, nats.ErrNoResponders) ||
		hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant)
}

func explainSend(ctx context.Context, l *link, home *snapshot, err error) error {
	name := home.stream.name
	_, rejected := errors.AsType[*fastingest.RejectedError](err)
	switch {
	case hasCode(err, codeStoreFailed):
		return fmt.Errorf("the stream %s is full (%w); %s. Delivery then goes on by itself", name, err, home.makeRoom())
	case hasCode(err, codeAccountFull, codeServerFull):
		return fmt.Errorf("the store of NATS is full (%w); give the server or account more storage, or purge messages "+
			"that have been read, keeping the last of each queue. Delivery then goes on by itself", err)
	case errors.Is(err, nats.ErrMaxPayload), hasCode(err, jetstream.JSErrCodeStreamMessageExceedsMaximum):
		return fmt.Errorf("a message no longer fits (%w); raise the server's max_payload or the max_msg_size of the stream %s again", err, name)
	case errors.Is(err, nats.ErrNoResponders):
		return fmt.Errorf("the stream %s is not taking messages; if it is not just electing a leader, look in the NATS server's log", name)
	case overtaken(err):
		return fmt.Errorf("someone else keeps writing to this queue (%w); only one chute may publish on its subject", err)
	case rejected:
		return fmt.Errorf("the stream %s refused a message (%w); check its configuration and the server's log", name, err)
	}
	return l.explain(ctx, err)
}

// sync makes an embedded stream durable. Queues that finish together share one.
func (c *Client) sync(ctx context.Context, home *snapshot) error {
	if c.local == nil {
		return nil
	}
	return home.stream.syncing.do(context.WithoutCancel(ctx), func() error {
		return c.local.Sync(home.stream.name, home.stream.latest.Load().store)
	})
}
