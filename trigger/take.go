package trigger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/chute/chute/folder"
)

// A pack's first file waits for its last, so packs are bounded. A file larger
// than packBytes has one to itself.
const (
	packFiles = 256
	packBytes = 8 << 20
)

var errHasWriter = fmt.Errorf("%w: a program has it open", folder.ErrChanged)

// batch is the files that share a pack and a commit.
type batch struct {
	pack     Pack
	arrivals []Arrival
	memos    []memo // one for each arrival
	bytes    int64
}

// takeReady takes every file that is ready, unless the archive fails.
func (s *session) takeReady(ctx context.Context) error {
	for files := s.queue.ready(time.Now()); len(files) > 0; {
		var b batch
		var outage error
		files, outage = s.fill(ctx, &b, files)
		if err := b.seal(ctx); err != nil {
			outage, b.arrivals = err, nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := s.commit(ctx, &b); err != nil {
			return err
		}
		if outage != nil {
			s.archiveOutage.report(outage, s.log, "files can't be archived; they stay in the folder until they can")
			s.queue.readyAt = time.Now()
			return nil
		}
		if len(b.arrivals) > 0 {
			s.archiveOutage.end(s.log, "files can be archived again")
		}
		if err := s.saveIfDue(ctx); err != nil {
			return err
		}
	}
	return nil
}

// fill adds files to the batch until it is full, and returns the rest. Its error is the archive's.
func (s *session) fill(ctx context.Context, b *batch, files []*file) ([]*file, error) {
	for ; len(files) > 0 && ctx.Err() == nil; files = files[1:] {
		f := files[0]
		if len(b.arrivals) == packFiles || len(b.arrivals) > 0 && b.bytes+f.entry.Size > packBytes {
			break
		}
		if s.queue.timed[f.path] != f || f.settledAt.After(time.Now()) {
			continue // it has changed since
		}
		err := s.add(ctx, b, f)
		if unread, ok := errors.AsType[sourceError](err); ok {
			s.postpone(ctx, f, unread.error)
		} else if err != nil {
			return files, fmt.Errorf("%s: %w", f.path, err)
		}
	}
	return files, nil
}

// add copies a file into the batch's pack, unless it turns out to be nothing new.
func (s *session) add(ctx context.Context, b *batch, f *file) error {
	known := s.memory.files[f.path]
	if s.queue.needsComparing(f) {
		sum, err := s.digest(ctx, f.entry)
		if err != nil {
			return sourceError{err}
		}
		if sum == known.sha256 {
			s.memory.set(f.path, memo{sha256: sum, stamp: f.entry.Stamp(), marker: known.marker, left: known.left, seen: true})
			s.finish(ctx, f.path)
			return nil
		}
		f.differs = true
		if s.queue.schedule(f); s.queue.timed[f.path] == nil {
			return nil // it needs a new marker
		}
	}
	content, err := s.open(ctx, f.entry)
	if err != nil {
		return sourceError{err}
	}
	defer content.Close()
	if b.pack == nil {
		pack, err := s.intake.NewPack()
		if err != nil {
			return err
		}
		b.pack = pack
	}
	arrival := Arrival{File: f.describe()}
	arrival.Location, arrival.SHA256, err = b.pack.Add(arrival.File, content)
	taken := memo{sha256: arrival.SHA256, stamp: f.entry.Stamp(), marker: f.marker, seen: true}
	switch {
	case content.err != nil:
		return sourceError{content.err}
	case errors.Is(err, ErrLeave):
		taken.left = s.memory.fingerprint
	case err != nil:
		return err
	}
	arrival.Partner = s.settings.PartnerOf(arrival.File)
	// After a crash, a remembered file that was to be removed may well have been.
	arrival.Again = known.isTaken() && arrival.SHA256 == known.sha256 && known.gone == 0 && (known.seen || s.settings.After == Keep)
	b.arrivals, b.bytes = append(b.arrivals, arrival), b.bytes+f.entry.Size
	b.memos = append(b.memos, taken)
	return nil
}

// postpone has a file that could not be read tried again, while others go on.
func (s *session) postpone(ctx context.Context, f *file, err error) {
	if ctx.Err() != nil {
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
	for i, known := range change.Remember {
		s.memory.files[known.Path] = b.memos[i]
	}
	for _, known := range change.Remember {
		s.finish(ctx, known.Path)
	}
	return nil
}

// finish deals with the original of a file that is safe.
func (s *session) finish(ctx context.Context, path string) {
	if f := s.queue.files[path]; f != nil && f.trouble.reported {
		f.trouble.end(s.log, "a file can be read again", fileAttr(path))
	}
	s.queue.drop(path)
	if s.settings.After != Keep && s.memory.files[path].isTaken() || s.aside[path] {
		s.doChore(ctx, path)
	}
}

// sourceError is the fault of one file, not of the archive.
type sourceError struct{ error }

// content is an open file that stops with its context and remembers its error.
type content struct {
	io.ReadCloser
	stopped func() error
	left    int64
	err     error
}

func (s *session) open(ctx context.Context, entry folder.Entry) (*content, error) {
	opened, err := s.source.Open(ctx, entry)
	if err != nil {
		return nil, err
	}
	if checker, ok := opened.(folder.WriterChecker); ok && checker.HasWriter() {
		_ = opened.Close()
		return nil, errHasWriter
	}
	return &content{ReadCloser: opened, stopped: ctx.Err, left: entry.Size}, nil
}

func (c *content) Read(p []byte) (n int, err error) {
	if err = c.stopped(); err == nil {
		n, err = c.ReadCloser.Read(p)
	}
	if c.left -= int64(n); c.left < 0 || c.left > 0 && errors.Is(err, io.EOF) {
		err = folder.ErrChanged
	}
	if err != nil && !errors.Is(err, io.EOF) {
		c.err = err
	}
	return n, err
}

var digestBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// digest reads a file that nobody is writing, for its SHA-256 in hex.
func (s *session) digest(ctx context.Context, entry folder.Entry) (string, error) {
	content, err := s.open(ctx, entry)
	if err != nil {
		return "", err
	}
	defer content.Close()
	buffer := digestBuffers.Get().(*[64 << 10]byte)
	defer digestBuffers.Put(buffer)
	hash := sha256.New()
	_, err = io.CopyBuffer(hash, content, buffer[:])
	return hex.EncodeToString(hash.Sum(nil)), err
}
