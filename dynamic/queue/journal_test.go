package queue

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/natstest"
)

func numbered(prefix string, count int) (ids []string) {
	for i := range count {
		ids = append(ids, fmt.Sprint(prefix, i))
	}
	return ids
}

func appendTo(t testing.TB, j *Journal, since Place, ids ...string) (Place, error) {
	return j.Append(t.Context(), since, ids, make([][]byte, len(ids)))
}

// opened waits for the journal of the flow pay, as a cluster's servers hear of a new stream one by one.
func opened(t testing.TB, c *Client) (j *Journal) {
	t.Helper()
	eventually(t, "the journal opens", func() bool {
		var err error
		j, err = c.OpenJournal(t.Context(), "pay")
		return err == nil
	})
	return j
}

func journaled(t testing.TB, c *Client, since Place, ids ...string) Place {
	t.Helper()
	end, err := appendTo(t, opened(t, c), since, ids...)
	check(t, err)
	return end
}

func wantJournal(t testing.TB, url string, want ...string) {
	t.Helper()
	var got []string
	for _, message := range natstest.ReadAll(t, url, "chute.runs.pay") {
		got = append(got, message.Header.Get(HeaderID))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the journal has %d, want %d: %.200s", len(got), len(want), fmt.Sprint(got))
	}
}

func TestAJournalSkipsWhatItHasAlready(t *testing.T) {
	for name, configure := range map[string]func(*server.Options){
		"usual":         func(*server.Options) {},
		"small batches": func(o *server.Options) { o.JetStreamLimits.MaxBatchSize = 300 },
	} {
		t.Run(name, func(t *testing.T) {
			url, ids := natstest.Start(t, configure).URL(), numbered("r", 1500)
			c := connect(t, Settings{URL: url})
			mark := journaled(t, c, Place{}, ids[:3]...)
			journaled(t, c, mark, ids[3:1200]...) // and the daemon dies before the ledger knows
			journaled(t, c, mark, ids[3:]...)
			wantJournal(t, url, ids...)
		})
	}
}

func TestAWriterThatWakesUpStoresNothing(t *testing.T) {
	servers := natstest.StartCluster(t, 3)
	url := servers[0].URL()
	c, rival := connect(t, Settings{URL: url, Replicas: 3}), connect(t, Settings{URL: servers[1].URL(), Replicas: 3})
	// A server has no responder for a new stream until it has heard from the leader. The daemon tries again too.
	rivalAppends := func(since Place, ids ...string) (end Place) {
		eventually(t, "the rival's receipts are stored", func() bool {
			var err error
			end, err = appendTo(t, opened(t, rival), since, ids...)
			return err == nil
		})
		return end
	}
	first := opened(t, c)
	mark := rivalAppends(Place{}, "a", "b")
	second := opened(t, c)
	rivalAppends(mark, "c")
	wantOvertaken := func(j *Journal, since Place, ids ...string) {
		t.Helper()
		eventually(t, "the writer is told that it was overtaken", func() bool {
			_, err := appendTo(t, j, since, ids...)
			if err == nil {
				t.Fatal("it stored its receipts")
			}
			return errors.Is(err, ErrOvertaken)
		})
	}
	wantOvertaken(second, mark, "c", "d")
	stream := must(natstest.Connect(t, url).Stream(t.Context(), "CHUTE_RUNS"))
	if info := stream.CachedInfo(); info.Config.Replicas != 3 || info.State.Msgs != 3 {
		t.Errorf("the stream has %d replicas and %d messages", info.Config.Replicas, info.State.Msgs)
	}
	check(t, stream.Purge(t.Context()))
	wantOvertaken(first, Place{}, "a", "b")
}

func TestAJournalOutlastsAStreamThatIsMadeAgain(t *testing.T) {
	r := newRig(t)
	mark := journaled(t, r.client, Place{}, "a", "b")
	check(t, r.js().DeleteStream(t.Context(), "CHUTE_RUNS"))
	journaled(t, r.client, mark, "c", "d", "e")
	journaled(t, r.client, mark, "c", "d", "e", "f")
	wantJournal(t, r.server.URL(), "c", "d", "e", "f")
}

