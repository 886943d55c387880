//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/natstest"
)

// A backlog goes out in overlapping halves of a window, and the writers of several queues share their commits.
func TestABacklogOfSmallFilesOutlastsKills(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{}, "A", "B")
	as, bs := series("A", 2000), series("B", 2000)
	for i, id := range as {
		p.drop(id, payments(id, bs[i]))
	}
	for _, done := range []int{1, 500, 1000} {
		d := p.start()
		eventually(t, fmt.Sprint(done, " runs to be done"), func() bool {
			return len(p.column("SELECT id FROM chute_runs WHERE state = 'done' LIMIT ?", done)) == done
		})
		d.kill()
	}
	p.start()
	p.awaitRest()
	p.wantIDs("q.A", as...)
	p.wantIDs("q.B", bs...)
}

// Otherwise its alert stays open, and run --once gives up on a queue that is taking messages.
func TestAnOutageEndsBeforeItsBacklogDoes(t *testing.T) {
	t.Parallel()
	nats := startNATS(t)
	p, ids := newProject(t, setup{nats: nats.url()}, "A"), series("A", 600)
	d := p.start()
	p.drop("first.csv", payments("A0"))
	d.await("run done")
	nats.kill()
	d.await("paused") // so that no delivery is begun
	for _, id := range ids {
		p.drop(id, payments(id))
	}
	d.await("paused", "q.A")
	eventually(t, "all files to be prepared", func() bool { return len(p.column("SELECT id FROM chute_runs WHERE NOT todo")) == 1+len(ids) })
	nats.resume()
	d.await("resumed", "q.A")
	d.await("run done", ids[len(ids)-1])
	if log := d.log.String(); strings.LastIndex(log, `"resumed","doing":"delivering`) > strings.LastIndex(log, "run done") {
		t.Error("the outage lasted until the last file was sent")
	}
}

func TestManyQueuesThatGetNoAnswerHoldUpNoOther(t *testing.T) {
	t.Parallel()
	nats := natstest.Start(t, func(o *server.Options) {
		denied := &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{"q.*"}}}
		o.Users, o.NoAuthUser = []*server.User{{Username: "u", Password: "p", Permissions: denied}}, "u"
	})
	p := newProject(t, setup{nats: nats.URL()}, "*")
	p.setStream(jetstream.StreamConfig{Name: "OTHER", Subjects: []string{"other"}})
	p.route("B", "queue", "other")
	file := "partner,id,amount\n"
	for _, partner := range series("P", 200) {
		file += partner + ",1,1\n"
	}
	p.drop("a.csv", file)
	d := p.start()
	eventually(t, "a.csv to be prepared", func() bool { return len(p.column("SELECT id FROM chute_runs WHERE NOT todo")) == 1 })
	p.drop("b.csv", payments("B1"))
	d.await("run done", "b.csv")
}
