package embedded

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/testkit/natstest"
)

const anyPort = "127.0.0.1:0"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs a server with a client inside the process.
func start(t testing.TB, settings queue.Settings, dir string, log *slog.Logger) (*Server, *queue.Client) {
	t.Helper()
	check(t, settings.Resolve(dir))
	s, err := Start(settings, dir, log)
	check(t, err)
	t.Cleanup(s.Close)
	client, err := queue.Connect(settings, queue.Options{Local: s})
	check(t, err)
	t.Cleanup(client.Close)
	return s, client
}

type repeated struct {
	body []byte
	left int64
}

func (r *repeated) Next() ([]byte, error) {
	if r.left--; r.left < 0 {
		return nil, io.EOF
	}
	return r.body, nil
}

func writer(client *queue.Client) *queue.Queue {
	q := client.Queue("cards")
	q.Verified(client.Epoch())
	return q
}

func deliver(t testing.TB, q *queue.Queue, id string, count int64, size int) ([]dynamic.Receipt, error) {
	open := func(context.Context) (dynamic.Messages, error) { return &repeated{make([]byte, size), count}, nil }
	return q.Deliver(t.Context(), []dynamic.Delivery{{ID: id, Count: count, Untried: true, Open: open}})
}

func TestMessagesOutliveTheServer(t *testing.T) {
	dir := t.TempDir()
	var logged bytes.Buffer
	s, client := start(t, queue.Settings{Listen: queue.ListenOff}, dir, slog.New(slog.NewTextHandler(&logged, nil)))
	receipts, err := deliver(t, writer(client), "run.1", 3, 10)
	check(t, err)
	url := s.URL()
	client.Close()
	if s.Close(); url != "" || logged.Len() > 0 {
		t.Errorf("the server listened on %q, and logged %q", url, &logged)
	}

	s, client = start(t, queue.Settings{Listen: anyPort}, dir, nil)
	lost, err := writer(client).Lost(t.Context(), receipts[0])
	if stored := natstest.ReadAll(t, s.URL(), "cards"); err != nil || lost || len(stored) != 3 {
		t.Errorf("got %d messages, lost %v, error %v", len(stored), lost, err)
	}
}

func TestStartingFailsPromptlyWithTheRemedy(t *testing.T) {
	taken, err := net.Listen("tcp", anyPort)
	check(t, err)
	defer taken.Close()
	blocked := t.TempDir()
	check(t, os.WriteFile(filepath.Join(blocked, "jetstream"), nil, 0o600))
	for _, c := range []struct{ listen, dir, want string }{
		{taken.Addr().String(), t.TempDir(), "set nats.listen or CHUTE_NATS_LISTEN"},
		{"0.0.0.0:0", t.TempDir(), "would let other machines"},
		{queue.ListenOff, blocked, "can't start in " + blocked},
	} {
		if _, err := Start(queue.Settings{Listen: c.listen}, c.dir, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("on %s got error %v, want %q", c.listen, err, c.want)
		}
	}
}

