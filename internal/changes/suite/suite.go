// Package suite runs a project's tests. Each takes the files in
// tests/NAME/input through the flows, and compares with tests/NAME/expected.
package suite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chute/chute/internal/changes"
	"github.com/chute/chute/record"
)

// Folder is where a project keeps its tests.
const Folder = "tests"

const (
	inputFolder    = "input"
	expectedFolder = "expected"
)

// Names lists a project's tests.
func Names(projectDir string) (names []string, err error) {
	entries, err := os.ReadDir(filepath.Join(projectDir, Folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(projectDir, Folder, entry.Name())); err == nil && info.IsDir() && !isHidden(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

// The kinds of Difference.
const (
	Differs = "differs"
	Missing = "missing" // from expected
	Stale   = "stale"   // in expected, and no longer made
)

// Difference is one file of expected that is not what the flows make. It is fit to be shown.
type Difference struct {
	File string `json:"file"`
	Kind string `json:"kind"`
	// Lines are those that only expected has, after "- ", and those that it lacks, after "+ ".
	Lines   []string         `json:"lines,omitempty"`
	Records []changes.Change `json:"records,omitempty"`
	Note    string           `json:"note,omitempty"`
}

// Result is what one test found.
type Result struct {
	// States counts the input files by what became of them.
	States      map[string]int `json:"files"`
	Differences []Difference   `json:"differences,omitempty"`
}

// Run runs one test. With update, it then makes expected what the flows made.
// An error means that the test could not be run.
func Run(ctx context.Context, projectDir, name string, update bool) (Result, error) {
	t, err := newTest(ctx, projectDir, name)
	if err != nil {
		return Result{}, err
	}
	defer t.close()
	if err := t.run(); err != nil {
		return Result{}, err
	}
	dir := filepath.Join(t.dir, expectedFolder)
	expected, err := readFiles(dir)
	if err != nil {
		return Result{}, err
	}
	result := Result{States: t.states}
	var stale []string
	for _, name := range slices.Sorted(maps.Keys(expected)) {
		if t.made[name] == nil {
			stale = append(stale, name)
		}
	}
	var unlike []string
	for _, name := range slices.Sorted(maps.Keys(t.made)) {
		made, difference := t.made[name], Difference{Kind: Missing}
		if content, ok := expected[name]; ok && made.equals(content) {
			continue
		} else if ok {
			difference = made.explain(ctx, content, maskedIn(expected[path.Join(path.Dir(name), outcomeFile)]))
		}
		difference.File = record.Safe(name)
		unlike, result.Differences = append(unlike, name), append(result.Differences, difference)
	}
	for _, name := range stale {
		result.Differences = append(result.Differences, Difference{File: record.Safe(name), Kind: Stale})
	}
	if update {
		err = t.update(stale, unlike)
	}
	return result, err
}

// readFiles reads all but the hidden files below a folder, by their paths with slashes.
func readFiles(dir string) (map[string][]byte, error) {
	files, below := map[string][]byte{}, os.DirFS(dir)
	err := fs.WalkDir(below, ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && isHidden(path.Base(name)); {
		case name == "." && errors.Is(err, fs.ErrNotExist):
			return nil
		case err == nil && hidden && entry.IsDir():
			return fs.SkipDir
		case err == nil && !hidden && !entry.IsDir():
			files[name], err = fs.ReadFile(below, name)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return files, nil
}

// update follows no link out of the test's folder.
func (t *test) update(stale, unlike []string) error {
	root, err := os.OpenRoot(t.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range stale {
		if err := root.Remove(path.Join(expectedFolder, name)); err != nil {
			return err
		}
		for dir := path.Dir(name); dir != "." && root.Remove(path.Join(expectedFolder, dir)) == nil; { // only an empty one goes
			dir = path.Dir(dir)
		}
	}
	for _, name := range unlike {
		if err := root.MkdirAll(path.Join(expectedFolder, path.Dir(name)), 0o777); err != nil {
			return err
		}
		if err := root.WriteFile(path.Join(expectedFolder, name), t.made[name].content, 0o666); err != nil {
			return err
		}
	}
	return nil
}
