package console

import (
	"regexp"

	"github.com/chute/chute/record"
)

// phrase is a stretch of a message: plain text, something to type, or a run's id.
type phrase struct {
	Text, Code, Run string
}

// A quoted value is a partner's text, and is passed over.
var markedUp = regexp.MustCompile("\"[^\"\n]*\"|`([^`\n]+)`|\\b([0-7][0-9A-HJKMNP-TV-Z]{25})\\b")

// phrases splits a message that was written for a terminal, so that a page can set its parts apart.
func phrases(message string) (all []phrase) {
	message = record.SafeLines(message)
	done := 0
	for _, at := range markedUp.FindAllStringSubmatchIndex(message, -1) {
		switch before := (phrase{Text: message[done:at[0]]}); {
		case at[2] >= 0:
			all, done = append(all, before, phrase{Code: message[at[2]:at[3]]}), at[1]
		case at[4] >= 0:
			all, done = append(all, before, phrase{Run: message[at[4]:at[5]]}), at[1]
		}
	}
	return append(all, phrase{Text: message[done:]})
}
