package cli

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
	"github.com/chute/chute/trigger/unwrap"
)

// The commands that need no project find here the files and definitions that they are given.

// input is the file that convert, validate or infer reads.
type input struct {
	io.Reader
	io.Closer
	File runctx.File
}

// openInput opens a file, or for - standard input, and takes off gzip.
func (a *app) openInput(path string) (input, error) {
	if path == "-" {
		return input{unwrap.Gunzip(os.Stdin), os.Stdin, runctx.File{Name: "standard input", Modified: time.Now()}}, nil
	}
	content, file, err := flow.OpenFile(a.findFile(path))
	if err != nil {
		return input{}, &exitError{exitUsage, err}
	}
	head := make([]byte, unwrap.HeadSize)
	if _, _ = content.ReadAt(head, 0); unwrap.IsGzip(head) { // a pipe fails here, and has no size anyway
		file.Name, file.Size = unwrap.TrimGzip(file.Name), 0
	}
	if file.Size > 0 {
		return input{content, content, file}, nil // with its random access, which a workbook needs
	}
	return input{unwrap.Gunzip(content), content, file}, nil
}

// catalogOf loads only the definitions that are named, so a broken one elsewhere is no obstacle.
func (a *app) catalogOf(mapping string, schemaNames ...string) (*flow.Catalog, error) {
	known, err := project.ReadTexts(a.dir)
	if err != nil {
		return nil, err
	}
	texts := flow.Texts{Schemas: map[string]flow.Text{}, Mappings: map[string]flow.Text{}}
	for _, name := range schemaNames {
		if err := a.pick(texts.Schemas, known.Schemas, "schema", name, flow.BuiltInSchemas()); err != nil {
			return nil, err
		}
	}
	if _, isMapping := known.Mappings[mapping]; !isMapping && known.Subflows[mapping] != (flow.Text{}) {
		return nil, &exitError{exitUsage, flow.CalledAlone(mapping)}
	}
	if err := a.pick(texts.Mappings, known.Mappings, "mapping", mapping, nil); err != nil {
		return nil, err
	}
	texts.AddCalled(known)
	return flow.NewCatalog(texts)
}

// sourceSchema is the schema that --from names, or else the one of the file's extension.
func (a *app) sourceSchema(name, file string) (schemas.Schema, error) {
	catalog, err := a.catalogOf("", name)
	if name == "" && err == nil {
		name, err = byExtension(catalog, file, "--from")
	}
	if err != nil {
		return nil, err
	}
	return catalog.Source(name)
}

// pick adds the definition that a flag names: a file, one of the project's, or a built-in one.
func (a *app) pick(picked, known map[string]flow.Text, what, name string, builtIn []string) error {
	if text, ok := known[name]; ok {
		picked[name] = text
		return nil
	}
	if name == "" || slices.Contains(builtIn, name) {
		return nil
	}
	if !project.IsDefinition(name) {
		return &exitError{exitUsage, definition.Unknown(what, name, append(slices.Sorted(maps.Keys(known)), builtIn...))}
	}
	content, err := os.ReadFile(a.findFile(name))
	if err != nil {
		return &exitError{exitUsage, err}
	}
	picked[name] = flow.Text{File: name, Content: string(content)}.WithCopybook(project.ReadIn(a.dir, filepath.Dir(a.findFile(name))))
	return nil
}

// byExtension names the schema that a file's extension stands for.
func byExtension(catalog *flow.Catalog, file, flag string) (string, error) {
	schema, ok := formats.ByExtension(file)
	if !ok {
		return "", usageError("the name %q does not show a format; say %s with a schema, or one of: %s", file, flag, strings.Join(formats.Names(), ", "))
	}
	catalog.Provide(filepath.Ext(file), schema)
	return filepath.Ext(file), nil
}
