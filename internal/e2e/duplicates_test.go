//go:build unix

package e2e

import (
	"regexp"
	"testing"
)

func TestSameBytesTwiceAreSentOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database}, "A", "B")
		p.drop("1.csv", payments("A1", "B1"))
		p.drop("2.csv", payments("A1", "B1"))
		p.once(0)
		p.drop("1.csv", payments("A1", "B1"))
		p.once(0)
		runs := p.wantStates("done", "duplicate", "duplicate")
		wantText(t, runs[2].Error, runs[0].ID)
		p.must("runs", "retry", runs[1].ID)
		p.wantStates("done", "duplicate", "duplicate")
		p.wantIDs("q.A", "A1")
		p.wantIDs("q.B", "B1")
	})
}

func TestDuplicatesThatAreWanted(t *testing.T) {
	t.Parallel()
	for _, window := range []string{"allow", "1ms"} {
		t.Run(window, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, setup{flow: "duplicates: " + window}, "A")
			for range 2 {
				p.drop("a.csv", payments("A1"))
				p.once(0)
			}
			p.wantIDs("q.A", "A1", "A1")
		})
	}
}

func TestEmptyAndFailedFilesClaimNothing(t *testing.T) {
	t.Parallel()
	const european = "partner,id,amount,day\nA,A1,1,30/01/2026\n"
	p := newProject(t, setup{}, "A")
	p.drop("1.csv", payments())
	p.drop("2.csv", payments())
	p.drop("3.csv", european)
	p.once(1)
	p.write("schemas/payment.yaml", `{format: csv, fields: {partner: string, id: string, day: {type: date, format: "%d/%m/%Y"}}}`)
	p.drop("4.csv", european)
	p.once(0)
	p.must("runs", "retry", p.wantStates("done", "done", "failed", "done")[2].ID)
	p.wantStates("done", "done", "duplicate", "done")
	p.wantIDs("q.A", "A1")
}

func TestCopyOfADismissedFileIsSent(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{}, "A")
	p.drop("1.csv", payments("A1", "N1"))
	p.once(1)
	p.must("runs", "dismiss", p.run("1.csv").ID)
	p.route("N", "")
	p.drop("2.csv", payments("A1", "N1"))
	p.once(0)
	p.wantStates("dismissed", "done")
	p.wantIDs("q.A", "A1")
	p.wantIDs("q.N", "N1")
}

var retryAdvice = regexp.MustCompile(`chute runs retry (\w+) --start (\d+)`)

// followAdvice runs the retry that a held run suggests.
func (p *project) followAdvice(held run) *process {
	p.Helper()
	words := retryAdvice.FindStringSubmatch(held.Error)
	if words == nil {
		p.Fatalf("no advice in: %s", held.Error)
	}
	return p.chute("runs", "retry", words[1], "--start", words[2])
}

// arrives drops a.csv, and wants --once to exit with the given code.
func (p *project) arrives(content string, code int) {
	p.Helper()
	p.drop("a.csv", content)
	p.once(code)
}

func TestGrownFile(t *testing.T) {
	t.Parallel()
	short, longer, longest := payments("A1", "A2"), payments("A1", "A2", "A3"), payments("A1", "A2", "A3", "A4")
	for name, c := range map[string]struct {
		flow string
		test func(*project)
	}{
		"is held, and says how to send the rest": {"", func(p *project) {
			p.arrives(short, 0)
			p.arrives(longer, 1)
			held := p.run("a.csv")
			p.fails("runs", "retry", held.ID)
			wantText(p, p.fails("runs", "retry", held.ID, "--start", "9"), "no record 9")
			p.wantIDs("q.A", "A1", "A2")
			p.followAdvice(held).exits(0)
			p.wantIDs("q.A", "A1", "A2", "A3")
		}},
		"rest": {"grown: rest", func(p *project) {
			p.arrives(short, 0)
			p.arrives(longer, 0)
			p.arrives(longest, 0)
			p.arrives(longest, 0)
			p.wantIDs("q.A", "A1", "A2", "A3", "A4")
		}},
		"all": {"grown: all", func(p *project) {
			p.arrives(short, 0)
			p.arrives(longer, 0)
			p.wantIDs("q.A", "A1", "A2", "A1", "A2", "A3")
		}},
		"cut in the middle of a line": {"grown: rest", func(p *project) {
			p.arrives(short+"A,A3,1", 0)
			p.arrives(short+"A,A3,100\nA,A4,1\n", 1)
			held := p.run("a.csv")
			wantText(p, held.Error, "middle of a line", "record 3")
			p.followAdvice(held).exits(0)
			p.wantIDs("q.A", "A1", "A2", "A3", "A4")
		}},
		"while it was held": {"grown: rest", func(p *project) {
			p.arrives(payments("N1"), 1)
			p.arrives(payments("N1", "N2"), 1)
			p.route("N", "")
			p.once(0)
			p.wantIDs("q.N", "N1", "N2")
		}},
		"twice, with the older sent first": {"", func(p *project) {
			p.arrives(short, 0)
			p.arrives(longer, 1)
			p.arrives(longest, 1)
			runs := p.runs()
			p.followAdvice(runs[1]).exits(0)
			p.followAdvice(runs[2]).exits(1) // that advice is out of date
			p.followAdvice(p.runs()[2]).exits(0)
			p.wantIDs("q.A", "A1", "A2", "A3", "A4")
		}},
		"twice, with the newer sent first": {"", func(p *project) {
			p.arrives(short, 0)
			p.arrives(longer, 1)
			p.arrives(longest, 1)
			runs := p.runs()
			p.followAdvice(runs[2]).exits(0)
			wantText(p, p.followAdvice(runs[1]).exits(1).out.String(), "dismiss this run")
			p.wantIDs("q.A", "A1", "A2", "A3", "A4")
		}},
		"after a retry of the first that failed": {"grown: rest", func(p *project) {
			p.arrives(payments("A1", "A2", "N1"), 1)
			p.write("schemas/payment.yaml", "{format: csv, fields: {partner: string, absent: string}}")
			p.fails("runs", "retry", p.run("a.csv").ID)
			p.write("schemas/payment.yaml", paymentSchema)
			p.arrives(payments("A1", "A2", "N1", "A3"), 0)
			p.wantIDs("q.A", "A1", "A2", "A3")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.test(newProject(t, setup{flow: c.flow}, "A"))
		})
	}
}
