package desk

import (
	"context"
	"fmt"
	"io"

	"github.com/chute/chute/definition"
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
	if text, ok := d.Catalog.Texts.Schemas[run.Schema]; ok {
		if _, err := definition.Read(text.File, []byte(text.Content), &file.Definition, nil); err != nil {
			return nil, err
		}
	}
	// A field may be marked only in the schema that it is written with.
	for name := range d.Catalog.Texts.Schemas {
		if other, err := d.Catalog.Schema(name); err == nil {
			file.Secrets = appendSecrets(file.Secrets, other.Layout())
		}
	}
	return file.Read(ctx, places)
}

func appendSecrets(names []string, layout record.Layout) []string {
	for _, f := range layout {
		if f.Type.Sensitive {
			names = append(names, f.Name)
		}
		if names = appendSecrets(names, f.Type.Fields); f.Type.Item != nil {
			names = appendSecrets(names, f.Type.Item.Fields)
		}
	}
	return names
}
