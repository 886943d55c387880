package strftime

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/chute/chute/record"
)

const date, clock, stamp = record.Date, record.Time, record.Timestamp

func compile(t testing.TB, format string) *Format {
	t.Helper()
	f, err := Compile(format)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestParse(t *testing.T) {
	for _, c := range []struct {
		format, text string // with no format, ISO 8601
		kind         record.Kind
		want         any
	}{
		{"%m/%d/%Y", "03/14/2026", date, "2026-03-14"},
		{"%m/%d/%Y", "3/4/2026", date, "2026-03-04"},
		{"%m/%d/%Y", "02/29/2024", date, "2024-02-29"},
		{"%m/%d/%Y", "02/30/2026", date, errCalendar},
		{"%m/%d/%Y", "02/29/2100", date, errCalendar},
		{"%m/%d/%Y", "14/03/2026", date, errCalendar},
		{"%m/%d/%Y", "03/14/26", date, ErrMismatch},
		{"%m/%d/%Y", "03/14/0000", date, errCalendar},
		{"%m/%d/%y", "03/14/2026", date, ErrMismatch},
		{"%Y%m%d", "2026314", date, ErrMismatch},
		{"%d%m%Y", "4071996", date, ErrMismatch},
		{"%D", "01/02/68", date, "2068-01-02"},
		{"%D", "01/02/69", date, "1969-01-02"},
		{"%Y%j", "2024366", date, "2024-12-31"},
		{"%Y%j", "2025366", date, errCalendar},
		{"%Y%j", "2025000", date, errCalendar},
		{"%d%b%Y", "4MAR2026", date, "2026-03-04"},
		{"%a, %e %b %Y", "Wed,  4 March 2026", date, "2026-03-04"},
		{"%a %F", "Thu 2026-03-04", date, errCalendar},
		{"%m/%y", "03/26", date, "2026-03-01"},
		{"%F %R", "2026-03-14 00:00", date, "2026-03-14"},
		{"%F %R", "2026-03-14 00:01", date, ErrNotDate},
		{"%I:%M %p", "12:05 am", clock, "00:05:00"},
		{"%I:%M %p", "12:05 PM", clock, "12:05:00"},
		{"%I:%M %p", "13:05 PM", clock, errClock},
		{"%H:%M %p", "1:05 PM", clock, errClock},
		{"%T", "24:00:00", clock, errClock},
		{"%F %T.%f", "2022-06-10 19:27:53.120000", stamp, "2022-06-10T19:27:53.12"},
		{"%F %T.%f", "2022-06-10 19:27:53.1234567891", stamp, ErrMismatch},
		{"%F %T%z", "2026-03-14 10:00:00-0530", stamp, "2026-03-14T10:00:00-05:30"},
		{"%s", "1773482400", stamp, "2026-03-14T10:00:00Z"},
		{"%s", "1773482400000", stamp, ErrMismatch},
		{"", "2026-03-14", date, "2026-03-14"},
		{"", "20260314", date, "2026-03-14"},
		{"", "2026-0314", date, ErrMismatch},
		{"", "2026-02-30", date, errCalendar},
		{"", "2026-03-14 00:00:00", date, "2026-03-14"},
		{"", "2026-03-14T00:00:00+01:00", date, ErrNotDate},
		{"", "2026-03-14", stamp, "2026-03-14T00:00:00"},
		{"", "2026-03-14 10:00", stamp, "2026-03-14T10:00:00"},
		{"", "20260314T100005Z", stamp, "2026-03-14T10:00:05Z"},
		{"", "2026-03-14T10:00:05,5+02", stamp, "2026-03-14T10:00:05.5+02:00"},
		{"", "2026-03-14T10:00:05+25:00", stamp, ErrMismatch},
		{"", "4:14:00", clock, "04:14:00"},
		{"", "10:00:00Z", clock, ErrMismatch},
		{"", "", stamp, ErrMismatch},
	} {
		parse := ParseISO
		if c.format != "" {
			parse = compile(t, c.format).Parse
		}
		v, err := parse(c.text, c.kind)
		if want, fails := c.want.(error); fails && !errors.Is(err, want) || !fails && (v.String() != c.want || v.Kind() != c.kind) {
			t.Errorf("%q by %q is %v, %v; want %v", c.text, c.format, v, err, c.want)
		}
	}
}

func TestMistakenFormats(t *testing.T) {
	for format, want := range map[string]string{
		"yyyy-MM-dd": "no directive", "%Y-%q": `"%q" is not`, "%Y%": `"%" is not`, "%F %Z": "%z",
		"%Y-%M-%d": "no month", "%m/%d": "no year", "%F %I:%M": "%p", "%T": "no date", "%F %H:%m:%S": "%H:%M:%S",
	} {
		f, err := Compile(format)
		if err == nil {
			err = f.Reads(stamp)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v; want %q", format, err, want)
		}
	}
}

func TestAppendAgreesWithPackageTime(t *testing.T) {
	f := compile(t, "%Y %y %m %-m %b %B %d %-d %e %j %a %A %H %I %-I %p %M %S.%f .%3f .%9f %z %:z %%")
	const layout = "2006 06 01 1 Jan January 02 2 _2 002 Mon Monday 15 03 3 PM 04 05.000000 .000 .000000000 -0700 -07:00 %"
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		at := time.Unix(random.Int64N(2e11)-6e10, random.Int64N(1e9)).In(time.FixedZone("", (random.IntN(96)-48)*900))
		if got, err := f.Append(nil, record.NewInstant(at)); err != nil || string(got) != at.Format(layout) {
			t.Fatalf("got %s, %v; want %s", got, err, at.Format(layout))
		}
	}
}

