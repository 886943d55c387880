package xml

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/chute/chute/schemas/internal/field"
)

// isNameCharacter takes the letters and digits that parsers allow in a name.
// A colon would need a namespace.
func isNameCharacter(r rune, first bool) bool {
	letter := unicode.IsLetter(r) && (r < 0x80 || r >= 0xc0 && r <= 0xd7ff)
	return letter || r == '_' || !first && (r >= '0' && r <= '9' || r == '-' || r == '.' || r < 0x2000 && unicode.IsMark(r))
}

// escapeName makes a name of any text, as SQL/XML does: a space becomes _x0020_.
func escapeName(text string) string {
	var name strings.Builder
	for i, r := range text {
		if isNameCharacter(r, i == 0) && !looksEscaped(text[i:]) {
			name.WriteRune(r)
		} else {
			fmt.Fprintf(&name, "_x%04X_", r)
		}
	}
	if text == "" {
		return "_x_"
	}
	return name.String()
}

func looksEscaped(text string) bool {
	digits, escaped := strings.CutPrefix(text, "_x")
	return escaped && strings.HasPrefix(strings.TrimLeft(digits, "0123456789ABCDEF"), "_")
}

// A parser would turn a CR into LF, and in an attribute any line end or tab into a space.
var (
	textEscapes      = [256]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '\r': "&#13;"}
	attributeEscapes = [256]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '\r': "&#13;", '\n': "&#10;", '\t': "&#9;", '"': "&quot;"}
)

var flawCharacter = &field.Flaw{Problem: "has a control character, which XML can't hold", Remedy: "replace it in the mapping"}

func appendEscaped(dst []byte, text string, escapes *[256]string) ([]byte, *field.Flaw) {
	done := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c > '>' && c != 0xef:
		case escapes[c] != "":
			dst, done = append(append(dst, text[done:i]...), escapes[c]...), i+1
		case c < ' ' && c != '\n' && c != '\t', c == 0xef && (strings.HasPrefix(text[i:], "\uFFFE") || strings.HasPrefix(text[i:], "\uFFFF")):
			return dst, flawCharacter
		}
	}
	return append(dst, text[done:]...), nil
}
