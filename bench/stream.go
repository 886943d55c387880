package main

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/rig"
)

const (
	streamName = "CHUTE"
	subject    = "cards." + partner
)

// stream is an empty stream on servers of its own. Times are the server's
// stamps on the messages, so nothing has to watch closely while a contestant works.
type stream struct {
	jetstream.Stream
	conn *nats.Conn
	js   jetstream.JetStream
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
	servers, err := rig.StartNATS(ctx, t.programs["nats-server"], t.dir, max(1, t.replicas))
	if err != nil {
		return nil, err
	}
	t.cleanups = append(t.cleanups, servers.Close)
	s := &stream{perMessage: t.perMessage, checker: newChecker(t.records()), arrivals: make([]time.Time, t.files), rows: t.rows}
	if err := t.connect(s, servers[0]); err != nil {
		return nil, err
	}
	created, err := rig.CreateStream(ctx, s.js, jetstream.StreamConfig{
		Name: streamName, Subjects: []string{"cards.*"}, Replicas: len(servers),
		Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew, AllowBatchPublish: true,
	})
	if err != nil {
		return nil, err
	}
	// Any server may lead, and a contestant that is connected to another pays for a hop.
	if cluster := created.CachedInfo().Cluster; len(servers) > 1 {
		if err := t.connect(s, servers.Named(cluster.Leader)); err != nil {
			return nil, err
		}
	}
	s.Stream = created
	return s, nil
}

func (t *trial) connect(s *stream, server *rig.Server) (err error) {
	s.url = "nats://" + server.Addr
	if s.conn, err = nats.Connect(s.url, nats.NoReconnect(), nats.SkipSubjectValidation(), nats.Timeout(t.timeout)); err != nil {
		return err
	}
	t.cleanups = append(t.cleanups, s.conn.Close)
	s.js, err = jetstream.New(s.conn)
	return err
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

func (s *stream) check(ctx context.Context) error { return s.visit(ctx, s.checkMessage) }

// visit reads the messages that have not been checked yet.
func (s *stream) visit(ctx context.Context, each func(jetstream.Msg, *jetstream.MsgMetadata) error) error {
	length, err := s.length(ctx)
	if err != nil {
		return err
	}
	return rig.ReadStream(ctx, s.Stream, s.read, s.skipped+uint64(length), each)
}

func (s *stream) checkMessage(message jetstream.Msg, stored *jetstream.MsgMetadata) error {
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
	if records < 1 || records > s.perMessage || !strings.HasPrefix(message.Subject(), subject) {
		return fmt.Errorf("message %d has %d records on %s, not 1 to %d on %s", s.read, records, message.Subject(), s.perMessage, subject)
	}
	return nil
}
