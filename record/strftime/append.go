package strftime

import (
	"errors"
	"strconv"

	"github.com/chute/chute/record"
)

// Errors of writing. Each reads on from the value that was given.
var (
	errNotTemporal = errors.New("is not a date or a time")
	errHasNoDate   = errors.New("is a time of day, and the format needs a date")
	errHasNoZone   = errors.New("has no zone, and the format needs one")
)

// Append writes a Date, Time or Timestamp. It leaves out what the format does;
// Drops says whether that loses anything.
func (f *Format) Append(dst []byte, v record.Value) ([]byte, error) {
	offset, zoned := v.Offset()
	switch kind := v.Kind(); {
	case kind != record.Date && kind != record.Time && kind != record.Timestamp:
		return dst, errNotTemporal
	case kind == record.Time && f.parts&dateParts != 0:
		return dst, errHasNoDate
	case f.parts.has(zone) && !zoned:
		return dst, errHasNoZone
	}
	wall := v.Wall()
	y, m, d := wall.Date()
	h, mins, sec := wall.Clock()
	values := [literal]int{
		year: y, shortYear: y % 100, month: int(m), day: d,
		hour: h, hour12: (h+11)%12 + 1, afternoon: h/12 + 1, minute: mins, second: sec,
	}
	for i := range f.steps {
		s := &f.steps[i]
		switch s.part {
		case literal:
			dst = append(dst, s.text...)
		case zone:
			dst = appendZone(dst, offset, s.text)
		case epoch:
			dst = strconv.AppendInt(dst, v.Instant().Unix(), 10)
		case fraction:
			dst = s.append(dst, wall.Nanosecond()/int(nanoseconds[s.width]))
		case yearDay:
			dst = s.append(dst, wall.YearDay())
		case weekday:
			dst = s.append(dst, int(wall.Weekday())+1)
		default:
			dst = s.append(dst, values[s.part])
		}
	}
	return dst, nil
}

func (s *step) append(dst []byte, n int) []byte {
	switch {
	case s.names != nil && s.width > 0:
		return append(dst, s.names[n-1][:s.width]...)
	case s.names != nil:
		return append(dst, s.names[n-1]...)
	case s.pad == 0:
		return strconv.AppendInt(dst, int64(n), 10)
	}
	for range s.width - 1 {
		dst = append(dst, s.pad)
	}
	dst = append(dst, '0')
	for i := len(dst) - 1; n > 0; i-- {
		dst[i], n = '0'+byte(n%10), n/10
	}
	return dst
}

func appendZone(dst []byte, offset int, between string) []byte {
	sign, two := byte('+'), step{width: 2, pad: '0'}
	if offset < 0 {
		sign, offset = '-', -offset
	}
	dst = two.append(append(two.append(append(dst, sign), offset/3600), between...), offset/60%60)
	if offset%60 != 0 {
		dst = two.append(append(dst, between...), offset%60)
	}
	return dst
}

// Drops names what Append would leave out of v, such as "century" or
// "seconds", or is empty if the text reads back as the same value.
func (f *Format) Drops(v record.Value) string {
	wall, has := v.Wall(), f.parts
	y, m, d := wall.Date()
	h, mins, sec := wall.Clock()
	_, zoned := v.Offset()
	dated := v.Kind() != record.Time
	switch {
	case int64(wall.Nanosecond())%nanoseconds[f.places] != 0:
		return "fraction of a second"
	case has.has(epoch):
		return ""
	case zoned && !has.has(zone):
		return "zone"
	case dated && !has.has(year) && (y < firstShortYear || y > lastShortYear):
		return "century"
	case dated && m != 1 && !has.has(month) && !has.has(yearDay):
		return "month"
	case dated && d != 1 && !has.has(day) && !has.has(yearDay):
		return "day"
	case h != 0 && !has.has(hour) && !has.has(hour12):
		return "time of day"
	case mins != 0 && !has.has(minute):
		return "minutes"
	case sec != 0 && !has.has(second):
		return "seconds"
	}
	return ""
}
