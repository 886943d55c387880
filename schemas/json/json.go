// Package json writes the formats json and ndjson.
package json

import (
	"errors"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
	"github.com/chute/chute/schemas/internal/field"
)

type schema struct {
	base.Schema
	lines         bool   // ndjson
	before, after string // the objects that hold the records
}

// Compile checks a definition of the format json.
func Compile(name string, def *schemas.Definition) (schemas.Schema, error) {
	return compile(name, def, &schema{}, "path")
}

// CompileLines checks a definition of the format ndjson.
func CompileLines(name string, def *schemas.Definition) (schemas.Schema, error) {
	return compile(name, def, &schema{lines: true}, "line_end")
}

func compile(name string, def *schemas.Definition, s *schema, keys string) (schemas.Schema, error) {
	var errs [3]error
	s.Schema, errs[0] = base.Compile(name, def, base.Keys{Schema: keys, Field: "path fields", Nested: true})
	errs[1] = definition.At(s.setPath(def.Path), "path")
	if s.Fields != nil {
		_, errs[2] = newObject(s.Fields)
	}
	return s, errors.Join(errs[:]...)
}

func (s *schema) setPath(path string) error {
	if path == "" || path == "/*" {
		return nil
	}
	keys := strings.Split(strings.TrimSuffix(path, "/*"), "/")
	for _, key := range keys[1:] {
		if key == "" || key == "*" {
			keys = nil
		}
		s.before += "{" + string(field.AppendQuoted(nil, key)) + ":"
		s.after += "}"
	}
	if len(keys) < 2 || keys[0] != "" || !strings.HasSuffix(path, "/*") {
		return errors.New("must be the keys that lead to the array of records, like /features/*")
	}
	return nil
}

func (s *schema) Bind(from record.Layout) (schemas.Target, error) {
	fields, err := s.Match(from)
	if err != nil {
		return nil, err
	}
	root, err := newObject(fields)
	if err != nil {
		return nil, err
	}
	if s.lines {
		root.end += s.LineEnd
		return s.NewTarget(fields, root.append, base.Frame{}, base.Frame{})
	}
	document := base.Frame{Head: s.before + "[", Between: ",\n", Tail: "]" + s.after + "\n"}
	message := base.Frame{Head: s.before + "[", Between: ",", Tail: "]" + s.after}
	if s.SingleMessages() && s.Def.Path == "" {
		message = base.Frame{}
	}
	return s.NewTarget(fields, root.append, document, message)
}
