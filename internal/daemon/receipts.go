package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/ledger"
)

const (
	publishingReceipts = "publishing the receipts of flow "
	// receiptPoll lets the receipts of many small files share a batch, with its syncs and its commit.
	receiptPoll = 500 * time.Millisecond
	// lastReceipts is how long a stop waits for them.
	lastReceipts = 2 * time.Second
)

// keepPublishing gives each flow that has receipts a goroutine, so that one flow's trouble holds up no other.
func (s *shift) keepPublishing(ctx context.Context, book *ledger.Ledger) {
	var publishers sync.WaitGroup
	var busy sync.Map
	s.watch.chores.every(ctx, receiptPoll, readingLedger, func() error {
		flows, err := book.FlowsWithReceipts(ctx)
		for _, flow := range flows {
			if _, already := busy.LoadOrStore(flow, true); !already {
				publishers.Go(func() {
					defer busy.Delete(flow)
					_ = s.watch.chores.retry(ctx, publishingReceipts+flow, func() error { return s.publish(ctx, book, flow) }) // it fails only when ctx ends
				})
			}
		}
		return err
	})
	if publishers.Wait(); s.watch.stopping.Load() && s.databaseProblem() == nil {
		s.publishBriefly(context.WithoutCancel(ctx), book)
	}
}

// publishBriefly tries once. What is left goes at the next start.
func (s *shift) publishBriefly(ctx context.Context, book *ledger.Ledger) {
	brief, cancel := context.WithTimeout(ctx, lastReceipts)
	defer cancel()
	flows, _ := book.FlowsWithReceipts(brief)
	for _, flow := range flows {
		_ = s.publish(brief, book, flow)
	}
}

// publishAll waits out an outage, but not a refusal. A project that has sent to no queue does not depend on NATS at all.
func (s *shift) publishAll(ctx context.Context, book *ledger.Ledger) error {
	queues, err := book.Queues(ctx)
	if err != nil {
		return err
	}
	flows, err := book.FlowsWithReceipts(ctx)
	for _, flow := range flows {
		if len(queues) == 0 {
			if failure := s.publish(ctx, book, flow); failure != nil {
				s.log.Warn("receipts wait for the next run", "flow", flow, "err", safe(failure))
			}
			continue
		}
		var refusal error
		outage := s.outages.retry(ctx, publishingReceipts+flow, func() error {
			failure := s.publish(ctx, book, flow)
			if _, refused := errors.AsType[*queue.RefusedError](failure); refused {
				refusal, failure = fmt.Errorf("the receipts of flow %s wait for the next run: %w", flow, failure), nil
			}
			return failure
		})
		err = errors.Join(err, refusal, outage)
	}
	return err
}

// publish empties a flow's outbox.
func (s *shift) publish(ctx context.Context, book *ledger.Ledger, flow string) error {
	const tries = 5
	if err := book.Vouch(ctx); err != nil {
		return err
	}
	for overtaken := 0; ; {
		more, err := s.publishSome(ctx, book, flow)
		if errors.Is(err, queue.ErrOvertaken) && overtaken < tries {
			overtaken++
		} else if err != nil || !more {
			return err
		}
	}
}

func (s *shift) publishSome(ctx context.Context, book *ledger.Ledger, flow string) (more bool, err error) {
	s.watch.publishing.Lock()
	defer s.watch.publishing.Unlock()
	var journal *queue.Journal
	if s.project.Receipts {
		// The journal comes first. Whatever is published after this makes Append fail, and all before is in the outbox that is read next, or done with.
		if journal, err = s.broker.OpenJournal(ctx, flow); err != nil {
			return false, err
		}
	}
	box, err := book.Outbox(ctx, flow)
	if err != nil || len(box.IDs) == 0 {
		return false, err
	}
	end := queue.Place(box.Mark)
	if journal != nil {
		if end, err = s.append(ctx, book, journal, box); err != nil {
			return false, err
		}
	}
	return box.Full, book.Published(ctx, box, ledger.ReceiptMark(end))
}

func (s *shift) append(ctx context.Context, book *ledger.Ledger, journal *queue.Journal, box ledger.Outbox) (end queue.Place, err error) {
	lineage, err := book.Lineage(ctx)
	if journal.Ledger = lineage.ID; s.broker.server != nil && err == nil {
		err = s.checkReserve()
	}
	for i, limit := 0, journal.MaxBody(); i < len(box.Bodies) && err == nil; i++ {
		if len(box.Bodies[i]) > limit {
			box.Bodies[i], err = ledger.ShortenReceipt(box.Bodies[i], limit)
		}
	}
	if err != nil {
		return end, err
	}
	return journal.Append(ctx, queue.Place(box.Mark), box.IDs, box.Bodies)
}
