package convert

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

// FindFile is for a file that is to be read: it is where the user is, or else in dir.
func FindFile(dir, path string) string {
	if _, err := os.Stat(path); err != nil && !filepath.IsAbs(path) {
		if _, err := os.Stat(filepath.Join(dir, path)); err == nil {
			return filepath.Join(dir, path)
		}
	}
	return path
}

// isSameFile is false for a stream, such as a terminal, which can be read and written at once.
func isSameFile(one, other string) bool {
	a, errA := os.Stat(one)
	b, errB := os.Stat(other)
	return errA == nil && errB == nil && a.Mode().IsRegular() && os.SameFile(a, b)
}

// Input is a file that is open to be read.
type Input struct {
	io.Reader
	io.Closer
	File runctx.File
}

// OpenInput opens a file, or for - standard input, and takes off gzip.
func OpenInput(dir, path string) (Input, error) {
	if path == "-" {
		return Input{unwrap.Gunzip(os.Stdin), os.Stdin, runctx.File{Name: "standard input", Modified: time.Now()}}, nil
	}
	content, file, err := flow.OpenFile(FindFile(dir, path))
	if err != nil {
		return Input{}, &UsageError{err}
	}
	head := make([]byte, unwrap.HeadSize)
	if _, _ = content.ReadAt(head, 0); unwrap.IsGzip(head) { // a pipe fails here, and has no size anyway
		file.Name, file.Size = unwrap.TrimGzip(file.Name), 0
	}
	if file.Size > 0 {
		return Input{content, content, file}, nil // with its random access, which a workbook needs
	}
	return Input{unwrap.Gunzip(content), content, file}, nil
}

// catalogOf loads only the definitions that are named, so a broken one elsewhere is no obstacle.
func catalogOf(dir, mapping string, schemaNames ...string) (*flow.Catalog, error) {
	known, err := project.ReadTexts(dir)
	if err != nil {
		return nil, err
	}
	texts := flow.Texts{Schemas: map[string]flow.Text{}, Mappings: map[string]flow.Text{}}
	for _, name := range schemaNames {
		if err := pick(dir, texts.Schemas, known.Schemas, "schema", name, flow.BuiltInSchemas()); err != nil {
			return nil, err
		}
	}
	if _, isMapping := known.Mappings[mapping]; !isMapping && known.Subflows[mapping] != (flow.Text{}) {
		return nil, &UsageError{flow.CalledAlone(mapping)}
	}
	if err := pick(dir, texts.Mappings, known.Mappings, "mapping", mapping, nil); err != nil {
		return nil, err
	}
	texts.AddCalled(known)
	return flow.NewCatalog(texts)
}

// sourceSchema is the schema that --from names, or else the one of the file's extension.
func sourceSchema(dir, name, file string) (schemas.Schema, error) {
	catalog, err := catalogOf(dir, "", name)
	if name == "" && err == nil {
		name, err = byExtension(catalog, file, "--from")
	}
	if err != nil {
		return nil, err
	}
	return catalog.Source(name)
}

// pick adds the definition that a flag names: a file, one of the project's, or a built-in one.
func pick(dir string, picked, known map[string]flow.Text, what, name string, builtIn []string) error {
	if text, ok := known[name]; ok {
		picked[name] = text
		return nil
	}
	if name == "" || slices.Contains(builtIn, name) {
		return nil
	}
	if !project.IsDefinition(name) {
		return &UsageError{definition.Unknown(what, name, append(slices.Sorted(maps.Keys(known)), builtIn...))}
	}
	content, err := os.ReadFile(FindFile(dir, name))
	if err != nil {
		return &UsageError{err}
	}
	picked[name] = flow.Text{File: name, Content: string(content)}.WithCopybook(project.ReadIn(dir, filepath.Dir(FindFile(dir, name))))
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
