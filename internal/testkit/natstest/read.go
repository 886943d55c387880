package natstest

import (
	"cmp"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ReadAll returns the messages of a subject or wildcard, as a consumer sees
// them, from the server at url. A subject without a stream has none.
func ReadAll(t testing.TB, url, subject string, options ...nats.Option) []Message {
	t.Helper()
	js := Connect(t, url, options...)
	defer js.Conn().Close()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		messages, err := readAll(t.Context(), js, subject)
		if err == nil {
			return messages
		}
		// A cluster's servers hear of a new consumer or leader one by one.
		if unheard := errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded); !unheard || time.Now().After(deadline) {
			t.Fatalf("reading %s: %v", subject, err)
		}
	}
}

func readAll(ctx context.Context, js jetstream.JetStream, subject string) (messages []Message, err error) {
	stream, err := js.StreamNameBySubject(ctx, subject)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	stored, err := leadersCount(ctx, js, stream, subject)
	if err != nil {
		return nil, err
	}
	consumer, err := js.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{
		FilterSubject: subject, AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1,
	})
	if err != nil {
		return nil, err
	}
	for all := max(stored, int(consumer.CachedInfo().NumPending)); len(messages) < all; {
		const page = 50 // of the largest messages, a server drops a client that is 64 behind
		batch, err := consumer.Fetch(min(all-len(messages), page), jetstream.FetchMaxWait(patience))
		if err != nil {
			return nil, err
		}
		before := len(messages)
		for message := range batch.Messages() {
			place, err := message.Metadata()
			if err != nil {
				return nil, err
			}
			messages = append(messages, Message{Subject: message.Subject(), Sequence: place.Sequence.Stream, Header: message.Headers(), Data: message.Data()})
		}
		if batch.Error() != nil || len(messages) == before {
			return nil, cmp.Or(batch.Error(), nats.ErrTimeout)
		}
	}
	return messages, js.DeleteConsumer(ctx, stream, consumer.CachedInfo().Name)
}

// leadersCount is what a consumer must reach, which may be on a replica that is behind. It is 0 if there is no other replica.
func leadersCount(ctx context.Context, js jetstream.JetStream, name, subject string) (stored int, err error) {
	stream, err := js.Stream(ctx, name)
	if err != nil || stream.CachedInfo().Config.Replicas <= 1 {
		return 0, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(subject))
	if err != nil {
		return 0, err
	}
	for _, count := range info.State.Subjects {
		stored += int(count)
	}
	return stored, nil
}
