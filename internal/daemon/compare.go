package daemon

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

// comparison is a writer's last one. It is zero again whenever the lane has changed hands.
type comparison struct {
	compared bool
	epoch    uint64 // of the connection
}

// compare waits while the ledger is behind what was sent. And once for each connection it
// finds the finished deliveries that the server has lost, and puts them back at the front of the queue.
func (w *writer) compare(ctx context.Context) error {
	if err := w.book.Vouch(ctx); err != nil {
		return err
	}
	epoch := w.broker.Epoch()
	if w.queue == nil || w.compared && epoch == w.epoch {
		return nil
	}
	w.comparing <- struct{}{}
	defer func() { <-w.comparing }()
	switch evidence, err := w.witness.Insist(ctx, w.lane.Queue); {
	case evidence != "":
		if err := w.book.MarkBehind(ctx, evidence); err != nil {
			return err
		}
		return cmp.Or(w.book.Vouch(ctx), errors.New(evidence))
	case err != nil:
		return err
	}
	var lost []ledger.Delivery
	for before := int64(math.MaxInt64); ; {
		delivery, isLost, err := w.book.LastDone(ctx, w.lane.Queue, before)
		if isLost {
			isLost, err = w.queue.Lost(ctx, delivery.Receipt())
		}
		if err != nil {
			return err
		}
		if !isLost {
			break
		}
		lost, before = append(lost, delivery), delivery.Place
	}
	if len(lost) > 0 {
		if err := w.book.Reopen(ctx, lost); err != nil {
			return err
		}
		w.log.Warn("the NATS server lost its newest messages; sending them again, so consumers may see a Chute-Id twice",
			"queue", record.Safe(w.lane.Queue), "deliveries", len(lost))
	}
	w.queue.Verified(epoch)
	w.compared, w.epoch = true, epoch
	return nil
}
