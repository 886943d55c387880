package json

import (
	"errors"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/nested"
	"github.com/chute/chute/schemas/internal/text"
)

// parser reads pieces into fields.
type parser struct {
	scanner
	b     *nested.Builder
	lines bool           // each record is a line, so the next can be trusted whatever this one holds
	sound bool           // the piece has only good characters
	items []record.Value // of the arrays that are open
}

var flawTwice = &field.Flaw{Problem: "has a key that is there twice", Remedy: "have one of them removed"}

func (p *parser) Parse(piece nested.Piece) error {
	p.reset(piece.Text, piece.Line)
	p.sound, p.items = p.charset.Sound(piece.Text), p.items[:0]
	switch c := p.peek(); {
	case piece.Role == nested.Opening:
	case piece.Role == nested.Aside:
		p.member(piece.Node)
	case c == '{':
		p.object(piece.Node)
	default:
		p.skip()
		remedy := "correct it, or the schema's `path`"
		if p.lines {
			remedy = "correct it; if the file is one document, its `format` is json"
		}
		p.b.Refuse(&record.Error{Line: piece.Line, Problem: "the record is " + described[kindAt[c]] + ", not an object", Remedy: remedy})
	}
	if p.peek(); p.err == nil && p.at == len(p.text) {
		return nil
	}
	return p.fault(piece)
}

// fault deals with a piece that is not one whole value.
func (p *parser) fault(piece nested.Piece) error {
	if p.err == nil && p.lines && p.text[p.at:] == text.EndOfText {
		return nil
	}
	p.expected("the end of the record")
	fault := record.AsError(p.err)
	switch short := errors.Is(p.err, errShort); {
	case !p.lines || fault.Limit:
		return fault
	case short && text.LineEnd(p.text[len(p.text)-1:]) == 0:
		return text.CutOff(piece.Line, "the file ends within a record")
	case short:
		fault.Problem = "the line ends before its JSON is complete"
	}
	if fault.Line = piece.Line; fault.Remedy == "" || fault.Remedy == correctIt {
		fault.Remedy = "correct it; if records are not each on a line, the file's `format` is json"
	}
	p.b.Refuse(fault)
	return nil
}

// object reads the object at hand into the fields below a node.
func (p *parser) object(n *nested.Node) {
	next := 0 // keys mostly come in the order of their fields
	for more := p.enter('}'); more; more = p.more('}') {
		if p.peek(); next < len(n.Children) && strings.HasPrefix(p.text[p.at:], n.Children[next].Written) {
			p.at += len(n.Children[next].Written)
			p.member(n.Children[next])
			next++
			continue
		}
		key := p.key()
		if child := n.Find(key, false, nil); child != nil {
			p.member(child)
			next = child.Place + 1
		} else {
			p.b.Stray(n, "", key)
			p.skip()
		}
	}
}

func (p *parser) member(n *nested.Node) {
	switch c := p.peek(); {
	case !p.b.Visit(n):
		p.b.Reject(n, "", flawTwice)
		p.skip()
	case n.Field != nil:
		p.b.Set(n, p.value(n, n.Field))
	case c == '{':
		p.object(n)
	case c == 'n':
		p.skip()
	default:
		p.b.Reject(n, "", &field.Flaw{
			Problem: "is not found, as " + record.Safe(n.Name) + " is " + described[kindAt[c]] + ", not an object",
			Remedy:  "correct the field's `path`; an array needs a field of the type list",
		})
		p.skip()
	}
}

// value reads the next value for a node's field, or for the items of it.
func (p *parser) value(n *nested.Node, f *field.Field) (v record.Value) {
	var written string
	var flaw *field.Flaw
	switch have, want := kindAt[p.peek()], f.Type.Kind; {
	case have == record.String:
		if written, flaw = p.string(); flaw == nil {
			v, flaw = p.fromString(f, written)
		}
	case have == record.Group && want == record.Group:
		p.b.Begin(n.Members)
		p.object(&n.Members.Node)
		return p.b.End(n.Members)
	case have == record.List && want == record.List:
		return p.list(n, f.Item)
	case have == record.List && want == record.Any:
		return p.list(n, f)
	default:
		if written = p.skip(); p.err == nil {
			v, flaw = p.fromWritten(f, have, written)
		}
	}
	if flaw != nil {
		p.b.Reject(n, written, flaw)
	}
	return v
}

func (p *parser) list(n *nested.Node, item *field.Field) record.Value {
	from := len(p.items)
	for more := p.enter(']'); more; more = p.more(']') {
		v := p.value(n, item)
		p.items = append(p.items, v)
		if err := p.b.CountItem(); err != nil {
			p.stop(err)
		}
	}
	list := p.b.List(p.items[from:])
	p.items = p.items[:from]
	return list
}

func (p *parser) string() (string, *field.Flaw) {
	written, escaped := p.quoted()
	if flaw := p.unsound(written); flaw != nil || !escaped {
		return written, flaw
	}
	plain, flaw := unescape(p.b.Arena.Bytes(len(written))[:0], written)
	if flaw != nil {
		return written, flaw
	}
	return text.Of(plain), nil
}

func (p *parser) unsound(written string) *field.Flaw {
	if p.sound || p.charset.Sound(written) {
		return nil
	}
	return field.Unsound(p.charset)
}

func (p *parser) fromString(f *field.Field, value string) (record.Value, *field.Flaw) {
	switch want := f.Type.Kind; {
	case f.IsVerbatim() || want == record.Any:
		return record.NewString(value), nil
	case p.b.Learnt || want >= record.Group:
		return record.Value{}, p.mismatch(f, record.String)
	}
	return f.Read(value, false)
}

// fromWritten makes a value of anything but a string.
func (p *parser) fromWritten(f *field.Field, have record.Kind, written string) (record.Value, *field.Flaw) {
	switch want := f.Type.Kind; {
	case have == record.Null || f.IsNull(written):
		return f.Empty()
	case have == record.Decimal && (want.IsNumber() || want == record.Any):
		v, flaw := field.Exact(written)
		if flaw != nil {
			return v, flaw
		}
		return f.FitNumber(v)
	case have == record.Bool && (want == record.Bool || want == record.Any):
		return record.NewBool(written[0] == 't'), nil
	case p.b.Learnt:
	case want == record.String:
		return record.NewString(written), p.unsound(written)
	case have == record.Decimal && want < record.Group: // as in 20260314, or 1 for true
		return f.Read(written, false)
	}
	return record.Value{}, p.mismatch(f, have)
}

func (p *parser) mismatch(f *field.Field, have record.Kind) *field.Flaw {
	problem := "is " + described[have]
	switch {
	case p.b.Learnt:
		return p.b.Misfit(problem + ", unlike what the field holds at the start of the file")
	case f.Type.Kind == record.Any:
		return &field.Flaw{Problem: problem, Remedy: "give the list `fields`, or make its `type` string to take it as JSON"}
	}
	return &field.Flaw{Problem: problem + ", which does not fit the type " + f.Type.Kind.String(), Remedy: "correct it, or the field's `type`; a string takes anything, as JSON"}
}