func TestAppendNeedsTheFormatsParts(t *testing.T) {
	noon, _ := record.NewTime(12, 0, 0, 0)
	for format, want := range map[string]error{"%F": errHasNoDate, "%T%z": errHasNoZone, "%T": nil} {
		if _, err := compile(t, format).Append(nil, noon); !errors.Is(err, want) {
			t.Errorf("%q: %v; want %v", format, err, want)
		}
	}
}

func TestDropsSaysWhetherTextReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	maybe := func(n int) int { return random.IntN(n) * random.IntN(2) * random.IntN(2) }
	for _, format := range []string{"%F", "%y%j", "%Y", "%m/%y", "%F %H", "%D %I:%M %p", "%F %T", "%F %T.%3f", "%Y%m%d%H%M%S%f"} {
		f := compile(t, format)
		for range 2000 {
			at := time.Date(1950+random.IntN(130), time.Month(1+maybe(12)), 1+maybe(28), maybe(24), maybe(60), maybe(60), maybe(4)*5e5, time.UTC)
			v, _ := record.FromWall(stamp, at)
			text, _ := f.Append(nil, v)
			back, err := f.Parse(string(text), stamp)
			if err != nil || record.Equal(back, v) != (f.Drops(v) == "") {
				t.Fatalf("%v by %q reads back as %v, %v, yet drops %q", v, format, back, err, f.Drops(v))
			}
		}
	}
}

func TestNothingIsAllocated(t *testing.T) {
	f, buffer := compile(t, "%d %b %Y %T%z"), make([]byte, 0, 64)
	if n := testing.AllocsPerRun(10, func() {
		v, _ := f.Parse("14 Mar 2026 10:00:00+0100", stamp)
		_, _ = f.Append(buffer, v)
		_, _ = ParseISO("2026-02-30", date)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("%m/%d/%Y", "3/4/2026")
	f.Add("%FT%T.%f%:z", "2026-03-14T10:00:00.5+01:00")
	f.Fuzz(func(t *testing.T, format, text string) {
		v, err := ParseISO(text, stamp)
		if compiled, mistake := Compile(format); mistake == nil && err != nil {
			if v, err = compiled.Parse(text, stamp); err == nil {
				_, _ = compiled.Append(nil, v)
			}
		}
		if back, _ := ParseISO(v.String(), stamp); err == nil && !record.Equal(back, v) {
			t.Errorf("%v reads back as %v", v, back)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	f := compile(b, "%m/%d/%Y")
	for b.Loop() {
		_, _ = f.Parse("03/14/2026", date)
	}
}

func TestAGridReadsAsTheStepsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, format := range []string{"%F", "%m/%d/%Y", "%Y%m%d", "%e.%-m.%Y", "%FT%T", "%d.%m.%Y um %Hh", "%Y%m%d%H%M", "%d1%m2%Y"} {
		f := compile(t, format)
		for range 2000 {
			text, _ := f.Append(nil, record.NewInstant(time.Unix(random.Int64N(4e9), 0)))
			if random.IntN(2) == 0 {
				text[random.IntN(len(text))] = "0123456789 -:x"[random.IntN(14)]
			}
			for _, kind := range []record.Kind{date, clock, stamp} {
				got, gotErr := f.Parse(string(text), kind)
				if want, err := f.parseSteps(string(text), kind); got != want || !errors.Is(gotErr, err) {
					t.Fatalf("%q by %q is the %s %v, %v; want %v, %v", text, format, kind, got, gotErr, want, err)
				}
			}
		}
	}
}
