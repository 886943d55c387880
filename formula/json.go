package formula

import (
	"bytes"
	"encoding/json"

	"github.com/chute/chute/record"
)

func buildToJSON(c *call) term {
	typ := c.args[0].typ
	return c.unary(func(e *Env, v record.Value) (record.Value, *fault) {
		w := jsonWriter{env: e, out: bytes.NewBuffer(e.scratch[:0])}
		w.encoder = json.NewEncoder(w.out)
		w.encoder.SetEscapeHTML(false)
		w.value(v, typ)
		return e.keep(w.out.Bytes()), w.fault
	})
}

type jsonWriter struct {
	env     *Env
	out     *bytes.Buffer
	encoder *json.Encoder
	fault   *fault
}

func (w *jsonWriter) value(v record.Value, typ record.Type) {
	switch v.Kind() {
	case record.Null:
		w.out.WriteString("null")
	case record.Int, record.Decimal, record.Bool:
		w.out.Write(v.Append(w.out.AvailableBuffer()))
	case record.List:
		if typ.Kind == record.List {
			typ = *typ.Item
		}
		w.each('[', ']', len(v.Items()), func(i int) { w.value(v.Items()[i], typ) })
	case record.Group:
		if typ.Kind != record.Group {
			w.fault = &fault{problem: "a group's fields have no names", remedy: wantGroup.remedy}
		}
		w.each('{', '}', len(typ.Fields), func(i int) {
			w.text(typ.Fields[i].Name)
			w.out.WriteByte(':')
			w.value(itemAt(v, i), typ.Fields[i].Type)
		})
	default:
		w.text(v.String())
	}
}

func (w *jsonWriter) each(opening, closing byte, count int, write func(i int)) {
	w.out.WriteByte(opening)
	for i := 0; i < count && w.env.spent+w.out.Len() <= budget; i++ {
		if i > 0 {
			w.out.WriteByte(',')
		}
		write(i)
	}
	w.out.WriteByte(closing)
}

func (w *jsonWriter) text(s string) {
	_ = w.encoder.Encode(s)         // a string always encodes
	w.out.Truncate(w.out.Len() - 1) // the encoder's line end
}
