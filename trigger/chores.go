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
		s.noteChore(ctx, c.path, s.conclude(ctx, c))
	}
}

// clearing is one try at removing or moving an original.
type clearing struct {
	path     string
	wasAside bool
	verified *folder.Entry // under its hidden name, once it is known to be the file that was taken
	disposed bool
	err      error
}

// conclude brings the session in line with what became of an original, and clears its marker.
func (s *session) conclude(ctx context.Context, c *clearing) error {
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
	hasMarker := s.settings.marker.isSet() && s.settings.After != Keep && s.memory.files[path].left == ""
	if !c.disposed || c.wasAside || hasMarker {
		if c.disposed {
			s.memory.missed(path)
		}
		if err := s.look(ctx, path); err != nil {
			return err
		}
	}
	if hasMarker {
		if err := s.clearMarker(ctx, path); err != nil {
			return err
		}
	}
	if c.disposed {
		s.memory.forget(path)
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
