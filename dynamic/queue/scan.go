package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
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

// scan reads messages in order until visit returns false, or, unless it
// follows, until there are no more.
func (l *link) scan(ctx context.Context, stream string, span scanRange, visit func(stored) (bool, error)) error {
	return l.withCursor(ctx, stream, span, func(cursor jetstream.Consumer) error {
		if cursor.CachedInfo().NumPending == 0 && !span.follow {
			return nil
		}
		messages, err := cursor.Messages(jetstream.PullMaxMessagesWithBytesLimit(512, 2*int(l.conn.MaxPayload())+1<<20))
		if err != nil {
			return l.explain(ctx, err)
		}
		defer messages.Stop()
		for received := uint64(0); ; {
			message, err := nextWithin(ctx, messages, time.Second)
			if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
				// The rest may have been removed, or the consumer may have expired.
				info, err := cursor.Info(ctx)
				if err != nil || info.NumPending == 0 && info.Delivered.Consumer == received && !span.follow {
					return l.explain(ctx, err)
				}
				continue
			}
			if err != nil {
				return l.explain(ctx, err)
			}
			place, err := message.Metadata()
			if received++; err != nil || place.Sequence.Consumer != received {
				return errSkipped
			}
			more, err := visit(stored{message, place.Sequence.Stream, place.Timestamp})
			if err != nil || !more || place.NumPending == 0 && !span.follow {
				return err
			}
		}
	})
}

func nextWithin(ctx context.Context, messages jetstream.MessagesContext, limit time.Duration) (jetstream.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return messages.Next(jetstream.NextContext(ctx))
}
