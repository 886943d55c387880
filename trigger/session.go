package trigger

import (
	"context"
	"time"

	"github.com/chute/chute/folder"
)

// farewell is how long a stopping trigger tries to save its memory. Failing to
// costs no more than a crash does.
const farewell = time.Second

// session is the state of one Run or Once, used by one goroutine. In all of it,
// the zero time means never.
type session struct {
	*Trigger
	memory *memory
	queue  *queue
	chores map[string]*trouble // taken files whose originals or markers have yet to go
	aside  map[string]bool     // paths that have a file under their asideName

	polls     bool
	made      bool
	listAt    time.Time
	restUntil time.Time // events bring no listing before this
	choresAt  time.Time
	notifier  folder.Notifier
	watcher   folder.Watcher

	folderOutage, archiveOutage, syncOutage trouble

	unlisted        map[string]*trouble // subfolders
	warnedOfPolling bool

	// These are for a server.
	pausedUntil time.Time               // no file is taken before this
	firstFiles  map[string]folder.Entry // all that Once takes, however often it lists
	vanished    []error                 // for Once
}

func (t *Trigger) begin(ctx context.Context) (*session, error) {
	memory, err := recall(ctx, t.intake)
	if err != nil {
		return nil, err
	}
	return &session{
		made:    t.onServer, // there, a missing folder is a mistake
		Trigger: t, memory: memory, queue: newQueue(&t.settings, memory, t.log), listAt: time.Now(),
		chores: map[string]*trouble{}, aside: map[string]bool{}, unlisted: map[string]*trouble{},
	}, nil
}

func (s *session) end(ctx context.Context) {
	s.stopWatching()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	_ = s.save(ctx)
}

// step does whatever is due. It fails only if ctx ends or the intake fails.
func (s *session) step(ctx context.Context) error {
	if s.onServer {
		return s.stepOnServer(ctx)
	}
	if isDue(s.listAt, time.Now()) {
		if err := s.list(ctx); err != nil {
			return err
		}
	}
	if s.folderOutage.isOn() {
		return ctx.Err()
	}
	s.followEvents(ctx)
	return s.work(ctx)
}

func (s *session) work(ctx context.Context) error {
	if isDue(s.choresAt, time.Now()) {
		s.doChores(ctx)
	}
	if isDue(s.takeAt(), time.Now()) {
		if err := s.takeReady(ctx); err != nil {
			return err
		}
	}
	return s.saveIfDue(ctx)
}

func (s *session) takeAt() time.Time {
	if s.queue.readyAt.IsZero() {
		return time.Time{}
	}
	return later(s.queue.readyAt, later(s.archiveOutage.retryAt, s.pausedUntil))
}

func (s *session) nextStep() time.Time {
	if s.folderOutage.isOn() {
		return s.listAt
	}
	if s.onServer {
		return earliest(s.listAt, s.workAt(), s.memory.saveAt)
	}
	return earliest(s.listAt, s.choresAt, s.takeAt(), s.memory.saveAt)
}

// sleep ends at the given time, or at an event.
func (s *session) sleep(ctx context.Context, until time.Time) error {
	var event <-chan struct{}
	if s.watcher != nil {
		event = s.watcher.Wake()
	}
	timer := time.NewTimer(time.Until(until))
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-event:
	}
	return ctx.Err()
}

func isDue(at, now time.Time) bool { return !at.IsZero() && !at.After(now) }

func earliest(times ...time.Time) (first time.Time) {
	for _, at := range times {
		if first.IsZero() || !at.IsZero() && at.Before(first) {
			first = at
		}
	}
	return first
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
