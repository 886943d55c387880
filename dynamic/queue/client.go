// Package queue delivers to JetStream. A queue is a subject, and the stream,
// not the ledger, says how far a delivery got. docs/delivery.md has the protocol.
package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"
)

// Local is a server inside this process.
type Local interface {
	InProcessConn() (net.Conn, error)
	// Sync makes durable all that a stream has acknowledged. store differs for
	// each life of the stream. Calls for one stream do not overlap.
	Sync(stream, store string) error
}

// Options are a Client's surroundings. Both are optional.
type Options struct {
	Log   *slog.Logger
	Local Local
}

// Client is the connection to NATS that all queues share. It is safe for concurrent use.
type Client struct {
	settings Settings
	log      *slog.Logger
	local    Local

	stop        context.CancelFunc
	stopped     chan struct{}
	tried       chan struct{} // closed once the first connection is made or has failed
	reconnected chan struct{}
	registering *semaphore.Weighted
	own         *stream
	sized       atomic.Bool // max_bytes is applied; two clients that differ must not undo each other for ever
	unsaved     atomic.Bool // the last edit of the stream failed, and has to be made again

	mu         sync.Mutex
	current    *link // nil during an outage
	outage     error
	epoch      uint64
	maxPayload int
	streams    []*stream // chute's, then those of others that hold a queue; only appended to
}

// Connect returns at once, and keeps connecting in the background until Close.
// The settings must be resolved. With neither a URL nor a Local, it looks for
// another process's embedded server at Listen.
func Connect(settings Settings, options Options) (*Client, error) {
	dialer, err := newDialer(settings, options.Local)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &Client{
		settings:    settings,
		log:         cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		local:       options.Local,
		stop:        stop,
		stopped:     make(chan struct{}),
		tried:       make(chan struct{}),
		reconnected: make(chan struct{}, 1),
		registering: semaphore.NewWeighted(1),
	}
	c.own = c.stream(settings.Stream)
	go c.stayConnected(ctx, dialer)
	if c.local != nil {
		<-c.tried
	}
	return c, nil
}

// Close ends the connection, and with it every call that is using it.
func (c *Client) Close() {
	c.stop()
	<-c.stopped
}

// Epoch counts the connections so far.
func (c *Client) Epoch() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.epoch
}

// Reconnected hints to one listener that Epoch has changed.
func (c *Client) Reconnected() <-chan struct{} { return c.reconnected }

// Outage says why there is no connection to NATS, if there is none.
func (c *Client) Outage() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.outage
}

// MaxPayload is the server's limit on a message with its headers. During an
// outage it is the last one known.
func (c *Client) MaxPayload(ctx context.Context) (int, error) {
	_, err := c.link(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.maxPayload == 0 {
		return 0, err
	}
	return c.maxPayload, nil
}

// link returns the live connection, or why there is none.
func (c *Client) link(ctx context.Context) (*link, error) {
	select {
	case <-c.tried:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current, c.outage
}

// stayConnected replaces nats.go's own reconnecting. That would carry a batch
// over to a server that may have lost its tail, before anyone could look.
func (c *Client) stayConnected(ctx context.Context, dialer *dialer) {
	defer close(c.stopped)
	tried := sync.OnceFunc(func() { close(c.tried) })
	defer tried()
	defer c.setOutage(errors.New("the connection to NATS is closed"))
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 20*time.Millisecond, time.Second
	for {
		l, err := dialer.connect(ctx, c.log)
		if err == nil {
			c.setLink(l)
			tried()
			pauses.Reset()
			c.watchTails(ctx, l)
			l.close()
			dialer.discovered = l.conn.DiscoveredServers()
			err = fmt.Errorf("the connection to %s was lost; chute is connecting again", c.settings)
		}
		c.setOutage(err)
		tried()
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-ctx.Done():
			return
		}
	}
}

func (c *Client) setLink(l *link) {
	maxPayload := int(l.conn.MaxPayload())
	c.mu.Lock()
	c.epoch++
	l.epoch = c.epoch
	c.current, c.outage, c.maxPayload = l, nil, maxPayload
	c.mu.Unlock()
	c.log.Debug("connected to NATS", "server", c.settings.String(), "epoch", l.epoch)
	select {
	case c.reconnected <- struct{}{}:
	default:
	}
}

func (c *Client) setOutage(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current, c.outage = nil, err
}
