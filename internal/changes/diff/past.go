package diff

import (
	"context"
	"maps"
	"regexp"
	"slices"

	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/internal/changes"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// past is what a run came to.
type past struct {
	failed     bool
	holds      map[string]ledger.Hold // by partner's key
	deliveries []ledger.Delivery
	outputs    []*output // the deliveries, made again
	passes     []*pass   // that made them
}

func (c *comparison) recall() (*past, error) {
	switch run := c.run; {
	case run.Todo:
		return nil, &unfit{text: "it waits to be read"}
	case run.Replay.Of != "":
		return nil, &unfit{text: "it is a replay of run " + run.Replay.Of}
	case run.IsRefused():
		return nil, &unfit{text: "it could not be decrypted or unpacked"}
	case run.State == ledger.Failed && run.Zip != "" && run.Faults == 0:
		return nil, &unfit{text: "it failed for another member of its zip"}
	}
	holds, err := c.db.Ledger.Holds(c.ctx, c.run)
	if err != nil {
		return nil, err
	}
	p := &past{failed: c.run.State == ledger.Failed, holds: map[string]ledger.Hold{}}
	if p.deliveries, err = c.db.Ledger.Deliveries(c.ctx, c.run); err != nil {
		return nil, err
	}
	p.deliveries = slices.DeleteFunc(p.deliveries, func(d ledger.Delivery) bool { return d.State == ledger.Replaced })
	if len(p.deliveries) == 0 && (c.run.State == ledger.Dismissed || c.run.State == ledger.Duplicate) {
		return nil, &unfit{text: "it was closed, and sent nothing"}
	}
	for _, hold := range holds {
		if hold.Kind != ledger.HoldFailed {
			p.holds[hold.PartnerKey] = hold
		}
	}
	for _, d := range p.deliveries {
		delete(p.holds, d.PartnerKey) // its output is known, whatever it waits for
		c.start = d.Start
	}
	return p, nil
}

// pinnedRoutes gives each partner the routes that its deliveries had.
type pinnedRoutes map[string][]lookup.Route

func (r pinnedRoutes) Find(_ context.Context, key string) ([]lookup.Route, error) {
	return r[flow.StoredKey(key)], nil
}

// remake makes the run's deliveries again, with one pass for each set of definitions that it used.
func (c *comparison) remake(p *past) error {
	passes, slots := map[string]*pass{}, make([]slot, len(p.deliveries))
	tables := map[string]map[string]string{}
	for i, d := range p.deliveries {
		route, err := d.PinnedRoute()
		if err != nil {
			return err
		}
		if slots[i] = (slot{d.PartnerKey, route.Name, d.OfErrors}); passes[d.Definitions] == nil {
			tables[d.Definitions] = map[string]string{}
			if passes[d.Definitions], err = c.pinnedPass(d.Definitions, tables[d.Definitions]); err != nil {
				return err
			}
		}
		if routes := passes[d.Definitions].job.Routes.(pinnedRoutes); !slices.Contains(routes[d.PartnerKey], route) {
			routes[d.PartnerKey] = append(routes[d.PartnerKey], route)
		}
		tables[d.Definitions][d.Destination] = d.TablePin
	}
	for _, one := range passes {
		if err := c.survey(one); err != nil {
			return err
		} else if one.result.Failure != nil {
			return &unfit{"its pinned definitions no longer give an output: " + one.result.Failure.Error(), true}
		}
		p.passes = append(p.passes, one)
	}
	outside := false
	for i, d := range p.deliveries {
		made := passes[d.Definitions].outputs[slots[i]]
		if made == nil {
			return &unfit{"its pinned definitions no longer give delivery " + d.ID(), true}
		}
		p.outputs, outside = append(p.outputs, made), outside || !made.Repeatable()
	}
	if outside {
		c.note("a mapping reads a database or another file; both sides read it as it is today")
	}
	return nil
}

// pinnedPass has no routes yet. tables will have the hash of each destination's structure.
func (c *comparison) pinnedPass(hash string, tables map[string]string) (*pass, error) {
	if c.pinned[hash] == nil {
		text, err := c.db.Ledger.Pinned(c.ctx, hash)
		if err != nil {
			return nil, err
		}
		f, err := flow.FromPin(text)
		if err != nil {
			return nil, &unfit{"its pinned definitions can't be read: " + err.Error(), true}
		}
		f.Reach, c.pinned[hash] = c.db.Reach(c.project.Dir), f
	}
	routes := pinnedRoutes{}
	return &pass{flow: c.pinned[hash], job: flow.Job{
		Partner: c.run.Partner, Routes: routes, Skip: func(key string) bool { return routes[key] == nil },
		Tables: func(name string) (string, error) {
			if tables[name] == "" { // a table of errors that got none
				return flow.PinTable(table.Schema{Table: sqldb.Table{Dialect: sqldb.SQLite}}), nil
			}
			pin, err := c.db.Ledger.Pinned(c.ctx, tables[name])
			if err != nil {
				return "", &flow.OutageError{Err: err}
			}
			return pin, nil
		},
	}}, nil
}

var quotation = regexp.MustCompile(`(?s)".*"`)

// describe is an error of today's definitions. It quotes nothing if they have made a sensitive field plain.
func (p *past) describe(fault *record.Error, now *pass) string {
	shown := *fault
	if shown.File = ""; slices.ContainsFunc(p.passes, now.reveals) {
		if shown.Problem = quotation.ReplaceAllString(shown.Problem, `"***"`); shown.Value != "" {
			shown.Value = "***"
		}
	}
	return shown.Error()
}

// reveals reports whether a schema has lost a sensitive field since the earlier pass.
func (p *pass) reveals(earlier *pass) bool {
	lost := func(wasName, name string) bool {
		was, now := earlier.sensitiveIn(wasName), p.sensitiveIn(name)
		maps.DeleteFunc(was, func(field string, _ bool) bool { return now[field] })
		return len(was) > 0
	}
	for name := range earlier.flow.Catalog.Texts.Schemas {
		if lost(name, name) {
			return true
		}
	}
	return lost(earlier.result.Schema, p.result.Schema)
}

func (p *pass) sensitiveIn(schemaName string) changes.Sensitive {
	names := changes.Sensitive{}
	if schema, err := p.flow.Catalog.Schema(schemaName); err == nil {
		names.Add(schema.Layout())
	}
	return names
}
