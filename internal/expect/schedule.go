// Package expect says when a file is due, and judges whether it came in time.
package expect

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a zone means the same on a machine without a zone database

	"github.com/bmatcuk/doublestar/v4"
	"github.com/robfig/cron/v3"

	"github.com/chute/chute/definition"
)

// Rule is an item of a flow's `expect`.
type Rule struct {
	Partner string              `yaml:"partner"` // whose file; by default anyone's
	Match   string              `yaml:"match"`   // a pattern for the file's name
	By      string              `yaml:"by"`      // the deadlines, as in cron: minute, hour, day, month and weekday
	Zone    string              `yaml:"zone"`    // like America/New_York; by default UTC
	Except  []string            `yaml:"except"`  // days without a deadline, like 2027-01-18, or 12-25 for every year
	Within  definition.Duration `yaml:"within"`  // how early a file may come; by default any time after the deadline before

	cron     cron.Schedule // of wall-clock times, as if they were UTC
	zone     *time.Location
	holidays map[string]bool
}

const yearly = "01-02"

var parser = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)

// Resolve checks the rule, and makes it ready for use.
func (r *Rule) Resolve() error {
	r.Partner, r.Zone = strings.TrimSpace(r.Partner), cmp.Or(r.Zone, "UTC")
	errs := []error{definition.At(r.resolveBy(), "by"), definition.At(r.resolveZone(), "zone"), definition.At(r.resolveExcept(), "except")}
	if !doublestar.ValidatePattern(r.Match) {
		errs = append(errs, definition.At(fmt.Errorf(`%q is not a pattern; close each [ and {, or put \ before it`, r.Match), "match"))
	}
	if r.Partner == "*" {
		errs = append(errs, definition.At(errors.New("* is no partner; leave the key out to expect anyone's file"), "partner"))
	}
	return errors.Join(errs...)
}

func (r *Rule) resolveBy() (err error) {
	const form = `write the minute, hour, day, month and weekday, like "0 6 * * 1-5" for 06:00 on Monday to Friday`
	switch r.By = strings.Join(strings.Fields(r.By), " "); {
	case r.By == "":
		return errors.New("is needed; " + form)
	case strings.Contains(r.By, "="):
		return errors.New("the time zone goes in the key zone")
	}
	if r.cron, err = parser.Parse("TZ=UTC " + r.By); err != nil {
		return fmt.Errorf("%q is not a schedule (%w); %s", r.By, err, form)
	}
	if r.cron.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() { // a leap year
		return fmt.Errorf("%q names no day that exists", r.By)
	}
	return nil
}

func (r *Rule) resolveZone() (err error) {
	// Daemons on several machines must agree.
	if r.zone, err = time.LoadLocation(r.Zone); err != nil || r.Zone == "Local" {
		return fmt.Errorf("%q is not a time zone; name one like America/New_York or UTC", r.Zone)
	}
	return nil
}

func (r *Rule) resolveExcept() error {
	r.holidays = map[string]bool{}
	for _, day := range r.Except {
		_, once := time.Parse(time.DateOnly, day)
		if _, always := time.Parse(yearly, day); once != nil && always != nil {
			return fmt.Errorf("%q is not a day; write one like 2027-01-18, or 12-25 for every year", day)
		}
		r.holidays[day] = true
	}
	return nil
}

// Next returns the first deadline after a moment, or zero if there is none for years.
func (r *Rule) Next(after time.Time) time.Time {
	wall := r.wall(after)
	for horizon := wall.AddDate(10, 0, 0); ; {
		if wall = r.cron.Next(wall); wall.IsZero() || wall.After(horizon) {
			return time.Time{}
		}
		if r.holidays[wall.Format(time.DateOnly)] || r.holidays[wall.Format(yearly)] {
			wall = wall.Truncate(24 * time.Hour).Add(24*time.Hour - time.Second)
		} else if deadline := r.reaches(wall); deadline.After(after) {
			return deadline
		}
	}
}

// reaches returns the first moment at which the zone's clocks show a time or a
// later one. The library would skip a time that the clocks jump over, and
// give one that they show twice two deadlines.
func (r *Rule) reaches(wall time.Time) time.Time {
	before, after := wall.Add(-r.offset(wall.Add(-24*time.Hour))), wall.Add(-r.offset(wall.Add(24*time.Hour)))
	if r.wall(before).Equal(wall) {
		return before.In(r.zone)
	}
	for r.wall(after).Before(wall) {
		after = after.Add(time.Second)
	}
	return after.In(r.zone)
}

func (r *Rule) offset(moment time.Time) time.Duration {
	_, seconds := moment.In(r.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// wall is what the zone's clocks show at a moment, as if it were UTC.
func (r *Rule) wall(moment time.Time) time.Time { return moment.UTC().Add(r.offset(moment)) }

// previous returns the last deadline up to a moment, or the moment a year before if there is none since.
func (r *Rule) previous(now time.Time) time.Time {
	const year = 366 * 24 * time.Hour
	for back := time.Second; back < 2*year; back *= 2 {
		var last time.Time
		for next := r.Next(now.Add(-back)); !next.IsZero() && !next.After(now); next = r.Next(next) {
			last = next
		}
		if !last.IsZero() {
			return last
		}
	}
	return now.Add(-year)
}

// Matches reports whether a file's name is one that the rule waits for.
func (r *Rule) Matches(name string) bool {
	return r.Match == "" || doublestar.MatchUnvalidated(strings.ToLower(r.Match), strings.ToLower(name))
}

var notPlain = regexp.MustCompile(`[\\\[{].*|[*?]`)

// NamePart is a text that every matching name has in it, for narrowing a search. It can be empty.
func (r *Rule) NamePart() string {
	return slices.MaxFunc(notPlain.Split(r.Match, -1), func(a, b string) int { return len(a) - len(b) })
}

// String tells the rules of one flow apart. Holidays and `within` can change without making it another rule.
func (r *Rule) String() string {
	return fmt.Sprintf("%s by %s %s", cmp.Or(strings.TrimSpace(r.Partner+" "+r.Match), "any file"), r.By, r.Zone)
}

// Show writes a moment by the rule's clocks.
func (r *Rule) Show(moment time.Time) string {
	if moment.Second() != 0 {
		return moment.In(r.zone).Format("Mon 2006-01-02 15:04:05 MST")
	}
	return moment.In(r.zone).Format("Mon 2006-01-02 15:04 MST")
}
