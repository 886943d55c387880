package ledger

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"

	"github.com/chute/chute/internal/flow"
)

// Replay says what a run sends again on purpose. It is zero for any other run.
type Replay struct {
	Of       string   `json:"of"`              // the id of the run that first had the file
	Partners []string `json:"partners"`        // by key, sorted
	Route    string   `json:"route,omitempty"` // empty is all of each partner's
}

// Value implements driver.Valuer.
func (r Replay) Value() (driver.Value, error) { return storeJSON(r, r.Of == "") }

// Scan implements sql.Scanner.
func (r *Replay) Scan(stored any) error { return scanJSON(r, stored) }

// Skips reports whether a replay leaves a partner out.
func (r Replay) Skips(partnerKey string) bool {
	_, chosen := slices.BinarySearch(r.Partners, partnerKey)
	return r.Of != "" && !chosen
}

// Takes reports whether the run sends by the named route.
func (r Replay) Takes(route string) bool { return r.Route == "" || r.Route == route }

// HasWorkIn reports whether a partner has any of the replay's routes.
func (r Replay) HasWorkIn(partner *flow.Partner) bool {
	return slices.ContainsFunc(partner.Deliveries, func(d *flow.Delivery) bool { return r.Takes(d.Route.Name) })
}

// AddReplay records a run that reads the original's file again, from the given
// record on. Repeating it with the same id adds no other.
func (l *Ledger) AddReplay(ctx context.Context, id string, original Run, replay Replay, start int64) error {
	return l.write(ctx, func(s *script) {
		s.exec(`INSERT INTO chute_runs (id, flow, partner, folder, file, size, modified, sha256, location, again, started, original, start_record, replay)
			SELECT ?, flow, partner, folder, file, size, modified, sha256, location, FALSE, ?, original, ?, ? FROM chute_runs
			WHERE seq = ? AND location = ? ON CONFLICT DO NOTHING`, id, Now(), start, replay, original.Seq, original.Location)
		if !s.get(new(int), "SELECT 1 FROM chute_runs WHERE id = ? AND replay = ?", id, replay) && s.err == nil {
			s.err = fmt.Errorf("run %s has been pruned, or the preview is of another replay; preview it again", original.ID)
		}
	})
}
