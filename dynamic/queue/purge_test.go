package queue

import (
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/dynamic"
)

// aged is a queue of ten messages, all of them due.
type aged struct {
	*rig
	Expiry
}

func newAged(t *testing.T) *aged {
	a := &aged{rig: newRig(t)}
	receipts := a.deliver(a.writer(), a.place("A.1", 6), a.place("B.1", 4))
	a.Expiry = Expiry{Before: time.Now().Add(time.Hour), Ends: map[string]dynamic.Receipt{subject: receipts[1]}}
	return a
}

// read makes a consumer, and has it acknowledge some messages.
func (a *aged) read(n int, config jetstream.ConsumerConfig) jetstream.Consumer {
	consumer := must(a.stream().CreateConsumer(a.Context(), config))
	a.acknowledge(consumer, n)
	return consumer
}

func (a *aged) acknowledge(consumer jetstream.Consumer, n int) {
	for range n {
		check(a, must(consumer.Next()).DoubleAck(a.Context()))
	}
}

// want purges, and checks the count, which a dry run must foretell, and who holds the rest back.
func (a *aged) want(messages uint64, unreadBy string) {
	a.Helper()
	var dry, wet uint64
	var by string
	for _, purge := range must(a.client.PlanPurges(a.Context(), a.Expiry)) {
		dry += must(a.client.Purge(a.Context(), purge, true))
		wet += must(a.client.Purge(a.Context(), purge, false))
		by += purge.UnreadBy
	}
	if dry != messages || wet != messages || by != unreadBy {
		a.Fatalf("%d messages were to go and %d went, with the rest unread by %q; want %d and %q", dry, wet, by, messages, unreadBy)
	}
}

func TestPurgeFollowsTheSlowestConsumerAndKeepsTheLastMessage(t *testing.T) {
	a := newAged(t)
	a.want(0, NoReader)
	a.read(0, jetstream.ConsumerConfig{Durable: "other", FilterSubject: "cards.other"})
	a.want(0, NoReader)
	a.read(10, jetstream.ConsumerConfig{Durable: "quick", FilterSubjects: []string{"cards.*", "x"}})
	slow := a.read(1, jetstream.ConsumerConfig{Durable: "slow"})
	a.want(0, "consumer slow")
	a.acknowledge(slow, 3)
	skipped := must(slow.Next())
	a.acknowledge(slow, 5)
	a.want(3, "consumer slow")
	check(t, skipped.DoubleAck(t.Context()))
	a.want(6, "")
	a.want(0, "")

	next := a.writer()
	if must(next.Lost(t.Context(), a.Ends[subject])) {
		t.Fatal("the purge looks like a lost tail")
	}
	a.deliver(next, tried(a.place("C.1", 2))...)
}

func TestPurgeTrustsOnlyLastingConsumersThatSawEveryMessage(t *testing.T) {
	a := newAged(t)
	a.read(10, jetstream.ConsumerConfig{InactiveThreshold: time.Hour})
	a.read(5, jetstream.ConsumerConfig{Durable: "late", DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: 6})
	a.read(0, jetstream.ConsumerConfig{Durable: "new", DeliverPolicy: jetstream.DeliverNewPolicy})
	a.read(1, jetstream.ConsumerConfig{Durable: "last", DeliverPolicy: jetstream.DeliverLastPolicy})
	careless := a.read(0, jetstream.ConsumerConfig{Durable: "careless", AckPolicy: jetstream.AckNonePolicy})
	for range 10 {
		must(careless.Next())
	}
	a.want(0, NoReader)
	a.read(10, jetstream.ConsumerConfig{Durable: "all"})
	a.want(9, "")
}

func TestPurgeKeepsWhatAConsumerGaveUpOn(t *testing.T) {
	for _, tries := range []int{1, 2} {
		a := newAged(t)
		consumer := a.read(0, jetstream.ConsumerConfig{Durable: "c", MaxDeliver: tries, MaxAckPending: 1})
		for range tries {
			check(t, must(consumer.Next()).Nak())
		}
		a.acknowledge(consumer, 9)
		if floor := must(consumer.Info(t.Context())).AckFloor.Stream; floor != 10 {
			t.Fatalf("the floor is %d, so this shows nothing", floor)
		}
		a.want(0, "consumer c, whose max_deliver may have dropped a message")
	}
}

