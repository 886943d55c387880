package desk

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

const maxSearchBytes = 1024

// Search is a search for runs, as a person types it. What is empty matches every run.
type Search struct {
	State   string
	Flow    string
	Partner string // its whole key, in any letter case
	Queue   string // or a destination; its whole name
	File    string // any part of its name, in any letter case
	Since   string // a duration before now, a date or a time
	Until   string // likewise; a date includes that day
}

// Filter checks the search. Times without a zone are in now's.
func (s Search) Filter(now time.Time) (ledger.Filter, error) {
	for _, text := range []*string{&s.State, &s.Flow, &s.Partner, &s.Queue, &s.File, &s.Since, &s.Until} {
		if *text = strings.TrimSpace(*text); len(*text) > maxSearchBytes || !utf8.ValidString(*text) || strings.ContainsAny(*text, "\x00\n") {
			return ledger.Filter{}, fmt.Errorf("what you search for must be one line of UTF-8 text, of at most %d bytes", maxSearchBytes)
		}
	}
	filter := ledger.Filter{State: ledger.State(s.State), Flow: s.Flow, PartnerKey: flow.StoredKey(s.Partner), Queue: s.Queue, File: s.File}
	if s.State != "" && !slices.Contains(ledger.RunStates, s.State) {
		return filter, definition.Unknown("state", s.State, ledger.RunStates)
	}
	var err error
	if filter.Since, err = readMoment("since", s.Since, now, 0); err != nil {
		return filter, err
	}
	if filter.Until, err = readMoment("until", s.Until, now, 1); err != nil {
		return filter, err
	}
	if s.Since != "" && s.Until != "" && !filter.Since.Before(filter.Until) {
		return filter, errors.New("since is not before until, so no run can match; swap them")
	}
	return filter, nil
}

// readMoment moves a bare date on by so many days.
func readMoment(name, text string, now time.Time, days int) (time.Time, error) {
	var ago definition.Duration
	if text == "" {
		return time.Time{}, nil
	} else if ago.UnmarshalText([]byte(text)) == nil {
		return now.Add(-time.Duration(ago)), nil
	} else if day, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil {
		return day.AddDate(0, 0, days), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if moment, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf(`%s is a duration like 2h or 7d, or a time like 2026-03-14 or 2026-03-14T09:30:00Z, not "%s"`, name, record.Show(text, false))
}
