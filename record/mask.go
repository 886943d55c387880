package record

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	shownLength = 80 // characters of a value that a message quotes

	minCardDigits = 13
	maxCardDigits = 19
)

// Show makes a value's text fit to be quoted in a message: masked if it is
// sensitive, Safe, and cut if it is long. It borrows nothing.
func Show(text string, sensitive bool) string {
	if sensitive {
		text = Hide(text)
	}
	text = longNumber.ReplaceAllStringFunc(MaskCards(text), maskCardWithin)
	if utf8.RuneCountInString(text) > shownLength {
		text = string([]rune(text)[:shownLength]) + "…"
	}
	return strings.Clone(Printable(text))
}

var longNumber = regexp.MustCompile(`\d{17,}`)

// maskCardWithin finds a card of the usual length that has run into its neighbours, as in a shifted fixed-width line.
func maskCardWithin(number string) string {
	const usual = 16
	masked := []byte(number)
	for start := 0; start+usual <= len(number); start++ {
		if part := number[start : start+usual]; beginsCard(part) && len(cardAt(part, 0)) == usual {
			copy(masked[start:], strings.Repeat("*", usual-4))
		}
	}
	return string(masked)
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

// Printable spells out what a terminal would obey or hide: control characters,
// direction overrides and bytes that are not UTF-8.
func Printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isHidden) {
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

// MaskCards stars all but the last four digits of whatever passes for a card
// number: 13 to 19 digits, whole or in groups, that begin as payment cards do
// and pass the Luhn check.
func MaskCards(text string) string {
	var masked []byte
	// A match is not skipped: it may be chance, with the real number starting inside it.
	for start := range len(text) {
		if !beginsCard(text[start:]) || !beginsNumber(text[:start]) {
			continue
		}
		digits := cardAt(text, start)
		if digits == nil {
			continue
		}
		if masked == nil {
			masked = []byte(text)
		}
		for _, at := range digits[:len(digits)-4] {
			masked[at] = '*'
		}
	}
	if masked == nil {
		return text
	}
	return string(masked)
}

// beginsNumber reports whether no digit comes before, but for the zeros that pad a fixed width.
func beginsNumber(before string) bool {
	before = strings.TrimRight(before, "0")
	return before == "" || !isDigit(before[len(before)-1])
}

// beginsCard reports whether text starts with 22 to 27, or with 3 to 6. That
// spares a timestamp such as 20260314093000 in a file's name.
func beginsCard(text string) bool {
	return len(text) >= minCardDigits && (text[0] >= '3' && text[0] <= '6' || text[0] == '2' && text[1] >= '2' && text[1] <= '7')
}

// cardAt returns the positions of the digits of the longest card number that
// begins at start and ends with a group, or nil.
func cardAt(text string, start int) (card []int) {
	var buffer [maxCardDigits]int
	digits, group := buffer[:0], 0
	for at := start; at < len(text) && len(digits) < maxCardDigits; at++ {
		if !isDigit(text[at]) {
			// Cards are grouped by four or more, which dates and times are not.
			if group < 4 || text[at] != ' ' && text[at] != '-' {
				break
			}
			group = 0
			continue
		}
		digits, group = append(digits, at), group+1
		endsGroup := at+1 == len(text) || !isDigit(text[at+1])
		if endsGroup && len(digits) >= minCardDigits && passesLuhn(text, digits) {
			card = append(card[:0], digits...)
		}
	}
	return card
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func passesLuhn(text string, digits []int) bool {
	sum := 0
	for i, at := range digits {
		digit := int(text[at] - '0')
		if (len(digits)-i)%2 == 0 {
			digit = digit*2%10 + digit*2/10
		}
		sum += digit
	}
	return sum%10 == 0
}

// SafeLines is Safe for a message of chute's own that has several lines, such
// as one with a caret under a formula.
func SafeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n")
}
