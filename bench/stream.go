package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	streamName = "CHUTE"
	subject    = "cards." + partner
)

// stream is an empty stream on a server of its own. Times are the server's
// stamps on the messages, so nothing has to watch closely while a contestant works.
type stream struct {
	jetstream.Stream
	conn *nats.Conn
	url  string

	perMessage int
	checker    *checker
	skipped    uint64      // the messages of the warm-up
	read       uint64      // the last sequence checked or skipped
	last       time.Time   // when that was stored
	arrivals   []time.Time // when each file's first message was stored
	rows       int         // in each file
}

// startStream makes the stream as chute would, for every contestant alike.
func (t *trial) startStream(ctx context.Context) (*stream, error) {
	server, err := t.start(command{program: "nats-server", args: []string{
		"--addr", "127.0.0.1", "--port", "-1", "--ports_file_dir", ".", "--jetstream", "--store_dir", "store",
	}})
	if err != nil {
		return nil, err
	}
	s := &stream{perMessage: t.perMessage, checker: newChecker(t.records()), arrivals: make([]time.Time, t.files), rows: t.rows}
	err = server.until(ctx, 5*time.Millisecond, func() (bool, error) {
		s.url = serverURL(os.DirFS(t.dir))
		return s.url != "", nil
	})
	if err != nil {
		return nil, err
	}
	if s.conn, err = nats.Connect(s.url, nats.NoReconnect(), nats.SkipSubjectValidation(), nats.Timeout(t.timeout)); err != nil {
		return nil, err
	}
	t.cleanups = append(t.cleanups, s.conn.Close)
	js, err := jetstream.New(s.conn)
	if err != nil {
		return nil, err
	}
	s.Stream, err = js.CreateStream(ctx, jetstream.StreamConfig{
		Name: streamName, Subjects: []string{"cards.*"}, Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew, AllowBatchPublish: true,
	})
	return s, err
}

// serverURL is empty until the server has written which port it chose.
func serverURL(dir fs.FS) string {
	var ports struct{ NATS []string }
	names, _ := fs.Glob(dir, "*.ports")
	for _, name := range names {
		if text, err := fs.ReadFile(dir, name); err == nil && json.Unmarshal(text, &ports) == nil && len(ports.NATS) > 0 {
			return ports.NATS[0]
		}
	}
	return ""
}

// length counts the messages since the warm-up.
func (s *stream) length(ctx context.Context) (int, error) {
	info, err := s.Info(ctx)
	if err != nil {
		return 0, err
	}
	return int(info.State.LastSeq - s.skipped), nil
}

// skipThrough passes over all that is stored, if the last message holds the card id.
func (s *stream) skipThrough(ctx context.Context, id string) (bool, error) {
	length, err := s.length(ctx)
	if err != nil || length == 0 {
		return false, err
	}
	message, err := s.GetMsg(ctx, uint64(length))
	if err != nil || !bytes.Contains(message.Data, []byte(id)) {
		return false, err
	}
	s.skipped, s.read = message.Sequence, message.Sequence
	return true, nil
}

// check reads the messages that have not been checked yet.
func (s *stream) check(ctx context.Context) error {
	length, err := s.length(ctx)
	end := s.skipped + uint64(length)
	if err != nil || s.read == end {
		return err
	}
	consumer, err := s.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: s.read + 1})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(8 << 20))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for s.read < end {
		message, err := messages.Next()
		if err != nil {
			return fmt.Errorf("checking the stream: %w", cmp.Or(context.Cause(ctx), err))
		}
		if err := s.checkMessage(message); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) checkMessage(message jetstream.Msg) error {
	stored, err := message.Metadata()
	if err != nil {
		return err
	}
	s.read, s.last = stored.Sequence.Stream, stored.Timestamp
	records := 0
	for line := range bytes.Lines(message.Data()) {
		n, err := s.checker.add(bytes.TrimSuffix(line, []byte("\n")))
		if err != nil {
			return err
		}
		if arrival := &s.arrivals[(n-1)/s.rows]; arrival.IsZero() {
			*arrival = stored.Timestamp
		}
		records++
	}
	if records < 1 || records > s.perMessage || message.Subject() != subject {
		return fmt.Errorf("message %d has %d records on %s, not 1 to %d on %s", s.read, records, message.Subject(), s.perMessage, subject)
	}
	return nil
}