func TestPurgeWaitsForStreamsThatCopy(t *testing.T) {
	a := newAged(t)
	copying := func(config jetstream.StreamConfig, messages uint64) {
		copied := must(a.js().CreateOrUpdateStream(t.Context(), config))
		eventually(t, "it has copied", func() bool { return must(copied.Info(t.Context())).State.LastSeq == messages })
	}
	copying(jetstream.StreamConfig{Name: "OTHER", Sources: []*jetstream.StreamSource{{Name: "CHUTE", FilterSubject: "cards.other"}}}, 0)
	a.want(0, NoReader)
	copying(jetstream.StreamConfig{Name: "MIRROR", Mirror: &jetstream.StreamSource{Name: "CHUTE"}}, 10)
	copying(jetstream.StreamConfig{
		Name: "WORK", Retention: jetstream.WorkQueuePolicy, MaxMsgs: 4, Discard: jetstream.DiscardNew, Sources: []*jetstream.StreamSource{{Name: "CHUTE"}},
	}, 4)
	a.want(3, "stream WORK")
	check(t, a.js().DeleteStream(t.Context(), "WORK"))
	a.want(6, "")
}

func TestPurgeKeepsYoungMessagesAndOneBeforeThem(t *testing.T) {
	a := newAged(t)
	a.Before = time.Now()
	a.Ends[subject] = a.deliver(a.writer(), a.place("C.1", 5))[0]
	a.read(15, jetstream.ConsumerConfig{Durable: "c"})
	a.want(9, "")
}

func TestPurgeLeavesNoUnfinishedDeliveryInDoubt(t *testing.T) {
	a := newAged(t)
	waiting := delivery("W.1", 2, 40)
	waiting.Floor = a.admit("cards.empty").Floor
	a.Ends[subject] = a.deliver(a.writer(), a.place("C.1", 5))[0]
	partial := a.place("D.1", 5)
	a.deliverPart(partial, 3)
	a.read(15, jetstream.ConsumerConfig{Durable: "c", FilterSubject: subject})

	a.Preparing = time.Now().Add(-time.Minute)
	a.want(0, "")
	a.Preparing, a.Floors = time.Time{}, []dynamic.Mark{waiting.Floor, partial.Floor, {Store: "another"}}
	a.want(9, "")
	a.deliver(a.client.Queue("cards.empty"), waiting)
	a.Floors = a.Floors[1:]
	a.want(5, "")
	a.deliver(a.writer(), tried(partial)...)
}

func TestPurgeLeavesAloneWhatTheLedgerDoesNotAgreeWith(t *testing.T) {
	a := newAged(t)
	a.read(10, jetstream.ConsumerConfig{Durable: "c"})
	end := a.Ends[subject]
	a.Ends[subject] = dynamic.Receipt{ID: "LOST.1", Count: 2, Store: end.Store, First: 11, Last: 12}
	a.want(0, "")

	a.Ends[subject] = end
	planned := must(a.client.PlanPurges(t.Context(), a.Expiry))[0]
	config := a.stream().CachedInfo().Config
	check(t, a.js().DeleteStream(t.Context(), "CHUTE"))
	must(a.js().CreateStream(t.Context(), config))
	must(a.js().Publish(t.Context(), subject, nil))
	if gone := must(a.client.Purge(t.Context(), planned, false)); gone != 0 {
		t.Fatalf("%d messages of a new stream were purged", gone)
	}
}

func TestPurgeTakesReadReceiptsAndNothingOfOtherStreams(t *testing.T) {
	a := newAged(t)
	for name, subject := range map[string]string{"CHUTE_RUNS": "chute.runs.cards", "THEIRS": "theirs"} {
		stream := must(a.js().CreateStream(t.Context(), jetstream.StreamConfig{Name: name, Subjects: []string{subject}, AllowBatchPublish: true}))
		if name == "THEIRS" {
			d := delivery("T.1", 5, 40)
			d.Floor, d.Untried = must(a.client.Admit(t.Context(), []Name{{Subject: subject}}))[0].Floor, true
			a.Ends[subject] = a.deliver(a.client.Queue(subject), d)[0]
		}
		for i := range 5 {
			must(a.js().Publish(t.Context(), subject, fmt.Append(nil, i)))
		}
		a.acknowledge(must(stream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "c"})), 4)
	}
	a.want(0, NoReader)
	a.Flows = []string{"cards"}
	a.want(4, NoReader+"consumer c")
}
