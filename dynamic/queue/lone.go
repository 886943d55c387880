package queue

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/chute/chute/dynamic"
)

// isLone reports whether the stream's only server can restart, and lose its
// tail, while our connection to another server of its cluster lasts.
func (s *snapshot) isLone() bool { return s.Config.Replicas <= 1 && s.clustered() }

// tails are what a lone stream must still have.
type tails struct {
	unseen sync.Map // each queue's last receipt, by subject, until it has been looked for once
	newest tail     // of those that were found; a later loss of any of them takes this one too
}

type tail struct {
	subject string
	dynamic.Receipt
}

func (s *snapshot) watchTail(subject string, r dynamic.Receipt) {
	if s.isLone() {
		s.stream.tails.unseen.Store(subject, r)
	}
}

// watchTails returns when the connection ends, or a lone stream has lost something.
// A new connection has every queue compared with the ledger, also those with nothing to send.
func (c *Client) watchTails(ctx context.Context, l *link) {
	ticker := time.NewTicker(trustFor)
	defer ticker.Stop()
	for {
		select {
		case <-l.closed:
			return
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if slices.ContainsFunc(c.knownStreams(), func(s *stream) bool { return s.lostATail(ctx, l) }) {
			return
		}
	}
}

// lostATail leaves for next time what an outage keeps it from seeing.
func (s *stream) lostATail(ctx context.Context, l *link) bool {
	wanted := []tail{s.tails.newest}
	for subject, r := range s.tails.unseen.Range {
		wanted = append(wanted, tail{subject.(string), r.(dynamic.Receipt)})
	}
	if len(wanted) == 1 && wanted[0].Last == 0 {
		return false
	}
	home, err := s.read(ctx, l)
	if err != nil {
		return false
	}
	var newest tail
	anyLost := false
	for _, t := range wanted {
		if t.Store != home.store {
			continue
		}
		h := history{link: l, home: home, subject: t.subject}
		lost, err := h.lost(ctx, t.Receipt)
		if err != nil {
			return false
		}
		if anyLost = anyLost || lost; !lost && t.Last > newest.Last {
			newest = t
		}
	}
	for _, t := range wanted {
		s.tails.unseen.CompareAndDelete(t.subject, t.Receipt)
	}
	s.tails.newest = newest
	return anyLost
}
