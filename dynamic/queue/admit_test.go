package queue

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/chute/chute/internal/testkit/natstest"
)

func TestAdmitClaimsPatternsOnlyWhereNothingOverlaps(t *testing.T) {
	r := newRig(t)
	must(r.js().CreateStream(t.Context(), jetstream.StreamConfig{Name: "THEIRS", Subjects: []string{"pay.theirs"}, AllowBatchPublish: true}))
	terms := must(r.client.Admit(t.Context(), []Name{
		{"cards.a", "cards.*"}, {"cards.b", "cards.*"}, {"cards.plain", ""},
		{"pay.a", "pay.*"}, {"pay.theirs", "pay.*"}, {"pay.b", "pay.*"}, {"pay.a", ""},
		{"eu.fixed", ""}, {"eu.a", "eu.*"},
		{"acme.out", "*.out"}, {"chute.a.b", "chute.*.b"}, {"odd.a", "other.*"},
		{"bad.*", ""},
	}))
	config := r.stream().CachedInfo().Config
	if want := []string{"cards.*", "pay.a", "pay.b", "eu.fixed", "eu.a", "acme.out", "chute.a.b", "odd.a"}; !slices.Equal(config.Subjects, want) {
		t.Errorf("the stream has %v, want %v", config.Subjects, want)
	}
	if config.Discard != jetstream.DiscardNew || config.MaxAge != 0 || config.MaxBytes != -1 || config.Storage != jetstream.FileStorage {
		t.Errorf("the stream could lose messages: %+v", config)
	}
	for i, one := range terms[:len(terms)-1] {
		if one.Refusal != nil || strings.HasPrefix(one.Floor.Store, "THEIRS") != (i == 4) {
			t.Errorf("name %d has terms %+v", i, one)
		}
	}
	wantRefusal(t, terms[len(terms)-1].Refusal, "wildcards")
}

func TestAnotherStreamIsUsedAsItIsOrRefused(t *testing.T) {
	r := newRig(t)
	js := r.js()
	for remedy, spoil := range map[string]func(*jetstream.StreamConfig){
		"":                 func(*jetstream.StreamConfig) {},
		"allow_batched":    func(c *jetstream.StreamConfig) { c.AllowBatchPublish = false },
		"source from it":   func(c *jetstream.StreamConfig) { c.Retention = jetstream.WorkQueuePolicy },
		"limits retention": func(c *jetstream.StreamConfig) { c.Retention = jetstream.InterestPolicy },
		"file storage":     func(c *jetstream.StreamConfig) { c.Storage = jetstream.MemoryStorage },
		"persist mode":     func(c *jetstream.StreamConfig) { c.PersistMode = jetstream.AsyncPersistMode },
		"no_ack":           func(c *jetstream.StreamConfig) { c.NoAck = true },
		"subject_transform": func(c *jetstream.StreamConfig) {
			c.SubjectTransform = &jetstream.SubjectTransformConfig{Source: ">", Destination: "in.>"}
		},
	} {
		config := jetstream.StreamConfig{Name: "THEIRS", Subjects: []string{"cards.>"}, AllowBatchPublish: true}
		spoil(&config)
		theirs := must(js.CreateStream(t.Context(), config))
		before := fmt.Sprint(theirs.CachedInfo().Config)
		r.client = connect(t, Settings{URL: r.server.URL()})
		d := r.place("run.1", 2)
		receipts, err := try(t.Context(), r.writer(), d)
		_, checked := r.client.Check(t.Context(), subject)
		if remedy == "" {
			check(t, errors.Join(err, checked, r.admit(subject).Refusal))
			if r.wantQueue(receipts, d); fmt.Sprint(must(theirs.Info(t.Context())).Config) != before {
				t.Error("their stream was edited")
			}
		} else {
			for _, err := range []error{err, checked, r.admit(subject).Refusal} {
				wantRefusal(t, err, "THEIRS", remedy)
			}
		}
		check(t, js.DeleteStream(t.Context(), "THEIRS"))
	}
	if _, err := js.Stream(t.Context(), "CHUTE"); !errors.Is(err, jetstream.ErrStreamNotFound) {
		t.Errorf("chute made a stream that it has no use for: %v", err)
	}
}

func TestAnUnfitStreamUnderChutesNameIsAnError(t *testing.T) {
	r := newRig(t)
	must(r.js().CreateStream(t.Context(), jetstream.StreamConfig{Name: "CHUTE", Subjects: []string{subject}}))
	for _, name := range []string{subject, "new.one"} {
		_, err := r.client.Admit(t.Context(), []Name{{Subject: name}})
		wantRefusal(t, err, "allow_batched")
	}
	_, err := r.client.Check(t.Context())
	wantRefusal(t, err, "allow_batched")
}

