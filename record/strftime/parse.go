package strftime

import (
	"errors"
	"strings"
	"time"

	"github.com/chute/chute/record"
)

// Errors of reading. Each reads on from the text that was given. Any but
// ErrMismatch says that the text has the format's shape.
var (
	ErrMismatch = errors.New("does not match the format")
	errCalendar = errors.New("is not a day of the calendar")
	errClock    = errors.New("is not a time of day")
	ErrNotDate  = errors.New("has a time of day or a zone, which a date can't hold")
)

// reading is the parts found so far, and the text that is left.
type reading struct {
	rest   string
	values [literal]int64
	found  partSet
}

// Parse reads text as a Date, a Time or a Timestamp. A month or day that the
// format leaves out is the first.
func (f *Format) Parse(text string, kind record.Kind) (record.Value, error) {
	if v := f.grid.read(text, kind); !v.IsNull() {
		return v, nil
	}
	return f.parseSteps(text, kind)
}

func (f *Format) parseSteps(text string, kind record.Kind) (record.Value, error) {
	if err := f.Reads(kind); err != nil {
		return record.Value{}, err
	}
	r := reading{rest: text}
	for i := range f.steps {
		s, ok := &f.steps[i], false
		switch {
		case s.part == literal:
			ok = len(s.text) == 1 && r.skip(s.text[0]) || r.skipText(s.text)
		case s.numerals && s.part != fraction && s.part != epoch:
			least := s.least
			if s.pad == ' ' && r.skip(' ') {
				least = 1
			}
			ok = r.number(s.part, least, s.width)
		case s.part == fraction:
			ok = r.fraction(s.least, i+1 < len(f.steps) && f.steps[i+1].numerals)
		case s.part == epoch:
			ok = r.epoch()
		case s.part == zone:
			ok = r.zone()
		default:
			ok = r.name(s)
		}
		if !ok {
			return record.Value{}, ErrMismatch
		}
	}
	return r.value(kind)
}

// ParseISO reads ISO 8601: 2026-03-14, 15:04:05.5, or both joined by T or a
// space, with an optional zone. Seconds may be left out, and so may all the
// hyphens and colons.
func ParseISO(text string, kind record.Kind) (record.Value, error) {
	if v := isoDay.read(text, kind); !v.IsNull() {
		return v, nil
	}
	clock, rest := text[:min(len(text), isoMoment.size)], text[min(len(text), isoMoment.size):]
	switch v := isoMoment.read(clock, kind); {
	case !v.IsNull() && rest == "":
		return v, nil
	case !v.IsNull() && rest == "Z":
		return v.WithOffset(0), nil
	}
	r := reading{rest: text}
	ok := kind == record.Time || r.isoDate()
	switch {
	case kind == record.Time:
		ok = r.isoClock()
	case ok && (r.skip('T') || r.skip(' ') || r.skip('t')):
		ok = r.isoClock()
		if ok && r.rest != "" {
			r.skip(' ')
			ok = r.zone()
		}
	}
	if !ok {
		return record.Value{}, ErrMismatch
	}
	return r.value(kind)
}

func (r *reading) isoDate() bool {
	if !r.number(year, 4, 4) {
		return false
	}
	extended := r.skip('-')
	return r.number(month, 2, 2) && r.skip('-') == extended && r.number(day, 2, 2)
}

func (r *reading) isoClock() bool {
	least := 2
	if len(r.rest) > 1 && r.rest[1] == ':' {
		least = 1
	}
	if !r.number(hour, least, 2) {
		return false
	}
	extended := r.skip(':')
	switch {
	case !r.number(minute, 2, 2):
		return false
	case extended && !r.skip(':'), !extended && !r.atDigit():
		return true
	}
	return r.number(second, 2, 2) && (!r.skip('.') && !r.skip(',') || r.fraction(1, false))
}

func (r *reading) skip(c byte) bool {
	if r.rest == "" || r.rest[0] != c {
		return false
	}
	r.rest = r.rest[1:]
	return true
}

func (r *reading) skipText(text string) bool {
	if len(r.rest) < len(text) || !strings.EqualFold(r.rest[:len(text)], text) {
		return false
	}
	r.rest = r.rest[len(text):]
	return true
}

func (r *reading) atDigit() bool { return r.rest != "" && r.rest[0]-'0' <= 9 }

func (r *reading) digits(most int) (n int64, count int) {
	text := r.rest
	for ; count < most && count < len(text) && text[count]-'0' <= 9; count++ {
		n = n*10 + int64(text[count]-'0')
	}
	r.rest = text[count:]
	return n, count
}

// set notes a part, which must agree with itself if it comes twice.
func (r *reading) set(p part, n int64) bool {
	agrees := !r.found.has(p) || r.values[p] == n
	r.values[p], r.found = n, r.found|1<<p
	return agrees
}

