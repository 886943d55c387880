package daemon

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
)

// overlap is what follows for a file from others that were sent under its name.
type overlap struct {
	start int64  // the first record to use
	hold  string // why all of the file is held, or empty
	with  string // the other run's id, or empty
}

func (a *attempt) whereToStart(ctx context.Context) (overlap, error) {
	asked := a.run.Start
	switch {
	case asked > 0 && a.history.overlapped == "":
		return overlap{start: asked}, nil
	case asked == 0 && len(a.history.deliveries) > 0:
		return overlap{start: a.history.deliveries[0].Start}, nil
	case asked == 0 && (a.flow.Grown == flow.GrownAll || a.run.NewName && a.run.Version == 0):
		return overlap{start: 1}, nil
	}
	found, err := a.findOverlap(ctx)
	// If another version has been sent since the hold, the start was chosen by advice that is out of date.
	if asked > 0 && (found.with == "" || found.with == a.history.overlapped) {
		return overlap{start: asked}, err
	}
	return found, err
}

func (a *attempt) findOverlap(ctx context.Context) (overlap, error) {
	run, none := a.run, overlap{start: 1}
	held := func(with ledger.Run, format string, args ...any) (overlap, error) {
		return overlap{start: 1, hold: fmt.Sprintf(format, args...), with: with.ID}, nil
	}
	if run.Version > 0 {
		later, grew, err := a.db.Ledger.Namesake(ctx, run, true)
		if grew {
			grew, _, err = a.grew(run, later)
		}
		if err != nil {
			return none, err
		}
		if grew {
			return held(later, "this file came again, longer, as run %s, which has sent these records; dismiss this run, "+
				"or send them once more with: chute runs retry %s --start 1", later.ID, run.ID)
		}
	}
	earlier, ok, err := a.db.Ledger.Namesake(ctx, run, false)
	if err != nil {
		return none, err
	}
	lost, mayRepeat, err := a.db.Ledger.SuspectNamesake(ctx, run, earlier.Seq)
	if mayRepeat {
		mayRepeat, _, err = a.grew(lost, run)
	}
	if mayRepeat {
		return held(lost, "it begins with all the bytes of run %s, which may have been sent while the ledger was behind; "+
			"find out what arrived, then send the rest with: chute runs retry %s --start N (--start 1 sends all)", lost.ID, run.ID)
	}
	if !ok || err != nil {
		return none, err
	}
	grew, betweenRecords, err := a.grew(earlier, run)
	switch {
	case !grew:
		return none, err
	case !betweenRecords:
		return held(earlier, "it begins with all the bytes of run %s, which ended in the middle of a line, so record %d may have been sent cut short; "+
			"settle that record with its consumers, then send the rest with: chute runs retry %s --start %d (or %d, to include it)",
			earlier.ID, earlier.Records, run.ID, earlier.Records+1, earlier.Records)
	case a.flow.Grown == flow.GrownRest:
		return overlap{start: earlier.Records + 1, with: earlier.ID}, nil
	}
	return held(earlier, "it begins with all the bytes of run %s, whose %d records were sent; send only the rest with: "+
		"chute runs retry %s --start %d (--start 1 sends all)", earlier.ID, earlier.Records, run.ID, earlier.Records+1)
}

// grew reports whether long begins with all the bytes of short, and whether
// those end with a record. A damaged archive says no here, and fails the run
// when it is read for its records.
func (a *attempt) grew(short, long ledger.Run) (grew, betweenRecords bool, err error) {
	if long.Size <= short.Size || short.Size < 2 {
		return false, false, nil
	}
	content, err := a.archive.Open(long.Location, long.Size)
	if isDamage(err) {
		return false, false, nil
	} else if err != nil {
		return false, false, err
	}
	defer content.Close()
	// Two bytes on each side of the seam show a line end in UTF-16 too.
	sum, seam := sha256.New(), make([]byte, 2+min(2, long.Size-short.Size))
	if _, err = io.CopyN(sum, content, short.Size-2); err == nil {
		_, err = io.ReadFull(content, seam)
	}
	if isDamage(err) {
		return false, false, nil
	}
	sum.Write(seam[:2])
	if err != nil || hex.EncodeToString(sum.Sum(nil)) != short.SHA256 {
		return false, false, err
	}
	before, after := bytes.TrimRight(seam[:2], "\x00"), bytes.TrimLeft(seam[2:], "\x00")
	atLineEnd := bytes.ContainsAny(before[max(0, len(before)-1):], "\r\n") || bytes.ContainsAny(after[:min(1, len(after))], "\r\n")
	return true, atLineEnd, nil
}
