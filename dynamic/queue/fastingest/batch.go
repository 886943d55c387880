package fastingest

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The end of a reply subject says what its message does to the batch.
const (
	opStart  = ".0.$FI"
	opAppend = ".1.$FI"
	opCommit = ".2.$FI"
	opEnd    = ".3.$FI"
	opPing   = ".4.$FI"
)

const (
	// A silent server is pinged, as it only notices a lost message by the next one.
	pingAfter = time.Second
	maxPings  = 10

	codeUnknownBatch jetstream.ErrorCode = 10208
)

var (
	// ErrEnded means that the batch is over before its time: a message was
	// lost, it idled out, or another writer used its id.
	ErrEnded = errors.New("the server ended the batch early")
	// ErrSilent means that the server stopped acknowledging.
	ErrSilent = errors.New("the server does not acknowledge messages")
)

// RejectedError is the server's refusal of one message of a batch.
type RejectedError struct {
	Position uint64 // in the batch, from 1
	// Final is true if the server surely stores nothing later. Otherwise,
	// if the account's quota ran out just then, later messages may be stored.
	Final bool
	Cause error // a *jetstream.APIError, or nats.ErrNoResponders
}

func (e *RejectedError) Error() string {
	if answer, ok := errors.AsType[*jetstream.APIError](e.Cause); ok {
		return answer.Description
	}
	return "no stream is listening"
}

func (e *RejectedError) Unwrap() error { return e.Cause }

// Batch is a run of messages to one subject, for one goroutine. Headers and
// bodies are copied before a call returns.
type Batch struct {
	publisher *Publisher
	token     string
	prefix    string
	message   nats.Msg
	replies   Numberer
	sent      uint64

	heard chan struct{}
	mu    sync.Mutex
	state state
}

type state struct {
	acknowledged uint64
	ended        bool
	count, last  uint64 // once ended: how many were stored, and the last one's stream sequence
	err          error
}

// Sent counts the messages so far.
func (b *Batch) Sent() uint64 { return b.sent }

// Add sends a message without waiting. The caller bounds what is in flight with Await.
func (b *Batch) Add(header nats.Header, body []byte) error {
	if b.sent++; b.sent == 1 {
		return b.publish(b.sent, opStart, header, body)
	}
	return b.publish(b.sent, opAppend, header, body)
}

// AddLast sends the message that commits the batch.
func (b *Batch) AddLast(header nats.Header, body []byte) error {
	b.sent++
	return b.publish(b.sent, opCommit, header, body)
}

// End commits a batch of at least one message without adding another.
func (b *Batch) End() error { return b.publish(b.sent+1, opEnd, nil, nil) }

func (b *Batch) publish(position uint64, op string, header nats.Header, body []byte) error {
	b.message.Reply = b.replies.Join(b.prefix, position, op)
	b.message.Header, b.message.Data = header, body
	return b.publisher.conn.PublishMsg(&b.message)
}

// Await returns once the first n messages are stored. The server acknowledges
// only every flow messages, so that many must have been sent after the nth.
func (b *Batch) Await(ctx context.Context, n uint64) error {
	_, err := b.wait(ctx, func(s state) bool { return s.acknowledged >= n })
	return err
}

// Committed waits until every message is stored, after AddLast or End, and
// returns the stream sequence of the last.
func (b *Batch) Committed(ctx context.Context) (uint64, error) {
	final, err := b.wait(ctx, func(s state) bool { return s.ended })
	if err == nil && final.count != b.sent {
		return 0, ErrEnded
	}
	return final.last, err
}

// Close stops listening. The server forgets an uncommitted batch by itself.
func (b *Batch) Close() {
	b.publisher.mu.Lock()
	defer b.publisher.mu.Unlock()
	delete(b.publisher.batches, b.token)
}

func (b *Batch) wait(ctx context.Context, reached func(state) bool) (state, error) {
	silence := time.NewTicker(pingAfter)
	defer silence.Stop()
	var before uint64
	for pings := 0; ; {
		b.mu.Lock()
		now := b.state
		b.mu.Unlock()
		switch {
		case now.err != nil || reached(now):
			return now, now.err
		case now.ended:
			return now, ErrEnded
		case now.acknowledged > before:
			before, pings = now.acknowledged, 0
		}
		select {
		case <-b.heard:
		case <-ctx.Done():
			return now, ctx.Err()
		case <-b.publisher.closed:
			return now, nats.ErrConnectionClosed
		case <-silence.C:
			if pings++; pings > maxPings {
				return now, ErrSilent
			}
			if err := b.publish(b.sent, opPing, nil, nil); err != nil {
				return now, err
			}
		}
	}
}

// hear takes in one answer. The first that ends the batch is the verdict: what
// follows are complaints about the messages that were still on their way.
func (b *Batch) hear(reply *nats.Msg) {
	var answer struct {
		Type   string              `json:"type"`
		Stream string              `json:"stream"`
		Seq    uint64              `json:"seq"`
		Count  uint64              `json:"count"`
		Error  *jetstream.APIError `json:"error"`
	}
	unheard := reply.Header.Get("Status") == "503"
	if !unheard && json.Unmarshal(reply.Data, &answer) != nil {
		return // anyone who subscribes to the subject can answer
	}
	text, _, _ := strings.Cut(strings.TrimPrefix(reply.Subject, b.prefix), ".")
	position, _ := strconv.ParseUint(text, 10, 64)
	b.mu.Lock()
	defer b.mu.Unlock()
	switch s := &b.state; {
	case s.ended || s.err != nil:
		return
	case unheard:
		s.err = &RejectedError{Position: position, Final: true, Cause: nats.ErrNoResponders}
	case answer.Type == "ack":
		s.acknowledged = max(s.acknowledged, answer.Seq)
	case answer.Type == "gap", answer.Error != nil && answer.Error.ErrorCode == codeUnknownBatch:
		s.err = ErrEnded
	case answer.Error != nil:
		s.err = &RejectedError{Position: position, Final: answer.Type == "err", Cause: answer.Error}
	case answer.Stream != "":
		s.ended, s.count, s.last = true, answer.Count, answer.Seq
	}
	select {
	case b.heard <- struct{}{}:
	default:
	}
}
