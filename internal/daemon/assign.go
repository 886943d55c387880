package daemon

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/chute/chute/internal/ledger"
)

// assign gives each duty to one of the members that can do it. Every daemon
// comes to the same answer, which is as even as can be for each kind of duty,
// and changes little when a member comes or goes.
func assign(members []ledger.Member) (holders map[string]string) {
	duties, able, ofKind := map[string]ledger.Duty{}, map[string][]ledger.Member{}, map[string]int{}
	offering := 0
	for _, member := range members {
		offering += min(1, len(member.Duties))
		for _, duty := range member.Duties {
			if able[duty.Name] = append(able[duty.Name], member); len(able[duty.Name]) == 1 {
				duties[duty.Name] = duty
				ofKind[duty.Kind]++
			}
		}
	}
	type share struct{ kind, member string }
	holders, load, aboveEven := map[string]string{}, map[share]int{}, map[string]int{}
	for _, duty := range slices.SortedFunc(maps.Values(duties), compareDuties) {
		even, spare := ofKind[duty.Kind]/offering, ofKind[duty.Kind]%offering-aboveEven[duty.Kind]
		burden := func(m ledger.Member) int {
			has := load[share{duty.Kind, m.ID}]
			switch {
			case has > even || has == even && spare <= 0:
				return 2 + has
			case m.ID != holders[duty.Near]:
				return 1
			}
			return 0
		}
		chosen := slices.MinFunc(able[duty.Name], func(a, b ledger.Member) int {
			return cmp.Or(cmp.Compare(burden(a), burden(b)), cmp.Compare(affinity(a, duty), affinity(b, duty)))
		})
		own := share{duty.Kind, chosen.ID}
		if load[own]++; load[own] == even+1 {
			aboveEven[duty.Kind]++
		}
		holders[duty.Name] = chosen.ID
	}
	return holders
}

// compareDuties puts a duty before those that would be near it.
func compareDuties(a, b ledger.Duty) int {
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Name, b.Name))
}

// affinity is the same after a restart, so a daemon gets back the work that it had.
func affinity(m ledger.Member, duty ledger.Duty) uint64 {
	return xxhash.Sum64String(m.Host + "\x00" + m.DataDir + "\x00" + duty.Name)
}
