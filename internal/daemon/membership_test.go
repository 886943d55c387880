package daemon

import (
	"log/slog"
	"testing"
	"time"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/sqldb"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Members can be read at a moment that no beat sees, as when all have expired during an outage.
func TestAViewOfTheMembersThatNoBeatSawIsCorrected(t *testing.T) {
	address, err := sqldb.ParseAddress(pgtest.Start(t).NewDatabase(t), "")
	check(t, err)
	log := slog.New(slog.DiscardHandler)
	d := &Daemon{stores: project.Stores{DataDir: t.TempDir(), Storage: project.Storage{ArchiveDir: t.TempDir()}, Database: address}, log: log}
	d.outages = outages{log: log, current: map[string]*outage{}}
	d.db, err = d.stores.OpenDatabase(t.Context())
	check(t, err)
	defer d.db.Close()
	m, err := d.join(t.Context(), "", d.isPredecessor)
	check(t, err)
	defer m.leave()
	<-m.changed
	m.members.Store(new([]ledger.Member))
	select {
	case <-m.changed:
	case <-time.After(20 * time.Second):
	}
	if members := *m.members.Load(); len(members) != 1 {
		t.Fatalf("the daemon knows %d members, so it would do none of its duties", len(members))
	}
}
