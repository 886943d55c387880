package formula

import (
	"time"

	"github.com/chute/chute/record"
)

var dateFunctions = []function{
	{
		signature: "date(value scalar, format? string) date", about: "Text read as a date, in ISO 8601 or the given format; or the day of a timestamp.",
		example: `date("03/14/2026", "%m/%d/%Y")`, result: `2026-03-14`, build: toMoment,
	}, {
		signature: "time(value scalar, format? string) time", about: "Text read as a time of day, or the time of a timestamp.",
		example: `time("0930", "%H%M")`, result: `09:30:00`, build: toMoment,
	}, {
		signature: "timestamp(value scalar, format? string) timestamp", about: "Text read as a timestamp, or a date's midnight.",
		example: `timestamp("2026-03-14 09:30:00+01:00")`, result: `2026-03-14T09:30:00+01:00`, build: toMoment,
	}, {
		signature: "makeDate(year int, month int, day int) date", about: "The date with these parts.",
		example: `makeDate(2026, 3, 14)`, result: `2026-03-14`, build: ternary(makeDate),
	}, {
		signature: "makeTimestamp(day date, clock time) timestamp", about: "The day of one value at the time of another, without a zone.",
		example: `makeTimestamp("2026-03-14", "09:30")`, result: `2026-03-14T09:30:00`, build: binary(makeTimestamp),
	}, {
		signature: "formatDate(value date/time, format string) string", about: "A date, time or timestamp written in a format.",
		example: `formatDate("2026-03-14", "%d.%m.%Y")`, result: `"14.03.2026"`, build: buildFormatDate,
	}, {
		signature: "year(value date) int", about: "The year.",
		example: `year("2026-03-14")`, result: `2026`, build: wallPart(time.Time.Year),
	}, {
		signature: "month(value date) int", about: "The month, from 1.",
		example: `month("2026-03-14")`, result: `3`, build: wallPart(func(t time.Time) int { return int(t.Month()) }),
	}, {
		signature: "day(value date) int", about: "The day of the month.",
		example: `day("2026-03-14")`, result: `14`, build: wallPart(time.Time.Day),
	}, {
		signature: "weekday(value date) int", about: "1 for Monday to 7 for Sunday.",
		example: `weekday("2026-03-15")`, result: `7`, build: wallPart(func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }),
	}, {
		signature: "dayOfYear(value date) int", about: "1 for 1 January, and so on.",
		example: `dayOfYear("2026-02-01")`, result: `32`, build: wallPart(time.Time.YearDay),
	}, {
		signature: "hour(value time) int", about: "The hour, from 0 to 23.",
		example: `hour("21:30:05")`, result: `21`, build: wallPart(time.Time.Hour),
	}, {
		signature: "minute(value time) int", about: "The minute.",
		example: `minute("21:30:05")`, result: `30`, build: wallPart(time.Time.Minute),
	}, {
		signature: "second(value time) int", about: "The whole second.",
		example: `second("21:30:05")`, result: `5`, build: wallPart(time.Time.Second),
	}, {
		signature: "addDays(value date, days int) date", about: "That many days later, or earlier if below zero.",
		example: `addDays("2026-02-27", 2)`, result: `2026-03-01`, build: adding(secondsPerDay, addSeconds),
	}, {
		signature: "addMonths(value date, months int) date", about: "The same day that many months later, or the last of a shorter month.",
		example: `addMonths("2026-01-31", 1)`, result: `2026-02-28`, build: adding(1, addMonths),
	}, {
		signature: "addYears(value date, years int) date", about: "Twelve months later for each year.",
		example: `addYears("2024-02-29", 1)`, result: `2025-02-28`, build: adding(12, addMonths),
	}, {
		signature: "addHours(value timestamp, hours int) timestamp", about: "That many hours later.",
		example: `addHours("2026-03-14T23:00:00Z", 2)`, result: `2026-03-15T01:00:00Z`, build: adding(3600, addSeconds),
	}, {
		signature: "addMinutes(value timestamp, minutes int) timestamp", about: "That many minutes later.",
		example: `addMinutes("2026-03-14T09:30", -45)`, result: `2026-03-14T08:45:00`, build: adding(60, addSeconds),
	}, {
		signature: "addSeconds(value timestamp, seconds int) timestamp", about: "That many seconds later.",
		example: `addSeconds("1970-01-01T00:00:00Z", 1773480600)`, result: `2026-03-14T09:30:00Z`, build: adding(1, addSeconds),
	}, {
		signature: "startOfMonth(value date) date", about: "The first day of its month.",
		example: `startOfMonth("2026-03-14")`, result: `2026-03-01`, build: dayOfMonth(func(_, _ int) int { return 1 }),
	}, {
		signature: "endOfMonth(value date) date", about: "The last day of its month.",
		example: `endOfMonth("2028-02-01")`, result: `2028-02-29`, build: dayOfMonth(record.DaysIn),
	}, {
		signature: "daysBetween(from date, to date) int", about: "Days on the calendar from one to the other, whatever their clocks show.",
		example: `daysBetween("2026-02-27", "2026-03-01")`, result: `2`, build: binary(daysBetween),
	}, {
		signature: "monthsBetween(from date, to date) int", about: "Whole months on the calendar from one to the other, as addMonths counts them.",
		example: `monthsBetween("2026-01-15", "2026-03-14")`, result: `1`, build: binary(monthsBetween),
	}, {
		signature: "secondsBetween(from date/time, to date/time) decimal", about: "Seconds from one to the other, with any fraction.",
		example: `secondsBetween("09:30:00", "09:31:00.5")`, result: `60.5`, build: binary(secondsBetween),
	}, {
		signature: "inZone(value timestamp, zone string) timestamp", about: "The same instant on the clocks of another zone.",
		example: `inZone("2026-03-14T02:00:00Z", "America/New_York")`, result: `2026-03-13T22:00:00-04:00`, build: zoning(inZone),
	}, {
		signature: "withZone(value timestamp, zone string) timestamp", about: "A timestamp without a zone, taken to be in this one.",
		example: `withZone("2026-07-01T12:00", "Europe/Zurich")`, result: `2026-07-01T12:00:00+02:00`, build: zoning(withZone),
	},
}

