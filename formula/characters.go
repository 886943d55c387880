package formula

import "unicode/utf8"

// isASCII lets most text skip the decoding of UTF-8.
func isASCII(text string) bool {
	var seen byte
	for ; len(text) >= 8; text = text[8:] {
		seen |= text[0] | text[1] | text[2] | text[3] | text[4] | text[5] | text[6] | text[7]
	}
	for i := range len(text) {
		seen |= text[i]
	}
	return seen < utf8.RuneSelf
}

func countCharacters(text string) int {
	if isASCII(text) {
		return len(text)
	}
	return utf8.RuneCountInString(text)
}

// offsetOf is where the character at a position starts, or else the end of text.
func offsetOf(text string, position int) int {
	if position <= len(text) && isASCII(text[:position]) {
		return position
	}
	for offset := range text {
		if position == 0 {
			return offset
		}
		position--
	}
	return len(text)
}
