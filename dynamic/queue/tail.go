package queue

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/chute/chute/wait"
)

// followPause is how often Tail, when it follows, looks for a stream or server that is not there.
const followPause = 200 * time.Millisecond

// TailOptions choose messages. After and Last apply to each stream by itself.
type TailOptions struct {
	After  uint64 // only those with a higher sequence
	Last   int    // only so many of the newest; 0 for all
	Follow bool   // then wait for more, through outages, until the context ends
}

// Message is a stored message. Its headers are as consumers see them.
type Message struct {
	Queue    string
	Sequence uint64
	Time     time.Time
	Headers  map[string]string
	Data     []byte
}

// Tail shows messages without consuming them: those of a subject or wildcard,
// or with "" all in chute's stream. Calls of each do not overlap, and an error
// from it ends the reading.
func (c *Client) Tail(ctx context.Context, subject string, options TailOptions, each func(Message) error) error {
	if subject != "" && !server.IsValidSubject(subject) {
		return refuse("%q is not a queue's name or a wildcard like cards.*", subject)
	}
	homes, err := c.streamsToTail(ctx, subject)
	for options.Follow && err == nil && len(homes) == 0 {
		options.Last = 0 // whatever comes now is new
		if err = wait.For(ctx, followPause); err == nil {
			homes, err = c.streamsToTail(ctx, subject)
		}
	}
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	if !options.Follow {
		group.SetLimit(1)
	}
	var showing sync.Mutex
	for _, home := range homes {
		t := tailer{client: c, home: home, span: scanRange{subject: subject, after: options.After, follow: options.Follow}}
		t.show = func(m Message) error {
			showing.Lock()
			defer showing.Unlock()
			return each(m)
		}
		group.Go(func() error { return t.run(ctx, uint64(max(options.Last, 0))) })
	}
	return group.Wait()
}

func (c *Client) streamsToTail(ctx context.Context, subject string) ([]*snapshot, error) {
	l, err := c.link(ctx)
	if err != nil {
		return nil, err
	}
	if subject != "" {
		return c.streamsWith(ctx, l, subject)
	}
	own, err := c.own.read(ctx, l)
	if err != nil || !own.exists() {
		return nil, err
	}
	return []*snapshot{own}, nil
}

// tailer reads one stream for Tail.
type tailer struct {
	client  *Client
	home    *snapshot
	span    scanRange
	skip    uint64
	show    func(Message) error
	showErr error
}

func (t *tailer) run(ctx context.Context, last uint64) error {
	if last > 0 {
		if err := t.seek(ctx, last); err != nil {
			return err
		}
	}
	for {
		before := t.span.after
		err := t.read(ctx)
		// A slow reader outlasts its consumer, so going on is right after any progress.
		if err == nil || t.showErr != nil || isRefusal(err) || !t.span.follow && t.span.after == before {
			return err
		}
		if err := wait.For(ctx, followPause); err != nil {
			return err
		}
	}
}

// link returns a connection on which the stream is safe to read.
func (t *tailer) link(ctx context.Context) (*link, error) {
	l, err := t.client.link(ctx)
	if err != nil {
		return nil, err
	}
	now, err := t.home.stream.read(ctx, l)
	switch {
	case err != nil:
		return nil, err
	case !now.exists():
		return nil, errors.New("the stream was deleted")
	case now.Config.Retention != jetstream.LimitsPolicy:
		return nil, refuse("reading the stream %s would consume its messages; name a queue that is not in it", now.stream.name)
	case now.store != t.home.store:
		t.span.after, t.skip = 0, 0
	}
	t.home = now
	return l, nil
}

// seek bisects for a start that leaves few messages to skip before the last ones.
func (t *tailer) seek(ctx context.Context, last uint64) error {
	const fewEnough = 512
	l, err := t.link(ctx)
	if err != nil {
		return err
	}
	probe, tooLate := t.span, t.home.State.LastSeq
	for {
		pending, err := l.count(ctx, t.home.stream.name, probe)
		if pending >= last {
			t.span.after, t.skip = probe.after, pending-last
		} else {
			tooLate = probe.after
		}
		if err != nil || t.skip <= fewEnough || tooLate <= t.span.after+1 {
			return err
		}
		probe.after = t.span.after + (tooLate-t.span.after)/2
	}
}

func (t *tailer) read(ctx context.Context) error {
	l, err := t.link(ctx)
	if err != nil {
		return err
	}
	return l.scan(ctx, t.home.stream.name, t.span, func(m stored) (bool, error) {
		if !t.span.follow && m.sequence > t.home.State.LastSeq {
			return false, nil
		}
		if t.span.after = m.sequence; t.skip > 0 {
			t.skip--
			return true, nil
		}
		headers := make(map[string]string, len(m.Headers()))
		for name, values := range m.Headers() {
			headers[name] = strings.Join(values, ", ")
		}
		t.showErr = t.show(Message{Queue: m.Subject(), Sequence: m.sequence, Time: m.time, Headers: headers, Data: m.Data()})
		return true, t.showErr
	})
}
