package ledger

import (
	"context"
	"fmt"
	"strings"

	"github.com/chute/chute/dynamic/file"
)

const byID = "run = (SELECT seq FROM chute_runs WHERE id = ?) AND number = ?"

// Notes implements file.Journal.
func (l *Ledger) Notes(ctx context.Context, ids []string) ([]file.Note, error) {
	notes := make([]file.Note, len(ids))
	for i, id := range ids {
		run, number, _ := strings.Cut(id, ".")
		if err := l.db.Get(ctx, &notes[i], "SELECT file_name, stage, stager FROM chute_deliveries WHERE "+byID, run, number); err != nil {
			return nil, err
		}
		notes[i].ID = id
	}
	return notes, l.Held(ctx) // a replaced writer would remove the hidden files of its successor
}

// Note implements file.Journal.
func (l *Ledger) Note(ctx context.Context, was file.Stage, notes ...file.Note) error {
	return l.permit(ctx, nil, func(s *script) {
		for _, note := range notes {
			run, number, _ := strings.Cut(note.ID, ".")
			if s.exec("UPDATE chute_deliveries SET file_name = ?, stage = ?, stager = ? WHERE "+byID+" AND stage = ? AND state = 'pending'",
				note.Name, note.Stage, note.Stager, run, number, was) == 0 && s.err == nil {
				s.err = fmt.Errorf("another daemon has gone on with delivery %s", note.ID)
			}
		}
	})
}

// Awaits reports whether a delivery with this id and hash is pending.
func (l *Ledger) Awaits(ctx context.Context, id, hash string) (bool, error) {
	run, number, _ := strings.Cut(id, ".")
	return found(l.db.Get(ctx, new(int), "SELECT 1 FROM chute_deliveries WHERE "+byID+" AND hash = ? AND state = 'pending'", run, number, hash))
}
