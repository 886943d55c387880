package trigger

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chute/chute/folder"
)

// removalsAtOnce hides the wait for a disk or a mount, which is most of what removing a file takes.
const removalsAtOnce = 4

// addChore has a taken file cleaned up, unless that is being tried already.
func (s *session) addChore(path string) {
	if s.chores[path] == nil {
		s.chores[path], s.choresAt = &trouble{}, time.Now()
	}
}

func (s *session) doChores(ctx context.Context) {
	s.choresAt = time.Time{}
	now := time.Now()
	for path, chore := range s.chores {
		if chore.retryAt.After(now) {
			s.choresAt = earliest(s.choresAt, chore.retryAt)
		} else {
			s.cleanUp(ctx, path)
			if s.chores[path] != nil && folder.IsOutage(chore.err) {
				s.choresAt = chore.retryAt // the others would fail too
				return
			}
		}
	}
}

// cleanUp clears taken files and their markers, or has that tried again.
func (s *session) cleanUp(ctx context.Context, paths ...string) {
	var disposals errgroup.Group
	if disposals.SetLimit(removalsAtOnce); s.settings.After == Move {
		disposals.SetLimit(1) // whoever watches move_to gets them in order
	}
	var clearings []*clearing
	for _, path := range paths {
		if ctx.Err() != nil {
			break
		}
		c := &clearing{path: path, wasAside: s.aside[path]}
		clearings = append(clearings, c)
		if c.err = s.setAside(ctx, c); c.verified != nil {
			disposals.Go(func() error {
				c.err = s.dispose(ctx, *c.verified, path)
				return nil
			})
		}
	}
	_ = disposals.Wait() // each clearing has its own error
	for _, c := range clearings {
		c.err = s.review(ctx, c)
	}
	// Only now is it known whether a marker that they share releases a newer one of them.
	for _, c := range clearings {
		if c.err == nil {
			c.err = s.conclude(ctx, c)
		}
		s.noteChore(ctx, c.path, c.err)
	}
}

// clearing is one try at removing or moving an original.
type clearing struct {
	path      string
	wasAside  bool
	verified  *folder.Entry // under its hidden name, once it is known to be the file that was taken
	disposed  bool
	hasMarker bool
	err       error
}

// review brings the session in line with what became of an original, and with what has its name now.
func (s *session) review(ctx context.Context, c *clearing) error {
	path := c.path
	if c.verified != nil && c.err != nil {
		c.err = errors.Join(c.err, s.restore(ctx, path, true))
	} else if c.verified != nil {
		c.disposed = true
		delete(s.aside, path)
	}
	if errors.Is(c.err, fs.ErrNotExist) {
		// It stays remembered, as its folder may only be away.
		delete(s.aside, path)
	} else if c.err != nil {
		return c.err
	}
	c.hasMarker = s.settings.marker.isSet() && s.settings.After != Keep && s.memory.files[path].left == ""
	if c.disposed && !c.wasAside && !c.hasMarker {
		return nil
	}
	if c.disposed {
		s.memory.missed(path)
	}
	return s.look(ctx, path)
}

// conclude clears an original's marker, and forgets the original if it is gone.
func (s *session) conclude(ctx context.Context, c *clearing) error {
	if c.hasMarker {
		if err := s.clearMarker(ctx, c.path); err != nil {
			return err
		}
	}
	if c.disposed {
		s.memory.forget(c.path)
	}
	return nil
}

// noteChore ends a file's chore, or sets its next try.
func (s *session) noteChore(ctx context.Context, path string, err error) {
	chore := s.chores[path]
	if err == nil {
		if chore != nil && chore.reported {
			chore.end(s.log, "a taken file needs no more cleaning up", fileAttr(path))
		}
		delete(s.chores, path)
		return
	}
	if chore == nil {
		chore = &trouble{}
		s.chores[path] = chore
	}
	switch {
	case ctx.Err() != nil:
		return
	case folder.IsOutage(err) && !chore.isOn():
		chore.fail(err) // the next listing tells of a server that is down
	default:
		chore.report(err, s.log, "a taken file can't be cleaned up; trying until it can, without taking it again", fileAttr(path))
	}
	if s.onServer {
		chore.slow()
	}
	s.choresAt = earliest(s.choresAt, chore.retryAt)
}

// clearMarker disposes of a taken file's marker, unless it releases another
// file: one with the same stem, or a newer one of the same name.
func (s *session) clearMarker(ctx context.Context, path string) error {
	key := s.settings.marker.of(path)
	marker, ok := s.queue.markers[key]
	if !ok {
		return nil
	}
	if err := s.lookAtMarker(ctx, key, marker); err != nil {
		return err
	}
	if marker, ok = s.queue.markers[key]; !ok || slices.ContainsFunc(s.queue.awaiting[key], s.queue.isReleased) {
		return nil
	}
	if err := s.dispose(ctx, marker, marker.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.queue.dropMarker(key, marker.Path)
	return nil
}
