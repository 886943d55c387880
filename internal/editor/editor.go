// Package editor gives editors a JSON Schema for each kind of YAML file in a
// project. The shapes come from the structs that the files are read into.
package editor

import (
	_ "embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/internal/changes/suite"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/schemas"
)

// Folder is where Install puts the schemas in a project.
const Folder = ".jsonschema"

type kind struct {
	name  string
	files string // a glob below the project
	shape reflect.Type
}

var kinds = []kind{
	{"project", project.FileName, project.Shape},
	{"schema", project.SchemaFolder + "/[^.]*", reflect.TypeFor[schemas.Definition]()},
	{"mapping", project.MappingFolder + "/[^.]*", reflect.TypeFor[mapping.Definition]()},
	{"subflow", project.SubflowFolder + "/[^.]*", reflect.TypeFor[mapping.Subflow]()},
	{"test", suite.Folder + "/*/" + suite.SettingsFile, reflect.TypeFor[suite.Settings]()},
}

// Kinds lists the kinds of file.
func Kinds() (names []string) {
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

// Schema returns the JSON Schema of a kind of file.
func Schema(name string) ([]byte, error) {
	for _, k := range kinds {
		if k.name == name {
			return k.schema()
		}
	}
	return nil, definition.Unknown("kind of file", name, Kinds())
}

//go:embed keys.yaml
var keys []byte

// descriptions is by struct and key.
func descriptions() (found map[string]map[string]string, err error) {
	err = yaml.Unmarshal(keys, &found)
	return found, err
}

func (k kind) schema() ([]byte, error) {
	described, err := descriptions()
	if err != nil {
		return nil, err
	}
	schema := definition.JSONSchema(k.shape, func(structure, key string) definition.Note {
		name := strings.TrimSuffix(structure+" "+key, " ")
		return definition.Note{Description: described[structure][key], Choices: choices[name], Examples: suggestions[name]}
	}, k.files == project.FileName)
	schema["title"] = "chute " + k.name
	text, err := json.MarshalIndent(schema, "", "  ")
	return append(text, '\n'), err
}

// Install writes the schemas into a project, and begins each of its YAML files
// that names none with a comment that does. It returns those files.
func Install(dir string) (marked []string, err error) {
	if err := os.MkdirAll(filepath.Join(dir, Folder), 0o777); err != nil {
		return nil, err
	}
	for _, k := range kinds {
		schema, err := k.schema()
		own := path.Join(Folder, k.name+".json")
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, own), schema, 0o666)
		}
		files, globErr := fs.Glob(os.DirFS(dir), k.files)
		if err = errors.Join(err, globErr); err != nil {
			return marked, err
		}
		for _, file := range files {
			if !project.IsDefinition(file) {
				continue
			}
			if changed, err := mark(filepath.Join(dir, file), strings.Repeat("../", strings.Count(file, "/"))+own); err != nil {
				return marked, err
			} else if changed {
				marked = append(marked, file)
			}
		}
	}
	return marked, nil
}

func mark(file, schema string) (changed bool, err error) {
	const comment, byteOrderMark = "# yaml-language-server: $schema=", "\ufeff"
	content, err := os.ReadFile(file)
	text, lineEnd := strings.TrimPrefix(string(content), byteOrderMark), "\n"
	if err != nil || strings.Contains(text, comment) {
		return false, err
	}
	if strings.Contains(text, "\r\n") {
		lineEnd = "\r\n"
	}
	return true, os.WriteFile(file, []byte(comment+schema+lineEnd+text), 0o666)
}