func TestCredentialsAndTLSAreRequiredOfOtherProcesses(t *testing.T) {
	ca, operator := natstest.NewAuthority(t), natstest.NewOperator(t)
	creds, othersCreds := operator.Creds(jwt.Permissions{}), operator.Creds(jwt.Permissions{})
	for name, c := range map[string]struct {
		settings     queue.Settings
		right, wrong nats.Option
	}{
		"token":    {queue.Settings{Token: "SECRET"}, nats.Token("SECRET"), nats.Token("SECRET2")},
		"password": {queue.Settings{User: "a", Password: "SECRET"}, nats.UserInfo("a", "SECRET"), nats.UserInfo("a", "SECRET2")},
		"creds":    {queue.Settings{Creds: creds}, nats.UserCredentials(creds), nats.UserCredentials(othersCreds)},
		"tls":      {queue.Settings{TLS: queue.TLS{CertFile: ca.CertFile, KeyFile: ca.KeyFile}}, nats.RootCAs(ca.CAFile), nats.Secure()},
	} {
		t.Run(name, func(t *testing.T) {
			var logged bytes.Buffer
			c.settings.Listen, c.settings.Stream = anyPort, "CHUTE"
			s, client := start(t, c.settings, t.TempDir(), slog.New(slog.NewTextHandler(&logged, nil)))
			_, err := deliver(t, writer(client), "run.1", 2, 10)
			check(t, err)
			if stored := natstest.ReadAll(t, s.URL(), "cards", c.right); len(stored) != 2 {
				t.Errorf("got %d messages", len(stored))
			}
			address := s.nats.Load().Addr().String()
			for _, wrong := range []nats.Option{c.wrong, nats.Name("nobody")} {
				if conn, err := nats.Connect(address, wrong); err == nil {
					conn.Close()
					t.Error("a stranger got in")
				}
			}

			// A second chute, with the same settings.
			c.settings.Listen = address
			second, err := queue.Connect(c.settings, queue.Options{})
			check(t, err)
			_, err = second.Check(t.Context())
			second.Close()
			if s.Close(); err != nil || logged.Len() == 0 || strings.Contains(logged.String(), "SECRET") {
				t.Errorf("got error %v, and the log %q", err, &logged)
			}
		})
	}
}

func TestEveryFileWithNewMessagesIsSyncedBeforeAReceipt(t *testing.T) {
	dir := t.TempDir()
	s, client := start(t, queue.Settings{Listen: anyPort}, dir, nil)
	var synced []string
	var failure error
	s.flush = func(file *os.File) error {
		synced = append(synced, filepath.Base(file.Name()))
		return failure
	}
	q, run := writer(client), 0
	expect := func(count int64, size int, want ...string) {
		t.Helper()
		synced, run = nil, run+1
		_, err := deliver(t, q, fmt.Sprint("run.", run), count, size)
		if check(t, err); slices.ContainsFunc(want, func(name string) bool { return !slices.Contains(synced, name) }) {
			t.Fatalf("synced %v, want %v", synced, want)
		}
	}
	expect(1, 10, "1.blk", "meta.inf", "meta.sum")
	expect(20, 1_000_000, "1.blk", "2.blk", "3.blk")
	if expect(1, 10, "3.blk"); len(synced) != 1 {
		t.Errorf("one message had %v synced", synced)
	}
	check(t, natstest.Connect(t, s.URL()).DeleteStream(t.Context(), "CHUTE"))
	expect(1, 10, "1.blk", "meta.inf")

	failure = errors.New("I/O error")
	for range 2 {
		receipts, err := deliver(t, q, "unsynced.1", 1, 10)
		if len(receipts) > 0 || err == nil || !strings.Contains(err.Error(), "I/O error") {
			t.Errorf("after a failed sync, got receipts %v and error %v", receipts, err)
		}
		failure = nil
	}
}

func BenchmarkStart(b *testing.B) {
	dir := b.TempDir()
	for b.Loop() {
		s, err := Start(queue.Settings{Listen: anyPort}, dir, nil)
		check(b, err)
		s.Close()
	}
}

// BenchmarkDeliver includes the sync.
func BenchmarkDeliver(b *testing.B) {
	for _, c := range []struct{ count, size int }{{1, 180}, {200_000, 180}, {1000, 180_000}} {
		b.Run(fmt.Sprintf("%dx%dB", c.count, c.size), func(b *testing.B) {
			_, client := start(b, queue.Settings{Listen: anyPort}, b.TempDir(), nil)
			q := writer(client)
			for run := 0; b.Loop(); run++ {
				_, err := deliver(b, q, fmt.Sprintf("%026d.1", run), int64(c.count), c.size)
				check(b, err)
			}
			b.ReportMetric(float64(b.N*c.count)/b.Elapsed().Seconds(), "msgs/s")
		})
	}
}
