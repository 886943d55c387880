package daemon

import (
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
)

func TestADamagedReportOfMissesHoldsUpNoTable(t *testing.T) {
	var log strings.Builder
	m := misses{reports: project.Stores{Storage: project.Storage{ArchiveDir: t.TempDir()}}.Reports(), log: slog.New(slog.NewTextHandler(&log, nil))}
	sent := []ledger.Delivery{{RunID: "R", Number: 1}, {RunID: "R", Number: 2}}
	for _, delivery := range sent {
		for range 3 {
			check(t, m.add(delivery.ID(), table.Rejection{Message: "no row"}))
		}
		check(t, m.save(delivery.ID()))
	}
	whole, err := os.ReadFile(m.reports.Path("R.1"))
	check(t, err)
	check(t, os.Truncate(m.reports.Path("R.1"), int64(len(whole)/2)))
	check(t, m.count(sent))
	if sent[0].Missed != 2 || sent[1].Missed != 3 || !strings.Contains(log.String(), "damaged") {
		t.Fatalf("counted %d and %d, want 2 and 3, and a warning in %q", sent[0].Missed, sent[1].Missed, &log)
	}
}
