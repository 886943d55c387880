package text

// Literal is text that is written with every record, such as a key or a tag.
// Most are short, and a copy of a fixed size needs no call to memmove.
type Literal struct {
	block [32]byte
	text  string
}

// NewLiteral returns the Literal of text.
func NewLiteral(text string) Literal {
	l := Literal{text: text}
	copy(l.block[:], text)
	return l
}

// AppendTo adds the text to dst. It may overwrite more of dst's spare capacity.
func (l *Literal) AppendTo(dst []byte) []byte {
	if n := len(dst); cap(dst)-n >= len(l.block) && len(l.text) <= len(l.block) {
		*(*[len(l.block)]byte)(dst[n : n+len(l.block)]) = l.block
		return dst[:n+len(l.text)]
	}
	return append(dst, l.text...)
}
