package ledger

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// Gap is what is known, from outside, of the past that a ledger lacks.
type Gap struct {
	Receipts  []Receipt // each run's last, in the order of taking
	Traces    []Trace
	Strays    []Run // files in the archive that no run and no receipt names
	Damage    []Damage
	Lives     []Life
	Ends      []dynamic.Mark    // of the streams that were read
	KeptAfter map[string]uint64 // by store: no message after this sequence has been removed
	Strict    map[string]bool   // by flow: its order is strict
}

// Damage is a part of the archive that can't be read, and may have had lost files.
type Damage struct {
	File    string // empty if no name can be read either
	Problem string
}

// Trace is a delivery that is in a queue, and not in the ledger.
type Trace struct {
	RunID                string
	Number               int64
	Queue, Partner, File string
	Stored, Count        int64
}

func (t Trace) String() string {
	return fmt.Sprintf("%s has %d of the %d messages of delivery %s.%d", t.Queue, t.Stored, t.Count, t.RunID, t.Number)
}

// Repair is what a recovery does about one run.
type Repair struct {
	Action RepairAction `json:"action"`
	Run    string       `json:"run"`
	File   string       `json:"file"`
	Detail string       `json:"detail"`
}

// RepairAction is a kind of Repair.
type RepairAction string

// The actions.
const (
	Recorded  RepairAction = "record"  // its receipt says how it ended
	Stopped   RepairAction = "hold"    // it may have been sent, in part or whole
	Suspected RepairAction = "suspect" // only its file's name is known, which is held if it comes again
	Damaged   RepairAction = "damaged" // the archive can't say what files it had there
)

var errPreview = errors.New("only a preview")

// Recover puts back what can be known, holds what is in doubt, and lets daemons
// send again. None may be running, unless it is a preview, which changes nothing.
func (l *Ledger) Recover(ctx context.Context, gap Gap, preview bool) (repairs []Repair, err error) {
	err = l.write(ctx, func(s *script) {
		r := recovery{script: s, dialect: l.db.Address.Dialect, gap: gap, traces: map[string][]Trace{}, lost: map[string]bool{}}
		if r.run(); preview && s.err == nil {
			s.err = errPreview
		}
		repairs = r.repairs
	})
	if errors.Is(err, errPreview) {
		err = nil
	}
	return repairs, err
}

type recovery struct {
	*script
	dialect sqldb.Dialect
	gap     Gap
	traces  map[string][]Trace // by run, of what no receipt has
	lost    map[string]bool    // the names in those, and the hashes of strays
	repairs []Repair
}

func (r *recovery) run() {
	for _, receipt := range r.gap.Receipts {
		r.adopt(receipt)
	}
	if n := len(r.gap.Receipts); n > 0 {
		r.moveToEnd("id > ?", r.gap.Receipts[n-1].ID)
	}
	for _, t := range r.gap.Traces {
		if !r.get(new(int), "SELECT 1 FROM chute_deliveries WHERE "+byID, t.RunID, t.Number) {
			r.traces[t.RunID] = append(r.traces[t.RunID], t)
			r.lost[t.File] = true
		}
	}
	for _, stray := range r.gap.Strays {
		r.lost[stray.SHA256] = true
	}
	// A daemon that was running when the ledger fell behind has gone on taking files, and those are in no doubt.
	var open []Run
	r.list(&open, `SELECT * FROM chute_runs WHERE state IN ('working', 'held', 'failed') AND state <> 'done'
		AND NOT (todo AND version = 0 AND `+takenWhileBehind+`) ORDER BY seq`)
	for _, run := range open {
		r.doubtOpen(run)
	}
	r.doubtLost()
	r.moveToEnd(takenWhileBehind)
	for _, life := range r.gap.Lives {
		r.exec(`INSERT INTO chute_lives (id, steps, stepped) VALUES (?, ?, ?)
			ON CONFLICT (id) DO UPDATE SET steps = excluded.steps, stepped = excluded.stepped`, life.ID, life.Steps, life.Stepped)
	}
	for _, end := range r.gap.Ends {
		r.exec("INSERT INTO chute_recovered (store, sequence) VALUES (?, ?) ON CONFLICT (store) DO UPDATE SET sequence = excluded.sequence", end.Store, end.Sequence)
	}
	r.exec("DELETE FROM chute_suspects WHERE until < ?", Now())
	r.exec("UPDATE chute_lineage SET behind = '', since = ?", Now())
}

// takenWhileBehind is a condition on runs.
const takenWhileBehind = "EXISTS (SELECT 1 FROM chute_lineage WHERE behind <> '' AND started > since)"

// moveToEnd puts some of the runs that were never prepared after those that have been put back,
// which were taken before them. Strict order and the check for files that grow go by that.
func (r *recovery) moveToEnd(condition string, args ...any) {
	next := "(SELECT max(seq) + 1 FROM chute_runs)"
	if r.dialect == sqldb.Postgres {
		next = "DEFAULT"
	}
	var seqs []int64
	r.list(&seqs, "SELECT seq FROM chute_runs WHERE todo AND version = 0 AND "+condition+" ORDER BY seq", args...)
	for _, seq := range seqs {
		r.exec("UPDATE chute_runs SET seq = "+next+" WHERE seq = ?", seq)
	}
}

