//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/natstest"
)

func TestPruneKeepsWhatIsUnreadUnfinishedOrNeeded(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database}, "A", "B")
		p.drop("1.csv", payments("A1", "A2", "B1"))
		p.drop("2.csv", payments("A3", "A4", "B2"))
		p.drop("3-bad.csv", "partner,id,amount\nB,B3,oops\n")
		p.drop("4-held.csv", payments("C1"))
		p.once(1)
		for partner, want := range map[string]int{"a": 2, "b": 3, "c": 1} {
			if got := strings.Count(p.must("runs", "list", "--json", "--partner", partner, "--file", ".CSV"), "\n"); got != want {
				t.Errorf("partner %s has %d runs, want %d", partner, got, want)
			}
		}
		first := p.run("1.csv").ID
		wantText(t, p.fails("prune"), "no `retain`")

		consumer, err := p.jetStream().CreateConsumer(t.Context(), "CHUTE", jetstream.ConsumerConfig{Durable: "books", FilterSubject: "q.A"})
		check(t, err)
		for range 4 {
			message, err := consumer.Next()
			check(t, err)
			check(t, message.DoubleAck(t.Context()))
		}
		p.top = "retain: 1ms"
		p.configure()
		wantText(t, p.must("prune", "--dry-run"), "Would delete", "Kept 1 old run", "q.B: not read by any consumer")
		p.wantStates("done", "done", "failed", "held")
		wantText(t, p.must("prune", "--json"), `"runs":1,`, `"deliveries":2,`, `"messages":3,`)
		p.wantStates("done", "failed", "held")
		wantText(t, p.fails("runs", "show", first), "was pruned")

		p.drop("copy.csv", payments("A1", "A2", "B1"))
		p.drop("1.csv", payments("A1", "A2", "B1", "A9"))
		p.drop("5.csv", payments("A5", "B5"))
		p.once(1)
		wantText(t, p.run("copy.csv").Error, "the same bytes came in run "+first)
		wantText(t, p.run("1.csv").Error, "--start 4")
		wantList(t, "the queue", idsIn(natstest.ReadAll(t, p.natsURL(), "q.A")), []string{"A4", "A5"})
		p.wantIDs("q.B", "B1", "B2", "B5")

		p.start().await("pruned", `"runs":2`)
		p.route("C", "")
		p.must("runs", "retry", p.run("4-held.csv").ID)
		p.wantIDs("q.C", "C1")
	})
}
