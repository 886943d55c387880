package desk

import (
	"context"
	"fmt"
	"io"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/excerpt"
)

// Excerpts quotes places in a run's archived file, masked by today's schema.
func (d Desk) Excerpts(ctx context.Context, run ledger.Run, places []excerpt.Place) (map[excerpt.Place]excerpt.Excerpt, error) {
	schema, err := d.Catalog.Source(run.Schema)
	if err != nil {
		return nil, fmt.Errorf("the project no longer has the schema %q, which says what is sensitive", run.Schema)
	}
	files, err := d.OpenArchive()
	if err != nil {
		return nil, err
	}
	file := excerpt.File{File: run.Context().File, Schema: schema, Open: func() (io.ReadCloser, error) { return files.Open(run.Location, run.Size) }}
	file.Definition, file.Secrets = d.Catalog.Definition(run.Schema), d.Catalog.Secrets(fieldsOf(file))
	return file.Read(ctx, places)
}

// fieldsOf asks the file, if its schema does not say. What goes wrong here does so again when it is read.
func fieldsOf(file excerpt.File) record.Layout {
	if declared := file.Schema.Layout(); declared != nil {
		return declared
	}
	content, err := file.Open()
	if err != nil {
		return nil
	}
	defer content.Close()
	source, err := file.Schema.Open(content, file.File)
	if err != nil {
		return nil
	}
	return source.Layout()
}
