package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/wait"
)

// Persist repeats a request for up to two minutes, as there may be an election or a restart first.
func Persist(ctx context.Context, doing string, request func(context.Context) error) error {
	for giveUp := time.Now().Add(2 * time.Minute); ; {
		brief, cancel := context.WithTimeout(ctx, 2*time.Second)
		err := request(brief)
		if cancel(); err == nil {
			return nil
		}
		if wait.For(ctx, 100*time.Millisecond) != nil || time.Now().After(giveUp) {
			return fmt.Errorf("%s: %w", doing, err)
		}
	}
}

// CreateStream waits for a new cluster, whose leader may still count a server as offline.
func CreateStream(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) (stream jetstream.Stream, err error) {
	err = Persist(ctx, "creating the stream "+config.Name, func(ctx context.Context) error {
		if stream, err = js.CreateStream(ctx, config); err == nil && config.Replicas > 1 && stream.CachedInfo().Cluster.Leader == "" {
			return errors.New("it has no leader")
		}
		return err
	})
	return stream, err
}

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
