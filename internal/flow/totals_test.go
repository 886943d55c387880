package flow

import (
	"fmt"
	"strings"
	"testing"
)

func TestTotalsAreOfWhatWasReadAndOfWhatWasWritten(t *testing.T) {
	var rows strings.Builder
	for n := 1; n <= 100_000; n++ {
		fmt.Fprintf(&rows, "a,%d\n", n)
	}
	for _, c := range []struct{ mapping, totals, rows, want string }{
		{"odd", "n", rows.String(), "map[n:{5000050000 2500000000}]"},
		{"odd", "n", "a,2\na,\n", "map[n:{2 0}]"},
		{"late", "n", "a,8\na,3\n", "map[n:{11 5.5}]"},
		{"invert", "m n", "a,-16\n", "map[m:{ -1.5} n:{-16 -0.75}]"},
		{"swap", "n", "a,7\n", "map[n:{7 }]"},
		{"", "n", "a,9223372036854775807\na,1\n", "map[n:{9223372036854775808 9223372036854775808}]"},
	} {
		f := newFlow(t, Spec{Totals: strings.Fields(c.totals)})
		partner := prepare(t, f, Job{}, c.rows, route("a", "main", "mapping", c.mapping)).Partners[0]
		if partner.Hold != "" {
			t.Fatal(partner.Hold)
		}
		if got := fmt.Sprint(partner.Deliveries[0].Totals()); got != c.want {
			t.Errorf("mapping %q gives %s, want %s", c.mapping, got, c.want)
		}
	}
}

func TestTotalsThatCanNotBeMadeAreRefused(t *testing.T) {
	for name, want := range map[string]string{"partner": "partner is not a number", "m": `field "m"`} {
		hold := prepare(t, newFlow(t, Spec{Totals: []string{name}}), Job{}, "a,1\n", route("a", "main")).Partners[0].Hold
		if !strings.Contains(hold, want) {
			t.Errorf("the total of %s gives the hold %q", name, hold)
		}
	}
	if err := newFlow(t, Spec{Totals: []string{"n", "amuont"}}).Check(false); err == nil || !strings.Contains(err.Error(), "amuont") {
		t.Errorf("a misspelt total gives %v", err)
	}
}
