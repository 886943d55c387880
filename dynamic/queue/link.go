package queue

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/dynamic/queue/fastingest"
)

const (
	// patience is how long the server has to answer a question.
	patience = 5 * time.Second
	// grace is how long a cancelled call may stay stuck in a write.
	grace = 500 * time.Millisecond

	advisories = "$JS.EVENT.ADVISORY.STREAM.*.*"
)

// link is one connection. It never reconnects, so all that is done on it
// happens in one epoch.
type link struct {
	conn      *nats.Conn
	publisher *fastingest.Publisher
	epoch     uint64
	life      string             // see lifeOf
	cut       context.CancelFunc // closes the socket, even under a blocked write
	closed    chan struct{}
	changes   atomic.Uint64 // counts the server's news of streams made, edited or deleted
	denial    atomic.Pointer[error]
}

// socket opens the network connection for nats.go, and ties it to a context.
type socket struct {
	ctx   context.Context
	local Local
	err   error // nats.go replaces the cause with "no servers available"
}

func (s *socket) Dial(network, address string) (conn net.Conn, err error) {
	if s.local != nil {
		conn, s.err = s.local.InProcessConn()
	} else {
		conn, s.err = (&net.Dialer{Timeout: patience}).DialContext(s.ctx, network, address)
	}
	if s.err == nil {
		context.AfterFunc(s.ctx, func() { conn.Close() })
	}
	return conn, s.err
}

func openLink(ctx context.Context, url string, local Local, log *slog.Logger, options []nats.Option) (_ *link, err error) {
	ctx, cut := context.WithCancel(ctx)
	l := &link{cut: cut, closed: make(chan struct{})}
	network := &socket{ctx: ctx, local: local}
	l.conn, err = nats.Connect(url, append(options,
		nats.SetCustomDialer(network),
		nats.ClosedHandler(func(*nats.Conn) { close(l.closed) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			// Without advisories, changes are only noticed a little later.
			if errors.Is(err, nats.ErrPermissionViolation) && !strings.Contains(err.Error(), advisories) {
				l.denial.Store(&err)
			}
			log.Debug("NATS reported an error", "err", err)
		}),
	)...)
	if err != nil {
		cut()
		if network.err != nil {
			return nil, network.err
		}
		return nil, err
	}
	defer func() {
		if err != nil {
			l.close()
		}
	}()
	if err := checkVersion(l.conn.ConnectedServerVersion()); err != nil {
		return nil, err
	}
	l.life = lifeOf(l.conn.ConnectedServerId())
	if l.publisher, err = fastingest.New(l.conn); err != nil {
		return nil, err
	}
	if _, err := l.conn.Subscribe(advisories, func(*nats.Msg) { l.changes.Add(1) }); err != nil {
		return nil, err
	}
	// The limits of an account follow the handshake.
	return l, l.conn.FlushTimeout(patience)
}

func (l *link) close() {
	l.cut()
	l.conn.Close()
	<-l.closed
}

// interruptible makes writes obey ctx until done is called. nats.go's writes
// take no context, and block while a frozen server's socket is full.
func (l *link) interruptible(ctx context.Context) (done func()) {
	finished := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-finished:
		case <-time.After(grace):
			l.cut()
		}
	})
	return func() {
		stop()
		close(finished)
	}
}

// ask calls JetStream's API. The library's own calls would drop the settings
// of a stream that they don't know, and read messages from lagging replicas.
func (l *link) ask(ctx context.Context, api string, question, answer any) error {
	var body []byte
	if question != nil {
		var err error
		if body, err = json.Marshal(question); err != nil {
			return err
		}
	}
	limit := patience
	if strings.HasPrefix(api, "STREAM.UPDATE.") || strings.HasPrefix(api, "STREAM.CREATE.") {
		limit = time.Minute // the server compares every pair of subjects
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer l.interruptible(ctx)()
	reply, err := l.conn.RequestWithContext(bounded, "$JS.API."+api, body)
	if err != nil {
		return l.explain(ctx, err)
	}
	var failure struct {
		Error *jetstream.APIError `json:"error"`
	}
	if bytes.Contains(reply.Data, []byte(`"error"`)) { // an answer may hold a large message, which is read once
		err = json.Unmarshal(reply.Data, &failure)
	}
	if err := errors.Join(err, json.Unmarshal(reply.Data, answer)); err != nil {
		return fmt.Errorf("JetStream's answer to %s can't be read: %w", api, err)
	}
	if failure.Error != nil {
		return l.explain(ctx, failure.Error)
	}
	return nil
}

// explain adds the remedy to an error that any use of the connection can meet.
func (l *link) explain(ctx context.Context, err error) error {
	absent := errors.Is(err, nats.ErrNoResponders) || hasCode(err, jetstream.JSErrCodeJetStreamNotEnabled)
	silent := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, fastingest.ErrSilent)
	_, broken := errors.AsType[*net.OpError](err)
	switch denial := l.denial.Load(); {
	case ctx.Err() != nil:
		return ctx.Err()
	case broken || l.conn.IsClosed():
		return errors.New("the connection to NATS was lost; chute is connecting again")
	case hasCode(err, jetstream.JSErrCodeJetStreamNotEnabledForAccount):
		return refuse("JetStream is off for this NATS account; enable it in the server's configuration")
	case absent && !l.hasJetStream():
		return refuse("JetStream is off on the NATS server; start it with --jetstream")
	case absent:
		return errors.New("JetStream is not answering; if it is not just starting, look in the NATS server's log")
	case silent && denial != nil:
		return fmt.Errorf("NATS did not answer, after it said: %w; give chute's user that permission", *denial)
	case silent:
		return errors.New("NATS did not answer in time; look in its log. After a full disk it needs a restart")
	}
	return err
}

func (l *link) hasJetStream() bool {
	on, _ := l.conn.ConnectedServerJetStream()
	return on || l.conn.IsClosed()
}
