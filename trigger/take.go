package trigger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/chute/chute/folder"
)

// A pack's first file waits for its last, so packs are bounded. A file larger
// than packBytes has one to itself.
const (
	packFiles = 256
	packBytes = 8 << 20
)

// batch is the files that share a pack and a commit.
type batch struct {
	pack     Pack
	arrivals []Arrival
	memos    []memo // one for each arrival
	bytes    int64
	full     bool // of a server's one file
}

// takeReady takes every file that is ready, unless the archive or the server fails.
func (s *session) takeReady(ctx context.Context) error {
	now := time.Now()
	if s.onServer {
		now = s.queue.listedAt
	}
	reading, cancel := s.withGrace(ctx, downloadGrace)
	defer cancel()
	recording, cancel := s.withGrace(ctx, commitGrace)
	defer cancel()
	for files := s.queue.ready(now); len(files) > 0 && ctx.Err() == nil; {
		var b batch
		var outage error
		files, outage = s.fill(reading, &b, files)
		if err := b.seal(recording); err != nil {
			outage, b.arrivals = err, nil
		}
		if recording.Err() != nil {
			return ctx.Err()
		}
		if err := s.commit(recording, &b); err != nil {
			return err
		}
		if outage != nil {
			if s.archiveOutage.report(outage, s.log, "files can't be archived; they stay in the folder until they can"); s.onServer {
				s.archiveOutage.slow()
			}
		} else if len(b.arrivals) > 0 {
			s.archiveOutage.end(s.log, "files can be archived again")
		}
		if outage != nil || s.pausedUntil.After(now) {
			s.queue.readyAt = time.Now()
			return nil
		}
		if err := s.saveIfDue(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// fill adds files to the batch until it is full, and returns the rest. Its error is the archive's.
func (s *session) fill(ctx context.Context, b *batch, files []*file) ([]*file, error) {
	for ; len(files) > 0 && ctx.Err() == nil; files = files[1:] {
		f := files[0]
		if b.full || len(b.arrivals) == packFiles || len(b.arrivals) > 0 && b.bytes+f.entry.Size > packBytes {
			break
		}
		if s.queue.timed[f.path] != f || f.settledAt.After(time.Now()) {
			continue // it has changed since
		}
		err := s.add(ctx, b, f)
		b.full = s.onServer
		if unread, ok := errors.AsType[sourceError](err); ok {
			s.postpone(ctx, f, unread)
		} else if err != nil {
			return files, fmt.Errorf("%s: %w", f.path, err)
		}
	}
	return files, nil
}

// add copies a file into the batch's pack, unless it turns out to be nothing new.
func (s *session) add(ctx context.Context, b *batch, f *file) error {
	known := s.memory.files[f.path]
	compares := s.queue.needsComparing(f)
	if compares && !s.onServer {
		sum, err := s.digest(ctx, f.entry)
		if err != nil {
			return sourceError{error: err}
		}
		if !s.isNew(ctx, f, sum) {
			return nil
		}
	}
	content := s.content(ctx, f.entry)
	defer content.Close()
	if !s.onServer && content.open() != nil {
		return sourceError{error: content.err}
	}
	if b.pack == nil {
		pack, err := s.intake.NewPack()
		if err != nil {
			return err
		}
		b.pack = pack
	}
	arrival := Arrival{File: f.describe()}
	taken := memo{stamp: f.entry.Stamp(), seen: true}
	var err error
	arrival.Location, arrival.SHA256, err = b.pack.Add(arrival.File, content)
	switch {
	case content.err != nil:
		return sourceError{content.err, content.wasBegun()}
	case errors.Is(err, ErrLeave):
		taken.left = s.memory.fingerprint
	case err != nil:
		return err
	}
	if compares && s.onServer && !s.isNew(ctx, f, arrival.SHA256) {
		return nil
	}
	taken.sha256, taken.marker, taken.recheck = arrival.SHA256, f.marker, recheckAt(f)
	arrival.Partner = s.settings.PartnerOf(arrival.File)
	// After a crash, a remembered file that was to be removed may well have been.
	arrival.Again = known.isTaken() && arrival.SHA256 == known.sha256 && known.gone == 0 && (known.seen || s.settings.After == Keep)
	b.arrivals, b.bytes = append(b.arrivals, arrival), b.bytes+f.entry.Size
	b.memos = append(b.memos, taken)
	return nil
}

// isNew tells whether a file that resembles a remembered one, and has these bytes, is to be taken now.
func (s *session) isNew(ctx context.Context, f *file, sum string) bool {
	if known := s.memory.files[f.path]; sum == known.sha256 {
		if s.onServer && s.settings.marker.isSet() && s.queue.isReleased(f) {
			known.marker = f.marker
		}
		s.memory.set(f.path, memo{sha256: sum, stamp: f.entry.Stamp(), marker: known.marker, left: known.left, seen: true})
		s.finish(ctx, f.path)
		return false
	}
	f.differs = true
	s.queue.schedule(f)
	return s.queue.timed[f.path] != nil // or it needs a new marker
}

// postpone has a file that could not be read tried again, while others go on.
func (s *session) postpone(ctx context.Context, f *file, unread sourceError) {
	err := unread.error
	if ctx.Err() != nil {
		return
	}
	if s.onServer {
		s.postponeDownload(f, err, unread.begun)
		return
	}
	if errors.Is(err, folder.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
		f.trouble.fail(err)
	} else {
		f.trouble.report(err, s.log, "a file can't be read; trying until it can", fileAttr(f.path))
	}
	s.queue.schedule(f)
	if f.entry.Path == f.path {
		_ = s.look(ctx, f.path) // the next try meets the same error
	} else {
		s.queue.drop(f.path)
		s.addChore(f.path)
	}
}

func (b *batch) seal(ctx context.Context) error {
	switch {
	case b.pack == nil:
		return nil
	case len(b.arrivals) == 0 || ctx.Err() != nil:
		b.pack.Discard()
		return ctx.Err()
	default:
		return b.pack.Seal()
	}
}

// commit records a sealed batch, and only then lets its originals go.
func (s *session) commit(ctx context.Context, b *batch) error {
	if len(b.arrivals) == 0 {
		return nil
	}
	change := Change{Arrivals: b.arrivals, Remember: make([]Known, len(b.arrivals))}
	var reused []string
	for i, arrival := range b.arrivals {
		path := arrival.File.Path()
		change.Remember[i] = Known{path, b.memos[i].state()}
		if s.memory.unsaved[path] {
			reused = append(reused, path)
		}
	}
	_ = s.syncRemovals(ctx, reused) // save reports a folder that can't be synced
	// Even a commit that fails may be recorded, and an older change must not undo it.
	for _, path := range reused {
		delete(s.memory.unsaved, path)
	}
	if err := s.intake.Commit(ctx, change); err != nil {
		return err
	}
	s.queue.arrivals += len(b.arrivals)
	paths := make([]string, len(change.Remember))
	for i, known := range change.Remember {
		paths[i], s.memory.files[known.Path] = known.Path, b.memos[i]
	}
	s.finish(ctx, paths...)
	return nil
}

// finish deals with the originals of files that are safe.
func (s *session) finish(ctx context.Context, paths ...string) {
	var now []string
	for _, path := range paths {
		if f := s.queue.files[path]; f != nil && f.trouble.reported {
			f.trouble.end(s.log, "a file can be read again", fileAttr(path))
		}
		s.queue.drop(path)
		switch {
		case !s.aside[path] && (s.settings.After == Keep || !s.memory.files[path].isTaken()):
		case s.onServer:
			s.addChore(path)
		default:
			now = append(now, path)
		}
	}
	s.cleanUp(ctx, now...)
}
