package record

import "time"

// A Date, Time or Timestamp holds the seconds since 1970 on its own wall clock
// in lo, and nanoseconds in hi. A Timestamp may have a zone's offset in its tag.
const (
	zonedBit    = 1 << 8
	offsetShift = 9

	secondsPerDay = 24 * 60 * 60
	daysTo1970    = 719468 // from 1 March of the year 0
)

// NewDate returns a Date, and false if the calendar has no such day or the
// year is not from 1 to 9999.
func NewDate(year, month, day int) (Value, bool) {
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > DaysIn(year, month) {
		return Value{}, false
	}
	// Counting years from March puts the leap day last.
	y, m := uint32(year), uint32(month)
	if m <= 2 {
		y, m = y-1, m+12
	}
	days := int64(y*365+y/4-y/100+y/400+(153*(m-3)+2)/5) + int64(day) - 1 - daysTo1970
	return Value{lo: uint64(days * secondsPerDay), tag: uint32(Date)}, true
}

// calendar undoes NewDate, more quickly than package time. It is false outside its years.
func (v Value) calendar() (year, month, day int, ok bool) {
	const daysIn400Years, daysIn4Years, lastDay = 146097, 1461, 3652364
	days := (v.lo + daysTo1970*secondsPerDay) / secondsPerDay
	quarters := 4*uint32(days) + 3
	inCentury := quarters%daysIn400Years | 3
	y, inYear := quarters/daysIn400Years*100+inCentury/daysIn4Years, inCentury%daysIn4Years/4
	m := (5*inYear + 2) / 153 // from March
	next := m / 10            // January and February are in the next year
	return int(y + next), int(m + 3 - 12*next), int(inYear - (153*m+2)/5 + 1), days <= lastDay
}

// DaysIn is the length of a month, from 1 to 12.
func DaysIn(year, month int) int {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return int("\x1f\x1c\x1f\x1e\x1f\x1e\x1f\x1f\x1e\x1f\x1e\x1f"[month-1])
}

// NewTime returns a Time of day, and false if no clock shows it.
func NewTime(hour, minute, second, nanosecond int) (Value, bool) {
	if uint(hour) > 23 || uint(minute) > 59 || uint(second) > 59 || uint(nanosecond) > 999_999_999 {
		return Value{}, false
	}
	return Value{lo: uint64(hour*3600 + minute*60 + second), hi: uint64(nanosecond), tag: uint32(Time)}, true
}

// NewTimestamp joins a Date and a Time into a Timestamp without a zone.
func NewTimestamp(date, clock Value) Value {
	return Value{lo: date.lo + clock.lo, hi: clock.hi, tag: uint32(Timestamp)}
}

// NewInstant returns t as a Timestamp with the offset of t's zone.
func NewInstant(t time.Time) Value {
	_, offset := t.Zone()
	return Value{lo: uint64(t.Unix() + int64(offset)), hi: uint64(t.Nanosecond())}.WithOffset(offset)
}

// WithOffset returns a Timestamp with the same wall clock, in the zone that is
// the given seconds east of UTC.
func (v Value) WithOffset(seconds int) Value {
	v.tag = uint32(Timestamp) | zonedBit | uint32(int32(seconds)<<offsetShift)
	return v
}

// Offset is a Timestamp's seconds east of UTC, and whether it has a zone at all.
func (v Value) Offset() (seconds int, zoned bool) {
	return int(int32(v.tag) >> offsetShift), v.tag&zonedBit != 0
}

// Wall is what the calendar and clock of a Date, Time or Timestamp show,
// labelled UTC whatever the value's zone.
func (v Value) Wall() time.Time { return time.Unix(int64(v.lo), int64(v.hi)).UTC() }

// FromWall returns what t's calendar and clock show as a Date, a Time or a
// Timestamp without a zone, and false if the year is not from 1 to 9999.
func FromWall(kind Kind, t time.Time) (Value, bool) {
	clock, _ := NewTime(t.Hour(), t.Minute(), t.Second(), t.Nanosecond())
	if kind == Time {
		return clock, true
	}
	year, month, day := t.Date()
	date, ok := NewDate(year, int(month), day)
	if kind == Date || !ok {
		return date, ok
	}
	return NewTimestamp(date, clock), true
}

// Instant is the moment of a Timestamp. One without a zone counts as UTC.
func (v Value) Instant() time.Time {
	offset, _ := v.Offset()
	return time.Unix(int64(v.lo)-int64(offset), int64(v.hi)).UTC()
}
