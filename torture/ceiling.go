package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/chute/chute/internal/testkit/rig"
	"github.com/chute/chute/torture/input"
	"github.com/chute/chute/wait"
)

// ceiling is the main stream's size limit. It is set while the stream is empty,
// and from then on only rises, since a server drops messages to fit a lower one.
type ceiling struct {
	sync.Mutex
	bytes, step int64
	left        int // steps until it is removed
}

// setCeiling makes the files fill the stream so many times.
func (s *storm) setCeiling(ctx context.Context, times int) error {
	s.ceiling.step, s.ceiling.left = 1+s.mainStreamBytes()/int64(times+1), times+1
	return s.raiseCeiling(ctx)
}

func (s *storm) raiseCeiling(ctx context.Context) error {
	c := &s.ceiling
	c.bytes, c.left = c.bytes+c.step, c.left-1
	config := streamConfig(mainStream)
	if c.left > 0 {
		config.MaxBytes = c.bytes
	}
	return rig.Persist(ctx, "setting the stream's size", func(ctx context.Context) error {
		_, err := s.js.UpdateStream(ctx, config)
		return err
	})
}

// fillStream waits for chute to reach the ceiling, and keeps it there a while.
func fillStream(s *strike) error {
	const tooLittle = 4 << 10 // for the largest message
	s.ceiling.Lock()
	defer s.ceiling.Unlock()
	for !s.isOver() {
		stream, err := s.stream(s.ctx, mainStream)
		if err != nil {
			return err
		}
		if stored := int64(stream.CachedInfo().State.Bytes); stored > s.ceiling.bytes-tooLittle {
			s.tally.midTransfer = 1
			s.landed(fmt.Sprint(stored, " bytes"))
			s.last(poll)
			break
		}
		if err := wait.For(s.ctx, poll); err != nil {
			return err
		}
	}
	return s.raiseCeiling(s.ctx)
}

// isOver reports whether the stream will get no more, or is taking too long over it.
func (s *strike) isOver() bool {
	late := time.Since(s.started) - s.length
	if late < quiet {
		return false
	}
	b, err := s.backlog(s.ctx)
	return err == nil && b == backlog{} || late > patience
}

// mainStreamBytes is a little less than all the files will take there.
func (a *arena) mainStreamBytes() (bytes int64) {
	const forAMessage, forARecord = 170, 60
	for _, f := range a.files {
		for _, partner := range f.Partners {
			for _, route := range partner.Routes {
				if records := f.Rows / len(f.Partners); f.Fate == input.Done && route.PerMessage > 0 && !input.IsSolo(route.Place) {
					bytes += int64(forAMessage*route.Messages(records) + forARecord*records)
				}
			}
		}
	}
	return bytes
}
