package rig

import (
	"cmp"
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// ReadStream visits the messages after one sequence, up to and with another, in order.
func ReadStream(ctx context.Context, stream jetstream.Stream, after, last uint64, visit func(jetstream.Msg, *jetstream.MsgMetadata) error) error {
	if after >= last {
		return nil
	}
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(8 << 20))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for {
		message, err := messages.Next()
		if err != nil {
			return fmt.Errorf("reading the stream: %w", cmp.Or(context.Cause(ctx), err))
		}
		stored, err := message.Metadata()
		if err != nil {
			return err
		}
		if err := visit(message, stored); err != nil || stored.Sequence.Stream >= last || stored.NumPending == 0 {
			return err
		}
	}
}
