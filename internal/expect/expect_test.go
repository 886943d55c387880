package expect

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chute/chute/definition"
)

func resolved(t testing.TB, r Rule) *Rule {
	t.Helper()
	if err := r.Resolve(); err != nil {
		t.Fatal(err)
	}
	return &r
}

func at(text string) time.Time {
	moment, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return moment
}

func TestDeadlines(t *testing.T) {
	const newYork = "America/New_York"
	for name, test := range map[string]struct {
		rule  Rule
		after string
		want  []string // in UTC
	}{
		"weekends and holidays have none": {
			Rule{By: "0 6 * * 1-5", Zone: newYork, Except: []string{"2027-01-18"}}, "2027-01-15 10:59", []string{"2027-01-15 11:00", "2027-01-19 11:00"},
		},
		"a holiday is a day of the zone": {
			Rule{By: "0 23 * * *", Zone: newYork, Except: []string{"12-25"}}, "2027-12-24 12:00", []string{"2027-12-25 04:00", "2027-12-27 04:00"},
		},
		"the hour follows daylight saving": {
			Rule{By: "0 6 * * *", Zone: newYork}, "2027-03-13 00:00", []string{"2027-03-13 11:00", "2027-03-14 10:00"},
		},
		"a time that is jumped over falls at the jump": {
			Rule{By: "30 2 * * *", Zone: newYork}, "2027-03-13 12:00", []string{"2027-03-14 07:00", "2027-03-15 06:30"},
		},
		"a time that is shown twice counts once": {
			Rule{By: "30 1 * * *", Zone: newYork}, "2027-11-06 12:00", []string{"2027-11-07 05:30", "2027-11-08 06:30"},
		},
		"a midnight that is jumped over": {
			Rule{By: "0 0 * * *", Zone: "America/Havana"}, "2027-03-13 12:00", []string{"2027-03-14 05:00", "2027-03-15 04:00"},
		},
		"the rules go on past the zone's table": {
			Rule{By: "30 2 * * *", Zone: "Europe/Berlin"}, "2040-12-30 12:00", []string{"2040-12-31 01:30", "2041-01-01 01:30"},
		},
		"the default zone is UTC": {Rule{By: "0 6 29 2 *"}, "2027-01-01 00:00", []string{"2028-02-29 06:00"}},
	} {
		rule, moment := resolved(t, test.rule), at(test.after)
		for _, want := range test.want {
			if moment = rule.Next(moment); !moment.Equal(at(want)) {
				t.Errorf("%s: got %s, want %s", name, moment.UTC(), want)
			}
		}
	}
}

func TestEachDayHasOneDeadlineInAnyZone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, zone := range []string{"America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu", "Pacific/Kiritimati", "Africa/Casablanca"} {
		for hour := range 5 {
			rule := resolved(t, Rule{By: fmt.Sprintf("%d %d * * *", random.IntN(60), hour), Zone: zone})
			for last := rule.Next(at("2027-01-01 00:00")); last.Year() == 2027; {
				next := rule.Next(last)
				if want := time.Date(last.Year(), last.Month(), last.Day()+1, 12, 0, 0, 0, time.UTC); next.YearDay() != want.YearDay() {
					t.Fatalf("%s: %s is followed by %s", rule, last, next)
				}
				between := last.Add(time.Duration(random.Int64N(int64(next.Sub(last)))))
				if !rule.Next(between).Equal(next) || !rule.previous(between).Equal(last) {
					t.Fatalf("%s: %s is between %s and %s", rule, between, rule.previous(between), rule.Next(between))
				}
				last = next
			}
		}
	}
}

