package field

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a zone means the same on a machine without a zone database

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/record/strftime"
)

var flawTwoDates = &Flaw{"is read differently by two of the field's formats", "keep only the right one in its `format`"}

func (f *Field) compileFormats() error {
	var errs []error
	switch words := f.Def.Format; f.Type.Kind {
	case record.Bool:
		if words != nil && (len(words) != 2 || strings.EqualFold(words[0], words[1]) || !isWord(words[0]) || !isWord(words[1])) {
			errs = append(errs, errors.New("must be the words for true and for false, like [Y, N]"))
		}
	case record.Date, record.Time, record.Timestamp:
		for _, source := range words {
			format, err := strftime.Compile(source)
			if err == nil {
				err = format.Reads(f.Type.Kind)
			}
			f.formats, errs = append(f.formats, format), append(errs, err)
		}
		f.mismatch = f.timeFlaw(strftime.ErrMismatch)
	}
	return errors.Join(definition.At(errors.Join(errs...), "format"), definition.At(f.compileZone(), "zone"))
}

func isWord(word string) bool { return word != "" && word == strings.TrimSpace(word) }

func (f *Field) compileZone() (err error) {
	if f.Def.Zone == "" {
		return nil
	}
	if f.zone, err = time.LoadLocation(f.Def.Zone); err != nil || f.zone == time.Local {
		return fmt.Errorf("unknown zone %q; use a name like America/New_York, Europe/Berlin or UTC", f.Def.Zone)
	}
	return nil
}

func (f *Field) readTime(cell string) (record.Value, *Flaw) {
	var v record.Value
	err := strftime.ErrMismatch
	for _, format := range f.formats {
		switch next, failure := format.Parse(cell, f.Type.Kind); {
		case failure == nil && !v.IsNull() && !record.Equal(v, next):
			return record.Value{}, flawTwoDates
		case failure == nil:
			v, err = next, nil
		case v.IsNull() && !errors.Is(failure, strftime.ErrMismatch):
			err = failure
		}
	}
	// Text in a format's shape is never tried as ISO 8601, nor are bare digits:
	// either could swap the day and the month.
	if err != nil && errors.Is(err, strftime.ErrMismatch) && (f.formats == nil || strings.ContainsAny(cell, "-:")) {
		v, err = parseISO(cell, f.Type.Kind)
	}
	switch {
	case err == nil && f.zone == nil:
		return v, nil
	case err == nil:
		return f.place(v)
	case f.mismatch != nil && errors.Is(err, strftime.ErrMismatch):
		return record.Value{}, f.mismatch
	}
	return record.Value{}, f.timeFlaw(err)
}

// parseISO also takes a date with its zone, as XML Schema has it. That is the same day of the calendar.
func parseISO(cell string, kind record.Kind) (record.Value, error) {
	const day = len("2026-03-14")
	if kind == record.Date && len(cell) > day && (cell[day:] == "Z" || len(cell[day:]) == len("+01:00") && strings.ContainsRune("+-", rune(cell[day]))) {
		if _, err := strftime.ParseISO(cell[:day]+"T00:00:00"+cell[day:], record.Timestamp); err == nil {
			cell = cell[:day]
		}
	}
	return strftime.ParseISO(cell, kind)
}

func (f *Field) timeFlaw(err error) *Flaw {
	expected := "ISO 8601"
	if f.formats != nil {
		expected = strings.Join(f.Def.Format, " or ")
	}
	switch {
	case errors.Is(err, strftime.ErrNotDate):
		return &Flaw{err.Error(), "make the field's `type` timestamp"}
	case errors.Is(err, strftime.ErrMismatch):
		return &Flaw{
			fmt.Sprintf("is not a %s written as %s", f.Type.Kind, expected),
			"correct it, or set the field's `format` to the file's, such as " + exampleFormats[f.Type.Kind],
		}
	}
	return &Flaw{fmt.Sprintf("%v, read as %s", err, expected), "correct it, or the field's `format`"}
}

var exampleFormats = map[record.Kind]string{
	record.Date: `"%m/%d/%Y" or "%d.%m.%Y"`, record.Time: `"%I:%M %p"`, record.Timestamp: `"%m/%d/%Y %H:%M"`,
}

// place gives a timestamp without a zone the field's. Around a change of the
// clocks there may be no such moment, or two.
func (f *Field) place(v record.Value) (record.Value, *Flaw) {
	if _, zoned := v.Offset(); zoned {
		return v, nil
	}
	offsetAt := func(t time.Time) int { _, offset := t.In(f.zone).Zone(); return offset }
	before, after := offsetAt(v.Wall().Add(-24*time.Hour)), offsetAt(v.Wall().Add(24*time.Hour))
	var placed record.Value
	for _, offset := range slices.Compact([]int{before, after}) {
		switch candidate := v.WithOffset(offset); {
		case offsetAt(candidate.Instant()) != offset:
		case !placed.IsNull() && !record.Equal(placed, candidate):
			return record.Value{}, &Flaw{"comes twice in " + f.Def.Zone + ", as the clocks go back", "write it with its offset, by %z in the field's `format`"}
		default:
			placed = candidate
		}
	}
	if placed.IsNull() {
		return placed, &Flaw{"never comes in " + f.Def.Zone + ", as the clocks go forward", "correct it, or the field's `zone`"}
	}
	return placed, nil
}

// FitTime converts between dates and timestamps, and into the field's zone.
func (f *Field) FitTime(v record.Value) (record.Value, *Flaw) {
	if v.Kind() != f.Type.Kind {
		converted, _ := record.FromWall(f.Type.Kind, v.Wall())
		if !record.Equal(converted, v) {
			return record.Value{}, f.timeFlaw(strftime.ErrNotDate)
		}
		v = converted
	}
	if f.zone == nil {
		return v, nil
	}
	v, flaw := f.place(v)
	if flaw != nil {
		return v, flaw
	}
	local := v.Instant().In(f.zone)
	if _, ok := record.FromWall(record.Date, local); !ok {
		return record.Value{}, &Flaw{"is outside the years 1 to 9999 in " + f.Def.Zone, "remove the field's `zone`"}
	}
	return record.NewInstant(local), nil
}

// appendTime writes by the first format, unless that would lose something.
func (f *Field) appendTime(dst []byte, v record.Value) ([]byte, *Flaw) {
	format := f.formats[0]
	_, zoned := v.Offset()
	switch {
	case format.HasZone() && !zoned:
		return dst, &Flaw{"has no zone, which the format " + format.String() + " needs", "say which it is in with the field's `zone`"}
	case !format.HasZone() && f.zone != nil:
		v, _ = record.FromWall(record.Timestamp, v.Wall())
		if _, flaw := f.place(v); flaw != nil {
			return dst, flaw
		}
	}
	switch lost := format.Drops(v); lost {
	case "":
	case "zone":
		return dst, &Flaw{"would lose its zone in the format " + format.String(), "add %z to the field's `format`, or set its `zone`"}
	default:
		return dst, &Flaw{"would lose its " + lost + " in the format " + format.String(), "change the field's `format`, or the value in the mapping"}
	}
	dst, err := format.Append(dst, v)
	if err != nil {
		return dst, &Flaw{err.Error(), "change the field's `format`"}
	}
	return dst, nil
}
