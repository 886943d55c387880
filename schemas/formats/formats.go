// Package formats lists the formats that a schema can have.
package formats

import (
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/copybook"
	"github.com/chute/chute/schemas/csv"
	"github.com/chute/chute/schemas/fixed"
	"github.com/chute/chute/schemas/json"
	"github.com/chute/chute/schemas/xlsx"
	"github.com/chute/chute/schemas/xml"
)

var formats = []struct {
	name    string
	compile func(name string, def *schemas.Definition) (schemas.Schema, error)
}{
	{"csv", csv.Compile},
	{"fixed", fixed.Compile},
	{"copybook", copybook.Compile},
	{"json", json.Compile},
	{"ndjson", json.CompileLines},
	{"xml", xml.Compile},
	{"xlsx", xlsx.Compile},
}

var extensions = map[string]schemas.Definition{
	".csv":    {Format: "csv"},
	".tsv":    {Format: "csv", Separator: new("\t")},
	".json":   {Format: "json"},
	".ndjson": {Format: "ndjson"},
	".jsonl":  {Format: "ndjson"},
	".xml":    {Format: "xml"},
	".xlsx":   {Format: "xlsx"},
}

// Names lists the formats.
func Names() []string {
	names := make([]string, len(formats))
	for i, format := range formats {
		names[i] = format.name
	}
	return names
}

// Compile checks a definition, which must not change afterwards. The error
// joins every mistake, each placed by definition.At.
func Compile(name string, def schemas.Definition) (schemas.Schema, error) {
	for _, format := range formats {
		if format.name == def.Format {
			schema, err := format.compile(name, &def)
			if err != nil {
				return nil, err
			}
			return schema, nil
		}
	}
	if def.Format == "" {
		return nil, errors.New("a schema needs a `format`; use one of: " + strings.Join(Names(), ", "))
	}
	return nil, definition.At(definition.Unknown("format", def.Format, Names()), "format")
}

// Bare returns the schema that a format's name stands for, which takes the
// fields of whatever it is given. It is the same one each time.
func Bare(format string) (schemas.Schema, bool) {
	schema, ok := bare()[format]
	return schema, ok
}

var bare = sync.OnceValue(func() map[string]schemas.Schema {
	all := map[string]schemas.Schema{}
	for _, name := range Names() {
		var err error
		if all[name], err = Compile(name, schemas.Definition{Format: name}); err != nil {
			all[name] = incomplete{name, err}
		}
	}
	return all
})

// ByExtension returns the bare schema that a file's name suggests.
func ByExtension(fileName string) (schemas.Schema, bool) {
	extension := strings.ToLower(path.Ext(fileName))
	if slices.Contains(otherWorkbooks, extension) {
		schema, ok := Bare("xlsx")
		return readOnly{schema, extension}, ok
	}
	def := extensions[extension]
	schema, err := Compile(def.Format, def)
	return schema, err == nil
}

// otherWorkbooks go to the reader of xlsx, which reads them or says what they are.
var otherWorkbooks = []string{".xlsm", ".xls", ".xlsb", ".ods"}

type readOnly struct {
	schemas.Schema
	extension string
}

func (s readOnly) Bind(record.Layout) (schemas.Target, error) {
	return nil, errors.New("chute does not write " + s.extension + " files; name the file .xlsx")
}

// incomplete is the bare schema of a format that can't do without keys.
type incomplete struct {
	format string
	err    error
}

func (s incomplete) Name() string                                        { return s.format }
func (s incomplete) Format() string                                      { return s.format }
func (s incomplete) Layout() record.Layout                               { return nil }
func (s incomplete) Readable() error                                     { return s.err }
func (s incomplete) Open(io.Reader, runctx.File) (schemas.Source, error) { return nil, s.err }
func (s incomplete) Bind(record.Layout) (schemas.Target, error)          { return nil, s.err }
