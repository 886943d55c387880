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
	carried      rowStore // the waiting rows of pieces
	faults       []Fault

	// What advance makes.
	later    []piece
	passed   rowStore // their rows
	haltedBy error    // ends the file, once the batch's faults have been reported
	catchUp  repeater.CatchUp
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

func (p *pass) newWorker(catchUp repeater.CatchUp) []repeater.Stage {
	w := spareWorkers.Get().(*worker)
	w.pass, w.catchUp, p.workers = p, catchUp, append(p.workers, w)
	return []repeater.Stage{
		{Do: w.readKeys},
		{Do: w.lookUp, InOrder: true},
		{Do: w.transform},
		{Do: w.advance, InOrder: true},
		{Do: func(*record.Batch) error { w.finishLater(); return nil }},
		{Do: w.collect, InOrder: true},
	}
}

func (w *worker) release() {
	w.pass, w.catchUp, w.space.Faults, w.space.Filtered = nil, nil, nil, 0
	spareWorkers.Put(w)
}

// transform gives each route a view of its partner's rows, and maps and encodes them.
func (w *worker) transform(batch *record.Batch) error {
	w.dropEncoded(0)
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
	return nil
}

// dropEncoded forgets all but the first count records.
func (w *worker) dropEncoded(count int) {
	end := w.encoded.Slice(count, 0).Start
	w.encoded.Data, w.encoded.Ends, w.lines = w.encoded.Data[:end], w.encoded.Ends[:count], w.lines[:count]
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
