package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/chute/chute/internal/flow"
)

// The folders of a project's definitions.
const (
	SchemaFolder  = "schemas"
	MappingFolder = "mappings"
	SubflowFolder = "subflows"
)

// ReadTexts reads every schema, mapping and subflow of a project.
func ReadTexts(dir string) (texts flow.Texts, err error) {
	if texts.Schemas, err = ReadFolder(dir, SchemaFolder); err == nil {
		texts.Mappings, err = ReadFolder(dir, MappingFolder)
	}
	if err == nil {
		texts.Subflows, err = ReadFolder(dir, SubflowFolder)
	}
	for name, text := range texts.Schemas {
		texts.Schemas[name] = text.WithCopybook(ReadIn(dir))
	}
	return texts, err
}

// ReadIn returns what reads a file that a definition names. A relative path starts at the first of the folders that has it.
func ReadIn(dirs ...string) func(file string) ([]byte, error) {
	return func(file string) ([]byte, error) {
		if filepath.IsAbs(file) {
			return os.ReadFile(file)
		}
		for _, dir := range dirs {
			if content, err := os.ReadFile(filepath.Join(dir, file)); !errors.Is(err, fs.ErrNotExist) {
				return content, err
			}
		}
		return nil, fmt.Errorf("there is no file %s; a relative path starts at the project's folder", filepath.Join(dirs[0], file))
	}
}

// ReadFolder reads the definitions in one folder of a project, by name.
func ReadFolder(dir, folder string) (map[string]flow.Text, error) {
	entries, err := os.ReadDir(filepath.Join(dir, folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	texts := map[string]flow.Text{}
	for _, entry := range entries {
		if !IsDefinition(entry.Name()) || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		name, file := strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name())), folder+"/"+entry.Name()
		if twin, ok := texts[name]; ok {
			return nil, fmt.Errorf("%s and %s have the same name; remove one", twin.File, file)
		}
		content, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			return nil, err
		}
		texts[name] = flow.Text{File: file, Content: string(content)}
	}
	return texts, nil
}

// IsDefinition reports whether a file is named as definitions are.
func IsDefinition(file string) bool {
	return strings.HasSuffix(file, ".yaml") || strings.HasSuffix(file, ".yml")
}
