// Package fastingest is a client for JetStream's fast ingest in gap mode
// "fail": whatever goes wrong, the stream keeps a gap-free prefix of a batch.
// The caller chooses each batch's id, and so can end another writer's batch.
package fastingest

import (
	"crypto/rand"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
)

// MaxFlow is the most messages that a server lets pass between two acknowledgements.
const MaxFlow = 500

// Publisher opens batches on one connection. It is safe for concurrent use,
// and lives until the connection is closed.
type Publisher struct {
	conn   *nats.Conn
	inbox  string
	closed chan struct{}

	mu      sync.Mutex
	opened  uint64
	batches map[string]*Batch // by their token in the reply subject
}

// New listens for the server's answers on conn.
func New(conn *nats.Conn) (*Publisher, error) {
	p := &Publisher{
		conn:    conn,
		inbox:   nats.InboxPrefix + rand.Text()[:10] + ".", // short, as it travels with every message
		closed:  make(chan struct{}),
		batches: map[string]*Batch{},
	}
	subscription, err := conn.Subscribe(p.inbox+">", p.dispatch)
	if err != nil {
		return nil, err
	}
	subscription.SetClosedHandler(func(string) { close(p.closed) })
	return p, nil
}

// Open prepares a batch, which begins with its first message. The server is
// asked to acknowledge at least every flow messages. The caller must Close it.
func (p *Publisher) Open(subject, id string, flow int) *Batch {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Two tries under one id must not hear each other's answers.
	p.opened++
	token := strconv.FormatUint(p.opened, 36)
	batch := &Batch{
		publisher: p,
		token:     token,
		prefix:    p.inbox + token + "." + id + "." + strconv.Itoa(min(max(flow, 1), MaxFlow)) + ".fail.",
		message:   nats.Msg{Subject: subject},
		heard:     make(chan struct{}, 1),
	}
	p.batches[token] = batch
	return batch
}

func (p *Publisher) dispatch(reply *nats.Msg) {
	token, _, _ := strings.Cut(reply.Subject[len(p.inbox):], ".")
	p.mu.Lock()
	batch := p.batches[token]
	p.mu.Unlock()
	if batch != nil {
		batch.hear(reply)
	}
}

// Numberer makes the strings that differ by a number from message to message.
// It cuts many from one allocation. The zero value is ready.
type Numberer struct {
	block strings.Builder
}

// Join returns before, n and after as one string.
func (r *Numberer) Join(before string, n uint64, after string) string {
	var digits [20]byte
	if need := len(before) + len(digits) + len(after); r.block.Cap()-r.block.Len() < need {
		size := min(2*r.block.Cap(), 8<<10)
		r.block.Reset()
		r.block.Grow(max(size, need))
	}
	start := r.block.Len()
	r.block.WriteString(before)
	r.block.Write(strconv.AppendUint(digits[:0], n, 10))
	r.block.WriteString(after)
	return r.block.String()[start:]
}
