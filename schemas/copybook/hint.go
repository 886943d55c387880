package copybook

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/chute/chute/schemas/internal/text"
)

// sampleRecords is how many of the longest records a head has room for.
const sampleRecords = 4

// head is the start of a file, by which to tell how it is framed.
type head struct {
	data  []byte
	whole bool
}

// suspicion is the remedy for a file that might pass, with shifted or garbled values. It is empty if there is no such doubt.
func (s *source) suspicion() string {
	blocked := s.descriptors
	if blocked.blocks = true; s.framing == byDescriptor && (s.Def.RDW == nil || s.Def.RDW.Blocks == nil) && s.fits(blocked) {
		return "it would fit `" + blocked.String() + "`; if it has no block descriptors, set `blocks: false` there"
	}
	if s.Def.Width != nil {
		return ""
	}
	remedy := s.otherAlphabet(s.firstText())
	if remedy != "" || s.framing != byFixedLength || anyMoves(s.shape.nodes) {
		return remedy
	}
	remedy = cmp.Or(s.otherDescriptors(), s.lined(sampleRecords-1))
	if remedy == "" {
		return ""
	}
	return fmt.Sprintf("%s; if it really has nothing but records of %d bytes, set `width: %[2]d`", remedy, s.longest)
}

// hint is the remedy for a file in which a record could not be found.
func (s *source) hint() string {
	const damaged = "the file is cut off or damaged, or its copybook is another"
	if s.framing == byDescriptor && s.fits(s.descriptors) {
		return damaged
	}
	remedy := cmp.Or(s.otherDescriptors(), s.otherAlphabet(s.head.data), s.lined(1))
	switch {
	case remedy != "":
		return remedy
	case s.framing == byField:
		return "check `length`, which counts all of a record's bytes; or else " + damaged
	case s.framing != byFixedLength && (!s.head.whole || len(s.head.data)%s.longest == 0):
		return "it may fit `framing: fixed`; or else " + damaged
	case s.framing != byFixedLength:
		return damaged
	case anyMoves(s.shape.nodes):
		return "check `occurs`; if records are padded to one length, set `width`; or else " + damaged
	}
	return damaged + "; if it has a header or trailer, set `skip_start` or `skip_end`; if its tables vary in size, `occurs: actual`"
}

// fits reports whether the head is records with such descriptors, of lengths that the copybook allows.
func (s *source) fits(form descriptors) bool {
	c := &descriptorCutter{descriptors: form, longest: s.longest}
	records, likeFixed := 0, s.framing == byFixedLength
	for data := s.head.data; len(data) > 0; records++ {
		span, next, err := c.cut(data, s.head.whole)
		if err != nil || next > 0 && span.End-span.Start < s.shape.shortest && (!s.isPadded() || span.End == span.Start) {
			return false
		} else if next == 0 {
			break
		}
		data, likeFixed = data[next:], likeFixed && next == s.longest
	}
	return records > 0 && !likeFixed && (!s.head.whole || c.left == 0)
}

func (s *source) otherDescriptors() string {
	for variant := range 8 {
		form := descriptors{includeSelf: variant&1 == 0, little: variant&2 != 0, blocks: variant&4 == 0}
		switch {
		case !s.fits(form):
		case s.framing == byDescriptor:
			return "it would fit `" + form.String() + "`"
		default:
			return "it would fit `framing: rdw` with `" + form.String() + "`"
		}
	}
	return ""
}

// lined is the remedy for a head of text in lines, or of at least so many records with a line end after each.
func (s *source) lined(least int) string {
	switch {
	case s.framing == byLines:
		return ""
	case s.allDisplay && s.isLines(&s.alphabet):
		return "it looks like text with line ends, so set `framing: lines`"
	}
	records, width := 0, s.longest
	for data := s.head.data; len(data) > s.longest; data, records = data[width:], records+1 {
		at, length := s.alphabet.lineEnd(data[s.longest:min(s.longest+2, len(data))])
		if at > 0 || length == 0 {
			return ""
		}
		width = s.longest + length
	}
	if records < least {
		return ""
	}
	return fmt.Sprintf("a line end seems to follow each record, so set `width: %d`", width)
}

// isLines reports whether the head is several lines, or one short one, and none too long for a record.
func (s *source) isLines(a *alphabet) bool {
	lines := 0
	for data := s.head.data; len(data) > 0; {
		at, length := a.lineEnd(data)
		if len(a.trim(data[min(at, s.longest):at])) > 0 {
			return false
		}
		if data = data[at+length:]; length > 0 && (at != s.longest || !s.isAfterword(data)) {
			lines++
		}
	}
	return lines > 0
}

// firstText is those bytes of the first record that should be characters.
func (s *source) firstText() (characters []byte) {
	data := s.head.data
	if s.framing == byDescriptor {
		span, _, _ := s.newCutter().cut(data, s.head.whole)
		data = data[span.Start:span.End]
	}
	if s.allDisplay {
		return data
	}
	for _, n := range s.shape.texts {
		characters = append(characters, data[min(n.at.offset, len(data)):min(n.at.offset+n.size, len(data))]...)
	}
	return characters
}

// otherAlphabet is the remedy for text that is plainly ASCII where EBCDIC is declared, or the reverse.
func (s *source) otherAlphabet(data []byte) string {
	if s.allDisplay && (bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))) {
		return "it is UTF-16, in which a copybook's positions mean nothing; have it saved as UTF-8"
	}
	other, name, encoding := ebcdic037(), "EBCDIC", "cp037"
	if s.alphabet.ebcdic {
		other, name, encoding = text.ASCII, "ASCII", "ascii"
	}
	// EBCDIC's space is ASCII's @, which speaks for EBCDIC alone.
	isPlain := func(page *text.Page, b byte) bool {
		return page.ASCII[b] >= ' ' && page.ASCII[b] <= '~' && page.ASCII[b] != '@'
	}
	var all, ours, theirs int
	for _, b := range data {
		if slices.Contains([]byte{0, '\r', '\n', 0x15}, b) {
			continue
		}
		if all++; isPlain(s.alphabet.Page, b) {
			ours++
		}
		if isPlain(other, b) {
			theirs++
		}
	}
	switch {
	case all < 4 || 10*theirs < 9*all || 2*ours >= all:
		return ""
	case s.framing != byLines && s.allDisplay && s.isLines(&alphabet{Page: other, space: ' ' + '@' - s.alphabet.space, ebcdic: !s.alphabet.ebcdic}):
		return fmt.Sprintf("it looks like %s text with line ends, so set `encoding: %s` and `framing: lines`", name, encoding)
	}
	return fmt.Sprintf("it looks like %s, so set `encoding` to its own, such as %s", name, encoding)
}
