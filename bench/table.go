package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const unknown = "-"

// row is a contestant's runs. One that has failed shows no figures.
type row struct {
	contestant
	job  job
	runs []measurement
	err  error
}

// skipped is true if a program that the row needs is absent.
func (r *row) skipped() bool { return errors.Is(r.err, exec.ErrNotFound) }

// column makes a cell of r, which is one of table.
type column struct {
	title string
	cell  func(r *row, table []*row) string
}

func rateColumns(unit string, count func(job) int) []column {
	rate := func(r *row, q float64) float64 { return r.rate(count(r.job), q) }
	return []column{
		{unit, func(r *row, _ []*row) string { return figure(rate(r, 0.5)) }},
		{"Slowest to fastest", func(r *row, _ []*row) string {
			if len(r.runs) == 1 {
				return unknown
			}
			return figure(rate(r, 1)) + " to " + figure(rate(r, 0))
		}},
		speedRatio(func(r *row) float64 { return rate(r, 0.5) }), peakColumn, cpuColumn, runsColumn,
	}
}

var (
	delayColumns = []column{
		{"Median", func(r *row, _ []*row) string { return milliseconds(quantile(r.delays(), 0.5)) }},
		{"p99", func(r *row, _ []*row) string { return milliseconds(quantile(r.delays(), 0.99)) }},
		speedRatio(func(r *row) float64 { return 1 / quantile(r.delays(), 0.5).Seconds() }), peakColumn, runsColumn,
	}

	peakColumn = column{"Peak RSS", func(r *row, _ []*row) string { return mebibytes(r.peakBytes()) }}
	cpuColumn  = column{"CPU", func(r *row, _ []*row) string {
		if cpu := quantile(each(r, func(m measurement) time.Duration { return m.cpu }), 0.5); cpu > 0 {
			return seconds(cpu)
		}
		return unknown
	}}
	runsColumn = column{"Runs", func(r *row, _ []*row) string { return strconv.Itoa(len(r.runs)) }}
)

// speedRatio is how many times as fast as a row chute is.
func speedRatio(speed func(*row) float64) column {
	return column{"chute / this", multiple(func(r *row) float64 { return 1 / speed(r) })}
}

// multiple is a row's cost over that of the row that it is compared with.
func multiple(cost func(*row) float64) func(*row, []*row) string {
	return func(r *row, table []*row) string {
		other := table[max(0, slices.IndexFunc(table, func(other *row) bool { return other.name == r.against }))]
		if other == r || other.err != nil {
			return unknown
		}
		return ratio(cost(r) / cost(other))
	}
}

// cellColumns show what a run has put in its cells.
func cellColumns(titles ...string) (columns []column) {
	for _, title := range titles {
		columns = append(columns, column{title, func(r *row, _ []*row) string { return r.runs[0].cells[title] }})
	}
	return columns
}

func cells(titles []string, values ...string) map[string]string {
	byTitle := map[string]string{}
	for i, title := range titles {
		byTitle[title] = values[i]
	}
	return byTitle
}

func each[T any](r *row, get func(measurement) T) (values []T) {
	for _, m := range r.runs {
		values = append(values, get(m))
	}
	return values
}

// rate is count a second, at a quantile of the runs' times.
func (r *row) rate(count int, q float64) float64 {
	return float64(count) / r.elapsed(q).Seconds()
}

func (r *row) elapsed(q float64) time.Duration {
	return quantile(each(r, func(m measurement) time.Duration { return m.elapsed }), q)
}

func (r *row) delays() []time.Duration {
	return slices.Concat(each(r, func(m measurement) []time.Duration { return m.delays })...)
}

func (r *row) peakBytes() int64 {
	return slices.Max(each(r, func(m measurement) int64 { return m.peakBytes }))
}

func (r *row) notes(usual job) string {
	if r.skipped() {
		return "skipped: " + r.err.Error()
	}
	if r.err != nil {
		return "failed: " + r.err.Error()
	}
	var notes []string
	if slices.ContainsFunc(r.runs, func(m measurement) bool { return m.disordered }) {
		notes = append(notes, errOutOfOrder.Error())
	}
	if (r.peer != "" || r.baseline) && r.against == "" && r.job.records() < usual.records() {
		notes = append(notes, "only "+comma(r.job.records())+" rows")
	}
	if r.note != "" {
		notes = append(notes, r.note)
	}
	return strings.Join(notes, "; ")
}

// quantile interpolates between the two nearest values.
func quantile(values []time.Duration, q float64) time.Duration {
	sorted := slices.Sorted(slices.Values(values))
	place := q * float64(len(sorted)-1)
	below, above := sorted[int(place)], sorted[int(math.Ceil(place))]
	return below + time.Duration(float64(above-below)*(place-math.Floor(place)))
}

func comma(n int) string                  { return humanize.Comma(int64(n)) }
func ratio(r float64) string              { return fmt.Sprintf("%.2fx", r) }
func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

func mebibytes(bytes int64) string {
	if bytes == 0 {
		return unknown
	}
	return fmt.Sprintf("%.0f MiB", float64(bytes)/(1<<20))
}

// figure keeps three digits, which is more than the noise leaves.
func figure(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 2, 64), 64)
	return humanize.Commaf(rounded)
}

func (w workload) print(out io.Writer, table []*row) {
	fmt.Fprintf(out, "\n## %s: %s\n\n", w.name, w.title)
	if w.legend != "" {
		fmt.Fprintf(out, "%s\n\n", w.legend)
	}
	titles := []string{""}
	for _, c := range w.columns {
		titles = append(titles, c.title)
	}
	printCells(out, append(titles, "Notes"))
	printCells(out, slices.Concat([]string{"---"}, slices.Repeat([]string{"---:"}, len(w.columns)), []string{"---"}))
	for _, r := range table {
		cells := []string{r.name}
		for _, c := range w.columns {
			cell := unknown
			if r.err == nil {
				cell = c.cell(r, table)
			}
			cells = append(cells, cell)
		}
		printCells(out, append(cells, r.notes(w.job)))
	}
}

var cellEscaper = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "\n", " ", "\r", "")

func printCells(out io.Writer, cells []string) {
	for _, cell := range cells {
		fmt.Fprintf(out, "| %s ", cellEscaper.Replace(cell))
	}
	fmt.Fprintln(out, "|")
}
