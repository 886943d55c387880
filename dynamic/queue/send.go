package queue

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/chute/chute/dynamic/queue/fastingest"
)

// A server drops what arrives while a stream has 100,000 messages or 128 MiB
// waiting. These keep all the batches of one client well below that.
const (
	maxOpenBatches = 16
	windowBursts   = 3 // in flight for one batch
	windowBytes    = 2 << 20
	// batchBursts ends a long delivery's batch, so that waiting queues get their turn.
	batchBursts = 64
	// slowOpen is how long opening a delivery may keep other queues from a slot.
	slowOpen = 20 * time.Millisecond
)

// sender sends parcels from a known position, batch after batch. A batch is
// either one burst, or part of one parcel, which keeps finding the sequences cheap.
type sender struct {
	*Queue
	link    *link
	stream  *stream
	feed    feed
	stamper *stamper
	burst   *burst // lent for the length of a batch
	syncing sync.WaitGroup
}

// send tells a failure to read the parcels from a failure to send them.
func (q *Queue) send(ctx context.Context, l *link, parcels []parcel) (readErr, sendErr error) {
	s := sender{Queue: q, link: l, stream: q.end.home.stream, feed: feed{parcels: parcels}, stamper: newStamper()}
	defer s.syncing.Wait()
	for sendErr == nil && !s.feed.done() {
		if s.feed.messages == nil {
			s.feed.open(ctx)
		} else {
			sendErr = s.sendBatch(ctx)
		}
	}
	return s.feed.err, sendErr
}

func (s *sender) sendBatch(ctx context.Context) error {
	if err := s.stream.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	s.burst = bursts.Get().(*burst)
	defer func() {
		s.burst.reset()
		bursts.Put(s.burst)
	}()
	limit := burstMessages
	if s.end.unsealed != "" {
		limit = 1
	}
	for s.feed.fill(s.burst, limit) && !s.feed.done() {
		if err := s.openNext(ctx); err != nil {
			return err
		}
		if s.feed.done() {
			break
		}
	}
	defer s.stream.slots.Release(1)
	switch {
	case len(s.burst.items) == 0:
		return nil
	case s.end.unsealed != "":
		return s.seal(ctx)
	}
	return s.publish(ctx, newBatchID(s.link.life), true)
}

// openNext opens a parcel, and gives up the slot meanwhile if that is slow.
// After an error the slot is no longer held.
func (s *sender) openNext(ctx context.Context) error {
	yield := time.AfterFunc(slowOpen, func() { s.stream.slots.Release(1) })
	if s.feed.open(ctx); yield.Stop() {
		return nil
	}
	return s.stream.slots.Acquire(ctx, 1)
}

// seal sends the next message as a batch of one, under the id of the batch
// before. If that is still open, as its writer may be alive or delayed, the
// server sees a gap and ends it. So once the message is stored, no more of the old batch can be.
func (s *sender) seal(ctx context.Context) error {
	id := s.end.unsealed
	err := s.publish(ctx, id, false)
	if errors.Is(err, fastingest.ErrEnded) {
		err = s.publish(ctx, id, false)
	}
	if errors.Is(err, fastingest.ErrSilent) && s.end.home.Config.Replicas <= 1 {
		// With one replica, the server ignores the id for ever if the batch's last write failed
		// while it was ending. It has seen our seal before whatever we send next.
		s.mute = id
	}
	return err
}

// flight is a burst that the server has not yet acknowledged.
type flight struct {
	through uint64 // its last message's position in the batch
	bytes   int
}

// publish sends the burst as a batch, and commits it. If it may go on, it
// carries on with the parcel that the burst is in the middle of.
func (s *sender) publish(ctx context.Context, id string, mayGoOn bool) (err error) {
	flow := max(len(s.burst.items)/2, 1)
	batch := s.link.publisher.Open(s.subject, id, flow)
	defer batch.Close()
	defer s.link.interruptible(ctx)()
	s.stamper.begin(id, s.end.after)
	start, reached := s.burst.first(), s.end.home.newest().reached.Load()
	var begun []beginning
	defer func() { s.takeBack(begun, batch.Sent(), err) }()

	var flights []flight
	count := 1
	for ; ; count++ {
		begun = s.noteBeginnings(begun, batch.Sent())
		// A burst shorter than the flow would leave the ones before it unacknowledged.
		more := mayGoOn && count < batchBursts && len(s.burst.items) >= flow &&
			!s.feed.done() && s.feed.messages != nil && s.burst.last().parcel == start.parcel
		if err := s.write(ctx, batch, !more); err != nil {
			return err
		}
		if !more {
			break
		}
		flights = append(flights, flight{batch.Sent(), len(s.burst.data)})
		sent := s.burst.last()
		s.burst.reset()
		if s.feed.fill(s.burst, burstMessages); len(s.burst.items) == 0 {
			s.burst.items = append(s.burst.items, sent)
			if err := batch.End(); err != nil {
				return err
			}
			break
		}
		if flights, err = land(ctx, batch, flights); err != nil {
			return err
		}
	}
	last, err := batch.Committed(ctx)
	if err != nil {
		return err
	}
	if home := s.end.home; count == batchBursts {
		// A head start for the sync before the receipts, which reports any failure.
		s.syncing.Go(func() { _ = s.client.sync(ctx, home) })
	}
	return s.record(ctx, committed{start: start, count: batch.Sent(), above: reached, last: last})
}

// land waits until there is room in the window for another burst.
func land(ctx context.Context, batch *fastingest.Batch, flights []flight) ([]flight, error) {
	var bytes int
	for _, f := range flights {
		bytes += f.bytes
	}
	var through uint64
	for len(flights) >= windowBursts || len(flights) > 1 && bytes > windowBytes {
		through, bytes, flights = flights[0].through, bytes-flights[0].bytes, flights[1:]
	}
	return flights, batch.Await(ctx, through)
}

func (s *sender) write(ctx context.Context, batch *fastingest.Batch, commit bool) error {
	if err := s.stream.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.stream.turn.Release(1)
	from := 0
	for i, it := range s.burst.items {
		add := batch.Add
		if commit && i == len(s.burst.items)-1 {
			add = batch.AddLast
		}
		if err := add(s.stamper.stamp(&it.parcel.Delivery, it.n), s.burst.data[from:it.end]); err != nil {
			return err
		}
		if from = it.end; batch.Sent() == 1 {
			s.stamper.begun()
		}
	}
	return nil
}

// beginning is where in a batch a parcel stopped being unsent.
type beginning struct {
	parcel   *parcel
	position uint64
}

func (s *sender) noteBeginnings(begun []beginning, sent uint64) []beginning {
	for i, it := range s.burst.items {
		if it.parcel.unsent {
			it.parcel.unsent = false
			begun = append(begun, beginning{it.parcel, sent + uint64(i) + 1})
		}
	}
	return begun
}

// takeBack learns what it can from a rejection: the parcels after it are still unsent.
func (s *sender) takeBack(begun []beginning, sent uint64, err error) {
	rejection, ok := errors.AsType[*fastingest.RejectedError](err)
	if !ok {
		return
	}
	for _, b := range begun {
		b.parcel.unsent = b.position >= rejection.Position
	}
	if !rejection.Final && rejection.Position < sent && hasCode(err, codeAccountFull, codeServerFull, codeStoreFailed) {
		s.suspect = true
	}
}
