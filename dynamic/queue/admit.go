package queue

import (
	"context"
	"math"

	"github.com/chute/chute/dynamic"
)

// maxRecordBytes is the most that a file store takes for one message, with its own framing.
const maxRecordBytes = 32 << 20

// Name is a queue that a route names.
type Name struct {
	Subject string
	Pattern string // the route's template as a wildcard, like cards.*, or empty
}

// Terms are what a queue asks of a new delivery.
type Terms struct {
	Floor dynamic.Mark
	// Refusal is a *RefusedError if the queue can't work as things are.
	Refusal error

	maxMessage int
}

// Room is the largest body that fits beside d's headers, whichever of its
// messages it is. It is negative if the headers alone don't fit.
func (t Terms) Room(d dynamic.Delivery) int {
	headers := headerBytes(d)
	if headers > math.MaxUint16 {
		return -1
	}
	return t.maxMessage - headers
}

// Admit makes sure that each queue is in a stream, and returns their terms in
// the same order. It asks the server only about what is new or may have
// changed, and during an outage it answers for the queues that it knows.
// An error is an outage, or a *RefusedError about the server or chute's own stream.
func (c *Client) Admit(ctx context.Context, wanted []Name) ([]Terms, error) {
	terms := make([]Terms, len(wanted))
	valid := make([]Name, 0, len(wanted))
	for i, name := range wanted {
		if err := CheckSubject(name.Subject); err != nil {
			terms[i].Refusal = refuse("%v", err)
		} else {
			valid = append(valid, name)
		}
	}
	l, outage := c.link(ctx)
	if outage == nil {
		outage = c.house(ctx, l, valid)
	}
	if outage != nil && (isRefusal(outage) || ctx.Err() != nil) {
		return nil, outage
	}
	maxPayload, err := c.MaxPayload(ctx)
	if err != nil {
		return nil, err
	}
	for i, name := range wanted {
		if terms[i].Refusal != nil {
			continue
		}
		home := c.knownHome(name.Subject)
		switch {
		case home == nil && outage != nil:
			return nil, outage
		case home == nil:
			return nil, errUnsettled
		case home.stream == c.own && home.refusal() != nil:
			return nil, home.refusal()
		}
		terms[i] = home.terms(name.Subject, maxPayload)
	}
	return terms, nil
}

func (s *snapshot) terms(subject string, maxPayload int) Terms {
	const framing = 34
	limit := min(maxPayload, maxRecordBytes-framing-len(subject))
	if s.Config.MaxMsgSize > 0 {
		limit = min(limit, int(s.Config.MaxMsgSize))
	}
	return Terms{
		Floor:      dynamic.Mark{Store: s.store, Sequence: s.reached.Load()},
		Refusal:    s.refusalOf(subject),
		maxMessage: limit,
	}
}

// house brings up to date what is known of the queues' streams, and registers those that have none.
func (c *Client) house(ctx context.Context, l *link, names []Name) error {
	var homeless []Name
	for _, name := range names {
		home := c.knownHome(name.Subject)
		if home != nil && !home.current(l) {
			if _, err := home.stream.read(ctx, l); err != nil {
				return err
			}
			home = c.knownHome(name.Subject)
		}
		if home == nil || c.needsEditing(home) {
			homeless = append(homeless, name)
		}
	}
	if len(homeless) > 0 {
		if err := c.register(ctx, l, homeless); err != nil {
			return err
		}
	}
	if own := c.own.latest.Load(); own != nil && own.exists() && !c.sizeChanged(own) {
		c.sized.Store(true)
	}
	return nil
}

// home reads the stream of one queue anew, registering the queue if it has none.
func (c *Client) home(ctx context.Context, l *link, subject string) (*snapshot, error) {
	if err := CheckSubject(subject); err != nil {
		return nil, refuse("%v", err)
	}
	if known := c.knownHome(subject); known != nil {
		if _, err := known.stream.read(ctx, l); err != nil {
			return nil, err
		}
	}
	if err := c.house(ctx, l, []Name{{Subject: subject}}); err != nil {
		return nil, err
	}
	home := c.knownHome(subject)
	if home == nil {
		return nil, errUnsettled
	}
	return home, home.refusalOf(subject)
}
