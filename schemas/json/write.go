package json

import (
	"errors"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/nested"
	"github.com/chute/chute/schemas/internal/text"
)

func (s *schema) Bind(from record.Layout) (schemas.Target, error) {
	fields, err := s.Match(from)
	if err != nil {
		return nil, err
	}
	plan, err := s.NewPlan(fields, routeOf)
	if err != nil {
		return nil, err
	}
	if !plan.Record.Each {
		return nil, errors.New("the schema's `path` must end in /* for writing, as records go in an array")
	}
	root := newObject(plan.Record)
	if s.lines {
		root.end += s.LineEnd
		return s.NewTarget(plan, nil, root.append, base.Frame{}, base.Frame{})
	}
	document, message := base.Frame{Between: ",\n", Tail: "\n"}, base.Frame{Between: ","}
	if s.Path[0].Each {
		document.Head, document.Tail = "[", "]\n"
		if !s.SingleMessages() || s.Def.Path != "" {
			message.Head, message.Tail = "[", "]"
		}
	}
	levels := make([]nested.Level, len(plan.Levels))
	for i, frame := range plan.Levels {
		levels[i] = newLevel(frame, s.Path[i+1])
	}
	return s.NewTarget(plan, levels, root.append, document, message)
}

func newLevel(frame *nested.Frame, next nested.Step) nested.Level {
	way, end := next.Written, "}"
	if next.Each {
		way, end = way+"[", "]}"
	}
	o := &object{end: "{"}
	for _, child := range frame.Children {
		o.add(child)
		o.end += ","
	}
	o.end += way
	return nested.Level{Open: o.append, Empty: "{" + way, Close: end, Between: ",", Repeats: frame.Each}
}

// object writes a record or group. The text between its values is worked out
// once, however deep their paths go.
type object struct {
	members []*member
	end     string
}

type member struct {
	before text.Literal // the punctuation and keys since the last value
	index  int
	value
}

// value writes one field, or the items of one.
type value struct {
	field *field.Field
	spelt bool // by the field's `format` or `nulls`
	group *object
	item  *value
}

func newObject(frame *nested.Frame) *object {
	o := &object{}
	o.addAll(frame.Children)
	return o
}

func (o *object) addAll(nodes []*nested.Node) {
	o.end += "{"
	for i, n := range nodes {
		if i > 0 {
			o.end += ","
		}
		o.add(n)
	}
	o.end += "}"
}

func (o *object) add(n *nested.Node) {
	switch o.end += n.Written; {
	case n.Field == nil:
		o.addAll(n.Children)
	case nested.IsTotal(n.Field):
		o.end += string(rune(nested.Gap))
	default:
		o.members, o.end = append(o.members, &member{text.NewLiteral(o.end), n.Index, newValue(n, n.Field)}), ""
	}
}

func newValue(n *nested.Node, f *field.Field) value {
	v := value{field: f, spelt: f.HasSpellings()}
	switch {
	case f.Members != nil:
		v.group = newObject(n.Members)
	case f.Item != nil:
		v.item = new(newValue(n, f.Item))
	}
	return v
}

func (o *object) append(dst []byte, values []record.Value, arena *record.Arena) ([]byte, *record.Error) {
	for _, m := range o.members {
		dst = m.before.AppendTo(dst)
		switch v := &values[m.index]; {
		case m.spelt || v.Kind() >= record.Group:
			var err *record.Error
			if dst, err = m.append(dst, *v, arena); err != nil {
				return dst, err
			}
		case v.Kind() == record.String:
			dst = field.AppendQuoted(dst, v.Text())
		default:
			dst = field.AppendJSON(dst, *v)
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
	case kind == record.Null, kind < record.Group && !w.spelt:
		return field.AppendJSON(dst, v), nil
	}
	return w.appendSpelt(dst, v, arena)
}

func (w *value) appendSpelt(dst []byte, v record.Value, arena *record.Arena) ([]byte, *record.Error) {
	formatted := w.field.Def.Format != nil
	var out []byte
	var flaw *field.Flaw
	if formatted || v.Kind() >= record.Group {
		out, flaw = w.field.AppendText(dst, v)
	} else {
		out = v.Append(dst)
	}
	switch written := out[len(dst):]; {
	case flaw != nil:
	case w.field.IsNull(text.Of(written)):
		flaw = field.FlawLikeNull
	case formatted:
		return field.AppendQuoted(out[:len(dst)], arena.Keep(written).Text()), nil
	case v.Kind() >= record.Group:
		return out, nil
	default:
		return field.AppendJSON(dst, v), nil
	}
	return dst, w.field.Error(v.String(), flaw)
}
