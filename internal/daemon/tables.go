package daemon

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/report"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// describePatience is how long a database may keep a flow waiting, if its table's structure is known from before.
const describePatience = 2 * time.Second

// tables gives one batch of files the structure of each table, and asks once for each.
func (p *preparer) tables(ctx context.Context) flow.Tables {
	var asked sync.Map
	return func(name string) (string, error) {
		answer, _ := asked.LoadOrStore(name, sync.OnceValues(func() (string, error) { return p.describe(ctx, name) }))
		pin, err := answer.(func() (string, error))()
		if err != nil {
			return "", &flow.OutageError{Err: err}
		}
		return pin, nil
	}
}

// describe makes do with a table's last known structure during an outage, so that
// the flow's other destinations go on. A table that has changed refuses the delivery.
func (p *preparer) describe(ctx context.Context, name string) (string, error) {
	destination := p.project.Destinations[name]
	known, err := p.db.Ledger.LastTable(ctx, name)
	if !destination.MayBe(known) {
		known = ""
	}
	if err != nil || known != "" && p.outages.has(delivering(ledger.Lane{Destination: name})) {
		return known, err
	}
	brief := ctx
	if known != "" {
		var cancel context.CancelFunc
		brief, cancel = context.WithTimeout(ctx, describePatience)
		defer cancel()
	}
	pin, err := destination.Describe(brief)
	switch {
	case err != nil && known != "":
		return known, nil
	case err == nil && pin != known:
		_, err = p.db.Ledger.Pin(ctx, pin)
	}
	return pin, err
}

// misses reports the updates that found no row, which only a table can tell. Each
// delivery has a report of its own, saved before the table's commit, so that none is lost.
type misses struct {
	log     *slog.Logger
	reports report.Shelf
	id      string
	draft   *report.Draft
}

func (m *misses) of(id string) *report.Draft {
	if m.draft == nil || m.id != id {
		m.discard()
		m.id, m.draft = id, m.reports.Draft(id)
	}
	return m.draft
}

func (m *misses) add(id string, r table.Rejection) error {
	if r.Stamped {
		return nil // the run's report has it
	}
	return m.of(id).Add(flow.Fault{Error: &record.Error{Line: r.Line, Problem: r.Message}})
}

func (m *misses) save(id string) error { return m.of(id).Save() }

func (m *misses) discard() {
	if m.draft != nil {
		m.draft.Discard()
	}
	m.draft = nil
}

// count fills in Missed from the reports, which an earlier process may have saved. Of a
// damaged one it counts what can be read, and the first that can't: the rows are applied by now.
func (m *misses) count(sent []ledger.Delivery) error {
	for i := range sent {
		for _, err := range m.reports.Read(sent[i].ID()) {
			if sent[i].Missed++; isDamage(err) {
				m.log.Warn("the report of updates that found no row is damaged, so their count may be too low", "delivery", sent[i].ID(), "err", safe(err))
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// pinnedTables gives tables as they were, by the hashes of their pins. A table of
// errors that got no delivery has no pin, and any structure will do for it.
func (d *Daemon) pinnedTables(ctx context.Context, hashes map[string]string) flow.Tables {
	return func(name string) (string, error) {
		if hashes[name] == "" {
			return flow.PinTable(table.Schema{Table: sqldb.Table{Dialect: sqldb.SQLite}}), nil
		}
		pin, err := d.db.Ledger.Pinned(ctx, hashes[name])
		if err != nil {
			return "", &flow.OutageError{Err: err}
		}
		return pin, nil
	}
}
