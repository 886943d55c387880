package file

import "context"

// Stage is how far a delivery is known to have got. The ledger stores it.
type Stage string

// The stages, in order.
const (
	Unstaged  Stage = ""
	Staged    Stage = "staged"    // it is whole, and may have been given its name
	Published Stage = "published" // it has been given its name
)

// Note is what is remembered of a delivery.
type Note struct {
	ID    string `db:"id"`
	Name  string `db:"file_name"` // below the folder
	Stage Stage  `db:"stage"`
	// Stager is the writer whose hidden files count.
	Stager string `db:"stager"`
}

// Journal remembers what a folder can't.
type Journal interface {
	// Notes returns the note of each delivery, in the order given. A writer that
	// another has taken over from gets them with an error.
	Notes(ctx context.Context, ids []string) ([]Note, error)
	// Note replaces notes durably, all or none. It fails if one is no longer at
	// the given stage, which stops a writer that another has taken over from.
	Note(ctx context.Context, was Stage, notes ...Note) error
}
