package queue

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Unread is a queue whose messages no consumer takes.
type Unread struct {
	Queue    string
	Since    time.Time // when the oldest such message was stored
	Consumer string    // the one that has got furthest, if any reads the queue
}

// Unread finds the queues that have a message from before a time which no
// consumer has been given. A stream that another copies from counts as read.
func (c *Client) Unread(ctx context.Context, queues []string, before time.Time) (unread []Unread, err error) {
	l, err := c.link(ctx)
	if err != nil {
		return nil, err
	}
	followers := map[*stream][]follower{}
	for _, subject := range queues {
		home := c.knownHome(subject)
		if home == nil {
			homes, err := c.streamsWith(ctx, l, subject)
			if err != nil {
				return nil, err
			} else if len(homes) == 0 {
				continue
			}
			home = homes[0]
		}
		if _, listed := followers[home.stream]; !listed {
			if followers[home.stream], err = home.stream.followersOfOld(ctx, l, before); err != nil && !hasCode(err, jetstream.JSErrCodeStreamNotFound) {
				return nil, err
			}
		}
		best := furthest(followers[home.stream], subject)
		if best.caughtUp {
			continue
		}
		waiting, err := l.message(ctx, home.stream.name, map[string]any{"next_by_subj": subject, "seq": best.given + 1})
		if err != nil && !hasCode(err, jetstream.JSErrCodeStreamNotFound) {
			return nil, err
		}
		if waiting.Sequence != 0 && waiting.Time.Before(before) {
			unread = append(unread, Unread{subject, waiting.Time, best.name})
		}
	}
	return unread, nil
}

// followersOfOld takes a stream with nothing from before a time as read, which spares a question for each queue.
func (s *stream) followersOfOld(ctx context.Context, l *link, before time.Time) ([]follower, error) {
	now, err := s.read(ctx, l)
	if err != nil || now.State.Msgs == 0 || !now.State.FirstTime.Before(before) {
		return []follower{{caughtUp: true}}, err
	}
	return l.followersOf(ctx, s.name)
}

func furthest(followers []follower, subject string) (best follower) {
	for _, r := range followers {
		if !r.own && r.covers(subject) && !best.caughtUp && (r.caughtUp || r.given >= best.given) {
			best = r
		}
	}
	return best
}
