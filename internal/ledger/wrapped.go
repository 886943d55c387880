package ledger

import (
	"context"
	"database/sql/driver"
	"slices"
)

// Original is the file as it arrived, where a run's own file was unwrapped from
// it or where that failed. Otherwise it is zero.
type Original struct {
	File     string `json:"file"`
	Size     int64  `json:"size"`
	SHA256   string `json:"sha256"`
	Location string `json:"location,omitempty"`
	Signer   string `json:"signer,omitempty"`
	// Refusal is set if it could not be unwrapped. The run's file is then the original itself, and must not be parsed.
	Refusal Refusal `json:"refusal,omitzero"`
}

// Refusal is why a trigger's settings did not unwrap a file.
type Refusal struct {
	Trigger string `json:"trigger"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

// Value implements driver.Valuer.
func (o Original) Value() (driver.Value, error) { return storeJSON(o, o == Original{}) }

// Scan implements sql.Scanner.
func (o *Original) Scan(stored any) error { return scanJSON(o, stored) }

// IsRefused reports whether the run stands for a file that could not be unwrapped.
func (r Run) IsRefused() bool { return r.Original.Refusal.Problem != "" }

// AsArrived is the run with the original in the place of its file.
func (r Run) AsArrived() Run {
	if o := r.Original; o.Location != "" {
		r.File, r.Size, r.SHA256, r.Location = o.File, o.Size, o.SHA256, o.Location
	}
	return r
}

// Refused lists the open runs of files that a trigger could not unwrap.
func (l *Ledger) Refused(ctx context.Context, source Source) (runs []Run, err error) {
	err = l.db.Select(ctx, &runs, `SELECT * FROM chute_runs WHERE state <> 'done' AND original LIKE '%"refusal":{%'
		AND flow = ? AND state || '' IN ('working', 'failed')`, source.Flow)
	return slices.DeleteFunc(runs, func(r Run) bool { return !r.IsRefused() || r.Original.Refusal.Trigger != source.Trigger }), err
}

// retake gives a refused run the file that has now come of its original. So it keeps its place in the order.
func (s *script) retake(r Run) {
	s.noteRestart("seq = ? AND location NOT IN (?, '')", r.Seq, r.Location)
	if s.exec(`UPDATE chute_runs SET partner = ?, file = ?, size = ?, modified = ?, sha256 = ?, location = ?, again = ?, started = ?, original = ?, zip = ?, member = ?,
		todo = TRUE, version = version + 1, state = 'working', finished = NULL WHERE seq = ? AND location NOT IN (?, '')`,
		r.Partner, r.File, r.Size, r.Modified, r.SHA256, r.Location, r.Again, r.Started, r.Original, r.Zip, r.Member, r.Seq, r.Location) > 0 {
		s.exec("UPDATE chute_holds SET released = TRUE WHERE run = ?", r.Seq)
		s.noteRenaming(r.Seq)
	}
}

const ofZip = "zip = ? AND zip <> ''" // the second lets the partial index serve

// TodoOfZip returns all of a zip's runs that wait to be prepared.
func (l *Ledger) TodoOfZip(ctx context.Context, zip string) (runs []Run, err error) {
	err = l.db.Select(ctx, &runs, "SELECT * FROM chute_runs WHERE "+ofZip+" AND todo ORDER BY seq", zip)
	return runs, err
}

// failedWith changes the other failed runs of a failed run's zip.
func (s *script) failedWith(run Run, change func(*Run)) {
	if run.Zip == "" || run.Outcome != Failed {
		return
	}
	var others []Run
	s.list(&others, "SELECT * FROM chute_runs WHERE "+ofZip+" AND outcome = 'failed' AND NOT todo AND seq <> ?", run.Zip, run.Seq)
	for _, other := range others {
		change(&other)
		other.Version++
		s.save(&other)
	}
}

// sameMember prefers, among the files of one name in a namesake's zip, the one from the run's own folder of the zip.
func (l *Ledger) sameMember(ctx context.Context, run, namesake Run) (Run, error) {
	if namesake.Zip == "" || namesake.Member == run.Member {
		return namesake, nil
	}
	var same Run
	ok, err := found(l.db.Get(ctx, &same, "SELECT * FROM chute_runs r WHERE "+ofZip+" AND member = ? AND "+hasSent+" LIMIT 1", namesake.Zip, run.Member))
	if ok {
		namesake = same
	}
	return namesake, err
}

// inTheWayOfZip corrects which run a member waits behind. A zip that was refused
// at first has its first run's place, though its other runs were added later.
func (s *script) inTheWayOfZip(run Run, partnerKey string, earlier *Run) bool {
	if run.Zip == "" || earlier.Zip == run.Zip || s.get(new(int), "SELECT 1 FROM chute_runs WHERE id = ? AND seq > ?", run.Zip, earlier.Seq) {
		return true
	}
	return s.get(earlier, "SELECT * FROM chute_runs WHERE "+ofZip+` AND seq < ? AND state <> 'done'
		AND EXISTS (SELECT 1 FROM chute_holds WHERE run = seq AND partner_key IN (?, ?)) ORDER BY seq LIMIT 1`, run.Zip, run.Seq, partnerKey, Everyone)
}
