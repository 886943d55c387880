package ledger

import (
	"context"
	"errors"
	"fmt"
	"strings"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// State is where a run or a delivery stands.
type State string

// The states of a run. A delivery can be Done, Held or Duplicate too.
const (
	Working   State = "working"
	Done      State = "done"
	Held      State = "held"
	Failed    State = "failed"
	Duplicate State = "duplicate"
	Dismissed State = "dismissed"
)

// pruned is the state of what prune leaves of a run, to recognise a duplicate or a file that has grown.
const pruned State = "pruned"

// ErrNoRun is the cause when no run has an id.
var ErrNoRun = errors.New("there is no run")

// RunStates lists the states of a run.
var RunStates = []string{string(Working), string(Done), string(Held), string(Failed), string(Duplicate), string(Dismissed)}

// Run is one file.
type Run struct {
	Seq      int64  `db:"seq" json:"-"`
	ID       string `db:"id" json:"id"`
	Flow     string `db:"flow" json:"flow"`
	State    State  `db:"state" json:"state"`
	Partner  string `db:"partner" json:"partner,omitempty"`
	Folder   string `db:"folder" json:"folder"`
	File     string `db:"file" json:"file"`
	Size     int64  `db:"size" json:"size"`
	Modified Time   `db:"modified" json:"modified"`
	SHA256   string `db:"sha256" json:"sha256"`
	Location string `db:"location" json:"-"`
	Started  Time   `db:"started" json:"started"`
	Finished Time   `db:"finished" json:"finished,omitzero"`
	Schema   string `db:"schema_name" json:"schema"`
	Records  int64  `db:"records" json:"records"`
	Rejected int64  `db:"rejected" json:"rejected"`
	Faults   int64  `db:"faults" json:"error_count"`
	Error    string `db:"error" json:"error"`
	Finishes int64  `db:"finishes" json:"receipts"` // a failed run finishes again when it is retried

	Original Original `db:"original" json:"original,omitzero"`
	// Zip is the id of the first run of a file that gave several. They fail and are retried together.
	Zip    string `db:"zip" json:"zip,omitempty"`
	Member string `db:"member" json:"member,omitempty"` // its name in a zip, with folders
	Replay Replay `db:"replay" json:"replay,omitzero"`

	Again   bool  `db:"again" json:"-"`
	Todo    bool  `db:"todo" json:"-"`
	Version int64 `db:"version" json:"-"`
	Start   int64 `db:"start_record" json:"-"`
	Pending int64 `db:"pending" json:"-"`
	Outcome State `db:"outcome" json:"-"`
	// NewName is true if Todo saw no earlier run of this name, which spares a query for each file.
	NewName bool `db:"new_name" json:"-"`
}

// AsText makes a name fit for a text column. The archive keeps its exact bytes.
func AsText(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

// Context is the run as formulas see it. It is the same whenever it is read from the ledger.
func (r Run) Context() runctx.Run {
	file := runctx.File{Name: r.File, Folder: r.Folder, Size: r.Size, Modified: r.Modified.Time}
	return runctx.Run{ID: r.ID, Flow: r.Flow, Started: r.Started.Time, File: file}
}

// Path is the file's place below the trigger's folder, fit to be shown.
func (r Run) Path() string { return record.Safe(r.Context().File.Path()) }

// Run finds a run by its id.
func (l *Ledger) Run(ctx context.Context, id string) (run Run, err error) {
	ok, err := found(l.db.Get(ctx, &run, "SELECT * FROM chute_runs WHERE id = ?", strings.ToUpper(id)))
	if !ok && err == nil {
		err = fmt.Errorf("%w %q; `chute runs list` shows the ids", ErrNoRun, id)
	} else if run.State == pruned {
		err = fmt.Errorf("%w %s any more; it finished longer ago than `retain` says, and was pruned", ErrNoRun, run.ID)
	}
	return run, err
}

// Unfinished counts the runs that are working, held or failed.
func (l *Ledger) Unfinished(ctx context.Context, state State) (count int64, err error) {
	err = l.db.Get(ctx, &count, "SELECT count(*) FROM chute_runs WHERE state = ? AND state <> 'done'", state)
	return count, err
}

// Busy reports whether any run is working.
func (l *Ledger) Busy(ctx context.Context) (bool, error) {
	return found(l.db.Get(ctx, new(int), "SELECT 1 FROM chute_runs WHERE state = 'working' AND state <> 'done' LIMIT 1"))
}

// OldestWorking is when the oldest working run was taken, or zero.
func (l *Ledger) OldestWorking(ctx context.Context) (taken Time, err error) {
	_, err = found(l.db.Get(ctx, &taken, "SELECT started FROM chute_runs WHERE state = 'working' AND state <> 'done' ORDER BY seq LIMIT 1"))
	return taken, err
}

// Todo returns a flow's oldest runs that wait to be prepared.
func (l *Ledger) Todo(ctx context.Context, flow string, limit int) (runs []Run, err error) {
	err = l.db.Select(ctx, &runs, `SELECT *, NOT EXISTS (SELECT 1 FROM chute_runs WHERE flow = r.flow AND file = r.file AND folder = r.folder AND seq < r.seq) AS new_name
		FROM chute_runs r WHERE todo AND flow = ? ORDER BY seq LIMIT ?`, flow, limit)
	return runs, err
}

// FlowsTodo lists the flows that have runs waiting to be prepared.
func (l *Ledger) FlowsTodo(ctx context.Context) (flows []string, err error) {
	err = l.db.Select(ctx, &flows, "SELECT DISTINCT flow FROM chute_runs WHERE todo")
	return flows, err
}

// A pruned run keeps its count of records only if it sent some.
const hasSent = `(r.state = 'pruned' AND r.records > 0
	OR EXISTS (SELECT 1 FROM chute_deliveries WHERE run = r.seq AND state <> 'duplicate' AND stage <> 'refused'))`

// Namesake returns the newest run with the same name and partner that has sent
// something, among those taken before the run or, with later, after it. A member of its own zip is none.
func (l *Ledger) Namesake(ctx context.Context, run Run, later bool) (namesake Run, ok bool, err error) {
	side, place := "< ?", any(run.Seq)
	if later {
		side = "> ?"
	} else if run.Zip != "" {
		side, place = "< (SELECT seq FROM chute_runs WHERE id = ?)", run.Zip // so as not to walk through all its own members
	}
	ok, err = found(l.db.Get(ctx, &namesake, `SELECT * FROM chute_runs r
		WHERE flow = ? AND file = ? AND folder = ? AND seq `+side+` AND partner = ?
		AND (zip = '' OR zip <> ?) AND replay = '' AND `+hasSent+`
		ORDER BY seq DESC LIMIT 1`, run.Flow, run.File, run.Folder, place, run.Partner, run.Zip))
	if ok {
		namesake, err = l.sameMember(ctx, run, namesake)
	}
	return namesake, ok && err == nil, err
}

var saveRuns = sqldb.NewBulk(`UPDATE chute_runs SET todo = v.column2, version = v.column3, start_record = v.column4, pending = v.column5,
	outcome = v.column6, state = v.column7, finished = v.column8, schema_name = v.column9, records = v.column10, rejected = v.column11,
	faults = v.column12, error = v.column13, finishes = v.column14 FROM (VALUES`,
	typedRow("BIGINT BOOLEAN BIGINT BIGINT BIGINT TEXT TEXT BIGINT TEXT BIGINT BIGINT BIGINT TEXT BIGINT"), ") v WHERE seq = v.column1")

// save writes what can change in a run, and derives its state.
func (s *script) save(run *Run) {
	was := run.State
	run.State, run.Finished = run.Outcome, Now()
	if run.Todo || run.Pending > 0 {
		run.State = Working
	}
	if run.State == Working || run.State == Held {
		run.Finished = Time{}
	} else if run.State != was {
		run.Finishes++
	}
	if s.isSaved[run.Seq] && s.err == nil {
		s.err = s.tx.Flush(s.ctx) // one statement can't change a row twice
	}
	s.isSaved[run.Seq] = true
	s.tx.Later(saveRuns, run.Seq, run.Todo, run.Version, run.Start, run.Pending, run.Outcome, run.State, run.Finished,
		run.Schema, run.Records, run.Rejected, run.Faults, run.Error, run.Finishes)
	s.saved = append(s.saved, change{Run: new(*run), was: was})
}

func (s *script) load(seq int64) (run Run) {
	s.get(&run, "SELECT * FROM chute_runs WHERE seq = ?", seq)
	return run
}
