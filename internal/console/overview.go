package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/ledger"
)

const (
	overviewRuns   = 6
	overviewAlerts = 8
)

type overviewView struct {
	trouble
	AlertPage window          `json:"alerts_page"`
	Failed    []listedRun     `json:"failed"`
	Held      []listedRun     `json:"held"`
	Latest    []listedRun     `json:"latest"`
	Span      string          `json:"span"`
	Activity  []ledger.Period `json:"activity"`
}

func (overviewView) title() string { return "Overview" }

// span is a stretch of time up to now, in periods.
type span struct {
	name    string
	step    time.Duration
	periods int
}

const day = 24 * time.Hour

var spans = map[string]span{"24h": {"24 hours", time.Hour, 24}, "7d": {"7 days", 6 * time.Hour, 28}, "30d": {"30 days", day, 30}, "90d": {"90 days", day, 90}}

// start counts back from the period that now is in. Periods begin at midnight.
func (s span) start(now time.Time) time.Time {
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	return midnight.Add(now.Sub(midnight).Truncate(s.step) - time.Duration(s.periods-1)*s.step)
}

// trouble is what every page counts in its margin.
type trouble struct {
	Tally  map[ledger.State]int64 `json:"runs"`
	Alerts []ledger.Alert         `json:"alerts"`
}

func (v *visit) findTrouble() (t trouble, err error) {
	if v.trouble != nil {
		return *v.trouble, nil
	}
	if t.Tally, err = v.DB.Ledger.Tally(v.ctx); err != nil {
		return t, err
	}
	alerts, err := v.DB.Ledger.OpenAlerts(v.ctx)
	t.Alerts, v.trouble = append([]ledger.Alert{}, alerts...), &t
	return t, err
}

func (v *visit) overview() (_ view, err error) {
	o := overviewView{Span: cmp.Or(v.query("span"), "24h")}
	s, ok := spans[o.Span]
	if !ok {
		return nil, refuse(http.StatusBadRequest, definition.Unknown("span", o.Span, slices.Sorted(maps.Keys(spans))))
	}
	if o.trouble, err = v.findTrouble(); err != nil {
		return nil, err
	}
	// There can be one for each queue, and they must not crowd out the others.
	slices.SortStableFunc(o.Alerts, func(a, b ledger.Alert) int { return cmp.Compare(urgency(b), urgency(a)) })
	if o.AlertPage, err = cut(v, &o.Alerts, "skip_alerts", overviewAlerts); err != nil {
		return nil, err
	}
	for state, into := range map[ledger.State]*[]listedRun{ledger.Failed: &o.Failed, ledger.Held: &o.Held, "": &o.Latest} {
		if *into, err = v.listRuns(ledger.Filter{State: state}, newest, overviewRuns); err != nil {
			return nil, err
		}
	}
	o.Activity, err = v.DB.Ledger.Activity(v.ctx, s.start(time.Now()), s.step)
	return o, err
}

func urgency(alert ledger.Alert) int {
	if alert.Kind == ledger.AlertUnread {
		return 0
	}
	return 1
}

// Count is how many runs are in a state.
func (o overviewView) Count(state ledger.State) int64 { return o.Tally[state] }

// Spans lists the choices. A longer one has more periods.
func (overviewView) Spans() []string {
	return slices.SortedFunc(maps.Keys(spans), func(a, b string) int { return cmp.Compare(spans[a].periods, spans[b].periods) })
}

// Charts draws the activity.
func (o overviewView) Charts() []chart {
	return []chart{
		newChart("file", spans[o.Span], o.Activity, func(p ledger.Period) map[ledger.State]int64 { return p.Files }),
		newChart("record", spans[o.Span], o.Activity, func(p ledger.Period) map[ledger.State]int64 { return p.Records }),
	}
}

var alertHeadings = map[ledger.AlertKind]string{
	ledger.AlertLate: "Late", ledger.AlertUnread: "Unread", ledger.AlertSpace: "Low space",
	ledger.AlertNATS: "Unreachable", ledger.AlertSource: "Unreachable", ledger.AlertDestination: "Unreachable", ledger.AlertWebhook: "Unreachable",
}

// Heading is a word for a kind of alert.
func (overviewView) Heading(kind ledger.AlertKind) string {
	return cmp.Or(alertHeadings[kind], "Stalled")
}