const secondsPerDay = 24 * 60 * 60

var outsideCalendar = &fault{problem: "the result is not in the years 1 to 9999", remedy: "check the values"}

func makeDate(_ *Env, year, month, day record.Value) (record.Value, *fault) {
	small := func(v record.Value) int { return int(min(max(v.Int(), 0), 10_000)) }
	date, ok := record.NewDate(small(year), small(month), small(day))
	if !ok {
		return null, &fault{value: record.NewList([]record.Value{year, month, day}), problem: "is not a day of the calendar", remedy: "give the year, the month and the day, in that order"}
	}
	return date, nil
}

// partOf is the Date or the Time in a value that has one.
func partOf(v record.Value, kind record.Kind) record.Value {
	v, _ = record.FromWall(kind, v.Wall())
	return v
}

func makeTimestamp(_ *Env, day, clock record.Value) (record.Value, *fault) {
	return record.NewTimestamp(partOf(day, record.Date), partOf(clock, record.Time)), nil
}

func wallPart(get func(time.Time) int) builder {
	return unary(func(_ *Env, v record.Value) (record.Value, *fault) { return record.NewInt(int64(get(v.Wall()))), nil })
}

// adding moves a value's wall clock by a count of units, and keeps its kind and offset.
func adding(unit int64, move func(wall time.Time, count int64) time.Time) builder {
	const anyCalendar = 10_000 * 366 * secondsPerDay
	add := func(_ *Env, v, count record.Value) (record.Value, *fault) {
		if n := count.Int(); n < -anyCalendar/unit || n > anyCalendar/unit {
			return null, outsideCalendar
		}
		moved, ok := record.FromWall(v.Kind(), move(v.Wall(), count.Int()*unit))
		if !ok {
			return null, outsideCalendar
		}
		if offset, zoned := v.Offset(); zoned {
			moved = moved.WithOffset(offset)
		}
		return moved, nil
	}
	return func(c *call) term { return c.returning(c.args[0].typ).binary(add) }
}

func addSeconds(wall time.Time, seconds int64) time.Time {
	return time.Unix(wall.Unix()+seconds, int64(wall.Nanosecond())).UTC()
}

func addMonths(wall time.Time, months int64) time.Time {
	const anyCalendar = 10_000 * 12
	first := wall.AddDate(0, int(min(max(months, -anyCalendar), anyCalendar)), 1-wall.Day())
	return first.AddDate(0, 0, min(wall.Day(), record.DaysIn(first.Year(), int(first.Month())))-1)
}

func dayOfMonth(pick func(year, month int) int) builder {
	return unary(func(_ *Env, v record.Value) (record.Value, *fault) {
		year, month, _ := v.Wall().Date()
		date, _ := record.NewDate(year, int(month), pick(year, int(month)))
		return date, nil
	})
}

func daysBetween(_ *Env, from, to record.Value) (record.Value, *fault) {
	return record.NewInt((partOf(to, record.Date).Wall().Unix() - partOf(from, record.Date).Wall().Unix()) / secondsPerDay), nil
}

func monthsBetween(_ *Env, from, to record.Value) (record.Value, *fault) {
	start, end := partOf(from, record.Date).Wall(), partOf(to, record.Date).Wall()
	months := int64(end.Year()-start.Year())*12 + int64(end.Month()-start.Month())
	switch reached := addMonths(start, months); {
	case months > 0 && reached.After(end):
		months--
	case months < 0 && reached.Before(end):
		months++
	}
	return record.NewInt(months), nil
}

func secondsBetween(_ *Env, from, to record.Value) (record.Value, *fault) {
	if _, ok := record.Compare(from, to); !ok {
		return null, incomparable(from, to)
	}
	start, end := from.Instant(), to.Instant()
	fraction := record.NewDecimal(int64(end.Nanosecond()-start.Nanosecond()), 9).Trimmed(0)
	return exactly(record.Add(record.NewInt(end.Unix()-start.Unix()), fraction))
}
