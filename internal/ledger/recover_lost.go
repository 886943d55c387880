package ledger

import "github.com/chute/chute/record"

// doubtLost deals with the runs that neither the ledger nor a receipt has.
func (r *recovery) doubtLost() {
	byFile := map[string][]Trace{}
	for _, t := range r.gap.Traces {
		if r.traces[t.RunID] != nil {
			byFile[t.File] = append(byFile[t.File], t)
		}
	}
	archived := map[string]bool{}
	for _, run := range r.gap.Strays {
		archived[run.File] = true
		r.holdStray(run, describeTraces(byFile[run.File], "the archive has the file, but no receipt says what became of it"))
	}
	for _, t := range r.gap.Traces {
		if traces := r.traces[t.RunID]; traces != nil && !archived[t.File] {
			why := describeTraces(traces, "") + ", from a file of this name"
			r.suspect("", t.File, why)
			r.note(Suspected, Run{ID: t.RunID, File: t.File}, why)
			delete(r.traces, t.RunID)
		}
	}
	for _, damage := range r.gap.Damage {
		if damage.File == "" {
			r.note(Damaged, Run{}, damage.Problem)
		} else if byFile[damage.File] == nil {
			why := "the archive has a damaged file of this name, and no run for it: " + damage.Problem
			r.suspect("", damage.File, why)
			r.note(Suspected, Run{File: damage.File}, why)
		}
	}
}

// holdStray makes a run for a file of which the archive may have the only copy.
func (r *recovery) holdStray(run Run, why string) {
	r.suspect(run.SHA256, "", why)
	if run.IsRefused() {
		run.Original.Refusal.Problem = record.Safe("the ledger was behind, and has lost this file's run: " + why)
	}
	r.insertRun(&run)
	if run.Todo, run.Version = false, 1; run.IsRefused() {
		run.Outcome, run.Error = Failed, run.Original.Refusal.Problem+"; "+run.Original.Refusal.Remedy
	} else {
		r.doubtEveryone(run, why)
		r.explainHolds(&run)
	}
	r.keepPlace(run)
	r.notePlacing(run, nil, nil)
	r.save(&run)
	r.note(Stopped, run, why)
}

// insertRun adds a run as working, and reads it back.
func (s *script) insertRun(r *Run) {
	s.get(r, `INSERT INTO chute_runs (id, flow, partner, folder, file, size, modified, sha256, location, again, started, original, zip, member, replay)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, FALSE, ?, ?, ?, ?, ?) RETURNING *`,
		r.ID, r.Flow, r.Partner, r.Folder, r.File, r.Size, r.Modified, r.SHA256, r.Location, r.Started, r.Original, r.Zip, r.Member, r.Replay)
}
