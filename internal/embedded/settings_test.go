package embedded

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/testkit/natstest"
)

func TestAStreamOutlastsAKillBetweenItsSettingsAndTheirChecksum(t *testing.T) {
	dir := t.TempDir()
	start := func() (*Server, jetstream.JetStream) {
		s, err := Start(queue.Settings{Listen: "127.0.0.1:0"}, dir, nil)
		if err != nil {
			t.Fatal(err)
		}
		return s, natstest.Connect(t, s.URL())
	}
	s, js := start()
	made, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "CHUTE"})
	if s.Close(); err != nil {
		t.Fatal(err)
	}
	sum := filepath.Join(s.streamsDir(), "CHUTE", server.JetStreamMetaFileSum)
	for state, interrupt := range map[string]func() error{
		"missing": func() error { return os.Remove(sum) },
		"stale":   func() error { return os.WriteFile(sum, []byte("0123456789abcdef"), 0o600) },
	} {
		if err := interrupt(); err != nil {
			t.Fatal(err)
		}
		s, js := start()
		found, err := js.Stream(t.Context(), "CHUTE")
		if s.Close(); err != nil || !found.CachedInfo().Created.Equal(made.CachedInfo().Created) {
			t.Errorf("with a %s checksum, the stream is another or gone: %v", state, err)
		}
	}
}
