package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

// activity is one box of a run's diagram.
type activity struct {
	Name  string       `json:"name"`
	State ledger.State `json:"state"` // or idle, if nothing came as far
	Count int64        `json:"count"`
	Unit  string       `json:"unit"`
	Using []string     `json:"using,omitempty"`
	Notes []string     `json:"notes,omitempty"`
}

const idle ledger.State = "idle"

func (a *activity) use(name string) {
	const most = 3
	switch name = record.Safe(name); {
	case name == "" || slices.Contains(a.Using, name) || len(a.Using) > most:
	case len(a.Using) == most:
		a.Using = append(a.Using, "and more")
	default:
		a.Using = append(a.Using, name)
	}
}

func (a *activity) note(n int64, noun, what string) {
	if n > 0 {
		a.Notes = append(a.Notes, strings.TrimSpace(count(n, noun)+" "+what))
	}
}

// activitiesOf counts a run's way through the eight activities.
func activitiesOf(run desk.RunView, refused bool) []activity {
	all := []activity{
		{Name: "Trigger", Unit: "file", Count: 1},
		{Name: "Source schema", Unit: "record", Count: run.Records},
		{Name: "Repeater", Unit: "clone"},
		{Name: "Lookup", Unit: "partner"},
		{Name: "Context", Unit: "override"},
		{Name: "Mapping", Unit: "record"},
		{Name: "Target schema", Unit: "record"},
		{Name: "Destination", Unit: "message"},
	}
	trigger, source, repeater, lookup, mapping, destination := &all[0], &all[1], &all[2], &all[3], &all[5], &all[7]
	trigger.use(size(run.Size))
	source.use(run.Schema)
	delivered := countDeliveries(all, run)
	for i := range all {
		if all[i].State = idle; i == 0 || i == 1 && run.Schema != "" || delivered {
			all[i].State = ledger.Done
		}
	}
	held := map[*activity]int64{}
	for _, hold := range run.Holds {
		switch hold.Kind {
		case ledger.HoldFailed:
		case ledger.HoldRoute:
			held[lookup]++
			lookup.Count++
			lookup.use(hold.Partner)
		default:
			held[destination]++
		}
	}
	if held[lookup] > 0 && run.Records > 0 {
		repeater.State = ledger.Done
	}
	for at, partners := range held {
		at.State = ledger.Held
		at.note(partners, "partner", "held")
	}
	faults := map[*activity]int64{}
	for _, fault := range run.Errors {
		if fault.Route == "" && !refused {
			faults[source]++
		} else if !refused {
			faults[mapping]++
		}
	}
	for at, n := range faults {
		if at.note(n, "error", ""); run.State == ledger.Failed {
			at.State = ledger.Failed
		}
	}
	switch {
	case refused:
		trigger.State, source.State, trigger.Notes = ledger.Failed, idle, []string{"not unwrapped"}
	case run.State == ledger.Duplicate:
		destination.State, destination.Notes = ledger.Duplicate, []string{"had it before"}
	case run.Todo:
		source.State = ledger.Working
	case run.Pending > 0:
		destination.State = ledger.Working
	}
	for i := range all {
		all[i].Unit = plural(all[i].Count, all[i].Unit)
	}
	return all
}

// countDeliveries fills in the activities from the third on, and reports whether anything came as far.
func countDeliveries(all []activity, run desk.RunView) bool {
	repeater, lookup, context, mapping, target, destination := &all[2], &all[3], &all[4], &all[5], &all[6], &all[7]
	partners := map[string]bool{}
	var filtered, rejected, waiting int64
	// Files and tables take records, so a run that has any counts records throughout.
	inRecords := slices.ContainsFunc(run.Deliveries, func(d desk.DeliveryView) bool { return d.Destination != "" })
	if inRecords {
		destination.Unit = "record"
	}
	for _, d := range run.Deliveries {
		if d.State == ledger.Replaced || d.State == ledger.Duplicate || d.OfErrors {
			continue
		}
		repeater.Count, partners[d.PartnerKey+d.Partner] = repeater.Count+1, true
		lookup.use(d.Partner)
		for _, s := range settingsOf(d) {
			if s.SetBy != "flow" && s.Name != "condition" {
				context.Count++
				context.use(d.Route.Label())
			}
		}
		mapping.use(d.Mapping)
		target.use(d.TargetSchema)
		destination.use(cmp.Or(d.Queue, d.Destination))
		mapping.Count, target.Count, filtered, rejected = mapping.Count+d.Read, target.Count+d.Written, filtered+d.Filtered, rejected+d.Rejected
		size := d.Messages
		if inRecords {
			size = d.Written
		}
		if d.State == ledger.Done {
			destination.Count += size
		} else {
			waiting += size
		}
	}
	lookup.Count = int64(len(partners))
	mapping.note(filtered, "record", "filtered")
	mapping.note(rejected, "record", "rejected")
	destination.note(waiting, destination.Unit, "unsent")
	return repeater.Count > 0
}
