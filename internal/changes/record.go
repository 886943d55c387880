// Package changes compares two outputs record by record and field by field, and
// masks what it finds. Below it, diff compares with the archive, and suite with a project's tests.
package changes

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
)

// The names of what is compared beside a record's own fields.
const (
	ActionField  = "(action)"
	MessageField = "(message)"
	// LayoutField is all of a record's text, where that differs though no value does.
	LayoutField = "(layout)"
)

// Record is one record of an output, with its groups and lists spread out.
type Record struct {
	Number, Line int64
	Fields       []Field
	// Text is the record as it is written, or empty where only its values count.
	Text string
}

// Field is one plain value. Its name is a path, like items[2].price.
type Field struct {
	Name, Text string
	form       form
}

// form is as much of a value's type as JSON tells.
type form uint8

const (
	quoted form = iota
	literal
	null
)

// Spread lists a row's plain values. They borrow nothing.
func Spread(layout record.Layout, row []record.Value) []Field {
	fields := make([]Field, 0, len(layout))
	for i, field := range layout {
		if field.Type.Kind != record.Null || field.Type.Mark != record.MarkUnmatched {
			fields = spread(fields, field.Name, field.Type, row[i])
		}
	}
	return fields
}

// Stamp lists what a table is told beside a row's values.
func Stamp(written flow.Written) []Field {
	fields := []Field{{Name: ActionField, Text: written.Action.String()}}
	if written.Message != "" {
		fields = append(fields, Field{Name: MessageField, Text: written.Message})
	}
	return fields
}

func spread(fields []Field, name string, t record.Type, value record.Value) []Field {
	switch kind := value.Kind(); {
	case kind == record.Null:
		return append(fields, Field{Name: name, form: null})
	case kind.IsNumber() || kind == record.Bool:
		return append(fields, Field{name, value.String(), literal})
	case kind < record.Group:
		return append(fields, Field{name, value.String(), quoted})
	case len(value.Items()) == 0:
		return append(fields, Field{name, "[]", literal})
	}
	for i, item := range value.Items() {
		switch {
		case value.Kind() == record.Group && i < len(t.Fields):
			fields = spread(fields, name+"."+t.Fields[i].Name, t.Fields[i].Type, item)
		case t.Item != nil:
			fields = spread(fields, name+"["+strconv.Itoa(i+1)+"]", *t.Item, item)
		default:
			fields = spread(fields, name+"["+strconv.Itoa(i+1)+"]", t, item)
		}
	}
	return fields
}

// AppendJSON adds fields as one line.
func AppendJSON(dst []byte, fields []Field) []byte {
	line := bytes.NewBuffer(append(dst, '{'))
	encoder := json.NewEncoder(line)
	encoder.SetEscapeHTML(false)
	quote := func(text string) {
		_ = encoder.Encode(text) // a string can't fail
		line.Truncate(line.Len() - 1)
	}
	for i, field := range fields {
		if i > 0 {
			line.WriteByte(',')
		}
		quote(field.Name)
		switch line.WriteByte(':'); field.form {
		case quoted:
			quote(field.Text)
		case null:
			line.WriteString("null")
		default:
			line.WriteString(field.Text)
		}
	}
	return append(line.Bytes(), "}\n"...)
}

// finder finds a record's fields by name. It is quick where they are asked for in their order.
type finder struct {
	fields []Field
	byName map[string]int
}

func (f *finder) find(name string, likely int) (Field, bool) {
	const few = 32
	if likely < len(f.fields) && f.fields[likely].Name == name {
		return f.fields[likely], true
	}
	if len(f.fields) <= few {
		if at := slices.IndexFunc(f.fields, func(field Field) bool { return field.Name == name }); at >= 0 {
			return f.fields[at], true
		}
		return Field{}, false
	}
	if f.byName == nil {
		f.byName = make(map[string]int, len(f.fields))
		for i, field := range f.fields {
			f.byName[field.Name] = i
		}
	}
	at, ok := f.byName[name]
	return f.fields[at], ok
}
