package console

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chute/chute/internal/ledger"
)

// chart is stacked bars. Its lengths are percentages, so the page needs no script to fit it.
type chart struct {
	Noun, Span string
	Total      int64
	Top, Half  string // of the scale
	Bars       []bar
}

type bar struct {
	X, Width, Middle string
	Summary, Link    string
	Label            string // on the axis; most have none
	Blocks           []block
}

type block struct {
	State     ledger.State
	Y, Height string
}

// stacked is from the bottom up.
var stacked = []ledger.State{ledger.Done, ledger.Duplicate, ledger.Dismissed, ledger.Held, ledger.Failed}

func newChart(noun string, s span, periods []ledger.Period, counts func(ledger.Period) map[ledger.State]int64) chart {
	c := chart{Span: s.name}
	var most int64
	for _, period := range periods {
		var sum int64
		for _, n := range counts(period) {
			sum += n
		}
		c.Total, most = c.Total+sum, max(most, sum)
	}
	top, pitch, labelEvery := scaleFor(most), 100/float64(len(periods)), (len(periods)+4)/5
	c.Noun, c.Top, c.Half = plural(c.Total, noun), brief(top), brief(top/2)
	for i, period := range periods {
		start, left := period.Start.Local(), float64(i)*pitch
		b := bar{
			X: percent(left + pitch*0.15), Width: percent(pitch * 0.7), Middle: percent(left + pitch/2),
			Link: address("/runs", "since", start.Format(minuteLayout), "until", start.Add(s.step).Format(minuteLayout)),
		}
		if b.Summary, b.Label = s.describe(start); i%labelEvery != labelEvery/2 {
			b.Label = ""
		}
		y := 100.0
		for _, state := range stacked {
			if n := counts(period)[state]; n > 0 {
				height := max(100*float64(n)/float64(top), 1.5) // one failure among thousands still shows
				y -= height
				b.Blocks = append(b.Blocks, block{state, percent(y), percent(height)})
				b.Summary += fmt.Sprintf("\n%s: %s", state, count(n, noun))
			}
		}
		c.Bars = append(c.Bars, b)
	}
	return c
}

const minuteLayout = "2006-01-02T15:04"

// describe names a period in full, and for the axis.
func (s span) describe(start time.Time) (long, short string) {
	switch s.step {
	case day:
		noon := start.Add(day / 2) // before a change of the clocks, days began an hour off
		return noon.Format("Mon 2 Jan"), noon.Format("2 Jan")
	case time.Hour:
		return start.Format("Mon 2 Jan, 15:04"), start.Format("15:04")
	}
	return start.Format("Mon 2 Jan, 15:04"), start.Format("Mon 2")
}

// scaleFor is the least round number, with a round half, that holds most.
func scaleFor(most int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, digit := range []int64{2, 4, 6, 8, 10} {
			if digit*power >= most {
				return digit * power
			}
		}
	}
}

func brief(n int64) string {
	return strings.ReplaceAll(humanize.SIWithDigits(float64(n), 1, ""), " ", "")
}

func percent(p float64) string { return fmt.Sprintf("%.2f%%", p) }
