package ledger

import (
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/internal/testkit/pgtest"
)

func TestRecovery(t *testing.T) {
	pgtest.OnBoth(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		for name, test := range map[string]func(*book){
			"a recovered delivery keeps its start":            recoveredStart,
			"a retry numbers past the lost deliveries":        highNumbers,
			"a recovered failure keeps its place":             recoveredFailure,
			"files taken since come after the recovered runs": laterFiles,
		} {
			t.Run(name, func(t *testing.T) { test(open(t, newDatabase(t))) })
		}
	})
}

// lostReceipt is of a run that the ledger never knew.
func lostReceipt(state State, lines ...ReceiptLine) Receipt {
	return Receipt{ID: ulid.Make().String(), Number: 1, Flow: "f", State: state, File: "a.csv", SHA256: "lost", Started: Now(), Finished: Now(), Deliveries: lines}
}

func (b *book) recover(gap Gap) {
	_, err := b.Recover(b.Context(), gap, false)
	b.must(err)
}

func recoveredStart(b *book) {
	receipt := lostReceipt(Done, ReceiptLine{Number: 1, State: Done, PartnerKey: "a", Start: 101})
	b.recover(Gap{Receipts: []Receipt{receipt}})
	deliveries, err := b.Deliveries(b.Context(), b.fresh(Run{ID: receipt.ID}))
	if b.must(err); deliveries[0].Start != 101 {
		b.Fatalf("a replay would begin at record %d, want 101", deliveries[0].Start)
	}
}

func recoveredFailure(b *book) {
	b.rules.Strict = true
	receipt := lostReceipt(Failed)
	b.recover(Gap{Receipts: []Receipt{receipt}, Strict: map[string]bool{"f": true}})
	later := b.take("x", time.Now())
	b.place(later, send(later, "a"))
	b.want(later, Held)
	b.must(b.Dismiss(b.Context(), b.fresh(Run{ID: receipt.ID})))
	if blocked, err := b.Blocked(b.Context(), "f", "a"); blocked || err != nil {
		b.Fatalf("still blocked after the dismissal: %v", err)
	}
}

func laterFiles(b *book) {
	receipt := lostReceipt(Done, ReceiptLine{Number: 1, State: Done, PartnerKey: "a"})
	unaware := b.take("x", time.Now().Add(-time.Second))
	b.must(b.MarkBehind(b.Context(), "a failover"))
	aware := b.take("y", time.Now().Add(time.Second))
	stray := Run{ID: ulid.Make().String(), Flow: "f", File: "b.csv", SHA256: "stray", Started: Now()}
	b.recover(Gap{Receipts: []Receipt{receipt}, Strays: []Run{stray}})
	next := b.take("z", time.Now())
	last := int64(0)
	for i, run := range []Run{{ID: receipt.ID}, unaware, stray, aware, next} {
		if run = b.fresh(run); run.Seq <= last {
			b.Fatalf("run %d is out of order", i)
		}
		last = run.Seq
	}
	b.want(unaware, Held)
	b.want(aware, Working)
	if earlier, _, err := b.Namesake(b.Context(), b.fresh(aware), false); earlier.ID != receipt.ID {
		b.Fatalf("a file that has grown would not be compared with the recovered one: %v", err)
	}
}

func highNumbers(b *book) {
	run := b.take("x", time.Now())
	b.place(run, hold("a"))
	b.recover(Gap{})
	b.must(b.Retry(b.Context(), run, 0))
	run = b.fresh(run)
	lost, err := b.LostNumbers(b.Context(), run)
	b.must(err)
	first, second := send(run, "a"), send(run, "b")
	first.Deliveries[0].Number, second.Deliveries[0].Number = lost+1, lost+2
	b.place(run, first, second)
	shown, err := b.Whereabouts(b.Context(), []Run{run}, 1)
	if b.must(err); lost < 1e12 || len(shown[run.Seq]) != 1 {
		b.Fatalf("numbers go on from %d, and the first delivery is shown as %v", lost, shown)
	}
	if lost, err := b.LostNumbers(b.Context(), b.take("y", time.Now().Add(time.Second))); lost != 0 || err != nil {
		b.Fatalf("a run from after the recovery goes on from %d: %v", lost, err)
	}
}
