package trigger

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

const namedInError = 10

// backlog is what Once has yet to do, by description.
type backlog map[string]*trouble

func (s *session) unfinished() backlog {
	if s.folderOutage.isOn() {
		return backlog{"read the folder " + s.settings.Dir(): &s.folderOutage}
	}
	left := backlog{}
	for dir, outage := range s.unlisted {
		left["read the subfolder "+dir] = outage
	}
	for path, chore := range s.chores {
		left[s.settings.After+" "+path] = chore
	}
	for path, f := range s.queue.timed {
		if left["take "+path] = &f.trouble; s.archiveOutage.isOn() {
			left["take "+path] = &s.archiveOutage
		}
	}
	return left
}

// deadline is when all of it will have failed for patience; never, if some is going well.
func (b backlog) deadline(patience time.Duration) (at time.Time) {
	for _, t := range b {
		if !t.isOn() {
			return time.Time{}
		}
		at = later(at, t.since.Add(patience))
	}
	return at
}

func (b backlog) error() error {
	var errs []error
	for i, what := range slices.Sorted(maps.Keys(b)) {
		if i == namedInError {
			return errors.Join(append(errs, fmt.Errorf("and %d more", len(b)-i))...)
		}
		errs = append(errs, safeError{fmt.Errorf("could not %s: %w", what, b[what].err)})
	}
	return errors.Join(errs...)
}
