package xlsx

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/chute/chute/record"
	"github.com/chute/chute/record/strftime"
	"github.com/chute/chute/schemas/internal/field"
)

// A sheet stores a date as a serial: the days since an epoch, with the time as their fraction.
const (
	millisPerDay = 24 * 60 * 60 * 1000

	epoch1900 = -25569 // 1899-12-30, in days since 1970; right from March 1900
	epoch1904 = -24107
	leapDay   = 60 // the serial of 1900-02-29, which Excel counts although it never was

	longestSerial = 3e6 // beyond the year 9999
)

// dateSystem is how a workbook counts days.
type dateSystem uint8

const (
	excel1900 dateSystem = iota
	calc1900             // LibreOffice counts no 1900-02-29, so before March its serials are one more
	from1904
)

var (
	flawLeapDay = &field.Flaw{Problem: "is no day of the calendar", Remedy: "correct the cell; if it stands for no value, list it in `nulls`"}
	flawNoDay   = &field.Flaw{Problem: "is formatted as a date, but is none that a sheet can hold", Remedy: "correct the cell or its format; if it stands for no value, list it in `nulls`"}
)

// readSerial rounds to the millisecond. It keeps a time or a day that the format would hide.
func readSerial(stored string, m meaning, dates dateSystem, arena *record.Arena) (record.Value, *field.Flaw) {
	serial, ok := parseFloat(stored)
	if !ok {
		return record.Value{}, flawUnsound
	}
	if math.Abs(serial) > longestSerial {
		return record.Value{}, flawNoDay
	}
	millis := int64(math.Round(serial * millisPerDay))
	days, kind := millis/millisPerDay, record.Timestamp
	switch {
	case m == duration, m == clockTime && (millis < 0 || millis == millisPerDay): // 24:00 ends a shift, and is no date
		return durationOf(millis, arena), nil
	case millis < 0, millis == 0 && m != clockTime && dates != from1904:
		return record.Value{}, flawNoDay
	case days == 0 && (m == clockTime || dates != from1904):
		kind = record.Time
	case m == calendarDay && millis%millisPerDay == 0:
		kind = record.Date
	}
	epoch := int64(epoch1900)
	switch {
	case dates == from1904:
		epoch = epoch1904
	case dates == calc1900:
	case days == leapDay:
		return record.Value{}, flawLeapDay
	case days < leapDay:
		epoch++
	}
	v, ok := record.FromWall(kind, time.UnixMilli(epoch*millisPerDay+millis).UTC())
	if !ok {
		return v, flawNoDay
	}
	return v, nil
}

// durationOf is text like 255:10:10, as a record has no type for it.
func durationOf(millis int64, arena *record.Arena) record.Value {
	var written []byte
	if millis < 0 {
		written, millis = append(written, '-'), -millis
	}
	seconds := millis / 1000
	if written = fmt.Appendf(written, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60); millis%1000 != 0 {
		written = fmt.Appendf(written, ".%03d", millis%1000)
	}
	return arena.Keep(written)
}

var beyondNanoseconds = regexp.MustCompile(`(\.\d{9})\d+`)

// readISO reads a cell of the type d, which strict workbooks have in the place of serials.
func readISO(stored string, m meaning, arena *record.Arena) (record.Value, *field.Flaw) {
	if length, isDuration := strings.CutPrefix(stored, "PT"); isDuration {
		d, err := time.ParseDuration(strings.ToLower(length))
		if err != nil {
			return record.Value{}, flawUnsound
		}
		return durationOf(d.Round(time.Millisecond).Milliseconds(), arena), nil
	}
	if len(stored) > len("00:00:00.000000000") {
		stored = beyondNanoseconds.ReplaceAllString(stored, "$1")
	}
	kind := record.Timestamp
	if !strings.Contains(stored, "-") {
		kind, stored = record.Time, strings.TrimPrefix(stored, "T")
	} else if !strings.Contains(stored, ":") {
		kind = record.Date
	}
	v, err := strftime.ParseISO(stored, kind)
	if err != nil {
		return v, flawUnsound
	}
	wall := v.Wall().Round(time.Millisecond)
	offset, zoned := v.Offset()
	if kind == record.Timestamp && !zoned && m == calendarDay && wall.UnixMilli()%millisPerDay == 0 {
		kind = record.Date
	}
	v, ok := record.FromWall(kind, wall)
	switch {
	case !ok:
		return v, flawNoDay
	case zoned:
		return v.WithOffset(offset), nil
	}
	return v, nil
}

// serialOf is false for what a serial can't hold, or what programs would read differently.
func serialOf(v record.Value) (serial float64, ok bool) {
	wall := v.Wall()
	millis := wall.UnixMilli()
	if ok = wall.Nanosecond()%int(time.Millisecond) == 0; v.Kind() != record.Time {
		millis -= epoch1900 * millisPerDay
		ok = ok && millis >= (leapDay+1)*millisPerDay
	}
	return float64(millis) / millisPerDay, ok
}
