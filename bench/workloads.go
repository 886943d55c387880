package main

import (
	"fmt"
	"slices"
)

const (
	smallFileRows = 20
	batchRecords  = 1000
	fromItsStart  = "timed from its start"
)

// workload is one table. To add one, add it to workloads.
type workload struct {
	name, title string
	job         job
	contestants []contestant // chute first
	columns     []column
	slow        bool // at any size, so the tests leave it out
}

// contestant is one row of a table.
type contestant struct {
	name     string
	peer     string // its program; chute and the baselines have none, and must not fail
	baseline bool
	method   method
	once     bool          // too slow to repeat
	resize   func(job) job // if it gets another amount of work
	note     string
}

func tenth(j job) job   { j.rows = max(1, j.rows/10); return j }
func tenfold(j job) job { j.rows *= 10; return j }

func workloads(o options) []workload {
	var (
		daemon       = contestant{name: "chute", method: watching(chuteRun)}
		convert      = contestant{name: "chute", method: converting(chuteConvert)}
		publisher    = contestant{name: "bare publisher", baseline: true, method: barePublisher}
		oneConverter = contestant{name: "single-purpose converter", baseline: true, method: converting(converter)}
		telegrafEach = contestant{name: "Telegraf", peer: "telegraf", method: watching(telegraf("telegraf-cards.conf"))}
		bentoEach    = contestant{name: "Bento", peer: "bento", method: publishing(bento("bento-records.yaml")), once: true, note: fromItsStart}
		oneFile      = job{files: 1, rows: o.rows, perMessage: 1}
	)
	return append([]workload{{
		name: "W1", title: fmt.Sprintf("%s rows, one message each", comma(o.rows)),
		job: oneFile, columns: rateColumns("Rows/s", job.records),
		contestants: []contestant{
			daemon, publisher, telegrafEach, bentoEach,
			{
				name: "Bento, in order", peer: "bento", method: publishing(bento("bento-records.yaml", bentoInOrder...)),
				once: true, resize: tenth, note: fromItsStart,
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
			{name: "Bento", peer: "bento", method: publishing(bento("bento-ndjson.yaml")), note: fromItsStart},
			{name: "Telegraf", peer: "telegraf", method: watching(telegraf("telegraf-ndjson.conf")), once: true},
		},
	}, {
		name: "W3", title: fmt.Sprintf("%s files of %d rows, one message a row", comma(o.files), smallFileRows),
		job:         job{files: o.files, rows: smallFileRows, perMessage: 1},
		columns:     rateColumns("Files/s", func(j job) int { return j.files }),
		contestants: []contestant{daemon, publisher, telegrafEach, bentoEach},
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
			convert, oneConverter,
			{name: "DuckDB", peer: "duckdb", method: converting(duckDB)},
			{name: "Miller", peer: "mlr", method: converting(miller), once: true},
			{name: "Bento", peer: "bento", method: converting(bento("bento-file.yaml")), once: true},
		},
	}, {
		name: "memory", title: "chute at ten times the rows",
		job: oneFile, columns: memoryColumns,
		contestants: []contestant{
			{name: "W1", method: daemon.method, once: true},
			{name: "W1", method: daemon.method, once: true, resize: tenfold},
			{name: "W5", method: convert.method, once: true},
			{name: "W5", method: convert.method, once: true, resize: tenfold},
		},
	}}, slices.Concat(ledgerWorkloads(o), formatWorkloads(o), serverWorkloads(o), databaseWorkloads(o), stepWorkloads(o), clusterWorkloads(o))...)
}
