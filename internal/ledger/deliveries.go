package ledger

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/sqldb"
)

// The states that only a delivery has.
const (
	Pending  State = "pending"
	Replaced State = "replaced" // it was held, and a retry has sent its records afresh
)

// Delivery is one run, partner and route.
type Delivery struct {
	Place        int64  `db:"place" json:"-"`
	Run          int64  `db:"run" json:"-"`
	RunID        string `db:"run_id" json:"-"`
	File         string `db:"file" json:"-"`
	Replay       Replay `db:"replay" json:"-"` // its run's
	Number       int64  `db:"number" json:"number"`
	State        State  `db:"state" json:"state"`
	PartnerKey   string `db:"partner_key" json:"-"`
	Partner      string `db:"partner" json:"partner"`
	Route        string `db:"route" json:"-"`
	Definitions  string `db:"definitions" json:"definitions"`
	Start        int64  `db:"start_record" json:"start"`
	InOrder      bool   `db:"in_order" json:"-"`
	Mapping      string `db:"mapping" json:"mapping"`
	TargetSchema string `db:"target_schema" json:"target_schema"`
	Queue        string `db:"queue" json:"queue"`
	Destination  string `db:"destination" json:"destination,omitempty"`
	OfErrors     bool   `db:"of_errors" json:"of_errors,omitempty"`
	FileName     string `db:"file_name" json:"file,omitempty"`
	Stage        string `db:"stage" json:"-"`
	Stager       string `db:"stager" json:"-"`
	TablePin     string `db:"table_pin" json:"-"`
	Missed       int64  `db:"missed" json:"missed,omitempty"`
	flow.Counts
	Totals     Totals `db:"totals" json:"totals,omitempty"`
	Messages   int64  `db:"messages" json:"messages"`
	Hash       string `db:"hash" json:"hash"`
	FloorStore string `db:"floor_store" json:"-"`
	FloorSeq   uint64 `db:"floor_seq" json:"-"`
	Store      string `db:"store" json:"-"`
	FirstSeq   uint64 `db:"first_seq" json:"first_sequence"`
	LastSeq    uint64 `db:"last_seq" json:"last_sequence"`
}

// Unsent is what the ledger keeps of a delivery that a flow has made, before it has messages and a place.
func Unsent(made *flow.Delivery, number, start int64) Delivery {
	return Delivery{
		Number: number, Partner: made.Context.Partner, Start: start, Mapping: made.Context.Mapping, TargetSchema: made.Context.TargetSchema,
		Queue: made.Queue.Subject, Destination: made.Context.Destination, FileName: made.FileName, OfErrors: made.ErrorsOf != nil,
		Counts: made.Counts, Totals: made.Totals(),
	}
}

// Totals are a delivery's sums of the flow's `totals`, by field.
type Totals map[string]flow.Total

// Value implements driver.Valuer.
func (t Totals) Value() (driver.Value, error) { return storeJSON(t, len(t) == 0) }

// Scan implements sql.Scanner.
func (t *Totals) Scan(stored any) error { return scanJSON(t, stored) }

// Lane is where deliveries wait in line: a queue, or else a destination.
type Lane struct{ Queue, Destination string }

func (l Lane) String() string {
	if l.Queue == "" {
		return "destination " + l.Destination
	}
	return l.Queue
}

// Lane is the delivery's.
func (d Delivery) Lane() Lane { return Lane{d.Queue, d.Destination} }

// ID is RUN.DELIVERY, as in the Chute-Id header.
func (d Delivery) ID() string { return d.RunID + "." + strconv.FormatInt(d.Number, 10) }

// Outgoing is the delivery as a destination takes it, but for Open and Untried.
func (d Delivery) Outgoing() dynamic.Delivery {
	return dynamic.Delivery{
		ID: d.ID(), Partner: d.Partner, File: d.File, ReplayOf: d.Replay.Of, Count: d.Messages, Floor: dynamic.Mark{Store: d.FloorStore, Sequence: d.FloorSeq},
	}
}

// Receipt is where a finished delivery went.
func (d Delivery) Receipt() dynamic.Receipt {
	return dynamic.Receipt{ID: d.ID(), Count: d.Messages, Store: d.Store, First: d.FirstSeq, Last: d.LastSeq}
}

const selectDeliveries = "SELECT d.*, r.id AS run_id, r.file, r.replay FROM chute_deliveries d JOIN chute_runs r ON r.seq = d.run "

var insertDeliveries = sqldb.NewBulk(`INSERT INTO chute_deliveries (run, number, state, partner_key, partner, route, definitions, start_record, in_order,
	mapping, target_schema, queue, destination, of_errors, file_name, table_pin, read_count, filtered, rejected, written, messages, hash, floor_store, floor_seq, totals)
	VALUES`, "(?"+strings.Repeat(", ?", 24)+")", "")

func (s *script) insertDelivery(d Delivery) {
	s.tx.Later(insertDeliveries,
		d.Run, d.Number, d.State, d.PartnerKey, d.Partner, d.Route, d.Definitions, d.Start, d.InOrder,
		d.Mapping, d.TargetSchema, d.Queue, d.Destination, d.OfErrors, d.FileName, d.TablePin,
		d.Read, d.Filtered, d.Rejected, d.Written, d.Messages, d.Hash, d.FloorStore, d.FloorSeq, d.Totals)
}

