package trigger

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"time"

	"github.com/chute/chute/record"
)

func (s *session) startWatching() {
	if s.notifier == nil || s.watcher != nil {
		return
	}
	watcher, err := s.notifier.Watch()
	if err != nil {
		s.warnOfPolling(err)
		return
	}
	s.watcher = watcher
}

func (s *session) watch(dir string) {
	if s.watcher == nil {
		return
	}
	// The listing reports a folder that is gone or closed.
	if err := s.watcher.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		s.warnOfPolling(err)
	}
}

func (s *session) warnOfPolling(err error) {
	if !s.warnedOfPolling {
		s.warnedOfPolling = true
		s.log.Warn("the folder gives no events; new files wait for the next listing",
			"every", time.Duration(*s.settings.Every), "err", record.Safe(err.Error()))
	}
}

func (s *session) stopWatching() {
	if s.watcher != nil {
		_ = s.watcher.Close()
		s.watcher = nil
	}
}

// followEvents looks at the paths that have changed, and only at those.
func (s *session) followEvents(ctx context.Context) {
	if s.watcher == nil {
		return
	}
	paths, lost := s.watcher.Changes()
	if lost {
		s.stopWatching()
		s.listSoon()
		return
	}
	defer s.queue.waitTogether(paths, time.Now())
	for _, changed := range paths {
		_, known := s.memory.files[changed]
		_, isMarker := s.settings.marker.markerKey(changed)
		if known || isMarker || s.settings.Matches(changed) || path.Base(changed) != "." && s.settings.enters(changed) {
			if s.look(ctx, changed) != nil {
				s.listSoon()
			}
		}
	}
}

// waitTogether gives files that were noticed since began one start to their wait.
// Looking at many takes time, in any order, and would let a newer one settle first.
func (q *queue) waitTogether(paths []string, began time.Time) {
	now := time.Now()
	for _, path := range paths {
		if f := q.files[path]; f != nil && !f.since.Before(began) {
			f.since = now
			q.schedule(f)
		}
	}
}

// look brings the session in line with one path. On a server, listings alone do.
func (s *session) look(ctx context.Context, path string) error {
	if s.onServer {
		return nil
	}
	entry, err := s.source.Stat(ctx, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	isFile := err == nil && !entry.IsDir
	key, isMarker := s.settings.marker.markerKey(path)
	switch {
	case isFile && isMarker:
		s.queue.putMarker(key, entry)
	case isFile:
		s.notice(entry, time.Now())
	case isMarker:
		s.queue.dropMarker(key, path)
	case !s.aside[path]:
		s.queue.drop(path)
		s.memory.missed(path)
	}
	if err == nil && entry.IsDir && s.settings.enters(path) {
		found, err := s.walkInOrder(ctx, path)
		s.noticeAll(found)
		return errors.Join(err, found.failure())
	}
	return nil
}
