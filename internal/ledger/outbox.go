package ledger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
)

const (
	// runsAtOnce is how many runs share a query for their deliveries, and a row of the outbox.
	runsAtOnce = 64
	// outboxRows is how many rows Outbox returns. It must never shrink, as what was
	// published just before a crash is looked for among them.
	outboxRows = 64
	// usualReceipt is room for a run of one delivery, in bytes.
	usualReceipt = 1 << 10
)

// announce stores, with the transaction that caused them, the alerts and receipts of the runs that it saved.
func (s *script) announce() {
	var finished []*Run
	s.alert(func(a *alerting) {
		for i, saved := range s.saved {
			// The deliveries of one run come in a row, and only the last matters.
			if i+1 == len(s.saved) || s.saved[i+1].Seq != saved.Seq {
				a.alertOf(*saved.Run)
			}
			if !saved.Finished.IsZero() && saved.State != saved.was {
				finished = append(finished, saved.Run)
			}
		}
	})
	for runs := range slices.Chunk(finished, runsAtOnce) {
		s.storeReceipts(runs)
	}
}

var selectReceiptLines = "SELECT " + receiptColumns + " FROM chute_deliveries WHERE run IN (?" + strings.Repeat(", ?", runsAtOnce-1) + ") ORDER BY run, number"

// storeReceipts makes whole copies, as a run can be retried or pruned before its receipt is published.
func (s *script) storeReceipts(runs []*Run) {
	seqs := make([]any, runsAtOnce)
	for i, run := range runs {
		seqs[i] = run.Seq
	}
	var lines []*ReceiptLine
	s.list(&lines, selectReceiptLines, seqs...)
	linesOf, byFlow := map[int64][]ReceiptLine{}, map[string]*strings.Builder{}
	for _, line := range lines {
		linesOf[line.Run] = append(linesOf[line.Run], *line)
	}
	for _, run := range runs {
		if byFlow[run.Flow] == nil {
			byFlow[run.Flow] = new(strings.Builder)
			byFlow[run.Flow].Grow(len(runs) * usualReceipt)
		}
		receipt, body := newReceipt(*run, linesOf[run.Seq]), byFlow[run.Flow]
		body.WriteString(receipt.MessageID() + " ")
		s.err = cmp.Or(s.err, json.NewEncoder(body).Encode(&receipt))
	}
	for flow, body := range byFlow {
		s.exec("INSERT INTO chute_outbox (flow, items, body) VALUES (?, ?, ?)", flow, strings.Count(body.String(), "\n"), strings.TrimSuffix(body.String(), "\n"))
	}
}

// ReceiptMark is a message on a flow's subject. None of the receipts in the outbox is stored at or before it.
type ReceiptMark struct {
	Sequence uint64 `db:"sequence"`
	ID       string `db:"message"`
}

// Outbox is the oldest of a flow's receipts that are not known to be published.
type Outbox struct {
	Mark   ReceiptMark
	IDs    []string
	Bodies [][]byte
	Full   bool // there may be more

	flow    string
	through int64
}

// FlowsWithReceipts lists the flows whose outbox is not empty.
func (l *Ledger) FlowsWithReceipts(ctx context.Context) (flows []string, err error) {
	err = l.db.Select(ctx, &flows, `WITH RECURSIVE hop (flow) AS (
			SELECT min(flow) FROM chute_outbox UNION ALL
			SELECT (SELECT min(flow) FROM chute_outbox WHERE flow > hop.flow) FROM hop WHERE flow IS NOT NULL)
		SELECT flow FROM hop WHERE flow IS NOT NULL`)
	return flows, err
}

// Outbox reads the front of a flow's.
func (l *Ledger) Outbox(ctx context.Context, flow string) (Outbox, error) {
	box := Outbox{flow: flow}
	// The mark comes first: one that is out of date only makes a search longer.
	if _, err := found(l.db.Get(ctx, &box.Mark, "SELECT sequence, message FROM chute_receipt_marks WHERE flow = ?", flow)); err != nil {
		return box, err
	}
	var rows []struct {
		Seq  int64
		Body []byte
	}
	err := l.db.Select(ctx, &rows, "SELECT seq, body FROM chute_outbox WHERE flow = ? ORDER BY seq LIMIT ?", flow, outboxRows)
	for _, row := range rows {
		for line := range bytes.SplitSeq(row.Body, []byte("\n")) {
			id, body, _ := bytes.Cut(line, []byte(" "))
			box.IDs, box.Bodies = append(box.IDs, string(id)), append(box.Bodies, body)
		}
		box.through = row.Seq
	}
	box.Full = len(rows) == outboxRows
	return box, err
}

// Published forgets the receipts that Outbox gave, which are all stored up to the mark.
func (l *Ledger) Published(ctx context.Context, box Outbox, mark ReceiptMark) error {
	return l.write(ctx, func(s *script) {
		if s.exec("DELETE FROM chute_outbox WHERE flow = ? AND seq <= ?", box.flow, box.through) > 0 {
			s.exec(`INSERT INTO chute_receipt_marks (flow, sequence, message) VALUES (?, ?, ?)
				ON CONFLICT (flow) DO UPDATE SET sequence = excluded.sequence, message = excluded.message`, box.flow, mark.Sequence, mark.ID)
		}
	})
}
