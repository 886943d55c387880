package main

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/natstest"
)

// screen ends the consumer when it has printed the end of a file.
type screen struct {
	strings.Builder
	stop context.CancelFunc
}

func (s *screen) Write(line []byte) (int, error) {
	if strings.HasPrefix(string(line), "that was") {
		s.stop()
	}
	return s.Builder.Write(line)
}

func TestItGoesOnWhereItStopped(t *testing.T) {
	url := natstest.Start(t).URL()
	js := natstest.Connect(t, url)
	if _, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "CHUTE", Subjects: []string{"cards.*"}}); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"a", "b"} {
		for _, n := range []string{"1", "2"} {
			header := nats.Header{"Chute-Id": {file + ".1." + n}, "Chute-Count": {"2"}, "Chute-File": {file}}
			if _, err := js.PublishMsg(t.Context(), &nats.Msg{Subject: "cards.ACME", Header: header, Data: []byte(file + n)}); err != nil {
				t.Fatal(err)
			}
		}
		ctx, stop := context.WithCancel(t.Context())
		out := &screen{stop: stop}
		err := consume(ctx, url, "cards.ACME", "test", out)
		if want := file + "1\n" + file + "2\nthat was the last message from \"" + file + "\"\n"; out.String() != want || !errors.Is(err, context.Canceled) {
			t.Fatalf("printed %q and returned %v, want %q", out.String(), err, want)
		}
		// A message given to the request that it left would come again only after 30 seconds.
		for waiting := 1; waiting > 0; {
			consumer, err := js.Consumer(t.Context(), "CHUTE", "test")
			if err != nil {
				t.Fatal(err)
			}
			waiting = consumer.CachedInfo().NumWaiting
		}
	}
}
