package excerpt

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

const (
	maxShown = 2000 // characters of a line
	// More is masked than is shown, so that a card at the cut is still seen whole.
	maxKept      = maxShown + 64
	maxLineBytes = maxKept * utf8.UTFMax
)

// line is the start of a text, as it is being masked.
type line struct{ characters []character }

type character struct {
	value  rune
	at     int // its first byte
	field  string
	hidden bool
}

func newLine(text string) *line {
	l := &line{}
	for at, r := range text {
		if len(l.characters) == maxKept {
			break
		}
		l.characters = append(l.characters, character{value: r, at: at})
	}
	return l
}

func (l *line) within(span schemas.Span) []character {
	find := func(at int) int {
		i, _ := slices.BinarySearchFunc(l.characters, at, func(c character, at int) int { return c.at - at })
		return i
	}
	return l.characters[find(span.Start):find(span.End)]
}

func (l *line) hide(span schemas.Span) {
	for i, characters := 0, l.within(span); i < len(characters); i++ {
		characters[i].hidden = true
	}
}

func (l *line) name(span schemas.Span, field string) {
	for i, characters := 0, l.within(span); i < len(characters); i++ {
		characters[i].field = field
	}
}

// isText is false for binary data and for text in another encoding, in which a card would not be recognised.
func (l *line) isText() bool {
	var broken, ascii int
	for _, c := range l.characters {
		switch {
		case unicode.IsControl(c.value) && !strings.ContainsRune("\t\r\n", c.value):
			return false
		case c.value == utf8.RuneError:
			broken++
		case c.value < utf8.RuneSelf:
			ascii++
		}
	}
	// Read as UTF-16, a card's digits are seven or more characters, none of them ASCII.
	return broken*5 <= len(l.characters) && (ascii > 0 || len(l.characters) < 7)
}

// keepShape leaves only what formats separate values with, and the named field.
func (l *line) keepShape(except string) {
	for i, c := range l.characters {
		switch {
		case except != "" && c.field == except:
		case unicode.IsDigit(c.value):
			l.characters[i].value = '#'
		case !strings.ContainsRune(" \t\r\n,;|\"'/-.:={}[]<>", c.value):
			l.characters[i].value = 'x'
		}
	}
}

// hideCards hides each stretch of digits that passes for a card, wherever in a longer number it is.
// The known cards are hidden already, and are not joined to their neighbours. It reports whether it hid more.
func (l *line) hideCards(known []schemas.Span) (more bool) {
	searched := make([]rune, len(l.characters))
	for i, c := range l.characters {
		if searched[i] = c.value; slices.ContainsFunc(known, func(card schemas.Span) bool { return c.at >= card.Start && c.at < card.End }) {
			searched[i] = '*'
		}
	}
	for i, r := range []rune(record.HideCards(string(searched))) {
		if c := &l.characters[i]; r != searched[i] {
			more, c.hidden = more || !c.hidden, true
		}
	}
	return more
}

func (l *line) String() string {
	var text strings.Builder
	for _, c := range l.characters {
		if c.hidden {
			c.value = '*'
		}
		text.WriteRune(c.value)
	}
	return text.String()
}

func (l *line) parts() (parts []Part) {
	for rest := l.characters; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(c character) bool { return c.field != rest[0].field || c.hidden != rest[0].hidden })
		if n < 0 {
			n = len(rest)
		}
		parts = append(parts, Part{Text: record.Printable((&line{rest[:n]}).String()), Field: rest[0].field, Hidden: rest[0].hidden})
		rest = rest[n:]
	}
	return parts
}
