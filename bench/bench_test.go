package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// records returns those cards' results as NDJSON.
func records(cards ...int) (text []byte) {
	for _, n := range cards {
		text = cardAt(n).appendResult(text)
	}
	return text
}

// faults are outputs for the first three cards, by what must be said of them.
func faults() map[string][]byte {
	edit := func(pattern, replacement string) []byte {
		return slices.Concat(records(1), regexp.MustCompile(pattern).ReplaceAll(records(2), []byte(replacement)), records(3))
	}
	return map[string][]byte{
		"1 of 3 records are missing":    records(1, 3),
		"record 3 repeats row 2":        records(1, 2, 2, 3),
		"record 4 was not in the input": records(1, 2, 3, 4),
		"out of order":                  records(1, 3, 2),
		`"amount_cents":-`:              edit(`"amount_cents":`, `$0-`),
		"it should be":                  edit(`,"high_value":\w+`, ""),
		"cannot unmarshal string":       edit(`"mcc":(\d+)`, `"mcc":"$1"`),
		`unknown field "status"`:        edit(`}`, `,"status":"approved"}`),
		"followed by 2 more bytes":      edit(`}`, `}{}`),
		`no row has the id "T2"`:        edit(`T0+`, "T"),
		"unexpected EOF":                edit(`}`, ""),
	}
}

