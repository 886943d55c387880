package project

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
)

// barLoops keeps each flow from the destinations whose files would come back to
// it. One flow's files may well feed another.
func (p *Project) barLoops() error {
	var errs []error
	for _, f := range p.Flows {
		for name, known := range f.Destinations {
			// Routes can change at any time, so for them all that routes could do counts.
			taker := p.leadsBack(name, f, name != f.Destination, map[*Flow]bool{})
			if taker == nil {
				continue
			}
			known.Barred = fmt.Sprintf("flow %s would take the files of destination %s, so they could go round for ever; "+
				"change the destination's `to` or `name`, or the trigger's `match`", taker.Name, name)
			if f.Destinations[name] = known; name == f.Destination {
				errs = append(errs, definition.At(errors.New(known.Barred), f.Name, "destination"))
			}
		}
	}
	return errors.Join(errs...)
}

// leadsBack returns a flow that takes a destination's files, and from which files can reach home.
func (p *Project) leadsBack(name string, home *Flow, byRoutes bool, seen map[*Flow]bool) *Flow {
	for _, taker := range p.Flows {
		if p.takesFrom(taker, p.Destinations[name]) && p.reaches(taker, home, byRoutes, seen) {
			return taker
		}
	}
	return nil
}

func (p *Project) reaches(from, home *Flow, byRoutes bool, seen map[*Flow]bool) bool {
	if from == home || seen[from] {
		return from == home
	}
	seen[from] = true
	for name := range p.Destinations {
		if (name == from.Destination || byRoutes && from.Lookup != nil) && p.leadsBack(name, home, byRoutes, seen) != nil {
			return true
		}
	}
	return slices.ContainsFunc(p.Flows, func(next *Flow) bool { return movesTo(from, next) && p.reaches(next, home, byRoutes, seen) })
}

// takesFrom counts the folder of a destination's errors too.
func (p *Project) takesFrom(f *Flow, d *Destination) bool {
	return slices.ContainsFunc([]*Destination{d, p.Destinations[d.Errors]}, func(d *Destination) bool {
		if d == nil || !d.IsFolder() {
			return false
		}
		name, _ := runctx.ParseTemplate(cmp.Or(d.Name, "{any}")) // it has been checked
		return slices.ContainsFunc(f.Triggers, func(t Trigger) bool { return t.TakesFrom(d.Dir(), d.URL(), name) })
	})
}

func movesTo(from, to *Flow) bool {
	return slices.ContainsFunc(from.Triggers, func(mover Trigger) bool {
		return slices.ContainsFunc(to.Triggers, func(taker Trigger) bool { return mover.MovesTo(taker.Settings) })
	})
}
