package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

const (
	summaryMapping = `steps:
  - distinct: [txn_date, amount]
  - aggregate:
      by: [currency, mcc]
      fields: {amount_count: count(), amount_sum: sum(amount)}
`
	// subflowHead makes a subflow of the mapping `standard`.
	subflowHead = `input:
  {partner_id: string, txn_id: string, card_number: {type: string, sensitive: true}, txn_date: date,
   amount: decimal, currency: string, merchant: string, mcc: int}
output:
  {id: string, partner: string, card: string, date: date, amount_cents: decimal,
   currency: string, merchant: string, mcc: int, high_value: bool}
`
)

func stepWorkloads(o options) []workload {
	oneFile, columns := job{files: 1, rows: o.rows, perMessage: 1}, rateColumns("Rows/s", job.records)
	return []workload{{
		name: "summary", title: fmt.Sprintf("%s rows made distinct by date and amount, and summed by group", comma(o.rows)), job: oneFile, columns: columns,
		contestants: []contestant{
			{name: "chute", method: summarizing(chuteSummary)},
			{name: "Miller", peer: "mlr", method: summarizing(millerSummary)},
		},
	}, {
		name: "subflow", title: fmt.Sprintf("%s rows converted by a subflow, and by its steps in place", comma(o.rows)), job: oneFile, columns: columns,
		contestants: []contestant{
			{name: "a call", method: converting(chuteCall)},
			{name: "in place", method: converting(chuteConvert)},
		},
	}}
}

func chuteCall(ctx context.Context, t *trial, url string) (command, error) {
	c, err := chuteConvert(ctx, t, url)
	if err != nil {
		return c, err
	}
	steps, err := os.ReadFile(t.path("mappings/standard.yaml"))
	return c, errors.Join(err,
		os.MkdirAll(t.path("subflows"), 0o700),
		os.WriteFile(t.path("subflows/card.yaml"), append([]byte(subflowHead), steps...), 0o600),
		os.WriteFile(t.path("mappings/standard.yaml"), []byte("steps: [call: card]"), 0o600),
	)
}

func chuteSummary(_ context.Context, t *trial, _ string) (command, error) {
	args := []string{"convert", t.input(), "-", "--from", "card_transactions", "--mapping", "summary.yaml", "--to", "csv"}
	return command{program: "chute", args: args, stdout: t.output()}, errors.Join(t.copyExample(), os.WriteFile(t.path("summary.yaml"), []byte(summaryMapping), 0o600))
}

func millerSummary(_ context.Context, t *trial, _ string) (command, error) {
	args := strings.Fields("--csv --ofmt %.2f head -n 1 -g txn_date,amount then stats1 -a count,sum -f amount -g currency,mcc")
	return command{program: "mlr", args: append(args, t.input()), stdout: t.output()}, nil
}

func summarizing(prepare setup) method {
	return func(ctx context.Context, t *trial) (measurement, error) {
		u, err := t.runOnInput(ctx, prepare, "")
		if err != nil {
			return measurement{}, err
		}
		got, err := os.ReadFile(t.output())
		if want := summaryOf(t.rows); err == nil && string(got) != want {
			err = fmt.Errorf("the summary is %.200q; it should be %.200q", got, want)
		}
		return measurement{usage: u}, err
	}
}

func summaryOf(rows int) string {
	type key struct {
		text   string
		number int64
	}
	seen, counts, sums := map[key]bool{}, map[key]int{}, map[key]int64{}
	var groups []key
	for n := 1; n <= rows; n++ {
		c := cardAt(n)
		if seen[key{c.date.out, c.cents}] {
			continue
		}
		seen[key{c.date.out, c.cents}] = true
		group := key{c.currency.in, c.merchant.mcc}
		if counts[group]++; counts[group] == 1 {
			groups = append(groups, group)
		}
		sums[group] += c.cents
	}
	text := []byte("currency,mcc,amount_count,amount_sum\n")
	for _, g := range groups {
		text = fmt.Appendf(text, "%s,%d,%d,%d.%02d\n", g.text, g.number, counts[g], sums[g]/100, sums[g]%100)
	}
	return string(text)
}
