// Package xml writes the format xml.
package xml

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
)

const defaultRoot, defaultRecord = "records", "record"

type schema struct {
	base.Schema
	path []string // from the root to a record's element
}

// Compile checks a definition of the format xml.
func Compile(name string, def *schemas.Definition) (schemas.Schema, error) {
	s := &schema{path: strings.Split(strings.TrimPrefix(cmp.Or(def.Path, defaultRoot+"/"+defaultRecord), "/"), "/")}
	var errs [3]error
	s.Schema, errs[0] = base.Compile(name, def, base.Keys{Schema: "path encoding line_end", Field: "path fields", Nested: true})
	if slices.ContainsFunc(s.path, func(name string) bool { return !isName(name) }) {
		errs[1] = definition.At(errors.New("must be the names of the elements from the root to a record, like /Settlement/Payment"), "path")
	}
	if s.Fields != nil {
		_, errs[2] = newContent(s.Fields)
	}
	return s, errors.Join(errs[:]...)
}

func (s *schema) Bind(from record.Layout) (schemas.Target, error) {
	fields, err := s.Match(from)
	if err != nil {
		return nil, err
	}
	body, err := newContent(fields)
	if err != nil {
		return nil, err
	}
	outer, name := s.path[:len(s.path)-1], s.path[len(s.path)-1]
	document, message := s.frame(outer), s.frame(outer)
	// A document has one root, so a record can be the root only when it is alone.
	if len(outer) == 0 {
		if document = s.frame([]string{defaultRoot}); !s.SingleMessages() {
			message = document
		}
	}
	write := func(dst []byte, values []record.Value, arena *record.Arena) ([]byte, *record.Error) {
		return body.append(dst, name, values, arena)
	}
	return s.NewTarget(fields, write, document, message)
}

func (s *schema) frame(outer []string) base.Frame {
	frame := base.Frame{Head: `<?xml version="1.0" encoding="` + s.Charset.Name + `"?>` + s.LineEnd, Tail: s.LineEnd}
	for _, name := range outer {
		frame.Head, frame.Tail = frame.Head+"<"+name+">", "</"+name+">"+frame.Tail
	}
	return frame
}
