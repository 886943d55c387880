package ftp

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

type kind uint8

const (
	file kind = iota
	directory
	special // a link, a device, or the folder itself
)

// item is one line of a listing.
type item struct {
	name     string
	kind     kind
	size     int64
	modified time.Time     // as the server's clock shows it, taken for UTC
	tick     time.Duration // the smallest step that the line could show
}

const (
	day         = 24 * time.Hour
	longestLine = 512 // with room for the longest name that a disk takes
)

// lineParser reads one line, without its end.
type lineParser func(line string) (item, bool)

// parseListing returns every line as an item, or fails.
func parseListing(text string, parse lineParser) ([]item, error) {
	if text != "" && !strings.HasSuffix(text, "\n") {
		return nil, errors.New("the server's listing ends in the middle of a line")
	}
	items := make([]item, 0, strings.Count(text, "\n"))
	for text != "" {
		// Where lines end with CR LF, an LF alone may be part of a name.
		record, rest, isCRLF := strings.Cut(text, "\r\n")
		before := len(items)
		for line := range strings.SplitSeq(record, "\n") {
			switch one, ok := parse(line); {
			case ok:
				items = append(items, one)
			case isCRLF && len(items) > before && len(record) <= longestLine:
				items[len(items)-1].name += "\n" + line
			case !isFiller(line):
				return nil, fmt.Errorf("the server's listing has a line that chute can't read: %.200q; have the server offer MLSD, or list in English in Unix or DOS style", line)
			}
		}
		text = rest
	}
	return items, nil
}

func isFiller(line string) bool {
	blocks, isTotal := strings.CutPrefix(line, "total ")
	_, isNumber := number(blocks)
	return line == "" || isTotal && isNumber
}

func number(digits string) (int64, bool) {
	n, err := strconv.ParseUint(digits, 10, 63)
	return int64(n), err == nil
}

// word returns the next word. The rest begins with the space after it.
func word(text string) (first, rest string) {
	text = strings.TrimLeft(text, " ")
	if end := strings.IndexByte(text, ' '); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

// parseFacts reads a line of MLSD or MLST (RFC 3659).
func parseFacts(line string) (it item, ok bool) {
	facts, name, _ := strings.Cut(line, "; ")
	it = item{name: name, tick: time.Second}
	hasType, hasSize := false, false
	for fact := range strings.SplitSeq(strings.ToLower(facts), ";") {
		switch key, value, _ := strings.Cut(fact, "="); key {
		case "type":
			it.kind, hasType = factKind(value)
		case "size":
			it.size, hasSize = number(value)
		case "modify":
			var err error
			if it.modified, err = time.Parse("20060102150405", value); err != nil {
				return it, false
			}
		}
	}
	return it, name != "" && hasType && (it.kind != file || hasSize && !it.modified.IsZero())
}

func factKind(value string) (k kind, known bool) {
	switch value {
	case "file":
		return file, true
	case "dir":
		return directory, true
	}
	return special, value == "cdir" || value == "pdir" || strings.HasPrefix(value, "os.")
}

// listParser reads the lines of LIST. It needs the time to tell their years.
func listParser(now time.Time) lineParser {
	return func(line string) (item, bool) {
		if line != "" && line[0] >= '0' && line[0] <= '9' {
			return parseDOS(line)
		}
		return parseUnix(line, now)
	}
}

// parseUnix reads a line of ls -l. It looks for the date, as an owner or a
// group may be missing or hold spaces.
func parseUnix(line string, now time.Time) (it item, ok bool) {
	mode, rest := word(line)
	if len(mode) < 10 || len(mode) > 11 || !strings.Contains("-dlbcps", mode[:1]) || strings.Trim(mode[1:10], "-rwxsStTlL") != "" {
		return it, false
	}
	for range 8 { // not so far as to find a date in the name
		var size string
		if size, rest = word(rest); rest == "" {
			break
		}
		if it.size, ok = number(size); !ok {
			continue
		}
		if it.modified, it.tick, it.name = unixDate(rest, now); it.name != "" {
			break
		}
	}
	switch mode[0] {
	case '-':
	case 'd':
		it.kind = directory
	default:
		it.kind = special
		it.name, _, _ = strings.Cut(it.name, " -> ")
	}
	return it, it.name != ""
}

// unixDate reads "Jan  2 15:04", "Jan  2  2006" or "2006-01-02 15:04", and
// returns the name that follows, or none.
func unixDate(text string, now time.Time) (at time.Time, tick time.Duration, name string) {
	first, rest := word(text)
	second, rest := word(rest)
	if len(first) == len(time.DateOnly) {
		if at, err := time.Parse("2006-01-02 15:04", first+" "+second); err == nil {
			return at, time.Minute, strings.TrimPrefix(rest, " ")
		}
	}
	if len(first) != len("Jan") {
		return at, 0, ""
	}
	isPadded := strings.HasPrefix(rest, "  ")
	third, rest := word(rest)
	date, name := first+" "+second+" "+third, strings.TrimPrefix(rest, " ")
	if strings.Contains(third, ":") {
		if at, err := time.Parse("Jan 2 15:04", date); err == nil {
			return inLatestYear(at, now), time.Minute, name
		}
	} else if at, err := time.Parse("Jan 2 2006", date); err == nil {
		if !isPadded { // a year is a column short of a time, so its padding follows
			name = strings.TrimPrefix(name, " ")
		}
		return at, day, name
	}
	return at, 0, ""
}

// furthestAhead covers any zone and a wrong clock. Servers print the year of a
// file that is older than six months or from last year, so little is at stake.
const furthestAhead = 3 * day

func inLatestYear(at, now time.Time) time.Time {
	latest := now.Add(furthestAhead).UTC()
	for year := latest.Year(); ; year-- {
		dated := time.Date(year, at.Month(), at.Day(), at.Hour(), at.Minute(), 0, 0, time.UTC)
		if dated.Day() == at.Day() && !dated.After(latest) {
			return dated
		}
	}
}

var dosLayouts = []string{"01-02-06 03:04PM", "01-02-2006 03:04PM", "01-02-06 15:04", "01-02-2006 15:04", "2006-01-02 15:04"}

// parseDOS reads a line such as IIS gives: "01-02-06  03:04PM    <DIR>          name".
func parseDOS(line string) (it item, ok bool) {
	date, rest := word(line)
	clock, rest := word(rest)
	size, rest := word(rest)
	isDated := slices.ContainsFunc(dosLayouts, func(layout string) bool {
		var err error
		it.modified, err = time.Parse(layout, date+" "+clock)
		return err == nil
	})
	it.tick, it.name, ok = time.Minute, strings.TrimLeft(rest, " "), true
	switch size {
	case "<DIR>":
		it.kind = directory
	case "<JUNCTION>", "<SYMLINK>", "<SYMLINKD>":
		it.kind = special
	default:
		it.name = strings.TrimPrefix(rest, " ")
		it.size, ok = number(size)
	}
	return it, ok && isDated && it.name != ""
}
