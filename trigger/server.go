package trigger

// A folder on a server differs from a local one in these ways:
//
//   - It gives no events, and asking about one file can delete it. So all work
//     follows a listing of its own, and a file is ready only once a listing has
//     shown it unchanged at the end of its wait.
//   - Reading a file can delete it. So a file is opened only when the archive is
//     ready for it, is read once, and is recorded at once, even during a stop.
//   - Its times are coarse, and there are no inodes to tell files apart.
//   - Every try costs the partner something, so failures are retried slowly.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/chute/chute/folder"
)

const (
	// During a stop, a download may go on for downloadGrace, and be recorded until commitGrace.
	downloadGrace = 2 * time.Second
	commitGrace   = 10 * time.Second

	// triesInOrder is how often later files wait for one whose download breaks off.
	triesInOrder = 3
)

// workAt is when a server is next listed for the sake of a file or a chore.
func (s *session) workAt() time.Time {
	at := earliest(s.choresAt, s.takeAt())
	if at.IsZero() {
		return at
	}
	return later(at, s.restUntil)
}

func (s *session) stepOnServer(ctx context.Context) error {
	if !isDue(s.listAt, time.Now()) && (s.folderOutage.isOn() || !isDue(s.workAt(), time.Now())) {
		return s.saveIfDue(ctx)
	}
	if err := s.list(ctx); err != nil || s.folderOutage.isOn() {
		return err
	}
	return s.work(ctx)
}

// withGrace returns a context that ends some time after ctx, for a server.
func (s *session) withGrace(ctx context.Context, grace time.Duration) (context.Context, func()) {
	if !s.onServer {
		return ctx, func() {}
	}
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	timer := time.AfterFunc(grace, cancel)
	timer.Stop()
	stop := context.AfterFunc(ctx, func() { timer.Reset(grace) })
	return late, func() { stop(); timer.Stop(); cancel() }
}

// outlasts is wait, or longer if that is needed to be sure that a later write will
// change the file's time. A tick too long to wait for is left to recheckAt, and
// so is a large file, whose download may well outlast it.
func outlasts(wait time.Duration, entry folder.Entry) time.Duration {
	if entry.Tick <= 2*wait || entry.Tick <= coarsestTick && entry.Size <= smallFile {
		return max(wait, entry.Tick)
	}
	return wait
}

// recheckAt is when a file that was just read can no longer change unseen, in
// Unix seconds, or 0 if that is so already. Servers give only the day of files
// that were written long ago.
func recheckAt(f *file) int64 {
	if sure := f.since.Add(f.entry.Tick); f.entry.Tick <= time.Hour && sure.After(time.Now()) {
		return sure.Unix() + 1
	}
	return 0
}

// doubt has a remembered file read again if its size and time may hide another one.
func (s *session) doubt(path string) {
	known := s.memory.files[path]
	// One that is to be removed is compared then.
	rechecks := known.recheck != 0 && known.recheck <= s.queue.listedAt.Unix() && (s.settings.After == Keep || !known.isTaken())
	if known.gone != 0 || rechecks {
		known.doubted = true
		s.memory.files[path] = known
	}
}

// postponeDownload is postpone for a server. A first failure may only mean that
// the file has changed or the server is down, which the next listing will show.
func (s *session) postponeDownload(f *file, err error, begun bool) {
	if f.entry.Path != f.path { // it is under its asideName, which only a chore looks at
		s.queue.drop(f.path)
		s.addChore(f.path)
		return
	}
	f.failures++
	f.begun = f.begun || begun
	if f.failures == 1 && (folder.IsOutage(err) || errors.Is(err, folder.ErrChanged) || errors.Is(err, fs.ErrNotExist)) {
		f.trouble.fail(err)
	} else {
		f.trouble.report(err, s.log, "a file can't be read; trying until it can", fileAttr(f.path))
	}
	f.trouble.slow()
	s.queue.schedule(f)
	if (folder.IsOutage(err) || begun && !errors.Is(err, folder.ErrChanged)) && f.failures < triesInOrder {
		s.pausedUntil = f.trouble.retryAt
	}
}

// lookAtMarker is look, also on a server. There, a marker that was written
// since the listing is for a file that only the next listing will show.
func (s *session) lookAtMarker(ctx context.Context, key string, listed folder.Entry) error {
	if !s.onServer {
		return s.look(ctx, listed.Path)
	}
	now, err := s.source.Stat(ctx, listed.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err != nil || now.Stamp() != listed.Stamp() {
		s.queue.dropMarker(key, listed.Path)
	}
	return nil
}

// noteVanished tells of a file that a server may have deleted for being read, although not all of it came.
func (s *session) noteVanished(f *file) {
	if f.begun {
		const message = "a file left the server after its download failed; if it was not withdrawn, ask for it again"
		s.log.Error(message, fileAttr(f.path), "err", safeError{f.trouble.err}.Error())
		if !s.polls {
			s.vanished = append(s.vanished, safeError{fmt.Errorf("%s: %s: %w", f.path, message, f.trouble.err)})
		}
	}
}

// disposeInPlace serves an account that may delete or move files, but not give them a hidden name.
func (s *session) disposeInPlace(ctx context.Context, entry folder.Entry, byBytes bool) (disposed bool, err error) {
	known := s.memory.files[entry.Path]
	same, err := s.isTakenFile(ctx, entry, known, byBytes)
	if err == nil && same {
		err = s.dispose(ctx, entry, entry.Path)
	} else if err == nil {
		known.doubted = true
		s.memory.files[entry.Path] = known
		s.notice(entry, time.Now())
		s.queue.put(entry.Path, entry, time.Now())
	}
	return same && err == nil, err
}

func isRefusal(err error) bool {
	return !folder.IsOutage(err) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, folder.ErrChanged)
}
