package console

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

func TestNothingIsLoadedFromOutside(t *testing.T) {
	outside := regexp.MustCompile(`(?:https?:|["'(])//[\w.]+`)
	files, _ := fs.Glob(web, "web/*/*")
	for _, file := range files {
		content, _ := web.ReadFile(file)
		for _, found := range outside.FindAllString(string(content), -1) {
			if found != "http://www.w3.org" { // SVG's namespace
				t.Errorf("%s names %s", file, found)
			}
		}
	}
	if len(files) == 0 {
		t.Error("nothing is embedded")
	}
}

func TestAChartShowsOneFailureAmongThousands(t *testing.T) {
	start := time.Date(2026, 3, 14, 9, 0, 0, 0, time.Local)
	c := newChart("file", spans["24h"], []ledger.Period{
		{Start: start, Files: map[ledger.State]int64{ledger.Done: 3000, ledger.Failed: 1}}, {Start: start.Add(time.Hour)},
	}, func(p ledger.Period) map[ledger.State]int64 { return p.Files })
	got := fmt.Sprintln(c.Total, c.Top, c.Half, c.Bars[0].Blocks, c.Bars[1].Blocks, c.Bars[0].Link)
	if want := "3001 4k 2k [{done 25.00% 75.00%} {failed 23.50% 1.50%}] [] /runs?since=2026-03-14T09%3A00&until=2026-03-14T10%3A00\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestASpanEndsWithThePresentPeriod(t *testing.T) {
	now := time.Date(2026, 3, 14, 13, 20, 0, 0, time.FixedZone("India", 5*3600+1800))
	for name, want := range map[string]string{"24h": "2026-03-13T14:00", "7d": "2026-03-07T18:00", "30d": "2026-02-13T00:00"} {
		if got := spans[name].start(now).Format(minuteLayout); got != want {
			t.Errorf("%s starts at %s, want %s", name, got, want)
		}
	}
}

func TestAPartnersValueMakesNoLink(t *testing.T) {
	const id = "01KKJ6Z5M0Q8W3T9X2V4N7R1BC"
	got := fmt.Sprint(phrases("\"`a` " + id + "\" came in run " + id + "; set `b`"))
	if want := "[{\"`a` " + id + "\" came in run   } {  " + id + "} {; set   } { b } {  }]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestTheDiagramShowsWhereARunStopped(t *testing.T) {
	run := func(state ledger.State) ledger.Run { return ledger.Run{State: state, Schema: "s", Records: 2} }
	fault := func(route string) []flow.Fault { return []flow.Fault{{Error: &record.Error{}, Route: route}} }
	waiting := run(ledger.Working)
	waiting.Pending = 1
	for want, view := range map[string]desk.RunView{
		"done failed idle idle idle idle idle idle":  {Run: run(ledger.Failed), Errors: fault("")},
		"done done idle idle idle failed idle idle":  {Run: run(ledger.Failed), Errors: fault("A/main")},
		"done done done held idle idle idle idle":    {Run: run(ledger.Held), Holds: []ledger.Hold{{Kind: ledger.HoldRoute}}},
		"done done idle idle idle idle idle held":    {Run: run(ledger.Held), Holds: []ledger.Hold{{Kind: ledger.HoldOrder}}},
		"done done done done done done done working": {Run: waiting, Deliveries: []desk.DeliveryView{{Delivery: ledger.Delivery{State: ledger.Pending}}}},
	} {
		var states []string
		for _, a := range activitiesOf(view, false) {
			states = append(states, string(a.State))
		}
		if got := strings.Join(states, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