// Deliveries lists a run's deliveries.
func (l *Ledger) Deliveries(ctx context.Context, run Run) (deliveries []Delivery, err error) {
	err = l.db.Select(ctx, &deliveries, selectDeliveries+"WHERE d.run = ? ORDER BY d.number", run.Seq)
	return deliveries, err
}

// LastDone returns a queue's newest finished delivery before the given place.
func (l *Ledger) LastDone(ctx context.Context, queue string, before int64) (delivery Delivery, ok bool, err error) {
	ok, err = found(l.db.Get(ctx, &delivery, selectDeliveries+
		"WHERE d.messages > 0 AND d.queue = ? AND d.state = 'done' AND d.destination = '' AND d.place < ? ORDER BY d.place DESC LIMIT 1", queue, before))
	return delivery, ok, err
}

// LastTable returns the structure that a table had for its newest delivery, or nothing.
func (l *Ledger) LastTable(ctx context.Context, destination string) (pin string, err error) {
	for _, state := range []State{Pending, Done} {
		if ok, err := found(l.db.Get(ctx, &pin, `SELECT body FROM chute_definitions WHERE hash = (SELECT table_pin FROM chute_deliveries
			WHERE messages > 0 AND queue = '' AND state = ? AND destination = ? ORDER BY place DESC LIMIT 1)`, state, destination)); ok || err != nil {
			return pin, err
		}
	}
	return "", nil
}

// Queues lists every queue that was ever given messages. It hops along the
// index, so its time does not grow with the number of deliveries.
func (l *Ledger) Queues(ctx context.Context) (queues []string, err error) {
	err = l.db.Select(ctx, &queues, `WITH RECURSIVE hop (queue) AS (
			SELECT min(queue) FROM chute_deliveries WHERE messages > 0 AND queue > '' UNION ALL
			SELECT (SELECT min(queue) FROM chute_deliveries WHERE messages > 0 AND queue > hop.queue) FROM hop WHERE queue IS NOT NULL)
		SELECT queue FROM hop WHERE queue IS NOT NULL`)
	return queues, err
}

// Lanes lists every queue, and the destinations that deliveries wait for.
func (l *Ledger) Lanes(ctx context.Context) (lanes []Lane, err error) {
	err = l.db.Select(ctx, &lanes, "SELECT DISTINCT destination FROM chute_deliveries WHERE messages > 0 AND queue = '' AND state = 'pending'")
	if err != nil {
		return nil, err
	}
	queues, err := l.Queues(ctx)
	for _, queue := range queues {
		lanes = append(lanes, Lane{Queue: queue})
	}
	return lanes, err
}

// PendingLanes lists the lanes that deliveries wait in. It is for PostgreSQL, which has an index for it.
func (l *Ledger) PendingLanes(ctx context.Context) (lanes []Lane, err error) {
	err = l.db.Select(ctx, &lanes, "SELECT DISTINCT queue, destination FROM chute_deliveries WHERE state = 'pending'")
	return lanes, err
}

var finishDeliveries = sqldb.NewBulk(`UPDATE chute_deliveries SET state = 'done', store = v.column2, first_seq = v.column3, last_seq = v.column4,
	missed = v.column5, rejected = rejected + v.column5, written = written - v.column5 FROM (VALUES`,
	typedRow("BIGINT TEXT BIGINT BIGINT BIGINT"), ") v WHERE place = v.column1 AND state = 'pending' RETURNING place")

// Finish records the receipts of the first deliveries, with their Missed, and returns the runs that are now at rest.
func (l *Ledger) Finish(ctx context.Context, deliveries []Delivery, receipts []dynamic.Receipt) (resting []Run, err error) {
	var rows []any
	resting = make([]Run, 0, len(receipts))
	byPlace := map[int64]*Delivery{}
	for i, receipt := range receipts {
		d := &deliveries[i]
		rows, byPlace[d.Place] = append(rows, d.Place, receipt.Store, receipt.First, receipt.Last, d.Missed), d
	}
	err = l.witnessed(ctx, func(s *script) {
		finished := map[int64][]*Delivery{} // by run
		for query, args := range s.tx.Parts(finishDeliveries, rows) {
			var places []int64
			s.list(&places, query, args...)
			for _, place := range places {
				finished[byPlace[place].Run] = append(finished[byPlace[place].Run], byPlace[place])
			}
		}
		var runs []*Run
		among, seqs := l.oneOf(slices.Collect(maps.Keys(finished)))
		s.list(&runs, "SELECT * FROM chute_runs WHERE seq"+among+" ORDER BY seq", seqs)
		for _, run := range runs {
			for _, d := range finished[run.Seq] {
				run.Pending, run.Rejected = run.Pending-1, run.Rejected+d.Missed
			}
			if s.save(run); run.State != Working {
				resting = append(resting, *run)
			}
		}
	})
	return resting, err
}

// Reopen puts finished deliveries back in their queue, because the server has lost them.
func (l *Ledger) Reopen(ctx context.Context, deliveries []Delivery) error {
	return l.write(ctx, func(s *script) {
		for _, delivery := range deliveries {
			if s.exec("UPDATE chute_deliveries SET state = 'pending' WHERE place = ? AND state = 'done'", delivery.Place) == 1 {
				run := s.load(delivery.Run)
				run.Pending++
				s.save(&run)
			}
		}
	})
}

// PinnedRoute is the delivery's route as it was when the run was prepared.
func (d Delivery) PinnedRoute() (route lookup.Route, err error) {
	err = json.Unmarshal([]byte(d.Route), &route)
	return route, err
}
