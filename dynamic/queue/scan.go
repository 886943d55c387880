package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/wait"
)

// The most that is asked for at a time.
const (
	pageMessages = 1000
	pageBytes    = 32 << 20
)

// scanRange chooses messages of a stream.
type scanRange struct {
	subject     string // empty for all
	after       uint64
	headersOnly bool
	follow      bool
}

// stored is a message with its place in the stream.
type stored struct {
	jetstream.Msg
	sequence uint64
	time     time.Time
}

var errSkipped = errors.New("NATS skipped messages while they were being read")

// withCursor lends a consumer that acknowledges nothing, and deletes it after.
func (l *link) withCursor(ctx context.Context, stream string, span scanRange, use func(jetstream.Consumer) error) error {
	js, err := jetstream.New(l.conn)
	if err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cursor, err := js.CreateConsumer(bounded, stream, jetstream.ConsumerConfig{
		Description:   "chute is reading, not consuming",
		FilterSubject: span.subject,
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:   span.after + 1,
		AckPolicy:     jetstream.AckNonePolicy,
		HeadersOnly:   span.headersOnly,
		MemoryStorage: true,
		Replicas:      1,
	})
	if err != nil {
		return fmt.Errorf("can't make a temporary consumer on the stream %s: %w", stream, l.explain(ctx, err))
	}
	defer func() {
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
		_ = js.DeleteConsumer(brief, stream, cursor.CachedInfo().Name) // else it expires in seconds
	}()
	return use(cursor)
}

// count says how many messages are in a span.
func (l *link) count(ctx context.Context, stream string, span scanRange) (messages uint64, err error) {
	err = l.withCursor(ctx, stream, span, func(cursor jetstream.Consumer) error {
		messages = cursor.CachedInfo().NumPending
		return nil
	})
	return messages, err
}

// scan reads messages in order until visit returns false, or, unless it follows,
// until there are no more. Only the stream's leader can say that: a consumer is
// put on any replica, even one that is still catching up.
func (l *link) scan(ctx context.Context, stream string, span scanRange, visit func(stored) (bool, error)) error {
	const tries = 40
	for stalls := 0; stalls < tries; stalls++ {
		more := true
		err := l.scanReplica(ctx, stream, span, func(m stored) (_ bool, err error) {
			span.after, stalls = m.sequence, 0
			more, err = visit(m)
			return more, err
		})
		if err != nil || !more {
			return err
		}
		next, err := l.message(ctx, stream, map[string]any{"next_by_subj": cmp.Or(span.subject, ">"), "seq": span.after + 1})
		if err != nil || next.Sequence == 0 {
			return err
		}
		if err := wait.For(ctx, time.Duration(stalls)*5*time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("the replicas of the stream %s are behind its leader; look in the NATS servers' logs", stream)
}

// scanSince visits the messages from a time up to the snapshot's end.
func (s *snapshot) scanSince(ctx context.Context, l *link, span scanRange, since time.Time, visit func(stored)) error {
	question := map[string]any{"next_by_subj": ">", "start_time": since}
	if since.IsZero() {
		question = map[string]any{"next_by_subj": ">", "seq": 1}
	}
	first, err := l.message(ctx, s.stream.name, question)
	if err != nil || first.Sequence == 0 {
		return err
	}
	span.after = first.Sequence - 1
	return l.scan(ctx, s.stream.name, span, func(m stored) (bool, error) {
		if m.sequence <= s.State.LastSeq {
			visit(m)
		}
		return m.sequence < s.State.LastSeq, nil
	})
}

// scanReplica fetches page by page, because the library's iterator drops messages when it is bounded by bytes.
func (l *link) scanReplica(ctx context.Context, stream string, span scanRange, visit func(stored) (bool, error)) error {
	pageSize := uint64(max(pageBytes/max(l.conn.MaxPayload(), 1), 1))
	if span.headersOnly || pageSize > pageMessages {
		pageSize = pageMessages
	}
	return l.withCursor(ctx, stream, span, func(cursor jetstream.Consumer) error {
		var received uint64
		for pending := cursor.CachedInfo().NumPending; pending > 0 || span.follow; {
			page, err := l.fetch(ctx, cursor, int(min(max(pending, 1), pageSize)))
			if err != nil {
				return l.explain(ctx, err)
			}
			for _, message := range page {
				place, err := message.Metadata()
				if received++; err != nil || place.Sequence.Consumer != received {
					return errSkipped
				}
				if more, err := visit(stored{message, place.Sequence.Stream, place.Timestamp}); err != nil || !more {
					return err
				}
				pending = place.NumPending
			}
			if len(page) > 0 {
				continue
			}
			// The rest may have been removed, or the consumer may have expired.
			info, err := cursor.Info(ctx)
			if err != nil {
				return l.explain(ctx, err)
			}
			if pending = info.NumPending; info.Delivered.Consumer != received {
				return errSkipped
			}
		}
		return nil
	})
}

// fetch waits a while for n messages, and returns those that came.
func (l *link) fetch(ctx context.Context, cursor jetstream.Consumer, n int) (page []jetstream.Msg, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	batch, err := cursor.Fetch(n, jetstream.FetchContext(ctx))
	if err != nil {
		return nil, err
	}
	for {
		select {
		case message, open := <-batch.Messages():
			if !open {
				return page, nil
			}
			page = append(page, message)
		case <-l.closed:
			return nil, nats.ErrConnectionClosed
		}
	}
}
