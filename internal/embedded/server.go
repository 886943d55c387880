// Package embedded runs a NATS server with JetStream inside chute.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/chute/chute/dynamic/queue"
)

// Server is a running server.
type Server struct {
	*store
	settings queue.Settings
	log      *slog.Logger
	nats     atomic.Pointer[server.Server]

	full    chan struct{} // hints that the server has met a full disk
	stop    context.CancelFunc
	mending sync.WaitGroup
}

var _ queue.Local = (*Server)(nil)

// Start returns once the server takes connections. The settings must be resolved.
func Start(settings queue.Settings, storeDir string, log *slog.Logger) (*Server, error) {
	storeDir, err := filepath.Abs(storeDir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(storeDir, 0o700); err != nil {
		return nil, fmt.Errorf("the embedded NATS server has no folder for its store: %w", err)
	}
	s := &Server{store: newStore(storeDir), settings: settings, log: cmp.Or(log, slog.New(slog.DiscardHandler)), full: make(chan struct{}, 1)}
	if err := s.launch(); err != nil {
		return nil, err
	}
	if address := s.nats.Load().Addr(); address != nil {
		s.settings.Listen = address.String() // a port that the system chose stays
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.mending.Go(func() { s.mend(ctx) })
	return s, nil
}

func (s *Server) launch() error {
	options, err := optionsFor(s.settings)
	if err != nil {
		return err
	}
	if err := s.finishEdits(); err != nil {
		return fmt.Errorf("the embedded NATS server can't start in %s: %w", s.root, err)
	}
	var nats *server.Server
	if options.StoreDir = s.root; s.settings.OwnerIsFree {
		port := func() int { return nats.Addr().(*net.TCPAddr).Port }
		options.Authorization, options.CustomClientAuthentication = "", neighbours{s.settings.Token, os.Geteuid(), port}
	}
	if nats, err = server.NewServer(options); err != nil {
		return fmt.Errorf("the embedded NATS server can't start: %w", err)
	}
	logs := &logger{log: s.log, fatal: make(chan error, 1), full: s.full}
	nats.SetLogger(logs, false, false)
	nats.Start()
	// Given longer, ReadyForConnections sleeps 25 ms at a time, and outwaits a failure.
	for len(logs.fatal) > 0 || !nats.ReadyForConnections(100*time.Microsecond) {
		select {
		case err := <-logs.fatal:
			shutDown(nats)
			if failure, ok := errors.AsType[*net.OpError](err); ok {
				return fmt.Errorf("the embedded NATS server can't listen on %s (%w); set nats.listen or CHUTE_NATS_LISTEN "+
					"to a free address, or nats.url to use a server that is already there", s.settings.Listen, failure.Err)
			}
			return fmt.Errorf("the embedded NATS server can't start in %s: %w", s.root, err)
		case <-time.After(200 * time.Microsecond):
		}
	}
	s.nats.Store(nats)
	return nil
}

// noStoreLimit leaves the disk to archive.reserve. The server's own limit is a
// share of what was free at its start, which stays when room is made.
const noStoreLimit = 1 << 60

func optionsFor(settings queue.Settings) (*server.Options, error) {
	options := &server.Options{
		ServerName:             "chute",
		JetStream:              true,
		JetStreamMaxStore:      noStoreLimit,
		DisableJetStreamBanner: true,
		NoSigs:                 true,
		DontListen:             settings.Listen == queue.ListenOff,
		Authorization:          settings.Token,
		Username:               settings.User,
		Password:               settings.Password,
	}
	var err error
	if !options.DontListen {
		if options.Host, options.Port, err = settings.ListenAddress(); err != nil {
			return nil, fmt.Errorf("nats.listen: %w", err)
		}
		options.Port = cmp.Or(options.Port, server.RANDOM_PORT)
	}
	if options.TLSConfig, err = settings.TLS.Config(); err != nil {
		return nil, fmt.Errorf("nats.tls: %w", err)
	}
	if settings.Creds != "" {
		options.AlwaysEnableNonce = true
		if options.CustomClientAuthentication, err = holderOf(settings.Creds); err != nil {
			return nil, fmt.Errorf("nats.creds: %w", err)
		}
	}
	return options, nil
}

// URL is where other processes connect, without credentials. It is empty if the server does not listen.
func (s *Server) URL() string {
	if s.settings.Listen == queue.ListenOff {
		return ""
	}
	return s.nats.Load().ClientURL()
}

// InProcessConn connects without the network.
func (s *Server) InProcessConn() (net.Conn, error) { return s.nats.Load().InProcessConn() }

// Close stops the server, and waits until its store is closed.
func (s *Server) Close() {
	s.stop()
	s.mending.Wait()
	shutDown(s.nats.Load())
}

func shutDown(nats *server.Server) {
	nats.Shutdown()
	nats.WaitForShutdown()
}

// logger passes on the server's warnings and errors.
type logger struct {
	log   *slog.Logger
	fatal chan error
	full  chan<- struct{}
}

func (l *logger) Noticef(string, ...any) {}
func (l *logger) Debugf(string, ...any)  {}
func (l *logger) Tracef(string, ...any)  {}

func (l *logger) Warnf(format string, args ...any) {
	l.pass(slog.LevelWarn, fmt.Sprintf(format, args...))
}
func (l *logger) Errorf(format string, args ...any) {
	l.pass(slog.LevelError, fmt.Sprintf(format, args...))
}

func (l *logger) pass(level slog.Level, line string) {
	l.log.Log(context.Background(), level, "the embedded NATS server reports a problem", "err", line)
	if tellsOfFullDisk(line) {
		select {
		case l.full <- struct{}{}:
		default:
		}
	}
}

// Fatalf is how the server says that it can't start.
func (l *logger) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	for _, arg := range args {
		if cause, ok := arg.(*net.OpError); ok {
			err = cause
		}
	}
	select {
	case l.fatal <- err:
	default:
	}
}
