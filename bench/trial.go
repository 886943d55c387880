package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"time"

	"github.com/chute/chute/internal/testkit/rig"
)

// job is the work that every contestant of a table is given.
type job struct {
	files, rows int  // rows in each file
	perMessage  int  // records, if the output is a stream
	replicas    int  // of the stream, if more than one
	paced       bool // each file comes after the one before is done
}

func (j job) records() int  { return j.files * j.rows }
func (j job) messages() int { return j.files * j.messagesPerFile() }

func (j job) messagesPerFile() int { return (j.rows + j.perMessage - 1) / j.perMessage }

// measurement is one checked run.
type measurement struct {
	usage
	delays     []time.Duration // from each file's rename to its first message
	disordered bool
	sentBytes  int64             // to a server
	bytes      int64             // of the input and the output, in the wide table
	cells      map[string]string // by column, for a workload that is run once
}

// method runs a contestant and checks its output.
type method func(context.Context, *trial) (measurement, error)

// trial is one contestant's go at a job, in a folder of its own.
type trial struct {
	*lab
	job
	dir           string
	content       document // of the files to stage
	stagedBytes   int64
	mustBeInOrder bool
	cleanups      []func()
}

var notInName = regexp.MustCompile(`\W+`)

func (l *lab) try(ctx context.Context, j job, c contestant) (measurement, error) {
	debug.FreeOSMemory() // what the last trial left, which would be tidied during this one
	ctx, cancel := context.WithTimeoutCause(ctx, l.timeout, fmt.Errorf("timed out after %v", l.timeout))
	defer cancel()
	dir, err := os.MkdirTemp(l.root, notInName.ReplaceAllString(c.name, "-")+"-")
	if err != nil {
		return measurement{}, err
	}
	if l.keep == "" {
		defer os.RemoveAll(dir)
	}
	t := &trial{lab: l, job: j, dir: dir, content: asCSV(cardAt), mustBeInOrder: c.peer == ""}
	defer t.close()
	for _, folder := range []string{t.staging(), t.inbox()} {
		if err := os.Mkdir(folder, 0o700); err != nil {
			return measurement{}, err
		}
	}
	return c.method(ctx, t)
}

func (t *trial) close() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}

func (t *trial) path(name string) string { return filepath.Join(t.dir, name) }
func (t *trial) staging() string         { return t.path("staging") }
func (t *trial) inbox() string           { return t.path("inbox") }
func (t *trial) output() string          { return t.path("output.ndjson") }

// input is the file of a job that has only one.
func (t *trial) input() string { return filepath.Join(t.staging(), fileName(0)) }

func fileName(i int) string { return fmt.Sprintf("cards-%06d.csv", i+1) }

// stage writes the job's files, whose names and times are in the order of their rows.
func (t *trial) stage() error {
	for i := range t.files {
		size, err := t.content.save(filepath.Join(t.staging(), fileName(i)), 1+i*t.rows, t.rows)
		if err != nil {
			return err
		}
		t.stagedBytes += size
	}
	return nil
}

func (t *trial) renameIn(name string) error {
	return os.Rename(filepath.Join(t.staging(), name), filepath.Join(t.inbox(), name))
}

// conclude checks what is left of the stream, and times it from started to its last message.
func (t *trial) conclude(ctx context.Context, s *stream, u usage, started time.Time) (measurement, error) {
	if err := s.check(ctx); err != nil {
		return measurement{}, err
	}
	u.elapsed = s.last.Sub(started)
	return measurement{usage: u, disordered: s.checker.disordered}, s.checker.verdict(t.mustBeInOrder)
}

// copyFolder puts a folder's content in the trial's own.
func (t *trial) copyFolder(files fs.FS, folder string) error {
	content, err := fs.Sub(files, folder)
	if err != nil {
		return err
	}
	return os.CopyFS(t.dir, content)
}

func (t *trial) writeFiles(files map[string]string) error { return rig.WriteFiles(t.dir, files) }