func TestProjectsShareAServerAndEvenAFlowsName(t *testing.T) {
	r := newRig(t)
	other := connect(t, Settings{URL: r.server.URL(), Stream: "OTHER"})
	mark := journaled(t, r.client, Place{}, "a1")
	journaled(t, r.client, mark, "a2")
	journaled(t, other, Place{}, "b1")
	journaled(t, r.client, mark, "a2", "a3")
	journaled(t, other, Place{}, "b1", "b2")
	wantJournal(t, r.server.URL(), "a1", "a2", "b1", "a3", "b2")
	for _, flow := range []string{"one", "two"} {
		if j := must(other.OpenJournal(t.Context(), flow)); j.home.stream.name != "OTHER_RUNS" {
			t.Errorf("the receipts of %s go to %s", flow, j.home.stream.name)
		}
	}
}

func TestAJournalInTheUsersOwnStream(t *testing.T) {
	r := newRig(t)
	config := jetstream.StreamConfig{Name: "AUDIT", Subjects: []string{"chute.>"}, MaxMsgs: 2, MaxMsgSize: 2000, Discard: jetstream.DiscardNew}
	must(r.js().CreateStream(t.Context(), config))
	j := must(r.client.OpenJournal(t.Context(), "pay"))
	_, err := j.Append(t.Context(), Place{}, []string{"a", "b", "c"}, [][]byte{make([]byte, j.MaxBody()), nil, nil})
	wantText(t, err, "AUDIT has no room for receipts")
	config.MaxMsgs = -1
	must(r.js().UpdateStream(t.Context(), config))
	journaled(t, r.client, Place{}, "a", "b", "c")
	wantJournal(t, r.server.URL(), "a", "b", "c")
}

func TestAJournalSaysWhichPermissionIsMissing(t *testing.T) {
	for _, denied := range []string{"$JS.API.STREAM.CREATE.CHUTE_RUNS", "chute.runs.pay"} {
		url := natstest.Start(t, func(o *server.Options) {
			o.Users = []*server.User{{Username: "u", Password: "p", Permissions: &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{denied}}}}}
		}).URL()
		j, err := connect(t, Settings{URL: url, User: "u", Password: "p"}).OpenJournal(t.Context(), "pay")
		if err == nil {
			_, err = appendTo(t, j, Place{}, "a", "b")
		}
		wantRefusal(t, err, denied, "give chute's user that permission")
	}
}

func TestAJournalInAnAccountThatWantsLimits(t *testing.T) {
	url := natstest.Start(t, func(o *server.Options) {
		if err := o.ProcessConfigString(`accounts {A {jetstream {max_bytes_required: true}, users: [{user: u, password: p}]}}`); err != nil {
			t.Fatal(err)
		}
	}).URL()
	c := connect(t, Settings{URL: url, User: "u", Password: "p", MaxBytes: 100 << 20})
	if end := journaled(t, c, Place{}, "a", "b"); end != (Place{2, "b"}) {
		t.Errorf("it ends at %v", end)
	}
}

func TestUnread(t *testing.T) {
	r := newRig(t)
	js, ctx := r.js(), t.Context()
	stream := must(js.CreateStream(ctx, jetstream.StreamConfig{Name: "CHUTE", Subjects: []string{"q.*"}}))
	queues := []string{"q.read", "q.stuck", "q.typo", "q.copied", "q.empty", "gone"}
	for _, queue := range queues[:4] {
		must(js.Publish(ctx, queue, nil))
	}
	consumer := func(name, description string, filters ...string) jetstream.Consumer {
		return must(stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: name, Description: description, FilterSubjects: filters}))
	}
	must(consumer("good", "", "q.read", "q.empty").Next())
	consumer("idle", "", "q.read", "q.stuck")
	consumer("misspelt", "", "q.tpyo")
	must(js.CreateStream(ctx, jetstream.StreamConfig{Name: "WORK", Sources: []*jetstream.StreamSource{{Name: "CHUTE", FilterSubject: "q.copied"}}}))
	l := must(r.client.link(ctx))
	check(t, l.withCursor(ctx, "CHUTE", scanRange{after: 100}, func(jetstream.Consumer) error {
		var got []string
		for _, unread := range must(r.client.Unread(ctx, queues, time.Now().Add(time.Minute))) {
			got = append(got, unread.Queue+" by "+unread.Consumer)
		}
		if want := []string{"q.stuck by idle", "q.typo by "}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		return nil
	}))
	if young := must(r.client.Unread(ctx, queues, time.Now().Add(-time.Hour))); len(young) > 0 {
		t.Errorf("%v have only just come", young)
	}
}
