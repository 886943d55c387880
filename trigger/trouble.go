package trigger

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/record"
)

const (
	shortestRetry = 2 * time.Millisecond
	longestRetry  = 10 * time.Second
	// No event says that a writer has closed a file, so it is asked often.
	longestWriterRetry = 500 * time.Millisecond

	shortestServerRetry = time.Second
	longestServerRetry  = time.Minute
	// Servers lock an account, or block an address, after a few refused logins.
	shortestLoginRetry = time.Minute
	longestLoginRetry  = 30 * time.Minute

	namedInError = 10
)

// trouble is something that keeps failing. Its zero value is that all is well.
type trouble struct {
	err            error
	since, retryAt time.Time
	reported       bool
}

func (t *trouble) isOn() bool { return t.err != nil }

// fail notes a failure, and waits about as long again as the trouble has lasted.
func (t *trouble) fail(err error) {
	now, longest := time.Now(), longestRetry
	if !t.isOn() {
		t.since = now
	}
	if errors.Is(err, folder.ErrChanged) {
		longest = longestWriterRetry
	}
	t.err, t.retryAt = err, now.Add(min(max(now.Sub(t.since), shortestRetry), longest))
}

// slow puts off the retry of a failure on a server.
func (t *trouble) slow() {
	shortest, longest := shortestServerRetry, longestServerRetry
	if errors.Is(t.err, folder.ErrLogin) {
		shortest, longest = shortestLoginRetry, longestLoginRetry
	}
	t.retryAt = time.Now().Add(min(max(time.Since(t.since), shortest), longest))
}

// report is fail, with a line in the log the first time.
func (t *trouble) report(err error, log *slog.Logger, message string, attrs ...any) {
	if t.fail(err); !t.reported {
		t.reported = true
		log.Error(message, append(attrs, "err", record.Safe(err.Error()))...)
	}
}

// end logs the end of a trouble whose start was logged.
func (t *trouble) end(log *slog.Logger, message string, attrs ...any) {
	if t.reported {
		log.Info(message, append(attrs, "after", time.Since(t.since).Round(time.Millisecond))...)
	}
	*t = trouble{}
}

func fileAttr(path string) slog.Attr { return slog.String("file", record.Safe(path)) }

// safeError has a partner's file name in it.
type safeError struct{ error }

func (e safeError) Error() string { return record.Safe(e.error.Error()) }
func (e safeError) Unwrap() error { return e.error }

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
