package json

import (
	"strings"

	"github.com/chute/chute/schemas/internal/nested"
	"github.com/chute/chute/schemas/internal/text"
)

func (p *parser) Learn(piece nested.Piece, shape *nested.Shape) error {
	// What is wrong with a record is left for Parse to say.
	p.reset(piece.Text, piece.Line)
	if p.skip(); p.err != nil || strings.TrimSuffix(p.text[blankAt(p.text[p.at:], false)+p.at:], text.EndOfText) != "" {
		return nil //nolint:nilerr // as above
	}
	if p.reset(piece.Text, piece.Line); p.peek() == '{' {
		p.learn(shape)
	}
	return p.err
}

func (p *parser) learn(shape *nested.Shape) {
	c := p.peek()
	switch shape.Saw(kindAt[c]); c {
	case '{':
		for more := p.enter('}'); more; more = p.more('}') {
			if key := p.key(); !p.charset.Sound(key) {
				p.stop(p.charset.Unsound(p.Line(), "a key"))
			} else if member := shape.Member(key); member == nil {
				p.stop(nested.TooManyFields(p.Line()))
			} else {
				p.learn(member)
			}
		}
	case '[':
		for more := p.enter(']'); more; more = p.more(']') {
			p.learn(shape.Item())
		}
	default:
		p.skip()
	}
}
