package queue

import (
	"context"
	"errors"

	"github.com/chute/chute/dynamic"
)

// Trace is what a queue shows of a delivery.
type Trace struct {
	ID, Queue string
	Last      dynamic.Mark // its last message there
	Stored    int64        // that message's number
	Count     int64

	Partner, File string // only from Since
}

// End is where chute's stream ends. Its Sequence is 0 if nothing was ever stored.
func (c *Client) End(ctx context.Context) (dynamic.Mark, error) {
	l, err := c.link(ctx)
	if err != nil {
		return dynamic.Mark{}, err
	}
	own, err := c.own.read(ctx, l)
	if err != nil {
		return dynamic.Mark{}, err
	}
	return dynamic.Mark{Store: own.store, Sequence: own.State.LastSeq}, nil
}

// Owns reports whether a queue was in chute's stream when that was last read.
func (c *Client) Owns(subject string) bool {
	own := c.own.latest.Load()
	return own != nil && own.subjects.covers(subject)
}

// LastOn finds the last delivery that any chute made to a queue. It changes nothing.
func (c *Client) LastOn(ctx context.Context, subject string) (_ Trace, ok bool, err error) {
	l, err := c.link(ctx)
	if err != nil {
		return Trace{}, false, err
	}
	home, err := c.findHome(ctx, l, subject)
	if home == nil || err != nil {
		return Trace{}, false, err
	}
	h := history{link: l, home: home, subject: subject}
	last, err := h.last(ctx)
	if err == nil {
		last, err = h.lastOwn(ctx, last)
	}
	if errors.Is(err, errCrowded) {
		return Trace{}, false, nil
	}
	return home.trace(subject, last), err == nil && last.exists(), err
}

func (s *snapshot) trace(subject string, e entry) Trace {
	return Trace{ID: e.delivery, Queue: subject, Last: dynamic.Mark{Store: s.store, Sequence: e.sequence}, Stored: e.n, Count: e.count}
}
