// Package repeater is activity 3: one parse of a file, read by many. Workers
// decode and process chunks side by side, and take turns where order matters.
package repeater

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// ErrEnough is how a stage ends the reading without an error.
var ErrEnough = errors.New("enough records")

// Stage is one thing that a worker does with each of its batches. The batch,
// and all that points into it, lasts until the worker's last stage returns.
type Stage struct {
	Do func(*record.Batch) error
	// InOrder makes the calls of all workers come one at a time, in the
	// file's order. Other stages run side by side.
	InOrder bool
}

// CatchUp lets a stage that has too much to keep for the last one do that one's
// work now. It waits until every earlier batch has passed all stages, and fails if one has failed.
type CatchUp func() error

// Run passes every batch of the source through the stages. newWorker makes the
// stages of one goroutine, and gives the same kinds each time; the last must be
// in order. A file of one chunk starts no goroutine.
//
// The error is the first in the file's order. Every batch before it has passed
// all stages, and no batch after it reaches the last.
func Run(ctx context.Context, source schemas.Source, workers int, newWorker func(CatchUp) []Stage) error {
	r := &run{ctx: ctx, source: source, newWorker: newWorker, spareWorkers: workers - 1}
	first := r.hire()
	r.turns = make([]turn, len(first.stages))
	r.work(first)
	r.helpers.Wait()
	if errors.Is(r.err, ErrEnough) {
		return nil
	}
	return r.err
}

type run struct {
	ctx       context.Context
	source    schemas.Source
	newWorker func(CatchUp) []Stage
	helpers   sync.WaitGroup
	turns     []turn // one for each stage
	ended     atomic.Bool

	reading      sync.Mutex // guards the source and the next two
	tickets      int
	spareWorkers int

	records int64 // belongs to whoever has the turn at numbering
	err     error // belongs to whoever has the turn at the last stage
}

type worker struct {
	stages []Stage
	ticket int // of the batch that it has
}

func (r *run) hire() *worker {
	w := new(worker)
	w.stages = append([]Stage{{Do: r.number, InOrder: true}}, r.newWorker(func() error {
		r.turns[len(r.turns)-1].await(w.ticket)
		return r.err
	})...)
	return w
}

// number has to wait its turn, as only decoding tells how many records a chunk has.
func (r *run) number(batch *record.Batch) error {
	for i := range batch.Origins {
		r.records++
		batch.Origins[i].Record = r.records
	}
	return nil
}

type buffers struct {
	chunk schemas.Chunk
	batch record.Batch
}

// Small files come by the thousand, so their buffers are reused.
var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

func (r *run) work(w *worker) {
	own := spareBuffers.Get().(*buffers)
	defer spareBuffers.Put(own)
	decode := r.source.NewDecoder()
	for {
		ticket, err := r.read(&own.chunk)
		if w.ticket = ticket; ticket < 0 {
			return
		}
		if err == nil {
			err = Guarded(func() error { return decode(&own.chunk, &own.batch) })
		}
		for i, stage := range w.stages {
			if stage.InOrder {
				r.turns[i].await(ticket)
			}
			last := i == len(w.stages)-1
			if err == nil && (!last || r.err == nil) {
				err = Guarded(func() error { return stage.Do(&own.batch) })
			}
			if err != nil && last && r.err == nil {
				r.err = err
				r.ended.Store(true)
			}
			if stage.InOrder {
				r.turns[i].pass()
			}
		}
	}
}

// read takes the next chunk and its place in line. The place is -1 at the end.
func (r *run) read(chunk *schemas.Chunk) (ticket int, err error) {
	r.reading.Lock()
	defer r.reading.Unlock()
	if r.ended.Load() {
		return -1, nil
	}
	if err = r.ctx.Err(); err == nil {
		err = Guarded(func() error { return r.source.Next(chunk) })
	}
	if err != nil || chunk.Last {
		r.ended.Store(true)
	} else if r.spareWorkers > 0 {
		r.spareWorkers--
		helper := r.hire()
		r.helpers.Go(func() { r.work(helper) })
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failed read, not the end
		return -1, nil
	}
	r.tickets++
	return r.tickets - 1, err
}

// Guarded turns a panic into the file's error, so that one file can't stop the
// daemon at every start.
func Guarded(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &record.Error{
				Problem: fmt.Sprintf("chute has a bug: %v", cause),
				Remedy:  "please report it with this trace: " + string(debug.Stack()),
			}
		}
	}()
	return do()
}

// turn lets tickets through one at a time, counting from 0.
type turn struct {
	mu      sync.Mutex
	changed sync.Cond
	serving int
}

func (t *turn) await(ticket int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.changed.L == nil {
		t.changed.L = &t.mu
	}
	for t.serving != ticket {
		t.changed.Wait()
	}
}

func (t *turn) pass() {
	t.mu.Lock()
	t.serving++
	t.mu.Unlock()
	t.changed.Broadcast()
}
