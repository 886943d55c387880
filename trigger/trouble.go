package trigger

import (
	"errors"
	"log/slog"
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
)

// trouble is something that keeps failing. Its zero value is that all is well.
type trouble struct {
	err            error
	since, retryAt time.Time
	reported       bool
	// These causes need a person, so each is reported even during a trouble that was.
	reportedLogin, reportedTrust bool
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
	isLogin, isTrust := errors.Is(err, folder.ErrLogin), errors.As(err, new(folder.Untrusted))
	if t.fail(err); !t.reported || isLogin && !t.reportedLogin || isTrust && !t.reportedTrust {
		t.reported, t.reportedLogin, t.reportedTrust = true, t.reportedLogin || isLogin, t.reportedTrust || isTrust
		log.Error(message, append(attrs, "err", record.Safe(err.Error()))...)
	}
}

// end logs the end of a trouble whose start was logged.
func (t *trouble) end(log *slog.Logger, message string, attrs ...any) {
	if t.reported {
		log.Info(message, append(attrs, "after", time.Since(t.since).Round(time.Millisecond).String())...)
	}
	*t = trouble{}
}

func fileAttr(path string) slog.Attr { return slog.String("file", record.Safe(path)) }

// safeError has a partner's file name in it.
type safeError struct{ error }

func (e safeError) Error() string { return record.Safe(e.error.Error()) }
func (e safeError) Unwrap() error { return e.error }
