package queue

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/wait"
)

const (
	editorName = "chute-editing"
	// editFor is how long a daemon that died while editing keeps the others waiting.
	editFor = 10 * time.Second
)

// takeTurn waits until no other chute is editing the stream. An update replaces
// the whole configuration, and can't be made conditional, so two at once lose one.
// The turn is a consumer that reads nothing, as only one of a name can be created.
//
// Without a turn, as under a limit on consumers, editing goes ahead: a subject
// that is lost is added again by the next delivery that needs it.
func (c *Client) takeTurn(ctx context.Context, l *link) (giveBack func()) {
	if c.local != nil {
		return func() {}
	}
	name := c.own.name + "." + editorName
	request := map[string]any{"stream_name": c.own.name, "action": "create", "config": jetstream.ConsumerConfig{
		Name:              editorName,
		Description:       "chute is editing the stream, not consuming: " + rand.Text(), // creating the same again would succeed
		DeliverPolicy:     jetstream.DeliverNewPolicy,
		AckPolicy:         jetstream.AckNonePolicy,
		InactiveThreshold: editFor,
		MemoryStorage:     true,
		Replicas:          1,
	}}
	for deadline := time.Now().Add(2 * editFor); time.Now().Before(deadline); {
		err := l.ask(ctx, "CONSUMER.CREATE."+name, request, &struct{}{})
		if err == nil {
			break
		}
		if !hasCode(err, jetstream.JSErrCodeConsumerExists) || wait.For(ctx, 20*time.Millisecond) != nil {
			return func() {}
		}
	}
	return func() { _ = l.ask(ctx, "CONSUMER.DELETE."+name, nil, &struct{}{}) } // else it expires
}

// edit sends the stream's configuration. A cluster may apply one and never
// answer, if another follows before the stream has a leader. So silence is no
// error: the caller reads back what is there.
func (c *Client) edit(ctx context.Context, l *link, verb string, subjects int, config any) error {
	const perSubject = 5 * time.Millisecond // the server compares every pair
	bounded, cancel := context.WithTimeout(ctx, patience+time.Duration(subjects)*perSubject)
	defer cancel()
	err := l.ask(bounded, "STREAM."+verb+"."+c.own.name, config, &struct{}{})
	if bounded.Err() != nil {
		return ctx.Err()
	}
	// A server whose disk is full works by the new configuration, but would not after a restart.
	if err == nil || hasCode(err, codeUpdateFailed) {
		c.unsaved.Store(err != nil)
	}
	return err
}
