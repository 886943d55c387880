package daemon

import (
	"context"
	"fmt"
	"slices"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

// together returns the first of the runs that are placed in one commit: all
// that wait of one zip, or else a batch of other files.
func (p *preparer) together(ctx context.Context, runs []ledger.Run) ([]ledger.Run, error) {
	switch at := slices.IndexFunc(runs, func(run ledger.Run) bool { return run.Zip != "" }); {
	case at == 0:
		return p.db.Ledger.TodoOfZip(ctx, runs[0].Zip)
	case at > 0:
		runs = runs[:at]
	}
	return firstBatch(runs), nil
}

// failTogether fails all the members of a zip if one has failed.
func failTogether(verdicts []verdict) {
	at := slices.IndexFunc(verdicts, func(v verdict) bool { return v.Failure != "" && v.Run.Zip != "" })
	if at < 0 {
		return
	}
	bad := verdicts[at].Run
	reason := fmt.Sprintf("%s; a retry of either retries all of the zip, or without that member once its run is dismissed: chute runs show %s",
		SpoiledBy(bad.Member), bad.ID)
	for i := range verdicts {
		if v := &verdicts[i]; v.Failure == "" {
			v.Failure, v.Shares = reason, v.blockers
		}
	}
}

// SpoiledBy says why a good member of a zip is not sent.
func SpoiledBy(member string) string {
	return fmt.Sprintf("it is not sent, because %s in the same zip failed", record.Show(member, false))
}
