package queue

import (
	"context"
	"net/url"
	"time"

	"github.com/chute/chute/dynamic"
)

// Recent is the newer part of a stream.
type Recent struct {
	End dynamic.Mark
	// KeptAfter is a sequence after which the stream is known to have lost no message to a purge or a limit.
	KeptAfter uint64
	Traces    []Trace
}

// Since reads every header that was stored since a time, in chute's stream and in those that have the queues.
func (c *Client) Since(ctx context.Context, queues []string, since time.Time) (all []Recent, err error) {
	l, err := c.link(ctx)
	if err != nil {
		return nil, err
	}
	streams := map[*stream]bool{c.own: true}
	for _, subject := range queues {
		home, err := c.findHome(ctx, l, subject)
		if err != nil {
			return nil, err
		} else if home != nil {
			streams[home.stream] = true
		}
	}
	for stream := range streams {
		home, err := stream.read(ctx, l)
		if err != nil {
			return nil, err
		} else if !home.exists() {
			continue
		}
		recent, err := home.recent(ctx, l, since)
		if err != nil {
			return nil, err
		}
		all = append(all, recent)
	}
	return all, nil
}

func (s *snapshot) recent(ctx context.Context, l *link, since time.Time) (Recent, error) {
	recent := Recent{End: dynamic.Mark{Store: s.store, Sequence: s.State.LastSeq}}
	var previous uint64
	places := map[[2]string]int{}
	err := s.scanSince(ctx, l, scanRange{headersOnly: true}, since, func(m stored) {
		if m.sequence != previous+1 {
			recent.KeptAfter = m.sequence - 1
		}
		previous = m.sequence
		e := parseEntry(m.sequence, m.Headers())
		if e.foreign() {
			return
		}
		key := [2]string{e.delivery, m.Subject()}
		if _, ok := places[key]; !ok {
			places[key], recent.Traces = len(recent.Traces), append(recent.Traces, Trace{})
		}
		trace := s.trace(m.Subject(), e)
		trace.Partner, _ = url.PathUnescape(m.Headers().Get(HeaderPartner)) // chute escaped them
		trace.File, _ = url.PathUnescape(m.Headers().Get(HeaderFile))
		recent.Traces[places[key]] = trace
	})
	if s.State.NumDeleted == 0 {
		recent.KeptAfter = max(s.State.FirstSeq, 1) - 1
	} else if previous != s.State.LastSeq {
		recent.KeptAfter = s.State.LastSeq
	}
	return recent, err
}
