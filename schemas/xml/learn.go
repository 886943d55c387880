package xml

import (
	"strconv"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/nested"
	"github.com/chute/chute/schemas/internal/text"
	"github.com/chute/chute/schemas/internal/xmlscan"
)

func (p *parser) Learn(piece nested.Piece, shape *nested.Shape) error {
	if err := p.start(piece); err != nil || piece.Role != nested.Record {
		return err
	}
	shape.Saw(record.Group)
	return p.learn(shape)
}

// learn adds the element whose start tag is at hand to a shape. New children go
// after the sibling that they follow, as the order of elements often matters.
func (p *parser) learn(shape *nested.Shape) error {
	var last *nested.Shape
	for _, a := range p.Attrs {
		if isAdvice(p.Scanner, a) {
			continue
		}
		p.parts = append(append(p.parts[:0], '@'), fieldName(a.Name)...)
		if last = shape.MemberAfter(last, text.Of(p.parts)); last == nil {
			return nested.TooManyFields(p.Line())
		}
		last.Saw(record.String)
	}
	for {
		switch kind, err := p.Next(); {
		case err != nil, kind == xmlscan.End:
			return err
		case kind == xmlscan.Text:
			if !xmlscan.IsBlank(p.Text) {
				shape.SawText(ownText)
			}
			continue
		}
		if last = shape.MemberAfter(last, fieldName(p.Name)); last == nil {
			return nested.TooManyFields(p.Line())
		}
		last.MetIn(shape)
		last.Saw(record.String)
		if err := p.learn(last); err != nil {
			return err
		}
	}
}

// fieldName undoes escapeName where respell will give the name back.
func fieldName(name string) string {
	if !strings.Contains(name, "_x") {
		return name
	}
	var plain strings.Builder
	for rest := name; rest != ""; {
		digits, after, _ := strings.Cut(strings.TrimPrefix(rest, "_x"), "_")
		if r, err := strconv.ParseUint(digits, 16, 21); err == nil && looksEscaped(rest) {
			plain.WriteRune(rune(r))
			rest = after
		} else {
			plain.WriteByte(rest[0])
			rest = rest[1:]
		}
	}
	if field := plain.String(); respell(field) == name && field[0] != '@' && field != ownText {
		return field
	}
	return name
}

// respell is the name in the file of a field that was learnt from it.
func respell(field string) string {
	if xmlscan.IsName(field) {
		return field
	}
	return escapeName(field)
}
