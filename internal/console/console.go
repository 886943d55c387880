// Package console is the daemon's HTTP listener: the web console, the same
// data and actions as JSON, and what probes and Prometheus ask for.
package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/metrics"
	"github.com/chute/chute/internal/project"
)

// Console listens from Listen to Close, and serves a daemon once it is given one.
type Console struct {
	project.Console
	dataDir string
	log     *slog.Logger

	url    string
	token  string // the configured one, or else this process's own
	server *http.Server
	stop   context.CancelFunc // ends the work that outlives a request
	lines  lineCache
	served atomic.Pointer[served]
}

type served struct {
	*daemon.Daemon
	metrics http.Handler
	since   time.Time
}

// Listen starts to answer, so that /healthz does while the daemon still waits for its database.
func Listen(stores project.Stores, log *slog.Logger) (*Console, error) {
	if err := stores.Console.Check(); err != nil {
		return nil, err
	}
	c := &Console{Console: stores.Console, dataDir: stores.DataDir, log: log}
	// A new token at each start is of no use to a program that had the port in between.
	c.token = cmp.Or(c.Token, rand.Text())
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return nil, fmt.Errorf("the console can't listen on %s: %w; if another chute daemon or program has that port, stop it, "+
			"or set console.listen or CHUTE_CONSOLE_LISTEN to another address, or to off", c.Listen, cmp.Or(errors.Unwrap(err), err))
	}
	c.url = c.urlAt(listener.Addr().(*net.TCPAddr))
	if c.TLS != (project.ConsoleTLS{}) {
		// Reading the files for each connection lets a certificate be renewed in place.
		listener = tls.NewListener(listener, &tls.Config{
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.TLS.Certificate() },
		})
	} else if !c.OnLoopback() {
		log.Warn("the console's token crosses the network unencrypted; set console.tls, unless a proxy in front has TLS")
	}
	c.lines.ctx, c.stop = context.WithCancel(context.Background())
	c.server = &http.Server{
		Handler: c.handler(), ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 32 << 10,
	}
	go func() {
		if err := c.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the console has stopped", "err", err)
		}
	}()
	log.Info("console", "url", c.url)
	return c, nil
}

func (c *Console) urlAt(address *net.TCPAddr) string {
	scheme := "http"
	if c.TLS != (project.ConsoleTLS{}) {
		scheme = "https"
	}
	host, _, _ := net.SplitHostPort(c.Listen)
	if len(c.Hosts) > 0 && scheme == "https" {
		host = c.Hosts[0] // as the certificate has it
	} else if address.IP.IsUnspecified() {
		host = "localhost"
	}
	return fmt.Sprintf("%s://%s/", scheme, net.JoinHostPort(host, fmt.Sprint(address.Port)))
}

// Serve opens the console to a daemon, which by now has the data folder to itself.
func (c *Console) Serve(d *daemon.Daemon) error {
	c.served.Store(&served{d, metrics.Handler(d), time.Now()})
	c.removeNotes() // a file that is there would keep its mode
	if c.Token == "" {
		if err := os.WriteFile(tokenPath(c.dataDir), []byte(c.token+"\n"), 0o600); err != nil {
			return err
		}
	}
	return os.WriteFile(urlPath(c.dataDir), []byte(c.url+"\n"), 0o600)
}

func (c *Console) removeNotes() {
	os.Remove(urlPath(c.dataDir))
	os.Remove(tokenPath(c.dataDir))
}

// Close lets requests finish for a moment. It comes before the daemon's, and may be called twice.
func (c *Console) Close() {
	c.stop()
	brief, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if c.server.Shutdown(brief) != nil {
		c.server.Close()
	}
	if c.served.Swap(nil) != nil {
		c.removeNotes()
	}
}
