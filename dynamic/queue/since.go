package queue

import (
	"context"
	"net/url"
	"time"

	"github.com/chute/chute/dynamic"
)

// Tail is the newer part of a stream.
type Tail struct {
	End dynamic.Mark
	// KeptAfter is a sequence after which the stream is known to have lost no message to a purge or a limit.
	KeptAfter uint64
	Traces    []Trace
}

// Tails reads every header that was stored since a time, in chute's stream and in those that have the queues.
func (c *Client) Tails(ctx context.Context, queues []string, since time.Time) (tails []Tail, err error) {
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
		tail, err := home.tail(ctx, l, since)
		if err != nil {
			return nil, err
		}
		tails = append(tails, tail)
	}
	return tails, nil
}

func (s *snapshot) tail(ctx context.Context, l *link, since time.Time) (Tail, error) {
	tail := Tail{End: dynamic.Mark{Store: s.store, Sequence: s.State.LastSeq}}
	var previous uint64
	places := map[[2]string]int{}
	err := s.scanSince(ctx, l, scanRange{headersOnly: true}, since, func(m stored) {
		if m.sequence != previous+1 {
			tail.KeptAfter = m.sequence - 1
		}
		previous = m.sequence
		e := parseEntry(m.sequence, m.Headers())
		if e.foreign() {
			return
		}
		key := [2]string{e.delivery, m.Subject()}
		if _, ok := places[key]; !ok {
			places[key], tail.Traces = len(tail.Traces), append(tail.Traces, Trace{})
		}
		trace := s.trace(m.Subject(), e)
		trace.Partner, _ = url.PathUnescape(m.Headers().Get(HeaderPartner)) // chute escaped them
		trace.File, _ = url.PathUnescape(m.Headers().Get(HeaderFile))
		tail.Traces[places[key]] = trace
	})
	if s.State.NumDeleted == 0 {
		tail.KeptAfter = max(s.State.FirstSeq, 1) - 1
	} else if previous != s.State.LastSeq {
		tail.KeptAfter = s.State.LastSeq
	}
	return tail, err
}

// scanSince visits the messages from a time up to the snapshot's end.
func (s *snapshot) scanSince(ctx context.Context, l *link, span scanRange, since time.Time, visit func(stored)) error {
	question := map[string]any{"next_by_subj": ">", "start_time": since}
	if since.IsZero() {
		question = map[string]any{"next_by_subj": ">", "seq": 1}
	}
	first, err := l.message(ctx, s.stream.name, question)
	if err != nil || first.Sequence == 0 {
		return err
	}
	span.after = first.Sequence - 1
	return l.scan(ctx, s.stream.name, span, func(m stored) (bool, error) {
		if m.sequence <= s.State.LastSeq {
			visit(m)
		}
		return m.sequence < s.State.LastSeq, nil
	})
}

// StoredReceipt is a run's receipt as it was published.
type StoredReceipt struct {
	Ledger string
	At     dynamic.Mark
	Body   []byte
}

// LastReceipt is zero if the flow has none.
func (c *Client) LastReceipt(ctx context.Context, flow string) (StoredReceipt, error) {
	l, err := c.link(ctx)
	if err != nil {
		return StoredReceipt{}, err
	}
	home, err := c.findHome(ctx, l, ReceiptSubject(flow))
	if home == nil || err != nil {
		return StoredReceipt{}, err
	}
	last, err := l.message(ctx, home.stream.name, map[string]any{"last_by_subj": ReceiptSubject(flow)})
	if last.Sequence == 0 {
		return StoredReceipt{}, err
	}
	return StoredReceipt{last.headers().Get(HeaderLedger), dynamic.Mark{Store: home.store, Sequence: last.Sequence}, last.Data}, err
}

// ReceiptsSince visits, in order, a flow's receipts that were stored since a time.
func (c *Client) ReceiptsSince(ctx context.Context, flow string, since time.Time, visit func(StoredReceipt)) error {
	l, err := c.link(ctx)
	if err != nil {
		return err
	}
	homes, err := c.streamsWith(ctx, l, ReceiptSubject(flow))
	if len(homes) == 0 {
		return err
	}
	return homes[0].scanSince(ctx, l, scanRange{subject: ReceiptSubject(flow)}, since, func(m stored) {
		visit(StoredReceipt{m.Headers().Get(HeaderLedger), dynamic.Mark{Store: homes[0].store, Sequence: m.sequence}, m.Data()})
	})
}
