package text

import (
	"strings"
)

// Lines counts the line ends in text: LF, CRLF and CR.
func Lines(text string) int64 {
	n := strings.Count(text, "\n")
	for {
		_, rest, found := strings.Cut(text, "\r")
		if !found {
			return int64(n)
		}
		if text = rest; !strings.HasPrefix(text, "\n") {
			n++
		}
	}
}

// CutLine returns the first line of text, and what follows its line end.
func CutLine(text string) (line, rest string, ended bool) {
	const block = 512 // so that a file with only one kind of line end is not searched to its end for the other
	for from := 0; from < len(text); from += block {
		part := text[from:min(from+block, len(text))]
		at := strings.IndexByte(part, '\n')
		if at >= 0 {
			part = part[:at]
		}
		if cr := strings.IndexByte(part, '\r'); cr >= 0 {
			at = cr
		}
		if at >= 0 {
			at += from
			return text[:at], text[at+LineEnd(text[at:]):], true
		}
	}
	return text, "", false
}

// LineEnd is the length of the line end that text begins with, or 0.
func LineEnd(text string) int {
	switch {
	case text == "" || text[0] != '\n' && text[0] != '\r':
		return 0
	case text[0] == '\r' && len(text) > 1 && text[1] == '\n':
		return 2
	}
	return 1
}

// AfterLastLine is the position after the last line end in data, or 0.
func AfterLastLine(data []byte) int {
	at := len(data)
	for at > 0 && data[at-1] != '\n' && data[at-1] != '\r' {
		at--
	}
	return at
}

// EndOfText is Ctrl-Z, with which DOS programs end a file.
const EndOfText = "\x1a"