func TestBenchmark(t *testing.T) {
	// 2,500 rows make a part-full message in W2, and several of the converter's chunks.
	o := options{rows: 2500, files: 5, pacedFiles: 3, megabytes: 2, hugeMegabytes: 1, partners: 20, knownFiles: 2000, triggers: 3, sharedTriggers: 6, idle: 100 * time.Millisecond, repeats: 1, timeout: 2 * time.Minute}
	l, err := newLab(t.Context(), o, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}

	for _, w := range workloads(o) {
		if w.name == "growth" { // its rows are those of wide
			w = w.narrowed(regexp.MustCompile("^CSV in|^cards in small"))
		}
		if !w.slow {
			t.Run(w.name+" passes its check", func(t *testing.T) { expectFigures(t, l, w) })
		}
	}

	t.Run("a faulty file is rejected", func(t *testing.T) {
		for want, output := range faults() {
			_, err := l.try(t.Context(), job{files: 1, rows: 3}, contestant{method: writing(output)})
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})

	t.Run("a faulty stream is rejected", func(t *testing.T) {
		for _, want := range []string{"out of order", "it should be", "1 of 3 records are missing"} {
			output := faults()[want]
			_, err := l.try(t.Context(), job{files: 1, rows: 3, perMessage: 3}, contestant{method: func(ctx context.Context, t *trial) (measurement, error) {
				s, err := t.startStream(ctx)
				if err == nil {
					_, err = s.conn.RequestWithContext(ctx, subject, output)
				}
				if err != nil {
					return measurement{}, err
				}
				return t.conclude(ctx, s, usage{}, time.Now())
			}})
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})

	t.Run("a wide row with another output is rejected", func(t *testing.T) {
		three := job{files: 1, rows: 3, perMessage: batchRecords}
		secondFirst := func(n int) card { return variedCard([]int{0, 2, 1, 3}[n]) }
		for want, wrong := range map[string]method{
			`it should have "{\"id\":\"T000000002`: conversion{want: asResults(secondFirst)}.byChute,
			"but goes on":                          conversion{want: resultsWhere(func(c card) bool { return c.id != cardID(3) })}.byChute,
			`it should have`:                       conversion{mapping: beforeStandard("filter: run.record < 3")}.byChute,
			"has 3 records with the checksum": delivery{deck: spreadOver(1), routes: routesFor(1, route{name: "main"}), adjust: func(_ context.Context, t *trial, _ *command) error {
				return t.writeFiles(map[string]string{"mappings/standard.yaml": beforeStandard("sort: txn_id desc")})
			}}.measure,
		} {
			if _, err := l.try(t.Context(), three, contestant{method: wrong}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})

	t.Run("a peer may fail, reorder or space its output", func(t *testing.T) {
		const present = "converter"
		failing := converting(func(context.Context, *trial, string) (command, error) { return command{program: present}, nil })
		w := workload{job: job{files: 1, rows: 3}, columns: []column{runsColumn}, contestants: []contestant{
			{name: "absent", peer: "absent"},
			{name: "failing", peer: present, method: failing},
			{name: "reordering", peer: present, method: writing(records(2, 1, 3))},
			{name: "spacing", peer: present, method: writing(bytes.ReplaceAll(records(1, 2, 3), []byte(`":`), []byte(`": `)))},
		}}
		var out strings.Builder
		w.print(&out, l.measure(t.Context(), w, io.Discard))
		want := regexp.MustCompile(`--- \|\n\| failing \| - \| failed: .*usage: converter.*\n\| reordering \| 1 \| out of order \|\n\| spacing \| 1 \|  \|\n$`)
		if !want.MatchString(out.String()) {
			t.Errorf("got:\n%s", &out)
		}
	})

	t.Run("peak memory is the program's own", func(t *testing.T) {
		ballast := bytes.Repeat([]byte{1}, 64<<20)
		m, err := l.try(t.Context(), job{files: 1, rows: 3}, contestant{method: converting(converter)})
		if err != nil || m.peakBytes > int64(len(ballast)/2) || m.peakBytes < 1<<20 && runtime.GOOS != "windows" {
			t.Errorf("got %d bytes, %v", m.peakBytes, err)
		}
		runtime.KeepAlive(ballast)
	})
}

func expectFigures(t *testing.T, l *lab, w workload) {
	var out strings.Builder
	table := l.measure(t.Context(), w, io.Discard)
	w.print(&out, table)
	for _, r := range table {
		if !r.skipped() && (len(r.runs) != 1 || !regexp.MustCompile(`(?m)^\| `+regexp.QuoteMeta(r.name)+` \| \d`).MatchString(out.String())) {
			t.Errorf("%s has no figure: %v", r.name, r.err)
		}
	}
	if len(table) == 0 {
		t.Error("it has no rows")
	}
	if i := slices.IndexFunc(table, (*row).skipped); i >= 0 {
		t.Skipf("%s: %v", table[i].name, table[i].err)
	}
}

// writing is a contestant whose output file is replaced.
func writing(output []byte) method {
	return converting(func(ctx context.Context, t *trial, url string) (command, error) {
		c, err := converter(ctx, t, url)
		c.stdout = ""
		return c, errors.Join(err, os.WriteFile(t.output(), output, 0o600))
	})
}

func TestFigures(t *testing.T) {
	times := func(seconds ...time.Duration) (runs []measurement) {
		for _, s := range seconds {
			runs = append(runs, measurement{usage: usage{elapsed: s * time.Second, cpu: s * time.Second / 2, peakBytes: int64(s) << 20}})
		}
		return runs
	}
	w := workload{job: job{files: 1, rows: 1_000_000}, columns: rateColumns("Rows/s", job.records)}
	var out strings.Builder
	w.print(&out, []*row{
		{contestant: contestant{name: "chute"}, job: w.job, runs: times(8, 2, 3)},
		{contestant: contestant{name: "slow", peer: "slow"}, job: tenth(w.job), runs: times(6)},
	})
	const want = "| chute | 333,000 | 125,000 to 500,000 | - | 8 MiB | 1.50 s | 3 |  |\n" +
		"| slow | 16,700 | - | 20.00x | 6 MiB | 3.00 s | 1 | only 100,000 rows |\n"
	if !strings.HasSuffix(out.String(), want) {
		t.Errorf("got:\n%s\nwant it to end:\n%s", &out, want)
	}
}

func TestOnlyBringsTheRowsToCompareWith(t *testing.T) {
	for workload, want := range map[string][]string{
		"wide": {byConvert, "JSON in", "JSON in, by DuckDB"},
		"W5":   {"chute", "DuckDB"},
	} {
		all := workloads(options{rows: 100})
		var got []string
		for _, c := range all[slices.Index(names(all), workload)].narrowed(regexp.MustCompile("^(JSON in, by )?DuckDB")).contestants {
			got = append(got, c.name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", workload, got, want)
		}
	}
}

func TestEveryCommandIsTimed(t *testing.T) {
	page, err := os.ReadFile("../docs/commands.md") // which is made from the help
	commands := regexp.MustCompile(`(?m)^## chute ([a-z]+( [a-z]+)?)`).FindAllStringSubmatch(string(page), -1)
	if len(commands) == 0 {
		t.Fatal("found no commands:", err)
	}
	for _, command := range commands {
		if !slices.ContainsFunc(uses, func(u use) bool { return strings.HasPrefix(u.line+" ", command[1]+" ") }) {
			t.Errorf("add %q to uses, in bench/commands.go", command[1])
		}
	}
}
