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

// whereToStart returns the first record to use or, if the file overlaps one
// that was sent under the same name, why it is held.
func (a *attempt) whereToStart(ctx context.Context) (start int64, hold string, err error) {
	run := a.run
	switch {
	case run.Start > 0:
		return run.Start, "", nil
	case len(a.history.deliveries) > 0:
		return a.history.deliveries[0].Start, "", nil
	case a.flow.Grown == flow.GrownAll:
		return 1, "", nil
	}
	if run.Version > 0 {
		later, ok, err := a.db.Ledger.Namesake(ctx, run, true)
		if err != nil {
			return 0, "", err
		}
		if grew, _ := a.grew(run, later); ok && grew {
			return 1, fmt.Sprintf("this file came again, longer, as run %s, which has sent these records; dismiss this run, "+
				"or send them once more with: chute runs retry %s --start 1", later.ID, run.ID), nil
		}
	}
	earlier, ok, err := a.db.Ledger.Namesake(ctx, run, false)
	if !ok {
		return 1, "", err
	}
	grew, betweenRecords := a.grew(earlier, run)
	switch {
	case !grew:
		return 1, "", nil
	case !betweenRecords:
		return 1, fmt.Sprintf("it begins with all the bytes of run %s, which ended in the middle of a line, so record %d may have been sent cut short; "+
			"settle that record with its consumers, then send the rest with: chute runs retry %s --start %d (or %d, to include it)",
			earlier.ID, earlier.Records, run.ID, earlier.Records+1, earlier.Records), nil
	case a.flow.Grown == flow.GrownRest:
		return earlier.Records + 1, "", nil
	}
	return 1, fmt.Sprintf("it begins with all the bytes of run %s, whose %d records were sent; send only the rest with: "+
		"chute runs retry %s --start %d (--start 1 sends all)", earlier.ID, earlier.Records, run.ID, earlier.Records+1), nil
}

// grew reports whether long begins with all the bytes of short, and whether
// those end with a record. An archive that can't be read says no here, and
// fails the run when it is read for its records.
func (a *attempt) grew(short, long ledger.Run) (grew, betweenRecords bool) {
	if long.Size <= short.Size || short.Size < 2 {
		return false, false
	}
	content, err := a.archive.Open(long.Location, long.Size)
	if err != nil {
		return false, false
	}
	defer content.Close()
	// Two bytes on each side of the seam show a line end in UTF-16 too.
	sum, seam := sha256.New(), make([]byte, 2+min(2, long.Size-short.Size))
	if _, err = io.CopyN(sum, content, short.Size-2); err == nil {
		_, err = io.ReadFull(content, seam)
	}
	sum.Write(seam[:2])
	if err != nil || hex.EncodeToString(sum.Sum(nil)) != short.SHA256 {
		return false, false
	}
	before, after := bytes.TrimRight(seam[:2], "\x00"), bytes.TrimLeft(seam[2:], "\x00")
	atLineEnd := bytes.ContainsAny(before[max(0, len(before)-1):], "\r\n") || bytes.ContainsAny(after[:min(1, len(after))], "\r\n")
	return true, atLineEnd
}
