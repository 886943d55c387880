// Package diff says what today's definitions and routes would change in the
// output of archived files. It sends and records nothing.
package diff

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/internal/archive"
	"github.com/chute/chute/internal/changes"
	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
)

// Differ compares runs one at a time.
type Differ struct {
	// Routes, if not nil, stand for the partner table.
	Routes map[string]lookup.Index
	// Record is told of each record that would change, by its route's label.
	Record  func(run ledger.Run, route string, change changes.Change) error
	Summary Summary

	project *project.Project
	db      *project.Database
	archive *archive.Archive
	tables  flow.Tables
	pinned  map[string]*flow.Flow // by hash

	lastOriginal unwrapped
}

// New returns a Differ for the project as it is on disk.
func New(ctx context.Context, p *project.Project, db *project.Database) (*Differ, error) {
	files, err := p.OpenArchive()
	return &Differ{project: p, db: db, archive: files, tables: p.Tables(ctx), pinned: map[string]*flow.Flow{}}, err
}

// comparison is the work on one run.
type comparison struct {
	*Differ
	ctx    context.Context
	run    ledger.Run
	report Report
	start  int64 // the first record that the run used
}

// Compare says what would change in one run. An error is an outage.
func (d *Differ) Compare(ctx context.Context, run ledger.Run) (Report, error) {
	c := &comparison{Differ: d, ctx: ctx, run: run, start: run.Start, report: Report{Run: run.ID, Flow: run.Flow, File: run.Path(), State: run.State}}
	err := c.compare()
	if errors.Is(err, archive.ErrDamaged) {
		err = &unfit{"its archived file can't be read: " + err.Error(), true}
	}
	if reason, ok := errors.AsType[*unfit](err); ok {
		c.report.Skipped, c.report.Damaged, err = record.SafeLines(reason.text), reason.damaged, nil
	}
	d.Summary.add(c.report)
	return c.report, err
}

// unfit is why a run can't be compared.
type unfit struct {
	text    string
	damaged bool // it should have been possible
}

func (u *unfit) Error() string { return u.text }

func (c *comparison) compare() error {
	past, err := c.recall()
	if err != nil {
		return err
	}
	today, err := c.project.Flow(c.run.Flow)
	if err != nil {
		c.find(Finding{Kind: NoFlow})
		return nil //nolint:nilerr // it is a finding
	}
	if err := daemon.CopyArchived(io.Discard, c.archive, c.run); err != nil {
		return err
	}
	partner, err := c.retake(today, past)
	if err != nil {
		return err
	}
	if err := c.remake(past); err != nil {
		return err
	}
	now := &pass{flow: today.Flow, job: flow.Job{Partner: partner, Tables: c.tables}}
	if today.UsesTable() && c.Routes != nil {
		now.job.Routes = c.Routes[today.Name]
	} else if now.job.Routes, err = c.db.Finder(c.ctx, today); err != nil {
		return err
	}
	if err := c.survey(now); err != nil {
		return err
	}
	switch failure := now.result.Failure; {
	case failure != nil && past.failed:
		return nil
	case failure != nil:
		c.find(Finding{Kind: Fails, New: past.describe(failure, now)})
		return nil
	case past.failed && strings.Contains(c.run.Error, "max_payload"):
		return &unfit{text: "it failed for the size of a message, which only the server can judge"}
	case past.failed:
		c.find(Finding{Kind: Passes})
	}
	return c.compareRecords(c.comparePartners(past, now), now)
}

// comparePartners finds all but the changes within records, and returns the deliveries that have some.
func (c *comparison) comparePartners(past *past, now *pass) (unlike []*pair) {
	left := map[slot]*output{}
	for _, was := range past.outputs {
		left[was.slot] = was
	}
	held := map[string]bool{}
	for _, partner := range now.result.Partners {
		hold, wasHeld := past.holds[partner.Key]
		switch name := record.Safe(partner.Name); {
		case partner.Records == 0 && partner.Hold == "":
			continue
		case c.run.State == ledger.Dismissed && !slices.ContainsFunc(past.outputs, func(o *output) bool { return o.partner == partner.Key }):
			continue
		case wasHeld && hold.Kind != ledger.HoldRoute:
			held[partner.Key] = true
			c.note("%s was not compared, as it waits for something else than a route", strings.TrimSpace("partner "+name))
			continue
		case partner.Hold != "":
			if held[partner.Key] = true; !wasHeld {
				c.find(Finding{Kind: Held, Route: name, New: record.SafeLines(partner.Hold), Records: partner.Records})
			}
			continue
		case wasHeld:
			c.find(Finding{Kind: Released, Route: name, Records: partner.Records})
		}
		for _, d := range partner.Deliveries {
			made := now.outputs[slotOf(partner.Key, d)]
			if was := left[made.slot]; was != nil {
				delete(left, made.slot)
				if p := (&pair{was: was, now: made}); c.compareDeliveries(p, past) {
					unlike = append(unlike, p)
				}
			} else if d.Written > 0 {
				c.find(Finding{Kind: DeliveryAdded, Route: made.label(), New: changes.Address(d), Records: d.Written})
			}
		}
	}
	for _, was := range past.outputs {
		if left[was.slot] != nil && !held[was.partner] && was.Written > 0 {
			c.find(Finding{Kind: DeliveryDropped, Route: was.label(), Old: changes.Address(was.Delivery), Records: was.Written})
		}
	}
	return unlike
}

// compareDeliveries reports whether their records have to be compared.
func (c *comparison) compareDeliveries(p *pair, past *past) bool {
	was, now := p.was, p.now
	differ := func(kind Kind, old, changed string) {
		if old != changed {
			c.find(Finding{Kind: kind, Route: now.label(), Old: old, New: changed, Records: now.Written})
		}
	}
	if was.Rejected != now.Rejected {
		rejects := fmt.Sprint(now.Rejected)
		if fault := now.pass.faults[now.partner]; fault != nil {
			rejects += "; the first: " + past.describe(fault, now.pass)
		}
		differ(Rejected, fmt.Sprint(was.Rejected), rejects)
	}
	if was.Written > 0 && now.Written > 0 {
		differ(Address, changes.Address(was.Delivery), changes.Address(now.Delivery))
		differ(Format, was.Schema().Format(), now.Schema().Format())
		if changes.IsTable(was.Delivery) && changes.IsTable(now.Delivery) {
			differ(Key, keyOf(was.Delivery), keyOf(now.Delivery))
		}
		differ(Spelling, record.Safe(was.Context.Partner), record.Safe(now.Context.Partner))
	}
	if was.digest.Sum64() == now.digest.Sum64() {
		return false
	}
	if now.ofErrors {
		c.find(Finding{Kind: Errors, Route: now.label(), Records: now.Written})
	}
	return !now.ofErrors
}

// keyOf is the columns by which a table's delivery finds its rows.
func keyOf(d *flow.Delivery) string {
	schema, _ := d.Schema().(table.Schema)
	if schema.Key == nil {
		schema.Key = schema.Table.Key
	}
	return "(" + strings.ToLower(strings.Join(schema.Key, ", ")) + ")"
}

func (c *comparison) find(finding Finding) { c.report.Findings = append(c.report.Findings, finding) }

func (c *comparison) note(format string, args ...any) {
	c.report.Notes = append(c.report.Notes, fmt.Sprintf(format, args...))
}
