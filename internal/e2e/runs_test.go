//go:build unix

package e2e

import (
	"encoding/json"
	"slices"
	"strings"
)

// run is what runs list and runs show print.
type run struct {
	ID, File, State, Error, SHA256, Report string
	Records, Rejected                      int
	Deliveries                             []delivery
	Holds                                  []struct{ Partner, Kind, Reason string }
	Errors                                 []fault
}

type delivery struct {
	State, Partner, Queue                       string
	Read, Filtered, Rejected, Written, Messages int
}

type fault struct {
	Line         int
	Field, Value string
}

// runs lists the runs, oldest first.
func (p *project) runs() (runs []run) {
	p.Helper()
	for line := range strings.Lines(p.must("runs", "list", "--json")) {
		var one run
		check(p, json.Unmarshal([]byte(line), &one))
		runs = append(runs, one)
	}
	slices.Reverse(runs)
	return runs
}

// run shows the newest run of a file.
func (p *project) run(file string) (shown run) {
	p.Helper()
	for _, one := range slices.Backward(p.runs()) {
		if one.File == file {
			check(p, json.Unmarshal([]byte(p.must("runs", "show", one.ID, "--json")), &shown))
			return shown
		}
	}
	p.Fatalf("%s has no run", file)
	return shown
}

// wantStates wants exactly these runs, oldest first, and returns them.
func (p *project) wantStates(want ...string) []run {
	p.Helper()
	runs := p.runs()
	var states []string
	for i, one := range runs {
		if i < len(want) && one.State != want[i] && !p.Failed() {
			p.Errorf("%s is %s: %s", one.File, one.State, one.Error)
		}
		states = append(states, one.State)
	}
	if !slices.Equal(states, want) && len(runs) < 20 {
		p.Logf("the runs: %+v", runs)
	}
	wantList(p, "the list of states", states, want)
	return runs
}

// wantAllDone wants count runs that are done, and nothing left in the inbox.
func (p *project) wantAllDone(count int) []run {
	p.Helper()
	wantList(p, "the inbox", p.list("inbox"), nil)
	return p.wantStates(slices.Repeat([]string{"done"}, count)...)
}

// atRest reports whether the inbox is empty and no run is working.
func (p *project) atRest() bool {
	return len(p.list("inbox")) == 0 && len(p.column("SELECT id FROM chute_runs WHERE state = 'working' AND state <> 'done' LIMIT 1")) == 0
}

func (p *project) awaitRest() {
	p.Helper()
	eventually(p, "the work to end", p.atRest)
}
