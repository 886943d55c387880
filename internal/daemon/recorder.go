package daemon

import (
	"sync"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/internal/ledger"
)

// recorder lets the writers that finish while a commit is under way share the next.
type recorder struct {
	committing sync.Mutex
	joining    sync.Mutex
	next       *recording
}

// recording is the receipts of one commit.
type recording struct {
	books      []*ledger.Ledger
	deliveries []ledger.Delivery
	receipts   []dynamic.Receipt

	done chan struct{}
	err  error
}

// finish records the receipts of the first deliveries. It fails only when the writers are stopped.
func (w *writer) finish(pending []ledger.Delivery, receipts []dynamic.Receipt) error {
	own, first := w.recorder.join(w.book, pending[:len(receipts)], receipts)
	if first {
		w.recorder.committing.Lock()
		w.recorder.close()
		own.err = w.commit(own)
		w.recorder.committing.Unlock()
		close(own.done)
	}
	<-own.done
	return own.err
}

func (r *recorder) join(book *ledger.Ledger, deliveries []ledger.Delivery, receipts []dynamic.Receipt) (_ *recording, first bool) {
	r.joining.Lock()
	defer r.joining.Unlock()
	if first = r.next == nil; first {
		r.next = &recording{done: make(chan struct{})}
	}
	r.next.books = append(r.next.books, book)
	r.next.deliveries, r.next.receipts = append(r.next.deliveries, deliveries...), append(r.next.receipts, receipts...)
	return r.next, first
}

func (r *recorder) close() {
	r.joining.Lock()
	defer r.joining.Unlock()
	r.next = nil
}

func (ws *writers) commit(r *recording) error {
	var resting []ledger.Run
	err := ws.outages.retry(ws.ctx, "recording deliveries", func() (err error) {
		resting, err = ledger.UnderAll(r.books).Finish(ws.ctx, r.deliveries, r.receipts)
		return err
	})
	if err == nil {
		ws.forget(r.deliveries...)
		ws.rested(resting...)
	}
	return err
}
