package xml

import (
	"errors"
	"fmt"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
)

// content is what the fields of a record or group put in one element.
type content struct {
	attributes []*node
	own        *value // the element's text; if the element is a field's, perhaps a group or list
	children   []*node
	named      map[string]*node
}

// node is an attribute or a child element.
type node struct {
	name string
	content
}

// value writes one field, or the items of one.
type value struct {
	index int
	field *field.Field
	group *content
	item  *value
}

func newContent(fields *field.Set) (*content, error) {
	root := &content{}
	var errs []error
	for i, f := range fields.Fields {
		v, err := newValue(f, i)
		errs = append(errs, definition.At(errors.Join(err, definition.At(root.place(v), "path")), "fields", f.Name))
	}
	return root, errors.Join(errs...)
}

func newValue(f *field.Field, index int) (v *value, err error) {
	v = &value{index: index, field: f}
	switch {
	case f.Members != nil:
		v.group, err = newContent(f.Members)
	case f.Item != nil:
		v.item, err = newValue(f.Item, 0)
	}
	return v, err
}

func (w *value) isNested() bool { return w != nil && (w.group != nil || w.item != nil) }

// stepsTo is the elements that lead to a field, and perhaps @attribute or #text.
func stepsTo(v *value) ([]string, error) {
	name, path := v.field.Name, v.field.Def.Path
	switch attribute, marked := strings.CutPrefix(name, "@"); {
	case path == "" && marked && !v.isNested():
		return []string{"@" + escapeName(attribute)}, nil
	case path == "" && name == "#text" && !v.isNested():
		return []string{name}, nil
	case path == "":
		return []string{escapeName(name)}, nil
	}
	steps := strings.Split(path, "/")
	for i, step := range steps {
		leaf := i == len(steps)-1 && !v.isNested()
		if !isName(step) && (!leaf || step != "#text" && !isName(strings.TrimPrefix(step, "@"))) {
			return nil, fmt.Errorf("%q is not a name that XML allows here; write a path like Payer/Name or Amt/@Ccy, and for a group or list end it in an element", step)
		}
	}
	return steps, nil
}

func (c *content) place(v *value) error {
	steps, err := stepsTo(v)
	if err != nil {
		return err
	}
	taken := errors.New("another field is written there; give one of them a different `path`")
	for _, step := range steps {
		if c.own.isNested() {
			return taken
		}
		if step != "#text" {
			c = c.child(step)
		}
	}
	if c.own != nil || v.isNested() && c.named != nil {
		return taken
	}
	c.own = v
	return nil
}

func (c *content) child(step string) *content {
	if c.named[step] == nil {
		if c.named == nil {
			c.named = map[string]*node{}
		}
		name, isAttribute := strings.CutPrefix(step, "@")
		if c.named[step] = (&node{name: name}); isAttribute {
			c.attributes = append(c.attributes, c.named[step])
		} else {
			c.children = append(c.children, c.named[step])
		}
	}
	return &c.named[step].content
}

// isNull reports whether the element would hold no value.
func (c *content) isNull(values []record.Value) bool {
	if c.own != nil && !values[c.own.index].IsNull() {
		return false
	}
	for _, nodes := range [...][]*node{c.attributes, c.children} {
		for _, n := range nodes {
			if !n.isNull(values) {
				return false
			}
		}
	}
	return true
}

func (c *content) append(dst []byte, name string, values []record.Value, arena *record.Arena) (_ []byte, err *record.Error) {
	dst = append(append(dst, '<'), name...)
	for _, a := range c.attributes {
		if v := values[a.own.index]; !v.IsNull() {
			dst = append(append(append(dst, ' '), a.name...), `="`...)
			if dst, err = a.own.appendText(dst, v, &attributeEscapes, arena); err != nil {
				return dst, err
			}
			dst = append(dst, '"')
		}
	}
	dst = append(dst, '>')
	if c.own != nil {
		dst, err = c.own.appendText(dst, values[c.own.index], &textEscapes, arena)
	}
	for _, child := range c.children {
		switch {
		case err != nil, child.isNull(values):
		case child.named == nil:
			dst, err = child.own.append(dst, child.name, values[child.own.index], arena)
		default:
			dst, err = child.append(dst, child.name, values, arena)
		}
	}
	return appendEnd(dst, name), err
}

func appendEnd(dst []byte, name string) []byte {
	return append(append(append(dst, "</"...), name...), '>')
}

// append writes a value as an element, and a list as one element for each item.
func (w *value) append(dst []byte, name string, v record.Value, arena *record.Arena) (_ []byte, err *record.Error) {
	switch {
	case v.Kind() == record.Group && w.group == nil:
		return dst, w.field.Error(v.String(), field.FlawNameless)
	case v.Kind() == record.Group:
		if dst, err = w.group.append(dst, name, v.Items(), arena); err != nil {
			err = w.field.Within(err)
		}
		return dst, err
	case v.Kind() != record.List:
		dst, err = w.appendText(append(append(append(dst, '<'), name...), '>'), v, &textEscapes, arena)
		return appendEnd(dst, name), err
	}
	if w.item != nil {
		w = w.item
	}
	for _, item := range v.Items() {
		if item.Kind() == record.List {
			dst, err = w.append(append(append(append(dst, '<'), name...), '>'), "item", item, arena)
			dst = appendEnd(dst, name)
		} else {
			dst, err = w.append(dst, name, item, arena)
		}
		if err != nil {
			break
		}
	}
	return dst, err
}

func (w *value) appendText(dst []byte, v record.Value, escapes *[256]string, arena *record.Arena) ([]byte, *record.Error) {
	var flaw *field.Flaw
	switch start := len(dst); {
	case v.Kind() == record.String:
		dst, flaw = appendEscaped(dst, v.Text(), escapes)
	case v.Kind() < record.Group && w.field.Def.Format == nil:
		dst = v.Append(dst)
	default:
		if dst, flaw = w.field.AppendText(dst, v); flaw == nil {
			dst, flaw = appendEscaped(dst[:start], arena.Keep(dst[start:]).Text(), escapes)
		}
	}
	if flaw != nil {
		return dst, w.field.Error(v.String(), flaw)
	}
	return dst, nil
}
