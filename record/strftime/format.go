// Package strftime reads and writes dates and times by strftime formats and in
// ISO 8601. It never guesses or repairs: 02/30 is no day, and 26 is no %Y.
package strftime

import (
	"errors"
	"fmt"
	"strings"

	"github.com/chute/chute/record"
)

// part is one of the numbers that make up a date and time.
type part uint8

const (
	year part = iota
	month
	day
	hour
	minute
	second
	fraction
	zone
	shortYear
	yearDay
	weekday
	hour12
	afternoon
	epoch
	literal
)

type partSet uint16

func (s partSet) has(p part) bool { return s&(1<<p) != 0 }

const (
	dateParts  partSet = 1<<year | 1<<month | 1<<day | 1<<shortYear | 1<<yearDay | 1<<weekday | 1<<epoch
	clockParts partSet = 1<<hour | 1<<minute | 1<<second | 1<<fraction | 1<<hour12 | 1<<afternoon | 1<<epoch
)

// Two-digit years stand for these, as POSIX has it.
const firstShortYear, lastShortYear = 1969, 2068

// step is one directive, or a stretch of literal text.
type step struct {
	part     part
	width    int      // digits written, and for most parts the most that are read
	least    int      // digits that must be there
	pad      byte     // 0 for none
	text     string   // of a literal, or what separates a zone's hours and minutes
	names    []string // for a part in words; the first stands for 1
	numerals bool     // begins and ends with a digit
}

var (
	monthNames   = strings.Fields("January February March April May June July August September October November December")
	weekdayNames = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
)

func number(p part, least, width int, pad byte) step {
	return step{part: p, least: least, width: width, pad: pad, numerals: true}
}

var directives = map[string]step{
	"Y": number(year, 4, 4, '0'), "y": number(shortYear, 2, 2, '0'),
	"m": number(month, 1, 2, '0'), "-m": number(month, 1, 2, 0),
	"d": number(day, 1, 2, '0'), "-d": number(day, 1, 2, 0), "e": number(day, 1, 2, ' '),
	"j": number(yearDay, 1, 3, '0'), "-j": number(yearDay, 1, 3, 0),
	"H": number(hour, 1, 2, '0'), "-H": number(hour, 1, 2, 0),
	"I": number(hour12, 1, 2, '0'), "-I": number(hour12, 1, 2, 0),
	"M": number(minute, 2, 2, '0'), "S": number(second, 2, 2, '0'),
	"f": number(fraction, 1, 6, '0'), "3f": number(fraction, 1, 3, '0'),
	"6f": number(fraction, 1, 6, '0'), "9f": number(fraction, 1, 9, '0'),
	"s": number(epoch, 1, 12, 0),
	"B": {part: month, names: monthNames}, "b": {part: month, names: monthNames, width: 3},
	"A": {part: weekday, names: weekdayNames}, "a": {part: weekday, names: weekdayNames, width: 3},
	"p": {part: afternoon, names: []string{"AM", "PM"}},
	"z": {part: zone}, ":z": {part: zone, text: ":"},
	"%": {part: literal, text: "%"},
}

var shorthands = map[string]string{"F": "%Y-%m-%d", "T": "%H:%M:%S", "R": "%H:%M", "D": "%m/%d/%y", "h": "%b"}

// Format is a compiled format. It never changes, and goroutines share it.
type Format struct {
	source     string
	steps      []step
	parts      partSet
	places     int   // of a second, as written
	grid       *grid // nil if it has none
	unreadable error // why it can only be written
}

// Compile checks a format.
func Compile(format string) (*Format, error) {
	f := &Format{source: format}
	if err := f.add(format); err != nil {
		return nil, err
	}
	if f.parts&^(1<<literal) == 0 {
		return nil, fmt.Errorf("%q has no directive; write a format like %%Y-%%m-%%d or %%d/%%m/%%Y %%H:%%M:%%S", format)
	}
	// Where numbers touch, only their widths tell them apart.
	for i := 1; i < len(f.steps); i++ {
		if a, b := &f.steps[i-1], &f.steps[i]; a.numerals && b.numerals {
			a.least, b.least = a.width, b.width
		}
	}
	if f.unreadable = f.parts.incomplete(); f.unreadable == nil {
		f.grid = newGrid(f.steps)
	}
	return f, nil
}

func (f *Format) add(format string) error {
	for format != "" {
		text, rest, found := strings.Cut(format, "%")
		if text != "" {
			f.steps = append(f.steps, step{part: literal, text: text})
		}
		if !found {
			return nil
		}
		name := rest[:min(len(rest)-len(strings.TrimLeft(rest, "-:369"))+1, len(rest))]
		format = shorthands[name] + rest[len(name):]
		switch directive, known := directives[name]; {
		case known:
			f.steps, f.parts = append(f.steps, directive), f.parts|1<<directive.part
			if directive.part == fraction {
				f.places = directive.width
			}
		case name == "Z":
			return errors.New("%Z can't be used, as names like CST mean several zones; use %z for an offset, or write the name itself in the format")
		case shorthands[name] == "":
			return fmt.Errorf("%q is not a directive; use %%Y %%y %%m %%b %%B %%d %%e %%j %%a %%A %%H %%I %%p %%M %%S %%f %%z %%s, or %%%% for a percent sign", "%"+name)
		}
	}
	return nil
}

func (s partSet) incomplete() error {
	switch {
	case s.has(epoch) && s&^(1<<epoch|1<<fraction|1<<literal) != 0:
		return errors.New("%s is a whole timestamp, and goes only with %f")
	case s.has(epoch):
		return nil
	case s&dateParts != 0 && !s.has(year) && !s.has(shortYear):
		return errors.New("the format has no year; add %Y")
	case s.has(day) && !s.has(month):
		return errors.New("the format has a day but no month; add %m (%M is the minute)")
	case s.has(hour12) && !s.has(afternoon):
		return errors.New("%I needs %p for AM or PM; %H is the 24-hour clock")
	case s&clockParts != 0 && !s.has(hour) && !s.has(hour12):
		return errors.New("the format has no hour; add %H (%m is the month, %M the minute)")
	case s.has(second) && !s.has(minute), s.has(fraction) && !s.has(second):
		return errors.New("the format leaves out a part of the time; write %H:%M:%S (%m is the month)")
	}
	return nil
}

// String is the format as it was written.
func (f *Format) String() string { return f.source }

// HasZone reports whether the text says which zone it is in.
func (f *Format) HasZone() bool { return f.parts.has(zone) || f.parts.has(epoch) }

// Reads is nil if the format says enough to read values of the given kind, and
// otherwise says what it lacks.
func (f *Format) Reads(kind record.Kind) error {
	switch {
	case f.unreadable != nil:
		return f.unreadable
	case kind == record.Time && (f.parts&dateParts != 0 || f.parts&clockParts == 0):
		return errTimeFormat
	case kind != record.Time && f.parts&dateParts == 0:
		return errNoDate
	case kind != record.Timestamp && f.parts.has(zone):
		return errZoneFormat
	}
	return nil
}

var (
	errTimeFormat = errors.New("the format of a time has an hour and no date; use the type timestamp for both")
	errNoDate     = errors.New("the format has no date; add one, or use the type time")
	errZoneFormat = errors.New("only a timestamp has a zone")
)
