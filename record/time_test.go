package record

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestDatesAgreeWithPackageTime(t *testing.T) {
	for year := -1; year <= 10_001; year++ {
		for month := range 14 {
			for _, day := range []int{0, 1, 28, 29, 30, 31, 32} {
				want := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
				exists := year >= 1 && year <= 9999 && int(want.Month()) == month && want.Day() == day
				got, ok := NewDate(year, month, day)
				if ok != exists || ok && (!got.Wall().Equal(want) || got.String() != want.Format(time.DateOnly)) {
					t.Fatalf("NewDate(%d, %d, %d) = %s, %v", year, month, day, got, ok)
				}
			}
		}
	}
}

func randomInstant(random *rand.Rand) time.Time {
	first, last := time.Date(1, 1, 2, 0, 0, 0, 0, time.UTC).Unix(), time.Date(9999, 12, 30, 0, 0, 0, 0, time.UTC).Unix()
	nanoseconds := []int64{0, 1, 500_000_000, random.Int64N(1e9)}[random.IntN(4)]
	return time.Unix(first+random.Int64N(last-first), nanoseconds).In(time.FixedZone("", (random.IntN(113)-56)*15*60))
}

func TestTimestampsAgreeWithPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 9999))
	layouts := map[Kind]string{Date: time.DateOnly, Time: "15:04:05.999999999", Timestamp: "2006-01-02T15:04:05.999999999"}
	for range 20_000 {
		at, other := randomInstant(random), randomInstant(random)
		v := NewInstant(at)
		_, wantOffset := at.Zone()
		if offset, zoned := v.Offset(); !zoned || offset != wantOffset || !v.Instant().Equal(at) || v.String() != at.Format(time.RFC3339Nano) {
			t.Fatalf("NewInstant(%v) = %s", at, v)
		}
		for kind, layout := range layouts {
			if wall, ok := FromWall(kind, at); !ok || wall.Kind() != kind || wall.String() != at.Format(layout) {
				t.Fatalf("FromWall(%s, %v) = %s, %v", kind, at, wall, ok)
			}
		}
		if random.IntN(2) == 0 {
			other = at.Add(time.Duration(random.IntN(3) - 1)).In(other.Location())
		}
		if order, ok := Compare(v, NewInstant(other)); !ok || order != at.Compare(other) {
			t.Fatalf("Compare(%v, %v) = %d, %v", at, other, order, ok)
		}
	}
}

func TestOddInstantsAreStillWritten(t *testing.T) {
	for want, at := range map[string]time.Time{
		"30828-09-14T00:00:00Z":        time.Date(30828, 9, 14, 0, 0, 0, 0, time.UTC),
		"-0044-03-15T00:00:00Z":        time.Date(-44, 3, 15, 0, 0, 0, 0, time.UTC),
		"1880-01-01T00:00:00-04:56:02": time.Date(1880, 1, 1, 0, 0, 0, 0, time.FixedZone("", -17762)),
	} {
		if got := NewInstant(at).String(); got != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestNewTimeRefusesWhatNoClockShows(t *testing.T) {
	for _, c := range [][4]int{{24, 0, 0, 0}, {0, 60, 0, 0}, {0, 0, 60, 0}, {0, 0, 0, 1e9}, {-1, 0, 0, 0}, {0, 0, 0, -1}} {
		if v, ok := NewTime(c[0], c[1], c[2], c[3]); ok {
			t.Errorf("%v gave %s", c, v)
		}
	}
}
