package main

import (
	"context"
	"fmt"
	"slices"
)

// byConvert is the row that conversions are set against.
const byConvert = "cards by convert"

const wideLegend = `Bytes are the input's and the output's together. Each row is a multiple of the one named in "Against": by the record, or by
the byte where its records are much larger. "Multiple" repeats the one that is fair. But for the rows named cards,
the inputs have values that seldom repeat. The daemon sends 1,000 records a message, and one a message from small files.`

func wideRows(o options) []contestant {
	rows := slices.Concat([]contestant{
		{name: byConvert, method: conversion{input: asCSV(cardAt), want: asResults(cardAt)}.byChute, note: "as W5"},
	}, formatRows(), shapeRows(), stepRows(), deliveryRows(o.partners))
	for i := range rows {
		if rows[i].against == "" {
			rows[i].against = byConvert
		}
	}
	return rows
}

func wideWorkloads(o options) []workload {
	wide := workload{
		name: "wide", title: "what a record and a byte cost, case by case", legend: wideLegend,
		job: job{files: 1, rows: max(1, o.rows/2), perMessage: batchRecords}, contestants: wideRows(o), columns: costColumns,
	}
	growth := workload{
		name: "growth", title: "the wide cases at two sizes, one ten times the other; one run of each",
		job: job{files: 1, rows: max(1, o.rows/5), perMessage: batchRecords}, columns: cellColumns(growthCells...),
	}
	for _, c := range wide.contestants {
		if c.peer == "" && !c.baseline && c.sized(tenfold(wide.job)).records() > 1 {
			growth.contestants = append(growth.contestants, contestant{name: c.name, against: c.name, method: growing(c), once: true})
		}
	}
	return []workload{wide, growth, hugeWorkload(o)}
}

var costColumns = []column{
	recordsColumn, bytesColumn,
	{"ns a record", func(r *row, _ []*row) string { return figure(r.perRecord()) }},
	{"By record", multiple((*row).perRecord)},
	{"ns a byte", func(r *row, _ []*row) string { return figure(r.perByte()) }},
	{"By byte", multiple((*row).perByte)},
	{"Multiple", func(r *row, table []*row) string {
		switch {
		case r.job.records() == 1:
			return unknown // its cost is the file's, and no record's
		case r.byByte:
			return multiple((*row).perByte)(r, table)
		}
		return multiple((*row).perRecord)(r, table)
	}},
	peakColumn, cpuColumn,
	{"Against", func(r *row, _ []*row) string { return r.against }},
}

var (
	recordsColumn = column{"Records", func(r *row, _ []*row) string { return comma(r.job.records()) }}
	bytesColumn   = column{"MB", func(r *row, _ []*row) string { return figure(float64(r.runs[0].bytes) / 1e6) }}
)

func (r *row) perRecord() float64 { return 1e9 / r.rate(r.job.records(), 0.5) }
func (r *row) perByte() float64   { return 1e9 / r.rate(int(r.runs[0].bytes), 0.5) }

var growthCells = []string{"Records, the larger", "Time", "Time's growth", "Peak RSS", "Memory's growth"}

func growing(c contestant) method {
	return func(ctx context.Context, t *trial) (m measurement, err error) {
		small, err := t.try(ctx, c.sized(t.job), c)
		if err != nil {
			return m, err
		}
		larger := c.sized(tenfold(t.job))
		m, err = t.try(ctx, larger, c)
		m.cells = cells(growthCells, comma(larger.records()), seconds(m.elapsed), ratio(m.elapsed.Seconds()/small.elapsed.Seconds()),
			mebibytes(m.peakBytes), ratio(float64(m.peakBytes)/float64(small.peakBytes)))
		return m, err
	}
}

func (o options) hugeRows() int {
	const bytesARow = 90
	return o.hugeMegabytes * (1_000_000 / bytesARow)
}

// hugeWorkload keeps a tenth of the records, so that the input, its archived copy, the spool and the stream fit in 2.5 times its size.
func hugeWorkload(o options) workload {
	const condition = `status == "declined"`
	declined := func(c card) bool { return c.status == "declined" }
	convert := conversion{mapping: beforeStandard("filter: " + condition), want: resultsWhere(declined)}
	daemon := delivery{deck: spreadOver(1), routes: routesFor(1, route{name: "declined", condition: condition, takes: declined, filter: true})}
	hundredth := func(j job) job { return tenth(tenth(j)) }
	const smallConvert, smallDaemon = "convert, a hundredth of it", "the daemon, a hundredth of it"
	return workload{
		name: "huge", title: fmt.Sprintf("a file of about %s MB, of whose records a filter keeps a tenth; one run", comma(o.hugeMegabytes)),
		job: job{files: 1, rows: o.hugeRows(), perMessage: batchRecords},
		columns: slices.Concat(costColumns[:4], []column{
			{"Time", func(r *row, _ []*row) string { return seconds(r.elapsed(0.5)) }}, peakColumn, cpuColumn,
		}),
		contestants: []contestant{
			{name: smallConvert, against: smallConvert, method: convert.byChute, once: true, resize: hundredth},
			{name: "convert", against: smallConvert, method: convert.byChute, once: true},
			{name: smallDaemon, against: smallDaemon, method: daemon.measure, once: true, resize: hundredth},
			{name: "the daemon", against: smallDaemon, method: daemon.measure, once: true},
		},
	}
}
