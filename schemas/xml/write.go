package xml

import (
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/nested"
)

func (s *schema) Bind(from record.Layout) (schemas.Target, error) {
	fields, err := s.Match(from)
	if err != nil {
		return nil, err
	}
	plan, err := s.NewPlan(fields, s.routeOf)
	if err != nil {
		return nil, err
	}
	var levels []nested.Level
	declarations := s.declarations // which go in the root
	for i, frame := range plan.Levels {
		if err := checkWritable(&frame.Node); err != nil {
			return nil, err
		}
		levels = append(levels, nested.Level{
			Open: opener(&frame.Node, declarations), Empty: "<" + frame.Written + declarations + ">", Close: "</" + frame.Written + ">", Repeats: i > 0,
		})
		declarations = ""
	}
	if err := checkWritable(&plan.Record.Node); err != nil {
		return nil, err
	}
	document := base.Frame{Head: `<?xml version="1.0" encoding="` + s.Charset.Name + `"?>` + s.LineEnd, Tail: s.LineEnd}
	message := document
	// A document has one root, so a record can be the root only when it is alone.
	if len(levels) == 0 {
		if document.Head, document.Tail = document.Head+"<"+defaultRoot+">", "</"+defaultRoot+">"+document.Tail; !s.SingleMessages() {
			message = document
		}
	}
	open := opener(&plan.Record.Node, declarations)
	write := func(dst []byte, values []record.Value, arena *record.Arena) ([]byte, *record.Error) {
		dst, err := open(dst, values, arena)
		return appendEnd(dst, plan.Record.Written), err
	}
	return s.NewTarget(plan, levels, write, document, message)
}

// opener writes all of an element but its end tag.
func opener(n *nested.Node, declarations string) base.Writer {
	tag := "<" + n.Written + declarations
	return func(dst []byte, values []record.Value, arena *record.Arena) ([]byte, *record.Error) {
		return appendContent(append(dst, tag...), n, values, arena)
	}
}

// isNull reports whether an element would hold no value.
func isNull(n *nested.Node, values []record.Value) bool {
	if n.Field != nil && (!values[n.Index].IsNull() || nested.IsTotal(n.Field)) {
		return false
	}
	for _, nodes := range [...][]*nested.Node{n.Attributes, n.Children} {
		for _, child := range nodes {
			if !isNull(child, values) {
				return false
			}
		}
	}
	return true
}

// appendContent writes what is between an element's name and its end tag.
func appendContent(dst []byte, n *nested.Node, values []record.Value, arena *record.Arena) (_ []byte, err *record.Error) {
	for _, a := range n.Attributes {
		if v := values[a.Index]; !isNull(a, values) {
			dst = append(append(append(dst, ' '), a.Written...), `="`...)
			if dst, err = appendText(dst, a.Field, v, &attributeEscapes, arena); err != nil {
				return dst, err
			}
			dst = append(dst, '"')
		}
	}
	dst = append(dst, '>')
	if n.Field != nil {
		dst, err = appendText(dst, n.Field, values[n.Index], &textEscapes, arena)
	}
	for _, child := range n.Children {
		switch {
		case err != nil, isNull(child, values):
		case len(child.Children)+len(child.Attributes) == 0:
			dst, err = appendValue(dst, child.Written, child.Field, child.Members, values[child.Index], arena)
		default:
			dst, err = appendContent(appendStart(dst, child.Written), child, values, arena)
			dst = appendEnd(dst, child.Written)
		}
	}
	return dst, err
}

func appendStart(dst []byte, name string) []byte { return append(append(dst, '<'), name...) }

func appendEnd(dst []byte, name string) []byte {
	return append(append(append(dst, "</"...), name...), '>')
}

// appendValue writes a value as an element, and a list as one element for each item.
func appendValue(dst []byte, name string, f *field.Field, members *nested.Frame, v record.Value, arena *record.Arena) (_ []byte, err *record.Error) {
	switch {
	case v.Kind() == record.Group && f.Members == nil:
		return dst, f.Error(v.String(), field.FlawNameless)
	case v.Kind() == record.Group:
		if dst, err = appendContent(appendStart(dst, name), &members.Node, v.Items(), arena); err != nil {
			err = f.Within(err)
		}
		return appendEnd(dst, name), err
	case v.IsNull() && !nested.IsTotal(f): // an item, which can't be left out
		return append(appendStart(dst, name), ` xmlns:xsi="`+instanceNamespace+`" xsi:nil="true"/>`...), nil
	case v.Kind() != record.List:
		dst, err = appendText(append(appendStart(dst, name), '>'), f, v, &textEscapes, arena)
		return appendEnd(dst, name), err
	}
	if f.Item != nil {
		f = f.Item
	}
	for _, item := range v.Items() {
		if item.Kind() == record.List {
			dst, err = appendValue(append(appendStart(dst, name), '>'), "item", f, members, item, arena)
			dst = appendEnd(dst, name)
		} else {
			dst, err = appendValue(dst, name, f, members, item, arena)
		}
		if err != nil {
			break
		}
	}
	return dst, err
}

func appendText(dst []byte, f *field.Field, v record.Value, escapes *[256]string, arena *record.Arena) ([]byte, *record.Error) {
	var flaw *field.Flaw
	switch start, plain := len(dst), !f.HasSpellings(); {
	case v.Kind() == record.String && plain:
		dst, flaw = appendEscaped(dst, v.Text(), escapes)
	case nested.IsTotal(f):
		dst = append(dst, nested.Gap)
	case v.Kind() < record.Group && plain, v.IsNull():
		dst, flaw = f.AppendText(dst, v)
	default:
		if dst, flaw = f.AppendText(dst, v); flaw != nil {
			break
		}
		if written := arena.Keep(dst[start:]).Text(); f.IsNull(written) {
			flaw = field.FlawLikeNull
		} else {
			dst, flaw = appendEscaped(dst[:start], written, escapes)
		}
	}
	if flaw != nil {
		return dst, f.Error(v.String(), flaw)
	}
	return dst, nil
}
