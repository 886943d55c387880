package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chute/chute/record"
	"github.com/chute/chute/wait"
)

// outages is the one place that retries. It logs an outage once, however many
// goroutines meet it, and again when it ends.
type outages struct {
	log *slog.Logger

	mu      sync.Mutex
	current map[string]*outage // by what was being done
}

type outage struct {
	since   time.Time
	waiters int
	last    error
}

// retry calls do until it succeeds. It fails only when ctx ends.
func (o *outages) retry(ctx context.Context, doing string, do func() error) error {
	err := do()
	if err == nil || ctx.Err() != nil {
		return err
	}
	pauses := backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: 2 * time.Second}
	pauses.Reset()
	own := o.join(doing, err)
	defer func() { o.leave(doing, err == nil) }()
	for err != nil && ctx.Err() == nil {
		o.mu.Lock()
		own.last = err
		o.mu.Unlock()
		if wait.For(ctx, pauses.NextBackOff()) == nil {
			err = do()
		}
	}
	return err
}

func (o *outages) join(doing string, err error) *outage {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.current[doing] == nil {
		o.current[doing] = &outage{since: time.Now(), last: err}
		o.log.Warn("paused; will keep trying", "doing", doing, "err", safe(err))
	}
	o.current[doing].waiters++
	return o.current[doing]
}

func (o *outages) leave(doing string, over bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	own := o.current[doing]
	if own.waiters--; own.waiters > 0 {
		return
	}
	delete(o.current, doing)
	if over {
		o.log.Info("resumed", "doing", doing, "after", time.Since(own.since).Round(time.Millisecond).String())
	}
}

// every calls do now and then at each interval, until ctx ends.
func (o *outages) every(ctx context.Context, interval time.Duration, doing string, do func() error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for o.retry(ctx, doing, do) == nil {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// pause is an outage as it is just now.
type pause struct {
	doing string
	since time.Time
	err   error
}

// list returns the outages, oldest first.
func (o *outages) list() (pauses []pause) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for doing, own := range o.current {
		pauses = append(pauses, pause{doing, own.since, own.last})
	}
	slices.SortFunc(pauses, func(a, b pause) int { return a.since.Compare(b.since) })
	return pauses
}

// safe is an error as it may be logged or shown.
func safe(err error) string { return record.Safe(err.Error()) }

// has reports whether something is waiting out an outage.
func (o *outages) has(doing string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.current[doing] != nil
}

// longerThan returns an outage that has lasted longer than patience, or nil.
func (o *outages) longerThan(patience time.Duration) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for doing, own := range o.current {
		if time.Since(own.since) > patience {
			return fmt.Errorf("gave up %s after %s: %s", doing, patience, safe(own.last))
		}
	}
	return nil
}
