package record

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// shownLength is how many characters of a value a message quotes.
const shownLength = 80

// Show makes a value's text fit to be quoted in a message: masked if it is
// sensitive, as SafeData has it, and cut if it is long. It borrows nothing.
func Show(text string, sensitive bool) string {
	if sensitive {
		text = Hide(text)
	}
	// More is searched than is shown, so that a card at the cut is still seen whole.
	text = inData.mask(firstCharacters(text, shownLength+2*maxCardDigits))
	if shown := firstCharacters(text, shownLength); shown != text {
		text = shown + "…"
	}
	return strings.Clone(Printable(text))
}

func firstCharacters(text string, count int) string {
	for at := range text {
		if count--; count < 0 {
			return text[:at]
		}
	}
	return text
}

// Hide masks a sensitive value for display. Only a value long enough to stay
// secret without them keeps its last four characters.
func Hide(text string) string {
	characters := []rune(text)
	kept := 0
	if len(characters) >= 12 {
		kept = 4
	}
	hidden := len(characters) - kept
	return strings.Repeat("*", hidden) + string(characters[hidden:])
}

// Safe makes text from outside fit for one line of a log or a terminal.
func Safe(text string) string { return Printable(MaskCards(text)) }

// SafeData is Safe for text that may quote a file's data, in which a card can touch other digits.
func SafeData(text string) string { return Printable(inData.mask(text)) }

var inData = cardSearch{within: true, kept: keptCardDigits}

// Printable spells out what a terminal would obey or hide: control characters,
// direction overrides and bytes that are not UTF-8.
func Printable(text string) string {
	plain := 0
	for plain < len(text) && text[plain]-' ' <= '~'-' ' {
		plain++
	}
	if rest := text[plain:]; utf8.ValidString(rest) && !strings.ContainsFunc(rest, isHidden) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if isHidden(r) || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

func isHidden(r rune) bool { return !unicode.IsGraphic(r) }

// SafeLines is Safe for a message of chute's own that has several lines, such
// as one with a caret under a formula.
func SafeLines(text string) string {
	if !strings.Contains(text, "\n") {
		return Safe(text)
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n")
}

// Withheld stands for a value of which not even the length is shown.
const Withheld = "****"
