package daemon

import (
	"log/slog"

	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/report"
	"github.com/chute/chute/record"
)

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
