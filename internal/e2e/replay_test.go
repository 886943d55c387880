//go:build unix

package e2e

import (
	"testing"
)

func TestReplaySendsOnlyWhatIsChosenAndOnlyWhenTold(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database, flow: "totals: [amount]"}, "A", "B")
		p.route("A", "name, queue", "copy", "q.copies")
		file := payments("A1", "B1", "A2", "C1")
		p.drop("a.csv", file)
		p.once(1)
		id := p.run("a.csv").ID

		wantText(t, p.chute("runs", "replay", id).exits(2).log.String(), "--partner", "--all")
		wantText(t, p.fails("runs", "replay", id, "--partner", "C"), "has sent nothing of partner")
		wantText(t, p.fails("runs", "replay", id, "--route", "cpy"), "copy")
		wantText(t, p.must("runs", "replay", id, "--route", "copy"), "q.copies", "2 read, 2 written", "--yes")
		p.wantStates("held")

		p.must("runs", "replay", id, "--route", "copy", "--yes")
		p.start()
		p.must("runs", "replay", id, "--partner", "b", "--yes")
		p.wantStates("held", "done", "done")
		p.wantIDs("q.A", "A1", "A2")
		p.wantIDs("q.B", "B1", "B1")
		p.wantIDs("q.copies", "A1", "A2", "A1", "A2")
		var marks []string
		for _, message := range p.queue("q.copies") {
			marks = append(marks, message.Header.Get("Chute-Replay-Of"))
		}
		wantList(t, "the marks", marks, []string{"", "", id, id})

		// The original still has the claim, and its held partner still goes once.
		p.route("C", "")
		p.must("runs", "retry", id)
		p.drop("b.csv", file)
		p.running.await("run duplicate", id)
		p.wantIDs("q.C", "C1")
	})
}

func TestReplayOfAGrownFileKeepsToItsRest(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{flow: "grown: rest"}, "A")
	for _, ids := range [][]string{{"A1"}, {"A1", "A2"}} {
		p.drop("a.csv", payments(ids...))
		p.once(0)
	}
	runs := p.runs()
	p.must("runs", "replay", runs[1].ID, "--all", "--yes")
	p.must("runs", "replay", runs[0].ID, "--all", "--yes")
	p.drop("a.csv", payments("A1", "A2", "A3"))
	p.once(0)
	p.wantIDs("q.A", "A1", "A2", "A2", "A1", "A3")
}
