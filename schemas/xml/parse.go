package xml

import (
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/nested"
	"github.com/chute/chute/schemas/internal/text"
	"github.com/chute/chute/schemas/internal/xmlscan"
)

const instanceNamespace = "http://www.w3.org/2001/XMLSchema-instance"

var (
	flawRepeats  = &field.Flaw{Problem: "is there more than once", Remedy: "make the field's `type` list, or give its `path` a prefix from `namespaces`"}
	flawElements = &field.Flaw{Problem: "holds elements, not a value", Remedy: "lead the field's `path` on to one of them, or make its `type` group"}
	flawMixed    = &field.Flaw{Problem: "has text with elements amid it", Remedy: "to read all its text without the tags, declare a field whose `path` ends in /" + allText}
	flawNotNil   = &field.Flaw{Problem: "has content, though xsi:nil says that it is null", Remedy: "have one or the other removed"}
)

// parser reads pieces into fields.
type parser struct {
	*xmlscan.Scanner
	b     *nested.Builder
	space func() string // of the last start tag
	parts []byte        // of a text that is being joined
}

func (p *parser) start(piece nested.Piece) error {
	p.Feed(piece.Text, piece.Line, piece.Level)
	_, err := p.Next()
	return err
}

func (p *parser) Parse(piece nested.Piece) error {
	switch err := p.start(piece); {
	case err != nil:
		return err
	case piece.Role == nested.Record:
		return p.content(piece.Node)
	case piece.Role == nested.Aside:
		return p.element(piece.Node)
	case !p.b.Learnt:
		p.attributes(piece.Node)
	}
	return nil
}

// isAdvice reports whether an attribute speaks to parsers, and so is no value.
func isAdvice(s *xmlscan.Scanner, a xmlscan.Attr) bool {
	return a.Prefix != "" && a.Name != "type" && s.Space(a.Prefix) == instanceNamespace
}

// nilled reports whether the last start tag says that its element is null, and whether it says more.
func nilled(s *xmlscan.Scanner) (isNil, hasValues bool) {
	for _, a := range s.Attrs {
		if !isAdvice(s, a) {
			hasValues = true
		} else if a.Name == "nil" {
			isNil = text.Trim(a.Value) == "true" || text.Trim(a.Value) == "1"
		}
	}
	return isNil, hasValues
}

// element reads the element whose start tag is at hand.
func (p *parser) element(n *nested.Node) error {
	if p.b.Visit(n); n.Members == nil {
		return p.content(n)
	}
	if isNil, hasValues := nilled(p.Scanner); isNil && !hasValues {
		depth := p.Depth()
		for p.Depth() >= depth {
			if kind, err := p.Next(); err != nil {
				return err
			} else if kind == xmlscan.Start || kind == xmlscan.Text && !xmlscan.IsBlank(p.Text) {
				p.b.Reject(n, "", flawNotNil)
				return p.skipTo(depth)
			}
		}
		return p.putNull(n)
	}
	p.b.Begin(n.Members)
	if err := p.content(&n.Members.Node); err != nil {
		return err
	}
	return p.put(n, p.b.End(n.Members))
}

// skipTo reads to the end of the element at a depth.
func (p *parser) skipTo(depth int) (err error) {
	for err == nil && p.Depth() >= depth {
		err = p.Skip()
	}
	return err
}

func (p *parser) attributes(n *nested.Node) {
	for _, a := range p.Attrs {
		child := n.Find(a.Name, true, func() string {
			if a.Prefix == "" {
				return ""
			}
			return p.Space(a.Prefix)
		})
		switch {
		case child != nil:
			p.b.Visit(child)
			_ = p.putText(child, p.keep(a.Value, p.Lasts())) // only a list can fail
		case !isAdvice(p.Scanner, a):
			p.b.Stray(n, "@", a.Name)
		}
	}
}

func (p *parser) keep(value string, lasts bool) string {
	if lasts {
		return value
	}
	return text.Of(append(p.b.Arena.Bytes(len(value))[:0], value...))
}

