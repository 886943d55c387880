package ledger

import "database/sql/driver"

// Replay says what a run sends again on purpose. It is zero for any other run.
type Replay struct {
	Of       string   `json:"of"`              // the id of the run that first had the file
	Partners []string `json:"partners"`        // by key
	Route    string   `json:"route,omitempty"` // empty is all of each partner's
}

// Value implements driver.Valuer.
func (r Replay) Value() (driver.Value, error) { return storeJSON(r, r.Of == "") }

// Scan implements sql.Scanner.
func (r *Replay) Scan(stored any) error { return scanJSON(r, stored) }
