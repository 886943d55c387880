package queue

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// sharedCall lets many callers wait for one run of a slow call. Unlike with
// singleflight, the run that a caller gets began after it asked.
type sharedCall struct {
	running  *semaphore.Weighted
	begun    atomic.Uint64
	finished uint64
	err      error
}

func newSharedCall() *sharedCall { return &sharedCall{running: semaphore.NewWeighted(1)} }

func (s *sharedCall) do(ctx context.Context, call func() error) error {
	asked := s.begun.Load()
	if err := s.running.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.running.Release(1)
	if s.finished > asked {
		return s.err
	}
	run := s.begun.Add(1)
	err := call()
	if ctx.Err() == nil { // one caller's cancelling is no answer for the others
		s.finished, s.err = run, err
	}
	return err
}
