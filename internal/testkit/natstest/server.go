// Package natstest gives tests real NATS servers on loopback, and a proxy that misbehaves on demand.
package natstest

import (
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
