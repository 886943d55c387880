package formula

import (
	"time"
	_ "time/tzdata" // for machines that have no zones of their own

	"github.com/chute/chute/record"
)

// zoning compiles a call whose second argument names a zone. That must be a
// constant, since loading a zone reads a file.
func zoning(fn func(record.Value, *time.Location) (record.Value, *fault)) builder {
	return func(c *call) term {
		name, ok := c.args[1].constantText()
		if !ok {
			c.args[1].at.refuse(`%s needs a zone's name in quotes, such as "Europe/Zurich"; to choose among zones, write test ? a : b around two calls`, c.name)
		}
		zone, err := time.LoadLocation(name)
		if err != nil || name == "" || name == "Local" {
			c.args[1].at.refuse(`unknown zone %q; use "UTC" or a name from the IANA database, such as "America/New_York"`, name)
		}
		return c.unary(func(_ *Env, v record.Value) (record.Value, *fault) { return fn(v, zone) })
	}
}

func inZone(v record.Value, zone *time.Location) (record.Value, *fault) {
	if _, zoned := v.Offset(); !zoned {
		return null, &fault{value: v, problem: "has no zone", remedy: "say which it is in, with withZone() or the field's `zone`"}
	}
	there := v.Instant().In(zone)
	if there.Year() < 1 || there.Year() > 9999 {
		return null, outsideCalendar
	}
	return record.NewInstant(there), nil
}

func withZone(v record.Value, zone *time.Location) (record.Value, *fault) {
	if _, zoned := v.Offset(); zoned {
		return null, &fault{value: v, problem: "has a zone already", remedy: "use inZone() to see it on another zone's clocks"}
	}
	// The offset is the one of a day before or of a day after. Where clocks change, both or neither fit.
	found := null
	for _, shift := range [...]time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := v.Wall().Add(shift).In(zone).Zone()
		candidate := v.WithOffset(offset)
		if _, actual := candidate.Instant().In(zone).Zone(); actual != offset {
			continue
		}
		if !found.IsNull() && !record.Equal(found, candidate) {
			return null, &fault{value: v, problem: "happens twice in " + zone.String() + ", as its clocks go back", remedy: "have the file give the offset"}
		}
		found = candidate
	}
	if found.IsNull() {
		return null, &fault{value: v, problem: "never happens in " + zone.String() + ", as its clocks go forward", remedy: "correct it, or check the zone"}
	}
	return found, nil
}
