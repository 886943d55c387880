package queue

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/internal/testkit/natstest"
)

func TestReplicasThatCantBeHadAreRefused(t *testing.T) {
	wantText(t, (&Settings{Replicas: 3}).Resolve("."), "replicas", "embedded server is alone")
	wantText(t, (&Settings{Replicas: 6, URL: "127.0.0.1"}).Resolve("."), "from 1 to 5")
	check(t, (&Settings{Replicas: 1}).Resolve("."))

	r := newRig(t)
	client := connect(t, Settings{URL: r.server.URL(), Replicas: 3})
	for range 2 { // to create the stream, and to raise it
		_, err := client.Check(t.Context())
		wantRefusal(t, err, "nats.replicas is 3", "not in a cluster")
		_, err = client.Admit(t.Context(), []Name{{Subject: subject}})
		wantRefusal(t, err, "nats.replicas is 3", "not in a cluster")
		r.admit(subject)
	}
}

func TestReplicasAreRaisedAndOutliveTheirLeaders(t *testing.T) {
	t.Parallel()
	servers := natstest.StartCluster(t, 3)
	with := func(replicas int) *Client {
		return connect(t, Settings{URL: natstest.URLs(servers), Replicas: replicas})
	}
	r := &rig{TB: t, server: servers[0], client: with(0)}
	all := []dynamic.Delivery{r.place("run.0", 50)}
	receipts := r.deliver(r.writer(), all...)

	tooMany := with(5)
	wantText(t, errors.New(strings.Join(must(tooMany.Check(t.Context())), "\n")), "has 1 of the 5 replicas", "shows only 3")
	_, err := try(t.Context(), tooMany.Queue(subject), r.place("run.never", 1))
	if wantText(t, err, "too few servers", "5 replicas"); isRefusal(err) {
		t.Error("servers that may yet start are not waited for")
	}

	r.client = with(3)
	r.admit(subject)
	must(with(1).Admit(t.Context(), []Name{{Subject: "other"}}))
	eventually(t, "three replicas are current", func() bool {
		info := r.stream().CachedInfo()
		return info.Config.Replicas == 3 && len(info.Cluster.Replicas) == 2 && info.Cluster.Replicas[0].Current && info.Cluster.Replicas[1].Current
	})
	if warnings := must(r.client.Check(t.Context())); len(warnings) > 0 {
		t.Errorf("got warnings %q", warnings)
	}

	q, admin := r.writer(), r.js().Conn()
	for i, event := range []func(){
		func() { check(t, admin.PublishRequest("$JS.API.STREAM.LEADER.STEPDOWN.CHUTE", "nobody", nil)) },
		func() { natstest.Leader(t, servers, "CHUTE").Stop() },
	} {
		d := r.place(fmt.Sprint("run.", i+1), 4000)
		more, err := insist(t.Context(), q, breaking(d, 2500, sync.OnceValue(func() error { event(); return nil })))
		check(t, err)
		all, receipts = append(all, d), append(receipts, more...)
	}
	eventually(t, "the stopped replica is warned of", func() bool {
		warnings, _ := r.client.Check(t.Context())
		return len(warnings) == 1 && strings.Contains(warnings[0], "is offline")
	})
	r.server = natstest.Leader(t, servers, "CHUTE")
	r.wantQueue(receipts, all...)
	if receipts[0].Store != receipts[2].Store {
		t.Errorf("raising the replicas made the stream %s into %s", receipts[0].Store, receipts[2].Store)
	}
}

func TestDaemonsThatStartTogetherKeepEachOthersSubjects(t *testing.T) {
	t.Parallel()
	servers := natstest.StartCluster(t, 3)
	var group errgroup.Group
	var want []string
	for i := range 6 {
		client := connect(t, Settings{URL: servers[i%3].URL(), Replicas: 3})
		subjects := []string{fmt.Sprint("first.", i), fmt.Sprint("second.", i), fmt.Sprint("third.", i)}
		want = append(want, subjects...)
		group.Go(func() (err error) {
			for _, subject := range subjects {
				eventually(t, subject+" is admitted", func() bool {
					_, err = client.Admit(t.Context(), []Name{{Subject: subject}})
					return err == nil || isRefusal(err)
				})
				if err != nil {
					break
				}
			}
			return err
		})
	}
	check(t, group.Wait())
	info := (&rig{TB: t, server: servers[0]}).stream().CachedInfo()
	slices.Sort(want)
	if got := slices.Sorted(slices.Values(info.Config.Subjects)); !slices.Equal(got, want) || info.Config.Replicas != 3 {
		t.Errorf("the stream has %d replicas and the subjects %q, want 3 and %q", info.Config.Replicas, got, want)
	}
}
