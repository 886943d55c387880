package queue

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

func (r *rig) tail(subject string, options TailOptions) (sequences []uint64) {
	r.Helper()
	check(r, r.client.Tail(r.Context(), subject, options, func(m Message) error {
		sequences = append(sequences, m.Sequence)
		return nil
	}))
	return sequences
}

func TestTailShowsMessagesAndLeavesNoTrace(t *testing.T) {
	r := newRig(t)
	if got := append(r.tail("", TailOptions{}), r.tail(subject, TailOptions{Last: 3})...); got != nil {
		t.Fatalf("without a stream, got %v", got)
	}
	r.deliver(r.writer(), r.place("run.1", 3))
	r.deliver(r.client.Queue("cards.b"), r.place("run.2", 5000))
	r.deliver(r.writer(), r.place("run.3", 1))
	for _, c := range []struct {
		subject string
		options TailOptions
		want    []uint64
	}{
		{subject, TailOptions{}, []uint64{1, 2, 3, 5004}},
		{subject, TailOptions{After: 2}, []uint64{3, 5004}},
		{subject, TailOptions{Last: 2}, []uint64{3, 5004}},
		{subject, TailOptions{After: 1, Last: 9}, []uint64{2, 3, 5004}},
		{subject, TailOptions{After: 9000}, nil},
		{"cards.b", TailOptions{Last: 2}, []uint64{5002, 5003}},
		{"cards.*", TailOptions{Last: 2}, []uint64{5003, 5004}},
		{">", TailOptions{After: 5002}, []uint64{5003, 5004}},
		{"", TailOptions{Last: 1}, []uint64{5004}},
		{"cards.empty", TailOptions{}, nil},
	} {
		if got := r.tail(c.subject, c.options); !slices.Equal(got, c.want) {
			t.Errorf("%q with %+v gave %v, want %v", c.subject, c.options, got, c.want)
		}
	}
	enough := errors.New("enough")
	err := r.client.Tail(t.Context(), "", TailOptions{}, func(m Message) error {
		if m.Queue != subject || m.Headers[HeaderID] != "run.1.1" || m.Data[0] != '1' || m.Time.IsZero() {
			t.Errorf("the first message is %+v", m)
		}
		return enough
	})
	if state := r.stream().CachedInfo().State; !errors.Is(err, enough) || state.Consumers != 0 || state.Msgs != 5004 {
		t.Errorf("got error %v, and left %+v", err, state)
	}
}

func TestTailFollowsFromBeforeTheStreamAndThroughARestart(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	ids, ended := make(chan string, 10), make(chan error)
	go func() {
		ended <- r.client.Tail(ctx, "cards.*", TailOptions{Follow: true}, func(m Message) error {
			ids <- m.Headers[HeaderID]
			return nil
		})
	}()
	r.deliver(r.writer(), r.place("a.1", 2))
	got := []string{<-ids, <-ids}
	r.restart(func() {})
	r.deliver(r.writer(), r.place("b.1", 1))
	got = append(got, <-ids)
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) || !slices.Equal(got, []string{"a.1.1", "a.1.2", "b.1.1"}) {
		t.Errorf("got %v and error %v", got, err)
	}
}

func TestTailWillNotConsumeAWorkQueue(t *testing.T) {
	r := newRig(t)
	must(r.js().CreateStream(t.Context(), jetstream.StreamConfig{Name: "JOBS", Subjects: []string{"jobs"}, Retention: jetstream.WorkQueuePolicy}))
	wantRefusal(t, r.client.Tail(t.Context(), "jobs", TailOptions{}, nil), "would consume")
}
