package flow

import (
	"context"
	"errors"
	"io"
	"runtime"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/repeater"
	"github.com/chute/chute/schemas"
)

// Scan reads a file without mapping it. It gives each batch to each, in order,
// and returns the file's layout. A *record.Error ended the file.
func Scan(ctx context.Context, schema schemas.Schema, content io.Reader, file runctx.File, each func(record.Layout, *record.Batch) error) (record.Layout, error) {
	source, err := schema.Open(content, file)
	if err != nil {
		return nil, err
	}
	return source.Layout(), repeater.Run(ctx, source, runtime.GOMAXPROCS(0), func(repeater.CatchUp) []repeater.Stage {
		return []repeater.Stage{{InOrder: true, Do: func(batch *record.Batch) error { return each(source.Layout(), batch) }}}
	})
}

// Validate reports every error in a file, and counts its records.
func Validate(ctx context.Context, schema schemas.Schema, content io.Reader, file runctx.File, report func(*record.Error) error) (records int64, err error) {
	found := func(fault record.Error) error {
		fault.File = record.Safe(file.Path())
		return report(&fault)
	}
	_, err = Scan(ctx, schema, content, file, func(_ record.Layout, batch *record.Batch) error {
		records += int64(batch.Len())
		for _, fault := range batch.Faults {
			if err := found(*placed(batch, fault)); err != nil {
				return err
			}
		}
		return nil
	})
	if fatal, ok := errors.AsType[*record.Error](err); ok {
		err = found(*fatal)
	}
	return records, err
}