func TestClientsThatAddSubjectsAtOnceAllGetThem(t *testing.T) {
	r := newRig(t)
	var group errgroup.Group
	for i := range 3 {
		client := connect(t, Settings{URL: r.server.URL()})
		group.Go(func() error {
			for j := range 10 {
				d := delivery("run.1", 2, 10)
				d.Untried = true
				q := client.Queue(fmt.Sprintf("q.%d.%d", i, j))
				terms, err := client.Admit(t.Context(), []Name{{Subject: q.subject}})
				for errors.Is(err, errUnsettled) {
					terms, err = client.Admit(t.Context(), []Name{{Subject: q.subject}})
				}
				if err != nil {
					return err
				}
				d.Floor = terms[0].Floor
				if _, err := insist(t.Context(), q, d); err != nil {
					return err
				}
			}
			return nil
		})
	}
	check(t, group.Wait())
	if state := r.stream().CachedInfo().State; state.Msgs != 60 || state.NumSubjects != 30 {
		t.Errorf("the stream has %d messages on %d subjects", state.Msgs, state.NumSubjects)
	}
}

func TestAdmitNoticesChangesAndAnswersThroughAnOutage(t *testing.T) {
	r := newRig(t)
	d := r.place("run.1", 3)
	r.deliver(r.writer(), d)
	if floor := r.admit(subject).Floor; floor.Sequence != 3 || floor.Store != d.Floor.Store {
		t.Errorf("after 3 messages the floor is %+v", floor)
	}
	r.edit(func(c *jetstream.StreamConfig) { c.MaxMsgSize, c.Description = 500, "edited" })
	eventually(t, "the limit is seen", func() bool { return r.admit(subject).Room(d) < 500 })
	r.admit("new.one")
	if config := r.stream().CachedInfo().Config; config.Description != "edited" || config.MaxMsgSize != 500 {
		t.Errorf("adding a subject undid an edit: %+v", config)
	}
	r.recreate()
	eventually(t, "the new stream is seen", func() bool { return r.admit(subject).Floor.Store != d.Floor.Store })

	known := r.admit(subject)
	r.server.Stop()
	if got := r.admit("cards.other"); got != known || must(r.client.MaxPayload(t.Context())) != 1<<20 {
		t.Errorf("in an outage the terms are %+v, want %+v", got, known)
	}
	if _, err := r.client.Admit(t.Context(), []Name{{Subject: "unknown.one"}}); err == nil || isRefusal(err) {
		t.Errorf("for a new queue in an outage, got error %v", err)
	}
}

func TestMaxBytesFollowsTheSettingButDeletesNothing(t *testing.T) {
	r := newRig(t)
	limitWith := func(settings Settings) int64 {
		settings.URL = r.server.URL()
		r.client = connect(t, settings)
		r.admit(subject)
		return r.stream().CachedInfo().Config.MaxBytes
	}
	got := []int64{limitWith(Settings{MaxBytes: 50_000})}
	d := r.place("run.1", 100)
	receipts := r.deliver(r.writer(), d)
	r.edit(func(c *jetstream.StreamConfig) { c.MaxBytes = 70_000 })
	got = append(got, limitWith(Settings{MaxBytes: 50_000}), limitWith(Settings{MaxBytes: 1000}))
	wantText(t, errors.New(strings.Join(must(r.client.Check(t.Context())), "\n")), "max_bytes is not applied")
	got = append(got, limitWith(Settings{MaxBytes: 40_000}), limitWith(Settings{}))
	if want := []int64{50_000, 70_000, 70_000, 40_000, -1}; !slices.Equal(got, want) {
		t.Errorf("the limits were %v, want %v", got, want)
	}
	r.wantQueue(receipts, d)
}

func TestCheckChangesNothingAndWarnsOfLimits(t *testing.T) {
	r := newRig(t)
	if warnings := must(r.client.Check(t.Context(), subject)); len(warnings) > 0 || must(r.js().AccountInfo(t.Context())).Streams > 0 {
		t.Fatalf("got warnings %v, or a stream", warnings)
	}
	r.deliver(r.writer(), r.place("run.1", 9))
	r.edit(func(c *jetstream.StreamConfig) {
		c.MaxAge, c.Discard, c.MaxMsgs, c.MaxMsgsPerSubject = time.Hour, jetstream.DiscardOld, 10, 10
	})
	wantText(t, errors.New(strings.Join(must(r.client.Check(t.Context())), "\n")),
		"9 of its 10 messages", "max_age", "discard policy", "max_msgs_per_subject")
}

func TestAFullAccountPausesUntilThereIsRoom(t *testing.T) {
	quota := 100_000
	s := natstest.Start(t, func(o *server.Options) {
		check(t, o.ProcessConfigString(fmt.Sprintf("accounts: {A: {jetstream: {max_file: %d}, users: [{user: a}]}}\nno_auth_user: a", quota)))
	})
	r := &rig{TB: t, server: s, client: connect(t, Settings{URL: s.URL()})}
	_, err := connect(t, Settings{URL: s.URL(), MaxBytes: 1 << 20}).Admit(t.Context(), []Name{{Subject: subject}})
	wantRefusal(t, err, "lower nats.max_bytes")

	q, d := r.writer(), r.place("run.1", 2000)
	_, err = try(t.Context(), q, d)
	wantText(t, err, "store of NATS is full")
	wantText(t, errors.New(must(r.client.Space(t.Context()))), "account uses")
	r.restart(func() { quota *= 10 })
	r.wantQueue(r.deliver(q, tried(d)...), d)
}
