package json

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
)

// object writes a record or group. The text between its values is worked out
// once, however deep their paths go.
type object struct {
	members []member
	end     string
}

type member struct {
	before string // the punctuation and keys since the last value
	index  int
	value
}

// value writes one field, or the items of one.
type value struct {
	field     *field.Field
	formatted bool
	group     *object
	item      *value
}

// key is a node of the tree that the fields' paths make.
type key struct {
	name     string
	index    int // of the field; -1 if it holds other keys
	children []*key
	named    map[string]*key
}

func newObject(fields *field.Set) (*object, error) {
	root, values := &key{index: -1}, make([]value, len(fields.Fields))
	var errs []error
	for i, f := range fields.Fields {
		var err error
		values[i], err = newValue(f)
		errs = append(errs, definition.At(errors.Join(err, definition.At(root.place(f, i), "path")), "fields", f.Name))
	}
	o := &object{}
	o.add(root, values)
	return o, errors.Join(errs...)
}

func newValue(f *field.Field) (v value, err error) {
	v = value{field: f, formatted: f.Def.Format != nil}
	switch {
	case f.Members != nil:
		v.group, err = newObject(f.Members)
	case f.Item != nil:
		v.item = new(value)
		*v.item, err = newValue(f.Item)
	}
	return v, err
}

func (k *key) place(f *field.Field, index int) error {
	names := []string{f.Name}
	if f.Def.Path != "" {
		if names = strings.Split(f.Def.Path, "."); slices.Contains(names, "") {
			return errors.New("must be keys with points between them, like payer.name")
		}
	}
	for depth, name := range names {
		child, last := k.named[name], depth == len(names)-1
		if child != nil && (last || child.index >= 0) {
			return fmt.Errorf("another field has the key %q; give one of them a different `path`", name)
		}
		if child == nil {
			if k.named == nil {
				k.named = map[string]*key{}
			}
			child = &key{name: name, index: -1}
			k.named[name], k.children = child, append(k.children, child)
		}
		k = child
	}
	k.index = index
	return nil
}

func (o *object) add(k *key, values []value) {
	if k.index >= 0 {
		o.members, o.end = append(o.members, member{o.end, k.index, values[k.index]}), ""
		return
	}
	o.end += "{"
	for i, child := range k.children {
		if i > 0 {
			o.end += ","
		}
		o.end += string(field.AppendQuoted(nil, child.name)) + ":"
		o.add(child, values)
	}
	o.end += "}"
}

func (o *object) append(dst []byte, values []record.Value, arena *record.Arena) ([]byte, *record.Error) {
	for i := range o.members {
		m := &o.members[i]
		dst = append(dst, m.before...)
		switch v := values[m.index]; {
		case v.Kind() == record.String:
			dst = field.AppendQuoted(dst, v.Text())
		case v.Kind() < record.Group && !m.formatted:
			dst = field.AppendJSON(dst, v)
		default:
			var err *record.Error
			if dst, err = m.append(dst, v, arena); err != nil {
				return dst, err
			}
		}
	}
	return append(dst, o.end...), nil
}

func (w *value) append(dst []byte, v record.Value, arena *record.Arena) (_ []byte, err *record.Error) {
	switch kind := v.Kind(); {
	case kind == record.Group && w.group != nil:
		if dst, err = w.group.append(dst, v.Items(), arena); err != nil {
			return dst, w.field.Within(err)
		}
		return dst, nil
	case kind == record.List && w.item != nil:
		dst = append(dst, '[')
		for i, item := range v.Items() {
			if i > 0 {
				dst = append(dst, ',')
			}
			if dst, err = w.item.append(dst, item, arena); err != nil {
				return dst, err
			}
		}
		return append(dst, ']'), nil
	case kind == record.Null, kind < record.Group && !w.formatted:
		return field.AppendJSON(dst, v), nil
	}
	out, flaw := w.field.AppendText(dst, v)
	switch {
	case flaw != nil:
		return dst, w.field.Error(v.String(), flaw)
	case w.formatted:
		return field.AppendQuoted(out[:len(dst)], arena.Keep(out[len(dst):]).Text()), nil
	}
	return out, nil
}
