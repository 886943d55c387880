// Package natstest gives tests real NATS servers on loopback, and a proxy that misbehaves on demand.
package natstest

import (
	"errors"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/porttest"
)

// patience only ends a test that has already gone wrong.
const patience = time.Minute

// Server is a server with JetStream inside the test's process. It stops when the test ends.
type Server struct {
	StoreDir string

	t         testing.TB
	configure []func(*server.Options)
	port      int
	running   *server.Server
}

// Start runs a server on a free port. Each configure may change its options, at every start.
func Start(t testing.TB, configure ...func(*server.Options)) *Server {
	t.Helper()
	s := &Server{StoreDir: t.TempDir(), t: t, configure: configure, port: porttest.Free(t)}
	t.Cleanup(s.Stop)
	s.Restart()
	return s
}

// Restart stops the server if it runs, and starts it with the same port and store.
func (s *Server) Restart() {
	s.t.Helper()
	// A process that a parallel test starts holds the old listener until it has loaded its program.
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		s.Stop()
		options := &server.Options{Host: "127.0.0.1", Port: s.port, JetStream: true, StoreDir: s.StoreDir, NoSigs: true, NoLog: true}
		for _, configure := range s.configure {
			configure(options)
		}
		var err error
		if s.running, err = server.NewServer(options); err != nil {
			s.t.Fatal(err)
		}
		s.running.Start()
		if s.running.ReadyForConnections(time.Millisecond) || s.running.ReadyForConnections(2*time.Second) {
			return
		}
	}
	s.t.Fatal("the NATS server did not start")
}

// Stop shuts the server down, and waits until its store is closed.
func (s *Server) Stop() {
	if s.running != nil {
		s.running.Shutdown()
		s.running.WaitForShutdown()
		s.running = nil
	}
}

// Addr is the server's host and port.
func (s *Server) Addr() string {
	return (&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: s.port}).String()
}

// URL is the server's address for a client.
func (s *Server) URL() string { return "nats://" + s.Addr() }

// BlockDir is the folder of a stream's message blocks and their index, under a server's store.
func BlockDir(storeDir, stream string) string {
	return filepath.Join(storeDir, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams", stream, "msgs")
}

// Connect returns a client that is closed when the test ends. It does not outlive a restart.
func Connect(t testing.TB, url string, options ...nats.Option) jetstream.JetStream {
	t.Helper()
	conn, err := nats.Connect(url, append(options, nats.NoReconnect(), nats.Timeout(patience))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(patience))
	if err != nil {
		t.Fatal(err)
	}
	return js
}

// Message is a stored message.
type Message struct {
	Subject  string
	Sequence uint64
	Header   nats.Header
	Data     []byte
}

// ReadAll returns the messages of a subject or wildcard, as a consumer sees
// them, from the server at url. A subject without a stream has none.
func ReadAll(t testing.TB, url, subject string, options ...nats.Option) []Message {
	t.Helper()
	js := Connect(t, url, options...)
	defer js.Conn().Close()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("reading %s: %v", subject, err)
		}
	}
	stream, err := js.StreamNameBySubject(t.Context(), subject)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	check(err)
	// The consumer may be on a replica that is behind, so it must reach the leader's count.
	stored := 0
	home, err := js.Stream(t.Context(), stream)
	if check(err); home.CachedInfo().Config.Replicas > 1 {
		info, err := home.Info(t.Context(), jetstream.WithSubjectFilter(subject))
		check(err)
		for _, count := range info.State.Subjects {
			stored += int(count)
		}
	}
	consumer, err := js.CreateConsumer(t.Context(), stream, jetstream.ConsumerConfig{
		FilterSubject: subject, AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1,
	})
	check(err)
	var messages []Message
	for left := max(stored, int(consumer.CachedInfo().NumPending)); left > 0; {
		const page = 50 // of the largest messages, a server drops a client that is 64 behind
		batch, err := consumer.Fetch(min(left, page), jetstream.FetchMaxWait(patience))
		check(err)
		before := left
		for message := range batch.Messages() {
			place, err := message.Metadata()
			check(err)
			messages = append(messages, Message{Subject: message.Subject(), Sequence: place.Sequence.Stream, Header: message.Headers(), Data: message.Data()})
			left--
		}
		if check(batch.Error()); left == before {
			check(nats.ErrTimeout)
		}
	}
	check(js.DeleteConsumer(t.Context(), stream, consumer.CachedInfo().Name))
	return messages
}
