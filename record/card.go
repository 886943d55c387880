package record

import (
	"strings"
	"unicode/utf8"
)

const (
	minCardDigits, maxCardDigits = 13, 19
	keptCardDigits               = 4
	ebcdicZero                   = 'ð'
)

// MaskCards stars all but the last four digits of each number that passes for
// a card: 13 to 19 digits, whole or in groups, that begin as payment cards do
// and pass the Luhn check. It is for names and for chute's own text.
func MaskCards(text string) string { return cardSearch{kept: keptCardDigits}.mask(text) }

// HideCards stars every digit of each card in a file's data, even one within a
// longer number. It leaves the count of characters as it was.
func HideCards(text string) string { return cardSearch{within: true}.mask(text) }

// cardSearch is the one way in which cards are found.
type cardSearch struct {
	// within also finds a card that has run into other digits, as in a shifted
	// fixed-width line. Most long numbers have one by chance, so names are spared it.
	within bool
	kept   int // digits at a card's end that stay
}

// digit is one of a number's, which may have single spaces or hyphens between its groups.
type digit struct {
	at          int
	value       byte
	beginsGroup bool
	hidden      bool
}

func (s cardSearch) mask(text string) string {
	if !hasLongNumber(text) {
		return text
	}
	var masked strings.Builder
	var buffer [2 * maxCardDigits]digit
	number, copied, gap, inLetters := buffer[:0], 0, false, false
	endNumber := func() {
		s.mark(number)
		for _, d := range number {
			if d.hidden {
				_, size := utf8.DecodeRuneInString(text[d.at:])
				masked.WriteString(text[copied:d.at])
				masked.WriteByte('*')
				copied = d.at + size
			}
		}
		number = number[:0]
	}
	for at, r := range text {
		switch value, isDigit := digitOf(r); {
		case isDigit:
			// A letter that passes for a digit, like the ó of pagó, is no part of a number beside it.
			if isLetter := r-rune(value) == ebcdicZero; isLetter != inLetters {
				endNumber()
				inLetters = isLetter
			}
			number, gap = append(number, digit{at: at, value: value, beginsGroup: gap || len(number) == 0}), false
		case !gap && (r == ' ' || r == '-' || r == '\u00a0'):
			gap = true
		case len(number) > 0:
			endNumber()
		}
	}
	if endNumber(); copied == 0 {
		return text
	}
	return masked.String() + text[copied:]
}

// hasLongNumber is the quick test that spares most text the search. Anything beyond ASCII may be a digit or a gap.
func hasLongNumber(text string) bool {
	run := 0
	for _, c := range []byte(text) {
		if c-'0' <= 9 || c >= utf8.RuneSelf {
			if run++; run == minCardDigits {
				return true
			}
		} else if c > '-' {
			run = 0
		}
	}
	return false
}

// digitOf also knows full-width digits, and EBCDIC's as they look when they are read as Latin-1.
func digitOf(r rune) (value byte, ok bool) {
	for _, zero := range [...]rune{'0', ebcdicZero, '０'} {
		if r <= zero+9 {
			return byte(r - zero), r >= zero
		}
	}
	return 0, false
}

// mark hides the digits of each card in a number. It goes on within a match,
// as that may be chance, with the real card starting inside it.
func (s cardSearch) mark(number []digit) {
	padded := false // only zeros come before in the group, as they fill a fixed width
	for start := 0; start+minCardDigits <= len(number); start++ {
		if padded = padded || number[start].beginsGroup; s.within || padded {
			for i := range s.longestCard(number[start:]) - s.kept {
				number[start+i].hidden = true
			}
		}
		padded = padded && number[start].value == 0
	}
}

// longestCard is the length of the card that the digits begin with, or 0.
func (s cardSearch) longestCard(digits []digit) (length int) {
	// Cards begin with 22 to 27 or with 3 to 6, which spares a timestamp such as 20260314093000.
	if prefix := digits[0].value*10 + digits[1].value; prefix < 22 || prefix > 27 && prefix < 30 || prefix > 69 {
		return 0
	}
	// The Luhn sum of the digits so far, and what it will be once another follows them.
	sum, shifted, group := 0, 0, 0
	for i, d := range digits[:min(len(digits), maxCardDigits)] {
		if i > 0 && d.beginsGroup {
			if group < 4 && !s.within { // cards are grouped by four or more, which dates and times are not
				break
			}
			group = 0
		}
		value := int(d.value)
		sum, shifted, group = shifted+value, sum+value*2%10+value*2/10, group+1
		if n := i + 1; n >= minCardDigits && sum%10 == 0 && (s.within || n == len(digits) || digits[n].beginsGroup) {
			length = n
		}
	}
	return length
}
