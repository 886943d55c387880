package folder

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"
)

// link is one of a host's places for a connection. Its zero value is an empty one.
type link struct {
	login  string
	conn   *Conn
	client io.Closer
	expiry *time.Timer
}

func (l *link) close() {
	if l.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), farewell)
		defer cancel()
		_ = l.conn.During(ctx, l.client.Close)
		_ = l.conn.Close()
	}
}

// host bounds the connections to one address.
type host struct {
	failures sync.Map // the last for each login

	mu      sync.Mutex
	limit   int
	places  int          // lent or idle
	idle    []*link      // the longest idle first
	waiting []chan *link // in order of coming
	closed  bool
}

// take returns a place: by preference an idle connection with this login, then
// an empty place, then any idle connection, then the next that is put back.
func (h *host) take(ctx context.Context, login string) (*link, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	turn := make(chan *link, 1)
	h.mu.Lock()
	found := -1
	for i, l := range h.idle {
		if l.login == login {
			found = i // the last, so that spare ones expire
		}
	}
	switch {
	case found < 0 && h.places < h.limit:
		h.places++
		turn <- &link{}
	case len(h.idle) > 0:
		turn <- h.wake(max(found, 0))
	default:
		h.waiting = append(h.waiting, turn)
	}
	h.mu.Unlock()
	select {
	case l := <-turn:
		return l, nil
	case <-ctx.Done():
	}
	h.mu.Lock()
	h.waiting = slices.DeleteFunc(h.waiting, func(other chan *link) bool { return other == turn })
	h.mu.Unlock()
	if len(turn) > 0 {
		h.put(<-turn)
	}
	return nil, ctx.Err()
}

// wake takes a link out of idle, under the lock.
func (h *host) wake(i int) *link {
	l := h.idle[i]
	l.expiry.Stop()
	h.idle = slices.Delete(h.idle, i, i+1)
	return l
}

func (h *host) put(l *link) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l.conn != nil && (h.closed || l.conn.Err() != nil) {
		h.mu.Unlock()
		l.close()
		l = &link{}
		h.mu.Lock()
	}
	switch {
	case len(h.waiting) > 0:
		h.waiting[0] <- l
		h.waiting = h.waiting[1:]
	case l.conn == nil:
		h.places--
	default:
		l.expiry = time.AfterFunc(longestIdle, func() { h.expire(l) })
		h.idle = append(h.idle, l)
	}
}

func (h *host) expire(l *link) {
	h.mu.Lock()
	i := slices.Index(h.idle, l)
	if i >= 0 {
		h.wake(i)
	}
	h.mu.Unlock()
	if i >= 0 {
		l.close()
		h.put(&link{})
	}
}

func (h *host) close() {
	h.mu.Lock()
	h.closed = true
	idle := slices.Clone(h.idle)
	h.mu.Unlock()
	for _, l := range idle {
		h.expire(l)
	}
}
