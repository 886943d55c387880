package daemon

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/chute/chute/internal/ledger"
)

func cluster(daemons, flows, triggersEach int) (members []ledger.Member) {
	var duties []ledger.Duty
	for f := range flows {
		flow := fmt.Sprint("flow ", f)
		duties = append(duties, ledger.Duty{Kind: flowDuty, Name: flow})
		for i := range triggersEach {
			duties = append(duties, ledger.Duty{Kind: triggerDuty, Name: fmt.Sprint("trigger ", f, " ", i), Near: flow, Rank: i + 1})
		}
	}
	for d := range daemons {
		members = append(members, ledger.Member{ID: fmt.Sprint(d), Profile: ledger.Profile{Host: fmt.Sprint("host", d), Duties: duties}})
	}
	return members
}

func TestEachKindOfDutyIsSpreadEvenly(t *testing.T) {
	for daemons := 1; daemons <= 7; daemons++ {
		for _, shape := range [][2]int{{1, 1}, {1, 300}, {300, 1}, {4, 1}, {10, 31}} {
			members := cluster(daemons, shape[0], shape[1])
			holders := assign(members)
			for _, kind := range []string{flowDuty, triggerDuty} {
				loads := map[string]int{}
				for _, member := range members {
					loads[member.ID] = 0
				}
				for _, duty := range members[0].Duties {
					if duty.Kind == kind {
						loads[holders[duty.Name]]++
					}
				}
				if counts := slices.Collect(maps.Values(loads)); len(counts) != daemons || slices.Max(counts) > slices.Min(counts)+1 {
					t.Errorf("%d daemons share the %ss of %v as %v", daemons, kind, shape, loads)
				}
			}
			for _, duty := range members[0].Duties {
				if duty.Rank == 1 && holders[duty.Name] != holders[duty.Near] {
					t.Errorf("with %d daemons and %v, %s is away from its flow", daemons, shape, duty.Name)
				}
			}
		}
	}
}

func TestLittleMovesWhenADaemonGoes(t *testing.T) {
	members := cluster(5, 300, 1)
	before, after, moved := assign(members), assign(members[:4]), 0
	for name, holder := range before {
		if holder != members[4].ID && after[name] != holder {
			moved++
		}
	}
	if moved > len(before)/10 {
		t.Errorf("%d of %d duties moved between the daemons that stayed", moved, len(before))
	}
}

func TestADutyGoesOnlyToADaemonThatHasIt(t *testing.T) {
	members := cluster(3, 9, 1)
	members[0].Duties, members[1].Duties = nil, members[1].Duties[:2]
	for name, holder := range assign(members) {
		if holder == "0" || holder == "1" && name != "flow 0" && name != "trigger 0 0" {
			t.Errorf("%s went to daemon %s", name, holder)
		}
	}
}
