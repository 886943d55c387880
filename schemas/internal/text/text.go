// Package text is what the text formats share: encodings, line ends, and
// reading a file in chunks of whole records.
package text

import (
	"github.com/chute/chute/record"
)

// Of views bytes as a string, for as long as they don't change.
func Of(b []byte) string { return record.Borrow(b).Text() }

// BeginsVisibly reports whether text begins with a character of ASCII that shows, and so is surely not blank.
func BeginsVisibly(text string) bool { return text != "" && text[0]-'!' <= '~'-'!' }

// Trim removes the spaces and tabs around text.
func Trim(text string) string {
	for text != "" && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	for text != "" && (text[len(text)-1] == ' ' || text[len(text)-1] == '\t') {
		text = text[:len(text)-1]
	}
	return text
}
