// Command consumer reads one of chute's queues with a durable consumer, and
// prints each message's body. It goes on where it stopped last time.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func main() {
	queue := flag.String("queue", "cards.ACME", "the queue to read")
	name := flag.String("name", "example", "the consumer's name, under which the server keeps its place")
	flag.Parse()
	// The URL holds a token, which other users could see in a flag.
	url := os.Getenv("NATS_URL")
	if url == "" {
		log.Fatal("name the server first, with: export NATS_URL=$(chute nats -C PROJECT)")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := consume(ctx, url, *queue, *name, os.Stdout); !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

func consume(ctx context.Context, url, queue, name string, out io.Writer) error {
	conn, err := nats.Connect(url, nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	stream, err := js.StreamNameBySubject(ctx, queue)
	if err != nil {
		return fmt.Errorf("no stream has %s yet; it is made when the first file is delivered: %w", queue, err)
	}
	consumer, err := js.CreateOrUpdateConsumer(ctx, stream, jetstream.ConsumerConfig{
		Durable:       name,
		FilterSubject: queue,
		MaxAckPending: 1, // a message that has to come again is not overtaken
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages()
	if err != nil {
		return err
	}
	defer messages.Stop()
	for {
		message, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		if err := handle(message, out); err != nil {
			return err
		}
		if err := message.DoubleAck(context.WithoutCancel(ctx)); err != nil {
			return err
		}
	}
}

// handle is where the work goes. A crash between it and the acknowledgement
// brings the message again, so store its Chute-Id with the result, in one
// transaction and under a unique key.
func handle(message jetstream.Msg, out io.Writer) error {
	id, count := message.Headers().Get("Chute-Id"), message.Headers().Get("Chute-Count")
	_, err := fmt.Fprintf(out, "%s\n", message.Data())
	if err == nil && strings.HasSuffix(id, "."+count) {
		_, err = fmt.Fprintf(out, "that was the last message from %q\n", message.Headers().Get("Chute-File"))
	}
	return err
}
