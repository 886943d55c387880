package daemon

import (
	"context"
	"sync"
)

// bell wakes one goroutine. Ringing never blocks, and rings add up to one.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// crew is goroutines that are stopped together.
type crew struct {
	ctx    context.Context
	cancel context.CancelFunc
	sync.WaitGroup
}

func newCrew(ctx context.Context) *crew {
	c := &crew{}
	c.ctx, c.cancel = context.WithCancel(ctx)
	return c
}

func (c *crew) stop() {
	c.cancel()
	c.Wait()
}