func (r *reading) number(p part, least, most int) bool {
	n, count := r.digits(most)
	return count >= least && r.set(p, n)
}

func (r *reading) fraction(least int, exactly bool) bool {
	most := 9
	if exactly {
		most = least
	}
	n, count := r.digits(most)
	if !exactly {
		r.rest = strings.TrimLeft(r.rest, "0")
	}
	return count >= least && r.set(fraction, n*nanoseconds[count])
}

// nanoseconds is the worth of the last of so many decimal places of a second.
var nanoseconds = [...]int64{1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1}

func (r *reading) epoch() bool {
	// With a fraction, the sign would have two readings; no such file is known.
	negative := !strings.ContainsAny(r.rest, ".,") && r.skip('-')
	n, count := r.digits(12)
	if negative {
		n = -n
	}
	return count > 0 && r.set(epoch, n)
}

func (r *reading) zone() bool {
	if r.skipText("Z") || r.skipText("UTC") {
		return r.set(zone, 0)
	}
	sign := int64(1)
	if r.skip('-') {
		sign = -1
	} else if !r.skip('+') {
		return false
	}
	var offset int64
	for _, unit := range [...]int64{3600, 60, 1} {
		if unit < 3600 && !r.skip(':') && !r.atDigit() {
			break
		}
		n, count := r.digits(2)
		if count != 2 || n > 59 {
			return false
		}
		offset += n * unit
	}
	return offset < 24*3600 && r.set(zone, sign*offset)
}

// name reads a word in any letter case, in full or by its first three letters.
func (r *reading) name(s *step) bool {
	for i, name := range s.names {
		if r.skipText(name) || len(name) > 3 && r.skipText(name[:3]) {
			return r.set(s.part, int64(i+1))
		}
	}
	return false
}

func (r *reading) value(kind record.Kind) (record.Value, error) {
	if r.rest != "" {
		return record.Value{}, ErrMismatch
	}
	if r.found.has(epoch) && !r.spreadEpoch() {
		return record.Value{}, errCalendar
	}
	clock, ok := r.clock()
	if !ok {
		return record.Value{}, errClock
	}
	if kind == record.Time {
		return clock, nil
	}
	date, ok := r.date()
	switch v := &r.values; {
	case !ok:
		return record.Value{}, errCalendar
	case kind == record.Date && (v[hour]|v[minute]|v[second]|v[fraction] != 0 || r.found.has(zone)):
		return record.Value{}, ErrNotDate
	case kind == record.Date:
		return date, nil
	case r.found.has(zone) || r.found.has(epoch):
		return record.NewTimestamp(date, clock).WithOffset(int(v[zone])), nil
	default:
		return record.NewTimestamp(date, clock), nil
	}
}

func (r *reading) spreadEpoch() bool {
	t := time.Unix(r.values[epoch], 0).UTC()
	return r.set(year, int64(t.Year())) && r.set(month, int64(t.Month())) && r.set(day, int64(t.Day())) &&
		r.set(hour, int64(t.Hour())) && r.set(minute, int64(t.Minute())) && r.set(second, int64(t.Second()))
}

func (r *reading) clock() (record.Value, bool) {
	v := &r.values
	if r.found.has(hour12) && (v[hour12] < 1 || v[hour12] > 12 || !r.set(hour, v[hour12]%12+12*(v[afternoon]-1))) {
		return record.Value{}, false
	}
	if r.found.has(afternoon) && v[hour]/12+1 != v[afternoon] {
		return record.Value{}, false
	}
	return record.NewTime(int(v[hour]), int(v[minute]), int(v[second]), int(v[fraction]))
}

func (r *reading) date() (record.Value, bool) {
	v := &r.values
	if r.found.has(shortYear) && !r.found.has(year) {
		r.set(year, firstShortYear+(v[shortYear]+100-firstShortYear%100)%100)
	}
	if r.found.has(yearDay) {
		t := time.Date(int(v[year]), 1, int(v[yearDay]), 0, 0, 0, 0, time.UTC)
		if int64(t.Year()) != v[year] || !r.set(month, int64(t.Month())) || !r.set(day, int64(t.Day())) {
			return record.Value{}, false
		}
	}
	if !r.found.has(month) {
		v[month] = 1
	}
	if !r.found.has(day) {
		v[day] = 1
	}
	date, ok := record.NewDate(int(v[year]), int(v[month]), int(v[day]))
	return date, ok && (!r.found.has(shortYear) || v[shortYear] == v[year]%100) &&
		(!r.found.has(weekday) || v[weekday] == int64(date.Wall().Weekday())+1)
}
