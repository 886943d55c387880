package main

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
)

const (
	smallFileRows = 20
	batchRecords  = 1000
	fromItsFirst  = "timed from its first message"
)

// workload is one table. To add one, add it to workloads.
type workload struct {
	name, title string
	legend      string
	job         job
	contestants []contestant                                                  // chute first
	together    func(context.Context, *trial) (map[string]measurement, error) // if one trial measures all the rows, by their names
	columns     []column
	slow        bool // at any size, so the tests leave it out
}

// narrowed keeps the rows whose names match, and those that they are compared with.
func (w workload) narrowed(only *regexp.Regexp) workload {
	var kept []contestant
	needed := map[string]bool{}
	for _, c := range slices.Backward(w.contestants) {
		if only == nil || only.MatchString(c.name) || needed[c.name] {
			kept, needed[cmp.Or(c.against, w.contestants[0].name)] = append(kept, c), true
		}
	}
	slices.Reverse(kept)
	w.contestants = kept
	return w
}

// contestant is one row of a table.
type contestant struct {
	name     string
	against  string // the earlier row that it is compared with; by default the first
	byByte   bool   // its records are too unlike that row's to be compared by their count
	peer     string // its program; chute and the baselines have none, and must not fail
	baseline bool
	method   method
	once     bool          // too slow to repeat
	resize   func(job) job // if it gets another amount of work
	note     string
}

func (c contestant) sized(j job) job {
	if c.resize == nil {
		return j
	}
	return c.resize(j)
}

func oneRow(j job) job  { j.rows = 1; return j }
func half(j job) job    { j.rows = max(1, j.rows/2); return j }
func fifth(j job) job   { j.rows = max(1, j.rows/5); return j }
func tenth(j job) job   { j.rows = max(1, j.rows/10); return j }
func tenfold(j job) job { j.rows *= 10; return j }

func workloads(o options) []workload {
	var (
		daemon       = contestant{name: "chute", method: watching(chuteRun)}
		publisher    = contestant{name: "bare publisher", baseline: true, method: barePublisher}
		oneConverter = contestant{name: "single-purpose converter", baseline: true, method: converting(converter)}
		telegrafEach = contestant{name: "Telegraf", peer: "telegraf", method: watching(telegraf("telegraf-cards.conf"))}
		bentoEach    = contestant{name: "Bento", peer: "bento", method: publishing(bento("bento-records.yaml")), once: true, note: fromItsFirst}
		oneFile      = job{files: 1, rows: o.rows, perMessage: 1}
	)
	return append([]workload{{
		name: "W1", title: fmt.Sprintf("%s rows, one message each", comma(o.rows)),
		job: oneFile, columns: rateColumns("Rows/s", job.records),
		contestants: []contestant{
			daemon, publisher, telegrafEach, bentoEach,
			{
				name: "Bento, in order", peer: "bento", method: publishing(bento("bento-records.yaml", bentoInOrder...)),
				once: true, resize: tenth, note: fromItsFirst,
			},
		},
	}, {
		name: "replicas", title: fmt.Sprintf("W1 on a stream with three replicas, %s rows", comma(o.rows)),
		job: job{files: 1, rows: o.rows, perMessage: 1, replicas: 3}, columns: rateColumns("Rows/s", job.records),
		contestants: []contestant{daemon, publisher},
	}, {
		name: "W2", title: fmt.Sprintf("%s rows, %s records a message", comma(o.rows), comma(batchRecords)),
		job: job{files: 1, rows: o.rows, perMessage: batchRecords}, columns: rateColumns("Rows/s", job.records),
		contestants: []contestant{
			daemon, oneConverter, publisher,
			{name: "convert, then publish", baseline: true, method: convertThenPublish},
			{name: "Bento", peer: "bento", method: publishing(bento("bento-ndjson.yaml")), note: fromItsFirst},
			{name: "Telegraf", peer: "telegraf", method: watching(telegraf("telegraf-ndjson.conf")), once: true},
		},
	}, {
		name: "W3", title: fmt.Sprintf("%s files of %d rows, one message a row", comma(o.files), smallFileRows),
		job:         job{files: o.files, rows: smallFileRows, perMessage: 1},
		columns:     rateColumns("Files/s", func(j job) int { return j.files }),
		contestants: []contestant{daemon, publisher, telegrafEach, {name: "Bento", peer: "bento", method: bentoEach.method, note: fromItsFirst}},
	}, {
		name: "W4", title: fmt.Sprintf("rename to first message, %s files of %d rows, one at a time", comma(o.pacedFiles), smallFileRows),
		job: job{files: o.pacedFiles, rows: smallFileRows, perMessage: 1, paced: true}, columns: delayColumns,
		contestants: []contestant{
			daemon,
			{name: "Bento", peer: "bento", method: watching(bento("bento-watch.yaml"))},
			{name: "Telegraf", peer: "telegraf", method: watching(telegraf("telegraf-cards.conf", telegrafEager...)), once: true, note: "polls every 5 ms"},
		},
	}, {
		name: "W5", title: fmt.Sprintf("%s rows converted to an NDJSON file", comma(o.rows)),
		job: oneFile, columns: rateColumns("Rows/s", job.records),
		contestants: []contestant{
			{name: "chute", method: converting(chuteConvert)}, oneConverter,
			{name: "DuckDB", peer: "duckdb", method: converting(duckDB)},
			{name: "Miller", peer: "mlr", method: converting(miller), once: true},
			{name: "Bento", peer: "bento", method: converting(bento("bento-file.yaml")), once: true},
		},
	}}, slices.Concat(wideWorkloads(o), []workload{commandWorkload(), historyWorkload(o)}, serverWorkloads(o), databaseWorkloads(o), clusterWorkloads(o))...)
}
