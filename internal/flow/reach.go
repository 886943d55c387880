package flow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// Reach is what a flow's mappings can read beside its file.
type Reach struct {
	// Dir is where the paths of subflows' own sources start.
	Dir string
	// Query is that of mapping.Outside. A database that is out of reach gives an *OutageError.
	// It is nil while no database may be asked.
	Query func(database, text string, parameters []string) (mapping.Query, error)
}

// OutageError means that a plan could not be bound for now, through no fault of its definitions.
type OutageError struct{ Err error }

func (e *OutageError) Error() string { return e.Err.Error() }
func (e *OutageError) Unwrap() error { return e.Err }

// outside is a flow as a mapping.Outside.
type outside struct{ *Flow }

func (o outside) Query(database, text string, parameters []string) (mapping.Query, error) {
	if o.Reach.Query == nil {
		return nil, mapping.ErrNeedsOutside
	}
	return o.Reach.Query(database, text, parameters)
}

func (o outside) Source(from, schemaName string) (mapping.Source, error) {
	schema, err := o.Catalog.Source(schemaName)
	if err != nil {
		return nil, err
	}
	s := &ownSource{path: from, schema: schema, layout: schema.Layout()}
	if !filepath.IsAbs(from) {
		s.path = filepath.Join(o.Reach.Dir, from)
	}
	content, file, err := OpenFile(s.path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	if s.layout == nil {
		source, err := schema.Open(content, file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", from, err)
		}
		s.layout = source.Layout()
	}
	return s, nil
}

// ownSource is a subflow's own file, which is read afresh for each delivery.
type ownSource struct {
	path   string
	schema schemas.Schema
	layout record.Layout
}

func (s *ownSource) Layout() record.Layout { return s.layout }

func (s *ownSource) Read(ctx context.Context, each mapping.Emit) error {
	content, file, err := OpenFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return &record.Error{Problem: "a subflow's source is gone: " + err.Error(), Remedy: "put it back, and retry"}
	} else if err != nil {
		return err
	}
	defer content.Close()
	var rows []int32
	var downstream error
	_, err = Scan(ctx, s.schema, content, file, func(layout record.Layout, batch *record.Batch) error {
		if !layout.Equal(s.layout) {
			return &record.Error{Problem: "its fields have changed since they were first read", Remedy: "reload the daemon, and retry"}
		}
		if len(batch.Faults) > 0 {
			return placed(batch, batch.Faults[0])
		}
		for rows = slices.Grow(rows[:0], batch.Len()); len(rows) < batch.Len(); {
			rows = append(rows, int32(len(rows)))
		}
		downstream = each(record.View{Batch: batch, Rows: rows})
		return downstream
	})
	if fault, ok := errors.AsType[*record.Error](err); ok && downstream == nil {
		fault.File = file.Name
		return &record.Error{Problem: "in a subflow's source: " + fault.Error(), Limit: fault.Limit}
	}
	return err
}

// OpenFile opens a file to be read outside the daemon's archive.
func OpenFile(path string) (*os.File, runctx.File, error) {
	content, err := os.Open(path)
	if err != nil {
		return nil, runctx.File{}, err
	}
	info, err := content.Stat()
	if err == nil && info.IsDir() {
		err = fmt.Errorf("%s is a folder; name a file", path)
	}
	if err != nil {
		return nil, runctx.File{}, errors.Join(err, content.Close())
	}
	return content, runctx.File{Name: info.Name(), Size: info.Size(), Modified: info.ModTime()}, nil
}
