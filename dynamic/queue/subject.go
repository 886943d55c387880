package queue

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nats-io/nats-server/v2/server"
)

const maxSubjectBytes = 255

// reserved are the subjects of replies, and of chute's receipts for runs.
var reserved = []string{"_INBOX", "_INBOX.>", "chute.runs.>"}

// CheckSubject says why a text can't be a queue's name, without repeating it.
func CheckSubject(subject string) error {
	if strings.ContainsAny(subject, "*>") {
		return errors.New("a queue's name can't hold the wildcards * and >")
	}
	return checkPattern(subject)
}

// checkPattern says why a stream must not claim a subject or wildcard.
func checkPattern(pattern string) error {
	switch {
	case pattern == "":
		return errors.New("a queue's name can't be empty")
	case len(pattern) > maxSubjectBytes:
		return fmt.Errorf("a queue's name can have %d bytes, and this one has %d", maxSubjectBytes, len(pattern))
	case !utf8.ValidString(pattern) || strings.ContainsFunc(pattern, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }):
		return errors.New("a queue's name can't hold spaces or invisible characters")
	case !server.IsValidSubject(pattern):
		return errors.New("a queue's name can't begin or end with a dot, or have two in a row")
	case strings.ContainsAny(pattern[:1], "$*>") || overlapsAny(pattern, reserved):
		return errors.New("names that begin with $, _INBOX or chute.runs. are reserved; choose another for the queue")
	}
	return nil
}

func overlapsAny(pattern string, others []string) bool {
	return slices.ContainsFunc(others, func(other string) bool { return server.SubjectsCollide(pattern, other) })
}

// subjectSet tells quickly whether a subject is among a stream's, which may be thousands.
type subjectSet struct {
	literals  map[string]bool
	wildcards []string
}

func (s *subjectSet) add(pattern string) {
	if !server.IsValidPublishSubject(pattern) {
		s.wildcards = append(s.wildcards, pattern)
		return
	}
	if s.literals == nil {
		s.literals = map[string]bool{}
	}
	s.literals[pattern] = true
}

func (s *subjectSet) covers(subject string) bool {
	return s.literals[subject] || overlapsAny(subject, s.wildcards)
}
