package fixed

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

var (
	flawLikeMark = &field.Flaw{Problem: "would be read back as a byte order mark", Remedy: "replace it in the mapping"}
	flawLikePad  = &field.Flaw{Problem: "can't be told from its padding", Remedy: "change the field's `pad` or `align`"}
)

type writer struct {
	*schema
	slots  []slot // from left to right
	prefix []rune // fills the gaps that it reaches
}

func (s *schema) Bind(from record.Layout) (schemas.Target, error) {
	fields, err := s.Match(from)
	if err != nil {
		return nil, err
	}
	write, err := s.newWriter(fields, "")
	if err != nil {
		return nil, err
	}
	return s.NewTarget(fields, write, base.Frame{}, base.Frame{})
}

func (s *schema) newWriter(fields *field.Set, prefix string) (base.Writer, error) {
	w := &writer{schema: s, slots: slices.Clone(s.slots), prefix: []rune(prefix)}
	slices.SortStableFunc(w.slots, func(a, b slot) int { return cmp.Compare(a.start, b.start) })
	for i := range w.slots {
		p := &w.slots[i]
		if p.field = fields.Fields[p.index]; i > 0 && p.start < w.slots[i-1].end {
			return nil, fmt.Errorf("the fields %s and %s overlap, so the schema can be read but not written; change a `start` or `width`",
				w.slots[i-1].field.Name, p.field.Name)
		}
	}
	return w.append, nil
}

func (w *writer) append(dst []byte, values []record.Value, arena *record.Arena) ([]byte, *record.Error) {
	start, position := len(dst), 0
	for i := range w.slots {
		p := &w.slots[i]
		var flaw *field.Flaw
		if dst, flaw = p.append(w.gap(dst, position, p.start), values[p.index], arena); flaw != nil {
			return dst, p.field.Error(values[p.index].String(), flaw)
		}
		position = p.end
	}
	if dst = w.gap(dst, position, w.length); text.Trim(text.Of(dst[start:])) == "" {
		return dst, &record.Error{Problem: "the record has no values, so it would be an empty line", Remedy: "filter it out in the mapping"}
	}
	return append(dst, w.LineEnd...), nil
}

// gap fills positions that no field has.
func (w *writer) gap(dst []byte, from, to int) []byte {
	for ; from < min(to, len(w.prefix)); from++ {
		dst = utf8.AppendRune(dst, w.prefix[from])
	}
	return repeat(dst, ' ', to-from)
}

func repeat(dst []byte, r rune, n int) []byte {
	const spaces = "                                "
	for ; r == ' ' && n > 0; n -= len(spaces) {
		dst = append(dst, spaces[:min(n, len(spaces))]...)
	}
	for range n {
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

func (p *slot) append(dst []byte, v record.Value, arena *record.Arena) ([]byte, *field.Flaw) {
	width, start := p.end-p.start, len(dst)
	if v.IsNull() {
		return repeat(dst, ' ', width), nil
	}
	var sign, cell string
	var flaw *field.Flaw
	switch {
	case v.Kind() == record.String:
		cell = v.Text()
	case v.Kind().IsNumber():
		sign, dst, flaw = p.appendNumber(dst, v)
		cell = arena.Keep(dst[start:]).Text()
	default:
		dst, flaw = p.field.AppendText(dst, v)
		cell = arena.Keep(dst[start:]).Text()
	}
	room := width - len(sign) - count(cell)
	switch _, _, broken := text.CutLine(cell); {
	case flaw != nil:
		return dst, flaw
	case broken:
		return dst, field.FlawLineEnd
	case room < 0:
		return dst, &field.Flaw{
			Problem: fmt.Sprintf("needs %d characters, but the field has %d", width-room, width),
			Remedy:  "shorten it in the mapping, or raise the field's `width`",
		}
	case !p.right:
		dst = repeat(append(append(dst[:start], sign...), cell...), p.pad, room)
	case p.pad == '0':
		dst = append(repeat(append(dst[:start], sign...), p.pad, room), cell...)
	default:
		dst = append(append(repeat(dst[:start], p.pad, room), sign...), cell...)
	}
	switch written := text.Of(dst[start:]); {
	case p.pad != ' ' && (p.pad != '0' || !p.right) && v.Kind() == record.String && p.unpad(written) != cell:
		return dst, flawLikePad
	case p.start == 0 && strings.HasPrefix(written, "\uFEFF"):
		return dst, flawLikeMark
	case cell != "" && (p.field.IsNull(written) || v.Kind() == record.String && p.field.IsNull(cell)):
		return dst, field.FlawLikeNull
	}
	return dst, nil
}

// appendNumber adds a number, but for a sign that goes before it.
func (p *slot) appendNumber(dst []byte, v record.Value) (sign string, _ []byte, flaw *field.Flaw) {
	if p.implied >= 0 {
		if v, flaw = field.Rescale(v, p.implied, "implied"); flaw != nil {
			return "", dst, flaw
		}
		v = v.WithScale(0)
	}
	negative := v.Sign() < 0
	if sign = "+"; negative {
		v, sign = record.Neg(v), "-"
	}
	dst, flaw = p.field.AppendText(dst, v)
	switch last := len(dst) - 1; {
	case p.sign == overpunch:
		dst[last] = field.Punch(dst[last], negative)
	case p.sign == trailing:
		dst = append(dst, sign...)
	case p.sign == leading || negative:
		return sign, dst, flaw
	}
	return "", dst, flaw
}
