package flow

import (
	"cmp"
	"slices"
	"sync"

	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/record"
	"github.com/chute/chute/repeater"
	"github.com/chute/chute/schemas"
)

// worker takes one batch at a time from the lookup to the sinks.
type worker struct {
	*pass
	space mapping.Workspace
	fan   repeater.Fan

	// What readKeys and lookUp find.
	rows      []int32 // those that the job uses and that have a key
	keyOf     []int32 // for each of rows, an index into keys, and later into readers
	keys      []seenKey
	keyIndex  map[string]int32
	readers   []*Partner
	readerOf  map[*Partner]int32
	rejected  []bool // by row: the source schema rejected it
	inWindow  int64
	lastBatch bool // the job ends in this batch

	// What transform makes.
	good, chosen []int32
	taken        []bool // by row: some route's condition held
	encoded      schemas.Records
	lines        []int64 // of the encoded records
	shares       []share
	pieces       []piece
	carried      record.Batch // the waiting rows of all pieces, whatever their widths
	counting     []int32      // 0, 1, 2, ...
	faults       []Fault
}

// share is one partner's part of a batch.
type share struct {
	partner           *Partner
	records, readable int64
	unrouted          record.Origin // of the first record that no route took
}

var spareWorkers = sync.Pool{New: func() any {
	return &worker{keyIndex: map[string]int32{}, readerOf: map[*Partner]int32{}}
}}

func (p *pass) newWorker() []repeater.Stage {
	w := spareWorkers.Get().(*worker)
	w.pass, p.workers = p, append(p.workers, w)
	return []repeater.Stage{
		{Do: w.readKeys},
		{Do: w.lookUp, InOrder: true},
		{Do: w.transform},
		{Do: w.collect, InOrder: true},
	}
}

func (w *worker) release() {
	w.pass, w.space.Faults, w.space.Filtered = nil, nil, 0
	spareWorkers.Put(w)
}

// transform gives each route a view of its partner's rows, and maps and encodes them.
func (w *worker) transform(batch *record.Batch) error {
	w.encoded.Data, w.encoded.Ends, w.lines = w.encoded.Data[:0], w.encoded.Ends[:0], w.lines[:0]
	w.shares, w.pieces = w.shares[:0], w.pieces[:0]
	w.carried.Reset(0)
	w.taken = append(w.taken[:0], make([]bool, batch.Len())...)
	for reader, rows := range w.fan.Deal(w.rows, w.keyOf, len(w.readers)) {
		partner := w.readers[reader]
		w.good = w.good[:0]
		for _, row := range rows {
			if !w.rejected[row] {
				w.good = append(w.good, row)
			}
		}
		s := share{partner: partner, records: int64(len(rows)), readable: int64(len(w.good))}
		if len(w.good) < len(rows) && !partner.skipped {
			w.blame(batch, rows, partner)
		}
		for _, delivery := range partner.Deliveries {
			w.produce(delivery, partner, record.View{Batch: batch, Rows: w.good}, s.records)
		}
		if len(partner.Deliveries) > 0 {
			if i := slices.IndexFunc(w.good, func(row int32) bool { return !w.taken[row] }); i >= 0 {
				s.unrouted = batch.Origins[w.good[i]]
			}
		}
		w.shares = append(w.shares, s)
	}
	slices.SortStableFunc(w.faults, func(a, b Fault) int { return cmp.Compare(a.Record, b.Record) })
	return nil
}

// blame notes the source schema's faults in the given rows. partner may be nil.
func (w *worker) blame(batch *record.Batch, rows []int32, partner *Partner) {
	for _, row := range rows {
		if !w.rejected[row] {
			continue
		}
		i, _ := slices.BinarySearchFunc(batch.Faults, row, func(f record.Fault, row int32) int { return cmp.Compare(f.Row, row) })
		for ; i < len(batch.Faults) && batch.Faults[i].Row == row; i++ {
			fault := Fault{Error: placed(batch, batch.Faults[i])}
			if partner != nil {
				fault.PartnerKey = partner.Key
			}
			w.faults = append(w.faults, fault)
		}
	}
}

// placed is a copy of a fault's error, with its record's number.
func placed(batch *record.Batch, fault record.Fault) *record.Error {
	own, origin := *fault.Err, batch.Origins[fault.Row]
	origin.Line = cmp.Or(own.Line, origin.Line)
	return own.At(origin)
}
