package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/porttest"
)

// NATS is one server with JetStream, or a cluster of them.
type NATS []*Server

// Server keeps its ports and store when it is started again.
type Server struct {
	*Process
	Name, Addr, Monitor, Store string

	program, dir, route string
}

// StartNATS runs size servers in dir, and returns when JetStream answers. The caller closes them.
func StartNATS(ctx context.Context, program, dir string, size int) (servers NATS, err error) {
	defer func() {
		if err != nil {
			servers.Close()
		}
	}()
	for i := range size {
		s := &Server{Name: fmt.Sprint("nats-", i+1), program: program, dir: dir}
		s.Store, servers = filepath.Join(dir, s.Name), append(servers, s)
		for _, address := range []*string{&s.Addr, &s.Monitor, &s.route} {
			if *address, err = FreeAddr(); err != nil {
				return servers, err
			}
		}
	}
	for _, s := range servers {
		if err := os.WriteFile(s.Store+".conf", servers.settings(s), 0o600); err != nil {
			return servers, err
		}
		if err := s.Start(); err != nil {
			return servers, err
		}
	}
	return servers, servers[0].Until(ctx, 10*time.Millisecond, func() (bool, error) { return servers.answer(ctx), nil })
}

// FreeAddr returns a loopback host and port for a server that may be down at times.
func FreeAddr() (string, error) {
	port, err := porttest.Find()
	return fmt.Sprint("127.0.0.1:", port), err
}

// settings hide the servers from each other's clients, which would go round a proxy.
func (servers NATS) settings(s *Server) []byte {
	text := fmt.Appendf(nil, "server_name: %s\nlisten: %q\nhttp: %q\njetstream {store_dir: %q}\n", s.Name, s.Addr, s.Monitor, s.Store)
	if len(servers) == 1 {
		return text
	}
	var routes []string
	for _, peer := range servers {
		routes = append(routes, `"nats://`+peer.route+`"`)
	}
	return fmt.Appendf(text, "cluster {name: rig, listen: %q, no_advertise: true, routes: [%s]}\n", s.route, strings.Join(routes, ", "))
}

// answer reports whether there is a leader that can place a stream on every server.
func (servers NATS) answer(ctx context.Context) bool {
	conn, err := nats.Connect(servers.URL(), nats.NoReconnect())
	if err != nil {
		return false
	}
	defer conn.Close()
	js, _ := jetstream.New(conn) // only its options can be wrong
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	probe := jetstream.StreamConfig{Name: "PROBE", Replicas: len(servers), Storage: jetstream.MemoryStorage}
	_, err = js.CreateStream(ctx, probe)
	return err == nil && js.DeleteStream(ctx, probe.Name) == nil
}

// URL names every server.
func (servers NATS) URL() string {
	var urls []string
	for _, s := range servers {
		urls = append(urls, "nats://"+s.Addr)
	}
	return strings.Join(urls, ",")
}

// Named is nil if no server has the name.
func (servers NATS) Named(name string) *Server {
	for _, s := range servers {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// Close kills the servers.
func (servers NATS) Close() {
	for _, s := range servers {
		if s.Process != nil {
			s.Kill()
		}
	}
}

// Start does not wait until the server listens.
func (s *Server) Start() (err error) {
	s.Process, err = Start(Command(s.dir, nil, s.program, "--config", s.Store+".conf"), s.Store+".log")
	return err
}
