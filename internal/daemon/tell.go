package daemon

import (
	"context"
	"sync"
	"time"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/notify"
	"github.com/chute/chute/wait"
)

const (
	eventPoll = 500 * time.Millisecond
	// While events keep coming, the pause between two notifications doubles, up to this.
	longestHush = time.Minute
)

// keepTelling serves one webhook.
func (s *shift) keepTelling(ctx context.Context, book *ledger.Ledger, webhook notify.Webhook) {
	defer s.noteWebhook(webhook, nil)
	var pauses notify.Pauses
	for pause := eventPoll; wait.For(ctx, pause) == nil; {
		var told bool
		var failure error
		if s.watch.chores.retry(ctx, readingLedger, func() (err error) {
			told, failure, err = s.tell(ctx, book, webhook)
			return err
		}) != nil || ctx.Err() != nil {
			return
		}
		switch s.noteWebhook(webhook, failure); {
		case failure != nil:
			pause = pauses.After(failure)
		case told && pauses != notify.Pauses{}:
			pause, pauses = 2*eventPoll, notify.Pauses{}
		case told:
			pause = min(2*pause, longestHush)
		default:
			pause, pauses = eventPoll, notify.Pauses{}
		}
	}
}

// tell sends a webhook its next notification, if it has one. failure is the webhook's, and err the ledger's.
func (s *shift) tell(ctx context.Context, book *ledger.Ledger, webhook notify.Webhook) (told bool, failure, err error) {
	span, ok, err := book.NextSpan(ctx, webhook.Hash())
	if !ok {
		return false, nil, err
	}
	digest := notify.Digest{For: webhook, Project: s.Project().Name()}
	if err := book.Events(ctx, span, digest.Add); err != nil {
		return false, nil, err
	}
	// A stop lets a POST finish, as it would otherwise have to be repeated.
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })()
	notification, told := digest.Notification()
	if told {
		if err := book.Held(ctx); err != nil {
			return false, nil, err
		}
		if failure := webhook.Post(late, notification); failure != nil {
			return false, failure, nil
		}
	}
	return told, nil, s.watch.chores.retry(late, readingLedger, func() error { return book.Told(late, webhook.Hash(), span) })
}

// tellAll gives each webhook a few tries at all that waits for it.
func (s *shift) tellAll(ctx context.Context, book *ledger.Ledger) {
	const patience = 2 * time.Second // for starting another try
	var tellers sync.WaitGroup
	for _, webhook := range s.project.Notify {
		tellers.Go(func() {
			var pauses notify.Pauses
			// A notification that was under way comes first, and then one with the rest.
			for sent, giveUp := 0, time.Now().Add(patience); sent < 2; {
				_, failure, err := s.tell(ctx, book, webhook)
				if s.noteWebhook(webhook, failure); failure == nil && err == nil {
					sent++
				} else if pause := pauses.After(failure); time.Until(giveUp) < pause || wait.For(ctx, pause) != nil {
					return
				}
			}
		})
	}
	tellers.Wait()
}

// noteWebhook logs the first failure in a row, and keeps the last for an alert.
func (d *Daemon) noteWebhook(webhook notify.Webhook, failure error) {
	d.watch.mu.Lock()
	defer d.watch.mu.Unlock()
	_, failing := d.watch.webhooks[webhook.Hash()]
	if failure == nil {
		delete(d.watch.webhooks, webhook.Hash())
		return
	}
	if !failing {
		d.log.Warn("a notification was not taken; will keep trying", "err", safe(failure))
	}
	d.watch.webhooks[webhook.Hash()] = ledger.Alert{Kind: ledger.AlertWebhook, Subject: webhook.String(), Message: failure.Error()}
}