func TestMistakes(t *testing.T) {
	for want, rule := range map[string]Rule{
		"by: is needed":                {},
		`"06:00" is not a schedule`:    {By: "06:00"},
		`"@every 1h" is not a`:         {By: "@every 1h"},
		"goes in the key zone":         {By: "TZ=UTC 0 6 * * *"},
		"no day that exists":           {By: "0 6 30 2 *"},
		`"New York" is not a time`:     {By: "0 6 * * *", Zone: "New York"},
		`"Local" is not a time`:        {By: "0 6 * * *", Zone: "Local"},
		`"2027-02-30" is not a day`:    {By: "0 6 * * *", Except: []string{"2027-02-30"}},
		`"1/18/2027" is not a day`:     {By: "0 6 * * *", Except: []string{"1/18/2027"}},
		`match: "[a" is not a pattern`: {By: "0 6 * * *", Match: "[a"},
		"leave the key out":            {By: "0 6 * * *", Partner: "*"},
	} {
		if err := rule.Resolve(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzRule(f *testing.F) {
	f.Add("0 6 * * 1-5", "Europe/Paris", "12-25", "pay_*.{csv,txt}", "PAY_1.csv")
	f.Add("*/5 * * * * *", "", "2027-01-18", `a\*[bc]?`, "a*bz")
	f.Fuzz(func(t *testing.T, by, zone, except, match, name string) {
		rule, now := Rule{By: by, Zone: zone, Except: []string{except}, Match: match}, at("2027-03-14 06:59")
		if rule.Resolve() != nil {
			return
		}
		if next := rule.Next(now); !next.IsZero() && !next.After(now) || rule.Begin(now).Judged.After(now) {
			t.Errorf("after %s comes %s", now, next)
		}
		if rule.Matches(name) && !strings.Contains(strings.ToLower(name), strings.ToLower(rule.NamePart())) {
			t.Errorf("%q lacks %q", name, rule.NamePart())
		}
	})
}

// story judges a daily 06:00 deadline from the 4th at noon until the 8th at noon, looking at each step.
func story(t *testing.T, within, step time.Duration, taken ...string) (told []string) {
	rule := resolved(t, Rule{By: "0 6 * * *", Within: definition.Duration(within)})
	now, end := at("2027-01-04 12:00"), at("2027-01-08 12:00")
	arrivals := func(after, until time.Time) (Arrival, bool, error) {
		for _, text := range slices.Backward(taken) {
			if moment := at("2027-01-" + text); moment.After(after) && !moment.After(until) && !moment.After(now) {
				return Arrival{Taken: moment}, true, nil
			}
		}
		return Arrival{}, false, nil
	}
	for standing := rule.Begin(now); now.Before(end); {
		now = now.Add(step)
		var verdicts []Verdict
		standing, verdicts, _ = rule.Judge(standing, now, arrivals)
		for _, v := range verdicts {
			told = append(told, fmt.Sprintf("%s %d/%d", map[Outcome]string{Missing: "missing", Came: "came", Skipped: "skipped"}[v.Outcome], v.Judged.Day(), v.Missed))
		}
	}
	return told
}

func TestWhichFilesCount(t *testing.T) {
	const often, downThroughout = 10 * time.Minute, 96 * time.Hour
	for name, test := range map[string]struct{ got, want []string }{
		"all in time, one at the very deadline": {story(t, 0, often, "04 07:00", "06 06:00", "06 17:00", "08 05:59"), nil},
		"a late file is not also the next day's": {
			story(t, 0, often, "05 07:00", "07 05:00", "08 05:00"), []string{"missing 5/1", "came 5/1", "missing 6/1", "skipped 6/1"},
		},
		"a day without a file does not make all later ones late": {
			story(t, 0, often, "06 05:00", "07 05:00", "08 05:00"), []string{"missing 5/1", "skipped 5/1"},
		},
		"nor, with within, for a partner that sends the evening before": {
			story(t, 14*time.Hour, often, "05 17:00", "06 17:00", "07 17:00"), []string{"missing 5/1", "skipped 5/1"},
		},
		"within keeps a correction from counting for the next day": {
			story(t, 6*time.Hour, often, "05 05:00", "05 09:00", "07 05:00", "08 05:00"), []string{"missing 6/1", "skipped 6/1"},
		},
		"each missed deadline is told once":                   {story(t, 0, often, "05 05:00"), []string{"missing 6/1", "missing 7/2", "missing 8/3"}},
		"those missed while chute was down are told together": {story(t, 0, downThroughout, "05 05:00"), []string{"missing 8/3"}},
		"even if the file is there by then":                   {story(t, 0, downThroughout, "08 12:00"), []string{"missing 8/4", "came 8/4"}},
	} {
		if !slices.Equal(test.got, test.want) {
			t.Errorf("%s: got %q, want %q", name, test.got, test.want)
		}
	}
}
