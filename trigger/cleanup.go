package trigger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/chute/chute/folder"
)

// Two versions of a file can have one stamp if both were written within a tick
// of the file system's clock. So a small file that did not have to hold still
// for coarsestTick is compared by its bytes before it goes.
const (
	coarsestTick = 2 * time.Second
	smallFile    = 1 << 20
)

// setAside checks that a file is the one that was taken. Checking it under its own
// name would lose a file that replaced it just after, so it gets a hidden one first.
func (s *session) setAside(ctx context.Context, c *clearing) error {
	path := c.path
	known, hidden := s.memory.files[path], asideName(path)
	byBytes := s.aside[path] || known.stamp.Size <= smallFile && s.queue.settle < coarsestTick
	if s.onServer {
		byBytes = s.aside[path] || known.stamp.Size <= smallFile || known.recheck != 0
	}
	if !s.aside[path] {
		if s.onServer && (known.gone != 0 || s.queue.files[path] != nil) {
			return nil // the listing showed no file, or one that has yet to be read
		}
		entry, err := s.source.Stat(ctx, path)
		if err != nil || !known.isTaken() || !known.describes(entry) || !s.settings.Matches(path) {
			return err
		}
		if err = s.source.Rename(ctx, path, hidden); errors.Is(err, fs.ErrExist) {
			byBytes = true
		} else if err != nil && s.onServer && isRefusal(err) {
			c.disposed, err = s.disposeInPlace(ctx, entry, byBytes)
			return err
		} else if err != nil {
			return err
		}
		s.aside[path] = true
	}
	entry, err := s.source.Stat(ctx, hidden)
	if err != nil {
		return err
	}
	same, err := s.isTakenFile(ctx, entry, known, byBytes)
	if err != nil {
		return errors.Join(err, s.restore(ctx, path, false))
	}
	if !same {
		return s.reject(ctx, path, entry)
	}
	if s.settings.After == Keep || known.left != "" { // the first only if the setting was changed after a crash
		if err := s.restore(ctx, path, true); err != nil || !s.aside[path] {
			return err
		}
	}
	c.verified = &entry
	return nil
}

func (s *session) isTakenFile(ctx context.Context, entry folder.Entry, known memo, byBytes bool) (same bool, err error) {
	// Some servers give a renamed file a new time.
	if !known.resembles(entry) && (!s.onServer || entry.Size != known.stamp.Size) {
		return false, nil
	}
	switch {
	case byBytes || entry.ID != known.stamp.ID || !known.resembles(entry):
		var sum string
		sum, err = s.digest(ctx, entry)
		same = sum == known.sha256
	case s.onServer:
		same = true
	default:
		opened := s.content(ctx, entry)
		same, err = true, errors.Join(opened.open(), opened.Close())
	}
	if errors.Is(err, folder.ErrChanged) {
		return false, nil
	}
	return same, err
}

// restore gives a file its name back, unless another has it by now. A verified
// file keeps its memo, although the renames have changed its stamp.
func (s *session) restore(ctx context.Context, path string, verified bool) error {
	if err := s.source.Rename(ctx, asideName(path), path); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	delete(s.aside, path)
	known := s.memory.files[path]
	entry, err := s.source.Stat(ctx, path)
	if err == nil && verified && (known.resembles(entry) || s.onServer && entry.Size == known.stamp.Size) && entry.ID == known.stamp.ID {
		known.stamp, known.gone = entry.Stamp(), 0
	} else {
		known.doubted, known.gone = true, 0
	}
	if s.memory.set(path, known); s.onServer && err == nil && known.doubted {
		s.notice(entry, time.Now())
	}
	return err
}

// reject returns to the queue a file that was set aside but is not the one that
// was taken. If its name is in use again, it is taken from where it is.
func (s *session) reject(ctx context.Context, path string, entry folder.Entry) error {
	err := s.restore(ctx, path, false)
	if !s.aside[path] {
		entry.Path = path
	}
	if err == nil && (s.aside[path] || s.onServer) { // there, Once would not list again
		s.queue.put(path, entry, time.Now())
	}
	return err
}

// dispose removes a file, or moves it to the given path below move_to. Where
// that is in use, the name gets the file's time, and then a number.
func (s *session) dispose(ctx context.Context, entry folder.Entry, to string) error {
	if s.settings.After != Move {
		return s.source.Remove(ctx, entry.Path)
	}
	err := s.source.Move(ctx, entry.Path, s.settings.moveDir, to)
	for attempt := 1; errors.Is(err, fs.ErrExist) && ctx.Err() == nil; attempt++ {
		err = s.source.Move(ctx, entry.Path, s.settings.moveDir, otherName(to, entry.Modified, attempt))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New(err.Error()) // it may be move_to that is missing, which is no reason to give up
	}
	return err
}

func otherName(file string, modified time.Time, attempt int) string {
	const longestName, longestEnding = 255, 32
	tag := modified.UTC().Format(".20060102T150405Z")
	if attempt > 1 {
		tag += fmt.Sprint("-", attempt)
	}
	dir, stem := path.Split(file)
	if ending := path.Ext(stem); len(ending) <= longestEnding {
		stem, tag = strings.TrimSuffix(stem, ending), tag+ending
	}
	if len(stem)+len(tag) > longestName {
		stem = strings.ToValidUTF8(stem[:longestName-len(tag)], "")
	}
	return dir + stem + tag
}
