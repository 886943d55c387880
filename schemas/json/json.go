// Package json reads and writes the formats json and ndjson.
package json

import (
	"errors"
	"io"
	"slices"
	"strings"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/nested"
	"github.com/chute/chute/schemas/internal/text"
)

type schema struct {
	nested.Schema
	lines bool // ndjson
}

// Compile checks a definition of the format json.
func Compile(name string, def *schemas.Definition) (schemas.Schema, error) {
	return compile(name, def, &schema{}, "path allow_empty")
}

// CompileLines checks a definition of the format ndjson.
func CompileLines(name string, def *schemas.Definition) (schemas.Schema, error) {
	return compile(name, def, &schema{lines: true}, "line_end")
}

func compile(name string, def *schemas.Definition, s *schema, keys string) (schemas.Schema, error) {
	var errs [3]error
	s.Schema, errs[0] = nested.Compile(name, def, keys)
	errs[1] = definition.At(s.setPath(def.Path), "path")
	errs[2] = s.PlanReading(routeOf)
	return s, errors.Join(errs[:]...)
}

// setPath makes a step of the root and of each key. A * says that the step before it is an array.
func (s *schema) setPath(path string) error {
	s.Path = []nested.Step{{Key: true, Each: path == ""}}
	if path == "" {
		return nil
	}
	for i, key := range strings.Split(path, "/") {
		switch last := &s.Path[len(s.Path)-1]; {
		case (i == 0) != (key == ""), key == "*" && last.Each:
			return errors.New("must be the keys that lead to the records, with * for the items of an array, like /features/*")
		case key == "*":
			last.Each = true
		case i > 0:
			s.Path = append(s.Path, stepTo(key))
		}
	}
	return nil
}

func stepTo(key string) nested.Step {
	return nested.Step{Name: key, Written: string(field.AppendQuoted(nil, key)) + ":", Key: true}
}

func routeOf(f *field.Field) (route nested.Route, err error) {
	path, keys := f.Def.Path, []string{f.Name}
	for ; strings.HasPrefix(path, "../"); route.Up++ {
		path = path[len("../"):]
	}
	if route.FromRoot = route.Up == 0 && strings.HasPrefix(path, "/"); route.FromRoot {
		// It may be spelt as the schema's path is.
		route.Steps, path = []nested.Step{{Key: true}}, strings.NewReplacer("/*/", ".", "/", ".").Replace(path)[1:]
	}
	if f.Def.Path != "" {
		if keys = keysOf(path); slices.Contains(keys, "") {
			return route, errors.New("must be keys with points between them, like payer.name, or ../batch.id for a value above the record")
		}
	}
	for _, key := range keys {
		route.Steps = append(route.Steps, stepTo(key))
	}
	return route, nil
}

// keysOf splits a path at its points, but for one after a backslash, which is part of a key.
func keysOf(path string) (keys []string) {
	for part := range strings.SplitSeq(path, ".") {
		if last := len(keys) - 1; last >= 0 && strings.HasSuffix(keys[last], `\`) {
			keys[last] = strings.TrimSuffix(keys[last], `\`) + "." + part
		} else {
			keys = append(keys, part)
		}
	}
	return keys
}

func (s *schema) Open(r io.Reader, file runctx.File) (schemas.Source, error) {
	in, err := text.Open(r, file.Size, s.Charset, s.MaxRecord)
	if err != nil {
		return nil, err
	}
	opened := input{s, in.Charset, in.Window()}
	if s.lines {
		return s.NewSource(&lineWalker{opened}, file, routeOf)
	}
	w := &walker{input: opened, scanner: opened.newScanner()}
	w.Rewind()
	return s.NewSource(w, file, routeOf)
}

// input is an open file.
type input struct {
	schema  *schema
	charset *text.Charset
	window  text.Window
}

func (in *input) Window() *text.Window { return &in.window }

func (in *input) newScanner() scanner {
	return scanner{charset: in.charset, maxDepth: in.schema.MaxDepth}
}

func (in *input) NewParser(b *nested.Builder) nested.Parser {
	return &parser{scanner: in.newScanner(), b: b, lines: in.schema.lines}
}
