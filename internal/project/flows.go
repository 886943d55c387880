package project

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/expect"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/sqldb"
	"github.com/chute/chute/trigger"
)

// Flow is a flow with its triggers.
type Flow struct {
	*flow.Flow
	Triggers []Trigger
	Expect   []expect.Rule
	// QueryDatabase is where the users' own lookup query runs.
	QueryDatabase sqldb.Address
}

// PartnerGiven reports whether every trigger names the partner.
func (f *Flow) PartnerGiven() bool {
	return !slices.ContainsFunc(f.Triggers, func(t Trigger) bool { return t.Partner == "" })
}

// UsesTable reports whether the flow's routes are in the partner table.
func (f *Flow) UsesTable() bool { return f.Lookup != nil && f.Lookup.Query == "" }

// Flow finds a flow by name.
func (p *Project) Flow(name string) (*Flow, error) {
	var names []string
	for _, f := range p.Flows {
		if f.Name == name {
			return f, nil
		}
		names = append(names, f.Name)
	}
	return nil, definition.Unknown("flow", name, names)
}

var flowName = regexp.MustCompile(`^[\pL\pN_-]+$`)

func (p *Project) addFlows(given definition.Ordered[flowSettings]) error {
	if len(given) == 0 {
		return errors.New("a project needs at least one flow")
	}
	var errs []error
	for _, entry := range given {
		errs = append(errs, definition.At(p.addFlow(entry.Name, entry.Value), entry.Name))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return p.barLoops()
}

func (p *Project) addFlow(name string, given flowSettings) error {
	given.Destinations = p.forFlows()
	engine, err := flow.New(name, given.Spec, p.Catalog)
	f, errs := &Flow{Flow: engine, QueryDatabase: p.Database, Expect: given.Expect}, []error{err}
	p.Flows = append(p.Flows, f)
	if !flowName.MatchString(name) {
		errs = append(errs, errors.New("a flow's name is made of letters, digits, _ and -"))
	}
	if len(given.Trigger) == 0 {
		errs = append(errs, errors.New("needs a trigger, like trigger: {from: inbox}"))
	}
	for i, settings := range given.Trigger {
		err := p.addTrigger(f, settings)
		if len(given.Trigger) > 1 {
			err = definition.At(err, i)
		}
		errs = append(errs, definition.At(err, "trigger"))
	}
	if f.Lookup != nil && f.Lookup.Database != "" {
		f.QueryDatabase, err = sqldb.ParseAddress(f.Lookup.Database, p.Dir)
		errs = append(errs, definition.At(err, "lookup", "database"))
	}
	errs = append(errs, f.Check(f.PartnerGiven()), definition.At(f.resolveExpect(), "expect"))
	f.Reach = p.Reach
	return errors.Join(errs...)
}

func (p *Project) addTrigger(f *Flow, settings Trigger) error {
	if err := settings.resolve(p.Dir); err != nil {
		return err
	}
	for _, own := range []string{filepath.Join(p.ArchiveDir, "v1", "a.tar"), filepath.Join(p.DataDir, "chute.db")} {
		below, err := filepath.Rel(settings.Dir(), own)
		if err == nil && filepath.IsLocal(below) && !strings.HasPrefix(below, ".") && settings.Matches(filepath.ToSlash(below)) {
			return fmt.Errorf("it would take chute's own files, such as %s; watch a folder of its own", below)
		}
	}
	for _, other := range p.Flows {
		conflict := trigger.Conflict
		if other == f {
			conflict = trigger.ConflictInFlow
		}
		for _, earlier := range other.Triggers {
			if err := conflict(earlier.Settings, settings.Settings); err != nil {
				return fmt.Errorf("it clashes with a trigger of flow %s: %w", other.Name, err)
			}
		}
	}
	f.Triggers = append(f.Triggers, settings)
	return nil
}
