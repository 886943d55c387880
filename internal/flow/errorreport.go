package flow

import (
	"bufio"
	_ "embed"
	"io"
	"sync"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
)

// errorsSchemaName is the built-in schema that writes and reads error reports.
const errorsSchemaName = "errors"

//go:embed errors.yaml
var errorsDefinition []byte

var errorsSchema = sync.OnceValues(func() (schemas.Schema, error) {
	var given schemas.Definition
	if _, err := definition.Read(errorsSchemaName, errorsDefinition, &given, nil); err != nil {
		return nil, err
	}
	return formats.Compile(errorsSchemaName, given)
})

// BuiltInSchemas lists the schemas that need no file.
func BuiltInSchemas() []string { return append(formats.Names(), errorsSchemaName) }

// ErrorReport writes errors as an XML document.
type ErrorReport struct {
	out     *bufio.Writer
	target  schemas.Target
	framer  schemas.Framer
	env     formula.Env
	encoded []byte
}

// NewErrorReport begins a report.
func NewErrorReport(out io.Writer) (*ErrorReport, error) {
	schema, err := errorsSchema()
	if err != nil {
		return nil, err
	}
	r := &ErrorReport{out: bufio.NewWriter(out), env: formula.Env{Arena: new(record.Arena)}}
	if r.target, err = schema.Bind(schema.Layout()); err != nil {
		return nil, err
	}
	r.framer = r.target.Document().NewFramer(nil)
	return r, r.framer.Begin(r.out)
}

// Add writes one error. What is not known of it is null.
func (r *ErrorReport) Add(e *record.Error) (err error) {
	text := func(s string) (v record.Value) {
		if s != "" {
			v = record.NewString(record.SafeLines(s))
		}
		return v
	}
	number := func(n int64) (v record.Value) {
		if n > 0 {
			v = record.NewInt(n)
		}
		return v
	}
	r.env.Arena.Reset()
	row := []record.Value{text(e.File), number(e.Line), number(e.Record), text(e.Field), text(e.Value), text(e.Problem), text(e.Remedy), text(e.Error())}
	if r.encoded, err = r.target.Encode(r.encoded[:0], row, &r.env); err != nil {
		return err
	}
	return r.framer.Add(schemas.Records{Data: r.encoded, Ends: []int{len(r.encoded)}})
}

// Close ends the document.
func (r *ErrorReport) Close() error {
	if err := r.framer.End(); err != nil {
		return err
	}
	return r.out.Flush()
}
