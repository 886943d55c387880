package queue

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/internal/testkit/natstest"
)

func TestALoneStreamsLossIsNoticedThroughAnotherServer(t *testing.T) {
	t.Parallel()
	servers := natstest.StartCluster(t, 3)
	r := &rig{TB: t, client: connect(t, Settings{URL: servers[0].URL()})}
	r.admit(subject)
	lone := natstest.Leader(t, servers, "CHUTE")
	r.server = servers[slices.IndexFunc(servers, func(s *natstest.Server) bool { return s != lone })]
	r.client = connect(t, Settings{URL: r.server.URL()})
	receipt := r.deliver(r.writer(), r.place("run.1", 20))[0]

	// One writer has only compared with the ledger, and another client has nothing to send.
	idle, idleEpoch := r.client, r.client.Epoch()
	r.client = connect(t, Settings{URL: r.server.URL()})
	next, q := r.place("run.2", 1), r.writer()
	if must(q.Lost(t.Context(), receipt)) {
		t.Fatal("it is lost already")
	}
	q.Verified(r.client.Epoch())
	lone.Stop()
	blocks := natstest.BlockDir(lone.StoreDir, "CHUTE")
	check(t, errors.Join(os.Truncate(filepath.Join(blocks, "1.blk"), 1000), os.Remove(filepath.Join(blocks, "index.db"))))
	lone.Restart()

	eventually(t, "the writer asks for a comparison", func() bool {
		receipts, err := q.Deliver(t.Context(), tried(next))
		if _, doubted := errors.AsType[*dynamic.DoubtError](err); len(receipts) > 0 || doubted {
			t.Fatalf("it went on after the loss, with %v and %v", receipts, err)
		}
		return errors.Is(err, ErrUnverified)
	})
	eventually(t, "the idle client connects again", func() bool { return idle.Epoch() > idleEpoch })
}
