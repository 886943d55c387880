package daemon

import (
	"context"
	"sync"
	"time"

	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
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
