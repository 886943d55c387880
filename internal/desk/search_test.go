package desk

import (
	"strings"
	"testing"
	"time"
)

func TestSearchReadsTimes(t *testing.T) {
	now := time.Date(2026, 3, 20, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string][2]string{
		"2h":                   {"03-20 09:00", "03-20 09:00"},
		" 7d ":                 {"03-13 11:00", "03-13 11:00"},
		"2026-03-14":           {"03-13 23:00", "03-14 23:00"},
		"2026-03-14T09:30":     {"03-14 08:30", "03-14 08:30"},
		"2026-03-14 09:30:00":  {"03-14 08:30", "03-14 08:30"},
		"2026-03-14T09:30:00Z": {"03-14 09:30", "03-14 09:30"},
	} {
		since, _ := Search{Since: text}.Filter(now)
		until, err := Search{Until: text}.Filter(now)
		if got := [2]string{since.Since.UTC().Format("01-02 15:04"), until.Until.UTC().Format("01-02 15:04")}; got != want || err != nil {
			t.Errorf("%q gives %v and error %v, want %v", text, got, err, want)
		}
	}
}

func TestSearchIsRefusedWithItsRemedy(t *testing.T) {
	for search, want := range map[Search]string{
		{State: "faild"}:                  "failed",
		{Since: "yesterday"}:              "since is a duration",
		{Until: "2026-02-30"}:             "until is a duration",
		{Since: "1h", Until: "2h"}:        "swap them",
		{File: "a\x00"}:                   "UTF-8",
		{Partner: "\xff"}:                 "UTF-8",
		{File: strings.Repeat("x", 1025)}: "1024 bytes",
	} {
		if _, err := search.Filter(time.Now()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40v gives error %v, want one with %q", search, err, want)
		}
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("2026-03-14", "7d")
	f.Fuzz(func(t *testing.T, since, until string) {
		filter, err := Search{Since: since, Until: until}.Filter(time.Now())
		if err == nil && !filter.Until.IsZero() && filter.Since.After(filter.Until) && !filter.Since.IsZero() {
			t.Fatalf("%+v was accepted", filter)
		}
	})
}