// keepPlace makes a strict flow's later files wait behind a failed run, whose partners are no longer known.
func (r *recovery) keepPlace(run Run) {
	if run.Outcome == Failed && r.gap.Strict[run.Flow] {
		r.hold(run, Blocker(Everyone, "any partner"))
	}
}

func (r *recovery) doubtEveryone(run Run, why string) {
	r.hold(run, Hold{PartnerKey: Everyone, Partner: "any partner", Kind: HoldDoubt, Reason: doubtAfterRestore(run, why)})
}

// LostNumbers is a number above those of all the deliveries that a run may have had in a past that the
// ledger lost, or 0. Tables and consumers would take another delivery with such an id for a repeat.
func (l *Ledger) LostNumbers(ctx context.Context, run Run) (int64, error) {
	var since Time
	err := l.db.Get(ctx, &since, "SELECT since FROM chute_lineage")
	if run.Started.After(since.Time) {
		return 0, err
	}
	return since.UnixMilli(), err // so it is higher again if the same backup is restored twice
}

func (r *recovery) note(action RepairAction, run Run, detail string) {
	r.repairs = append(r.repairs, Repair{action, run.ID, run.Path(), record.Safe(detail)})
}

// doubtOpen deals with a run that the ledger has as unfinished, and that may have gone on since.
func (r *recovery) doubtOpen(run Run) {
	traces := r.traces[run.ID]
	delete(r.traces, run.ID)
	why := describeTraces(traces, "the run was unfinished in that ledger, and no receipt says how it ended")
	r.reserveNumbers(run, traces)
	stopped := r.stopPending(run, why, len(traces) > 0)
	run = r.load(run.Seq)
	if run.Todo || run.Outcome == Held || run.Outcome == Failed {
		r.suspect(run.SHA256, "", describeTraces(traces, "run "+run.ID+" had the same bytes, and may have gone on"))
	}
	// A failed run sends nothing by itself, and as a suspect it is held at its next retry.
	if run.Todo || run.Outcome == Held {
		if r.exec("UPDATE chute_holds SET kind = 'doubt', reason = ?, released = FALSE WHERE run = ? AND (kind <> 'doubt' OR released)",
			doubtAfterRestore(run, why), run.Seq) > 0 || run.Todo {
			stopped = true
		}
		if run.Todo {
			r.doubtEveryone(run, why)
		}
		run.Todo, run.Version = false, run.Version+1
		r.explainHolds(&run)
		r.save(&run)
	}
	if stopped {
		r.note(Stopped, run, why)
	}
}

// recovered is the stage of a table's delivery that was pending in a ledger that was behind.
const recovered = "recovered"

// OnlyConfirm reports whether the delivery is done if its table has it, and otherwise in doubt.
// The table may have refused it in the lost past, and its rows have been sent again under another id.
func (d Delivery) OnlyConfirm() bool { return d.Stage == recovered }

// stopPending lets those deliveries go on whose destination can say how far they got.
func (r *recovery) stopPending(run Run, why string, all bool) (stopped bool) {
	var pending []Delivery
	r.list(&pending, selectDeliveries+"WHERE d.run = ? AND d.state = 'pending' ORDER BY d.number", run.Seq)
	for _, d := range pending {
		keptAfter, read := r.gap.KeptAfter[d.FloorStore]
		inTable, staged := d.Queue == "" && d.FileName == "", d.Stage != ""
		repeats := r.lost[run.SHA256] || r.lost[run.File] || r.get(new(int), "SELECT 1 FROM chute_suspects WHERE sha256 = ? AND file = '' LIMIT 1", run.SHA256)
		if !all && !repeats && (inTable || staged || d.Queue != "" && read && keptAfter <= d.FloorSeq) {
			if inTable {
				r.exec("UPDATE chute_deliveries SET stage = ? WHERE place = ?", recovered, d.Place)
			}
			continue
		}
		r.withdraw(&Doubted{}, r.load(run.Seq), d, holdOf(d, HoldDoubt, doubtAfterRestore(run, why)))
		stopped = true
	}
	return stopped
}

// reserveNumbers records what the queues have of a run as held deliveries, so that a retry gives other ids.
func (r *recovery) reserveNumbers(run Run, traces []Trace) {
	for _, t := range traces {
		r.insertDelivery(Delivery{
			Run: run.Seq, Number: t.Number, State: Held, PartnerKey: flow.StoredKey(t.Partner), Partner: t.Partner,
			Route: "{}", Queue: t.Queue, Messages: t.Count,
		})
	}
}

func describeTraces(traces []Trace, otherwise string) string {
	const shown = 3
	if len(traces) == 0 {
		return otherwise
	}
	var texts []string
	for _, t := range traces[:min(shown, len(traces))] {
		texts = append(texts, t.String())
	}
	if len(traces) > shown {
		texts = append(texts, fmt.Sprintf("and there are %d more", len(traces)-shown))
	}
	return record.Safe(strings.Join(texts, "; "))
}
