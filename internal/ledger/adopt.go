package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/chute/chute/lookup"
)

// Lacks reports whether a receipt says more of its run than the ledger knows, or ever knew.
func (l *Ledger) Lacks(ctx context.Context, receipt Receipt) (bool, error) {
	var finishes int64
	if known, err := found(l.db.Get(ctx, &finishes, "SELECT finishes FROM chute_runs WHERE id = ? AND state <> 'pruned'", receipt.ID)); known || err != nil {
		return finishes < receipt.Number, err
	}
	gone, err := l.wasPruned(ctx, receipt.ID)
	return !gone, err
}

// TakenUntil is when the last run was taken before the ledger was found to be behind, or zero.
func (l *Ledger) TakenUntil(ctx context.Context) (time.Time, error) {
	var started Time
	_, err := found(l.db.Get(ctx, &started,
		"SELECT started FROM chute_runs WHERE NOT "+takenWhileBehind+" ORDER BY seq DESC LIMIT 1"))
	return started.Time, err
}

// ArchivedFrom lists the runs whose files are at a location in the archive or after it, or that were taken since a time.
func (l *Ledger) ArchivedFrom(ctx context.Context, location string, since time.Time) (runs []Run, err error) {
	err = l.db.Select(ctx, &runs, `SELECT folder, file, modified, sha256, location, original FROM chute_runs
		WHERE location >= ? OR started >= ?`, location, since.UnixMicro())
	return runs, err
}

// unknownDefinitions stands for the pinned definitions of a recovered delivery. Were its
// messages ever needed again, they could not be made from these, and it would be held.
const unknownDefinitions = "lost with the ledger"

// adopt makes a run as its receipt has it.
func (r *recovery) adopt(receipt Receipt) {
	var run Run
	if !r.get(&run, "SELECT * FROM chute_runs WHERE id = ?", receipt.ID) {
		run = Run{
			ID: receipt.ID, Flow: receipt.Flow, Partner: receipt.Partner, Folder: receipt.Folder, File: receipt.File, Size: receipt.Size,
			Modified: receipt.Modified, SHA256: receipt.SHA256, Location: receipt.Location, Started: receipt.Started,
			Original: receipt.Original, Zip: receipt.Zip, Member: receipt.Member, Replay: receipt.Replay,
		}
		r.insertRun(&run)
	}
	r.noteRestart("seq = ?", run.Seq)
	r.exec("DELETE FROM chute_holds WHERE run = ?", run.Seq)
	var shares []Share
	var messages int64
	for _, line := range receipt.Deliveries {
		r.adoptDelivery(run, line)
		shares, messages = append(shares, Share{Hold: Hold{PartnerKey: line.PartnerKey}}), messages+line.Messages
	}
	if receipt.Omitted == 0 {
		r.dropUnusedClaims(run)
	}
	// No claim stops the file where the flow allows duplicates, or its deliveries were too many to list.
	if len(receipt.Deliveries)+receipt.Omitted > 0 {
		r.suspect(run.SHA256, "", "run "+run.ID+" had the same bytes, and sent them")
	}
	run.State, run.Outcome, run.Todo, run.Pending, run.Version = receipt.State, receipt.State, false, 0, max(run.Version, receipt.Revision)+1
	run.Records, run.Rejected, run.Faults, run.Error = receipt.Records, receipt.Rejected, receipt.Faults, receipt.Error
	r.exec(`UPDATE chute_runs SET state = ?, outcome = ?, todo = FALSE, pending = 0, version = ?, finished = ?, finishes = ?,
		records = ?, rejected = ?, faults = ?, error = ? WHERE seq = ?`,
		run.State, run.Outcome, run.Version, receipt.Finished, receipt.Number, run.Records, run.Rejected, run.Faults, run.Error, run.Seq)
	r.keepPlace(run)
	r.notePlacing(run, shares, nil)
	run.Finished = Time{} // so it is counted, but gets no second receipt
	r.saved = append(r.saved, change{Run: new(run), was: Working})
	r.note(Recorded, run, fmt.Sprintf("%s; deliveries: %d, messages: %d", run.State, len(receipt.Deliveries)+receipt.Omitted, messages))
}

func (r *recovery) adoptDelivery(run Run, line ReceiptLine) {
	if !r.get(new(int), "SELECT 1 FROM chute_deliveries WHERE run = ? AND number = ?", run.Seq, line.Number) {
		route, _ := json.Marshal(lookup.Route{Name: line.Route}) // plain strings can't fail
		r.exec("INSERT INTO chute_definitions (hash, body) VALUES (?, ?) ON CONFLICT DO NOTHING", PinHash(unknownDefinitions), unknownDefinitions)
		r.insertDelivery(Delivery{
			Run: run.Seq, Number: line.Number, PartnerKey: line.PartnerKey, Partner: line.Partner, Route: string(route),
			Definitions: PinHash(unknownDefinitions), Start: line.Start, Queue: line.Queue, Destination: line.Destination, OfErrors: line.OfErrors,
			Counts: line.Counts, Messages: line.Messages, Hash: line.Hash, Totals: line.Totals,
		})
	}
	r.exec("UPDATE chute_deliveries SET state = ?, file_name = ?, store = ?, first_seq = ?, last_seq = ?, rejected = ?, written = ? WHERE run = ? AND number = ?",
		line.State, line.FileName, line.Store, line.FirstSeq, line.LastSeq, line.Rejected, line.Written, run.Seq, line.Number)
	if line.State != Duplicate && run.Replay.Of == "" {
		r.exec(`INSERT INTO chute_claims (flow, sha256, partner_key, run, claimed) VALUES (?, ?, ?, ?, ?)
			ON CONFLICT (flow, sha256, partner_key) DO UPDATE SET run = excluded.run, claimed = excluded.claimed`,
			run.Flow, run.SHA256, line.PartnerKey, run.Seq, run.Started)
	}
}
