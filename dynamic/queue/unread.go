package queue

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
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
	readers := map[*stream][]reader{}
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
		if _, listed := readers[home.stream]; !listed {
			if readers[home.stream], err = l.readersOf(ctx, home.stream.name); err != nil {
				return nil, err
			}
		}
		best := furthest(readers[home.stream], subject)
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

// reader is a consumer, or a stream that copies from another.
type reader struct {
	name     string
	filters  []string // none is all
	given    uint64   // the last sequence
	caughtUp bool
}

func furthest(readers []reader, subject string) (best reader) {
	for _, r := range readers {
		covers := len(r.filters) == 0 || slices.ContainsFunc(r.filters, func(filter string) bool { return server.SubjectMatchesFilter(subject, filter) })
		if covers && !best.caughtUp && (r.caughtUp || r.given >= best.given) {
			best = r
		}
	}
	return best
}

func newReader(name string, filters ...string) reader {
	return reader{name: name, filters: slices.DeleteFunc(filters, func(filter string) bool { return filter == "" })}
}

func (l *link) readersOf(ctx context.Context, stream string) ([]reader, error) {
	readers, err := l.copiersOf(ctx, stream)
	for offset, total := 0, 1; offset < total && err == nil; {
		var page struct {
			Total     int                      `json:"total"`
			Consumers []jetstream.ConsumerInfo `json:"consumers"`
		}
		if err = l.ask(ctx, "CONSUMER.LIST."+stream, map[string]int{"offset": offset}, &page); len(page.Consumers) == 0 {
			break
		}
		offset, total = offset+len(page.Consumers), page.Total
		for _, consumer := range page.Consumers {
			if !strings.HasPrefix(consumer.Config.Description, "chute is ") { // it is one of chute's own, which consume nothing
				r := newReader(consumer.Name, append(consumer.Config.FilterSubjects, consumer.Config.FilterSubject)...)
				r.given, r.caughtUp = consumer.Delivered.Stream, consumer.NumPending == 0
				readers = append(readers, r)
			}
		}
	}
	if hasCode(err, jetstream.JSErrCodeStreamNotFound) {
		return nil, nil
	}
	return readers, err
}

// copiersOf finds the streams that source from one or mirror it, whose consumers the server does not list.
func (l *link) copiersOf(ctx context.Context, stream string) (readers []reader, err error) {
	var all struct {
		Streams []string `json:"streams"`
	}
	if err := l.ask(ctx, "STREAM.NAMES", struct{}{}, &all); err != nil {
		return nil, err
	}
	for _, name := range all.Streams {
		var info jetstream.StreamInfo
		if err := l.ask(ctx, "STREAM.INFO."+name, nil, &info); err != nil && !hasCode(err, jetstream.JSErrCodeStreamNotFound) {
			return nil, err
		}
		for _, source := range append(info.Config.Sources, info.Config.Mirror) {
			if source == nil || source.Name != stream {
				continue
			}
			filters := []string{source.FilterSubject}
			for _, transform := range source.SubjectTransforms {
				filters = append(filters, transform.Source)
			}
			r := newReader(name, filters...)
			r.caughtUp = true
			readers = append(readers, r)
		}
	}
	return readers, nil
}

// rawMessage is a stored message without its body. Its sequence is 0 if there is none.
type rawMessage struct {
	Sequence uint64    `json:"seq"`
	Header   []byte    `json:"hdrs"`
	Time     time.Time `json:"time"`
}

// message asks a stream's leader for one message.
func (l *link) message(ctx context.Context, stream string, question map[string]any) (rawMessage, error) {
	var answer struct {
		Message rawMessage `json:"message"`
	}
	err := l.ask(ctx, "STREAM.MSG.GET."+stream, question, &answer)
	if hasCode(err, jetstream.JSErrCodeMessageNotFound) {
		return rawMessage{}, nil
	}
	return answer.Message, err
}

// Outage says why there is no connection to NATS, if there is none.
func (c *Client) Outage() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.outage
}
