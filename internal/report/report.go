// Package report keeps each run's errors in a file of the archive, one
// JSON object a line, with values masked as in any message.
package report

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"iter"
	"path"
	"strings"

	"github.com/chute/chute/internal/archive"
	"github.com/chute/chute/internal/flow"
)

// Shelf is where reports are kept.
type Shelf struct{ archive *archive.Archive }

// NewShelf returns the shelf in an archive.
func NewShelf(in *archive.Archive) Shelf { return Shelf{in} }

const extension = ".ndjson"

func nameOf(id string) string { return archive.Reports + "/" + id + extension }

// Path is the file of a run's report.
func (s Shelf) Path(runID string) string { return s.archive.Path(nameOf(runID)) }

// Remove drops a report, if there is one.
func (s Shelf) Remove(id string) error { return s.archive.Remove(nameOf(id)) }

// All yields the reports, each with the id of its run or delivery for a name.
func (s Shelf) All() iter.Seq2[archive.File, error] {
	return func(yield func(archive.File, error) bool) {
		for file, err := range s.archive.List(archive.Reports) {
			if file.Name = strings.TrimSuffix(path.Base(file.Name), extension); !yield(file, err) {
				return
			}
		}
	}
}

// Read yields a run's errors. A run without a report has none. An error that waiting can't cure is archive.ErrDamaged.
func (s Shelf) Read(runID string) iter.Seq2[flow.Fault, error] {
	return func(yield func(flow.Fault, error) bool) {
		file, err := s.archive.Read(nameOf(runID))
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(flow.Fault{}, err)
			}
			return
		}
		defer file.Close()
		for decoder := json.NewDecoder(file); ; {
			var fault flow.Fault
			err := decoder.Decode(&fault)
			if errors.Is(err, io.EOF) {
				return
			}
			if _, fromSystem := errors.AsType[*fs.PathError](err); err != nil && !fromSystem {
				err = archive.Damage(err)
			}
			if !yield(fault, err) || err != nil {
				return
			}
		}
	}
}

// Draft is a report being written. It touches no disk until it has an error.
type Draft struct {
	Faults int64

	shelf Shelf
	id    string
	file  *archive.Draft
	out   *bufio.Writer
}

// Draft begins a run's report, which replaces the present one when it is saved.
func (s Shelf) Draft(runID string) *Draft { return &Draft{shelf: s, id: runID} }

// Add appends an error.
func (d *Draft) Add(fault flow.Fault) (err error) {
	if d.file == nil {
		if d.file, err = d.shelf.archive.Draft(nameOf(d.id)); err != nil {
			return err
		}
		d.out = bufio.NewWriter(d.file)
	}
	d.Faults++
	encoder := json.NewEncoder(d.out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(fault)
}

// Save makes the report durable, unless another was saved since its first
// error. One without errors removes the present one.
func (d *Draft) Save() error {
	if d.file == nil {
		return d.shelf.Remove(d.id)
	}
	defer d.Discard()
	if err := d.out.Flush(); err != nil {
		return err
	}
	return d.file.Save()
}

// Discard drops a draft that was not saved.
func (d *Draft) Discard() {
	if d.file != nil {
		d.file.Discard()
		d.file = nil
	}
}