// content reads an element's attributes, text and children into the fields at a node and below it.
func (p *parser) content(n *nested.Node) error {
	isNil := false
	if len(p.Attrs) > 0 {
		isNil, _ = nilled(p.Scanner)
		p.attributes(n)
	}
	var in inside
	var err error
	var isLeaf bool
	if n.Field != nil {
		in.text, isLeaf = p.Leaf()
	}
	switch {
	case isLeaf:
	case n.Whole:
		in.text, err = p.Content()
		in.text = p.keep(in.text, false)
	default:
		in, err = p.children(n)
	}
	switch {
	case err != nil:
		return err
	case isNil && (in.elements || !xmlscan.IsBlank(in.text)):
		p.b.Reject(n, "", flawNotNil)
	case n.Field == nil:
		if in.text != "" {
			p.b.Stray(n, "", ownText)
		}
	case in.mixed:
		p.b.Reject(n, "", flawMixed)
	case in.elements && len(n.Children) == 0 && !p.b.Learnt:
		p.b.Reject(n, "", flawElements)
	case isNil, in.elements && in.text == "":
		return p.putNull(n)
	default:
		return p.putText(n, in.text)
	}
	return nil
}

// inside is what an element holds. White space beside its children, or where no field reads it, is left out.
type inside struct {
	text            string
	elements, mixed bool
}

func (p *parser) children(n *nested.Node) (in inside, err error) {
	next, guess := 0, !n.HasNamesakes() // children mostly come in the order of their fields
	for {
		run, kind, err := p.run()
		switch in.elements = in.elements || kind == xmlscan.Start; {
		case err != nil:
			return in, err
		case (in.elements || n.Field == nil) && xmlscan.IsBlank(run):
		default:
			in.text, in.mixed = run, in.text != ""
		}
		if kind == xmlscan.End {
			return in, nil
		}
		var child *nested.Node
		if guess && next < len(n.Children) && n.Children[next].Name == p.Name && n.Children[next].Space == "" {
			child = n.Children[next]
		} else {
			child = n.Find(p.Name, false, p.space)
		}
		if child != nil {
			next, err = child.Place+1, p.element(child)
		} else {
			p.b.Stray(n, "", p.Name)
			err = p.Skip()
		}
		if err != nil {
			return in, err
		}
	}
}

// run reads the text up to the next tag, and that tag.
func (p *parser) run() (run string, tag xmlscan.Kind, err error) {
	for p.parts = p.parts[:0]; ; {
		switch tag, err = p.Next(); {
		case tag != xmlscan.Text && len(p.parts) > 0:
			return p.b.Arena.Keep(p.parts).Text(), tag, err
		case tag != xmlscan.Text:
			return run, tag, err
		case run == "" && len(p.parts) == 0 && p.Lasts():
			run = p.Text
		default:
			p.parts, run = append(append(p.parts, run...), p.Text...), ""
		}
	}
}

func (p *parser) putText(n *nested.Node, value string) error {
	f := n.Field
	if f.Item != nil || f.IsVerbatim() {
		return p.put(n, record.NewString(value))
	}
	v, flaw := f.Read(value, false)
	// Programs write a double as 1E+15, which in a table would be a spreadsheet's rounding.
	if flaw != nil && f.Type.Kind.IsNumber() && f.DecimalMark() != ',' && strings.ContainsAny(value, "eE") {
		if v, flaw = field.Exact(strings.TrimSpace(value)); flaw == nil {
			v, flaw = f.FitNumber(v)
		}
	}
	if flaw != nil {
		p.b.Reject(n, value, flaw)
	}
	return p.put(n, v)
}

func (p *parser) putNull(n *nested.Node) error {
	if _, flaw := n.Field.Empty(); flaw != nil && n.Field.Item == nil {
		p.b.Reject(n, "", flaw)
	}
	return p.put(n, record.Value{})
}

func (p *parser) put(n *nested.Node, v record.Value) error {
	switch {
	case n.Field.Item != nil:
		return p.b.Add(n, v)
	case p.b.Set(n, v):
	case p.b.Learnt:
		p.b.Reject(n, "", p.b.Misfit("is there more than once, unlike at the start of the file"))
	default:
		p.b.Reject(n, "", flawRepeats)
	}
	return nil
}
