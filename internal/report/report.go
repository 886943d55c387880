// Package report keeps each run's errors in a file beside the archive, one
// JSON object a line, with values masked as in any message.
package report

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/chute/chute/folder/local"
	"github.com/chute/chute/internal/flow"
)

// Shelf is where reports are kept.
type Shelf struct{ dir string }

// NewShelf returns the shelf in an archive's folder.
func NewShelf(archiveDir string) Shelf { return Shelf{filepath.Join(archiveDir, "reports", "v1")} }

// Path is the file of a run's report.
func (s Shelf) Path(runID string) string { return filepath.Join(s.dir, runID+".ndjson") }

// Read yields a run's errors. A run without a report has none.
func (s Shelf) Read(runID string) iter.Seq2[flow.Fault, error] {
	return func(yield func(flow.Fault, error) bool) {
		file, err := os.Open(s.Path(runID))
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(flow.Fault{}, err)
			}
			return
		}
		defer file.Close()
		for decoder := json.NewDecoder(file); ; {
			var fault flow.Fault
			if err := decoder.Decode(&fault); errors.Is(err, io.EOF) || !yield(fault, err) || err != nil {
				return
			}
		}
	}
}

// Draft is a report being written. It touches no disk until it has an error.
type Draft struct {
	Faults int64

	path string
	file *os.File
	out  *bufio.Writer
}

// Draft begins a run's report, which replaces the present one when it is saved.
func (s Shelf) Draft(runID string) *Draft { return &Draft{path: s.Path(runID)} }

// Add appends an error.
func (d *Draft) Add(fault flow.Fault) (err error) {
	if d.file == nil {
		if err := os.MkdirAll(filepath.Dir(d.path), 0o700); err != nil {
			return err
		}
		// The name is always the same, so what a crash left is overwritten.
		if d.file, err = os.OpenFile(d.path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
			return err
		}
		d.out = bufio.NewWriter(d.file)
	}
	d.Faults++
	encoder := json.NewEncoder(d.out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(fault)
}

// Save makes the report durable. One without errors removes the present one.
func (d *Draft) Save() error {
	if d.file == nil {
		if err := os.Remove(d.path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := errors.Join(d.out.Flush(), d.file.Sync(), d.file.Close()); err != nil {
		return err
	}
	if err := os.Rename(d.file.Name(), d.path); err != nil {
		return err
	}
	d.file = nil
	return local.SyncDir(filepath.Dir(d.path))
}

// Discard drops a draft that was not saved.
func (d *Draft) Discard() {
	if d.file != nil {
		d.file.Close()
		os.Remove(d.file.Name())
	}
}
