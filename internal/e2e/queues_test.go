//go:build unix

package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/natstest"
	"github.com/chute/chute/internal/testkit/porttest"
)

// natsURL is the project's server. An embedded one needs a running daemon.
func (p *project) natsURL() string {
	if p.nats == embedded {
		return strings.TrimSpace(p.must("nats"))
	}
	return p.nats
}

func (p *project) jetStream() jetstream.JetStream { return natstest.Connect(p.T, p.natsURL()) }

// queue reads a queue, and wants each delivery in it once, whole and together.
func (p *project) queue(subject string) []natstest.Message {
	p.Helper()
	messages, seen := natstest.ReadAll(p.T, p.natsURL(), subject), map[string]bool{}
	for rest := messages; len(rest) > 0; {
		delivery, count := deliveryOf(rest[0].Header.Get("Chute-Id")), rest[0].Header.Get("Chute-Count")
		size, err := strconv.Atoi(count)
		if err != nil || size < 1 || size > len(rest) || seen[delivery] {
			p.Fatalf("%s has delivery %s of %q messages twice or cut short, at sequence %d", subject, delivery, count, rest[0].Sequence)
		}
		for i, message := range rest[:size] {
			if want := delivery + "." + strconv.Itoa(i+1); message.Header.Get("Chute-Id") != want || message.Header.Get("Chute-Count") != count {
				p.Fatalf("%s has %v at sequence %d, want %s of %s", subject, message.Header, message.Sequence, want, count)
			}
		}
		rest, seen[delivery] = rest[size:], true
	}
	return messages
}

// deliveryOf is RUN.DELIVERY of a Chute-Id.
func deliveryOf(id string) string { return id[:max(strings.LastIndexByte(id, '.'), 0)] }

func (p *project) bodies(subject string) (bodies []string) {
	p.Helper()
	for _, message := range p.queue(subject) {
		bodies = append(bodies, string(message.Data))
	}
	return bodies
}

var idField = regexp.MustCompile(`"id":"([^"]*)"`)

func idsIn(messages []natstest.Message) (ids []string) {
	for _, message := range messages {
		for _, match := range idField.FindAllSubmatch(message.Data, -1) {
			ids = append(ids, string(match[1]))
		}
	}
	return ids
}

// wantIDs wants a queue to have exactly these payments.
func (p *project) wantIDs(subject string, want ...string) {
	p.Helper()
	wantList(p, subject, idsIn(p.queue(subject)), want)
}

// setStream creates or changes a stream that is fit for chute. Without a name, it is chute's own.
func (p *project) setStream(config jetstream.StreamConfig) jetstream.Stream {
	p.Helper()
	if config.Name == "" {
		config.Name, config.Subjects = "CHUTE", []string{"q.*"}
	}
	config.Discard, config.AllowBatchPublish = jetstream.DiscardNew, true
	stream, err := p.jetStream().CreateOrUpdateStream(p.Context(), config)
	check(p, err)
	return stream
}

// natsServer is a server in a process of its own, so that it can be killed.
type natsServer struct {
	*process
	port  int
	store string
}

func startNATS(t testing.TB) *natsServer {
	s := &natsServer{process: &process{t: t}, port: porttest.Free(t), store: t.TempDir()}
	s.resume()
	return s
}

func (s *natsServer) url() string { return fmt.Sprint("nats://127.0.0.1:", s.port) }

// resume starts a killed server with the same port and store.
func (s *natsServer) resume() {
	s.t.Helper()
	s.process = spawn(s.t, exec.Command(natsBinary, "--addr", "127.0.0.1", "--port", strconv.Itoa(s.port), "--jetstream", "--store_dir", s.store))
	eventually(s.t, "the NATS server", func() bool {
		if s.hasEnded() {
			s.t.Fatalf("the NATS server did not start:\n%s", &s.log)
		}
		return strings.Contains(s.log.String(), "Server is ready")
	})
}
