package queue

import (
	"context"
	"errors"
	"net/url"

	"github.com/chute/chute/dynamic"
)

// Trace is what a queue shows of a delivery.
type Trace struct {
	ID, Queue string
	Last      dynamic.Mark // its last message there
	Stored    int64        // that message's number
	Count     int64
	File      string // only from Traces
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

// findHome is nil for a queue that no stream has.
func (c *Client) findHome(ctx context.Context, l *link, subject string) (*snapshot, error) {
	if home := c.knownHome(subject); home != nil && home.current(l) {
		return home, nil
	}
	homes, err := c.streamsWith(ctx, l, subject)
	if len(homes) == 0 {
		return nil, err
	}
	return homes[0], nil
}

func (s *snapshot) trace(subject string, e entry) Trace {
	return Trace{ID: e.delivery, Queue: subject, Last: dynamic.Mark{Store: s.store, Sequence: e.sequence}, Stored: e.n, Count: e.count}
}

// Tail is the newer part of a stream.
type Tail struct {
	End    dynamic.Mark
	Whole  bool // no message of it has been removed
	Traces []Trace
}

// Tails reads the headers in chute's stream, and in those that have the queues,
// from after a sequence that the caller chooses for each.
func (c *Client) Tails(ctx context.Context, queues []string, after func(store string) (uint64, error)) ([]Tail, error) {
	l, err := c.link(ctx)
	if err != nil {
		return nil, err
	}
	own, err := c.own.read(ctx, l)
	if err != nil {
		return nil, err
	}
	var tails []Tail
	seen := map[*stream]bool{}
	for i := -1; i < len(queues); i++ {
		home := own
		if i >= 0 {
			if home, err = c.findHome(ctx, l, queues[i]); err != nil {
				return nil, err
			}
		}
		if home == nil || !home.exists() || seen[home.stream] {
			continue
		}
		seen[home.stream] = true
		from, err := after(home.store)
		if err != nil {
			return nil, err
		}
		tail, err := home.tail(ctx, l, from)
		if err != nil {
			return nil, err
		}
		tails = append(tails, tail)
	}
	return tails, nil
}

func (s *snapshot) tail(ctx context.Context, l *link, after uint64) (Tail, error) {
	tail := Tail{End: dynamic.Mark{Store: s.store, Sequence: s.State.LastSeq}}
	if after >= s.State.LastSeq {
		tail.Whole = true
		return tail, nil
	}
	var read uint64
	places := map[[2]string]int{}
	err := l.scan(ctx, s.stream.name, scanRange{after: after, headersOnly: true}, func(m stored) (bool, error) {
		if m.sequence > s.State.LastSeq {
			return false, nil
		}
		read++
		e := parseEntry(m.sequence, m.Headers())
		if e.foreign() {
			return true, nil
		}
		key := [2]string{e.delivery, m.Subject()}
		if _, ok := places[key]; !ok {
			places[key], tail.Traces = len(tail.Traces), append(tail.Traces, Trace{})
		}
		trace := s.trace(m.Subject(), e)
		trace.File, _ = url.PathUnescape(m.Headers().Get(HeaderFile)) // chute escaped it
		tail.Traces[places[key]] = trace
		return true, nil
	})
	tail.Whole = read == s.State.LastSeq-after
	return tail, err
}
