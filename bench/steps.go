package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/sqldb"
)

// subflowHead makes a subflow of the mapping `standard`.
const subflowHead = `input:
  {partner_id: string, txn_id: string, card_number: {type: string, sensitive: true}, txn_date: date,
   amount: decimal, currency: string, merchant: string, mcc: int}
output:
  {id: string, partner: string, card: string, date: date, amount_cents: decimal,
   currency: string, merchant: string, mcc: int, high_value: bool}
`

// stepRows put each step before the mapping `standard`, which is the step map, unless their notes say otherwise.
func stepRows() []contestant {
	const both = "distinct, then aggregate"
	step := func(text string, want document) method {
		return conversion{mapping: beforeStandard(text), want: want}.byChute
	}
	withFee := func(n int) card {
		c := variedCard(n)
		c.cents += max((c.cents*29+500)/1000, 30)
		return c
	}
	call := conversion{mapping: "steps: [call: card]", files: map[string]string{"subflows/card.yaml": subflowHead + standardMapping()}}
	automap := conversion{mapping: "steps: [automap: name]", target: "format: ndjson\n" + cardFields(nil), want: ndjsonCards}
	lookup := conversion{mapping: beforeStandard(lookupStep, "set: {merchant: category}"), before: fillCategories, want: asResults(categorized)}
	each := conversion{mapping: beforeStandard(`each: {of: 'split(trim(merchant), " ")', as: word}`, "set: {merchant: word}"), want: resultsOf(cardsByWord)}
	distinctSummary := summary("distinct: [txn_date, amount], ", distinctCards)
	return []contestant{
		{name: "step filter", method: step(`filter: status == "approved"`, resultsWhere(card.approved)), note: "keeps four fifths"},
		{name: "step set", method: step(`set: {amount: "amount + max(round(amount * 0.029, 2), 0.30)"}`, asResults(withFee))},
		{name: "step distinct", method: step("distinct: [txn_date, amount]", resultsOf(distinctCards))},
		{name: "step sort", method: step("sort: [txn_date, amount desc]", resultsOf(sortedCards))},
		{name: "step each", byByte: true, method: each.byChute, note: "a record for each word of the merchant"},
		{name: "step aggregate", method: summary("", everyCard).byChute, note: "alone; a count and a sum for each of 14,400 groups"},
		{name: "step lookup", method: lookup.byChute, note: "800 keys, in SQLite"},
		{name: "step call", method: call.byChute, note: "alone; the steps of CSV in, as a subflow"},
		{name: "step automap", method: automap.byChute, note: "alone"},
		{name: "step write_strategy", method: changing(sqldb.SQLite, chuteChanges), resize: fifth, note: "alone; four updates to each delete, in SQLite; cards, and the input's bytes only"},
		{name: both, method: distinctSummary.byChute, note: "alone"},
		{name: both + ", by Miller", against: both, peer: "mlr", method: distinctSummary.by(millerSummary)},
	}
}

// beforeStandard is a mapping of some steps, and then those of `standard`.
func beforeStandard(steps ...string) string {
	return strings.Replace(standardMapping(), "steps:\n", "steps:\n  - "+strings.Join(steps, "\n  - ")+"\n", 1)
}

// selection visits what a step makes of the first varied cards.
type selection func(rows int, visit func(card))

func resultsOf(cards selection) document {
	return func(out *bufio.Writer, _, rows int) error {
		cards(rows, func(c card) { _, _ = out.Write(c.appendResult(out.AvailableBuffer())) })
		return nil
	}
}

func resultsWhere(keep func(card) bool) document {
	return framing{}.cards(variedCard, func(c card, text []byte) []byte {
		if !keep(c) {
			return text
		}
		return c.appendResult(text)
	})
}

func everyCard(rows int, visit func(card)) {
	for n := range rows {
		visit(variedCard(n + 1))
	}
}

type textAndNumber struct {
	text   string
	number int64
}

func distinctCards(rows int, visit func(card)) {
	seen := map[textAndNumber]bool{}
	everyCard(rows, func(c card) {
		if key := (textAndNumber{c.date.out, c.cents}); !seen[key] {
			seen[key] = true
			visit(c)
		}
	})
}

func sortedCards(rows int, visit func(card)) {
	type place struct {
		cents int64
		n     int
	}
	byDay, n := map[string][]place{}, 0
	everyCard(rows, func(c card) {
		n++
		byDay[c.date.out] = append(byDay[c.date.out], place{c.cents, n})
	})
	for _, day := range variedDates {
		slices.SortStableFunc(byDay[day.out], func(a, b place) int { return cmp.Compare(b.cents, a.cents) })
		for _, p := range byDay[day.out] {
			visit(variedCard(p.n))
		}
	}
}

func cardsByWord(rows int, visit func(card)) {
	everyCard(rows, func(c card) {
		for c.merchant.out = range strings.SplitSeq(c.merchant.out, " ") {
			visit(c)
		}
	})
}

// summary counts and sums by group, after an earlier step that leaves those cards.
func summary(earlier string, cards selection) conversion {
	return conversion{
		mapping: "steps: [" + earlier + "aggregate: {by: [currency, mcc], fields: {amount_count: count(), amount_sum: sum(amount)}}]",
		target:  "format: csv",
		want: func(out *bufio.Writer, _, rows int) error {
			counts, sums := map[textAndNumber]int{}, map[textAndNumber]int64{}
			var groups []textAndNumber
			cards(rows, func(c card) {
				group := textAndNumber{c.currency.in, c.merchant.mcc}
				if counts[group]++; counts[group] == 1 {
					groups = append(groups, group)
				}
				sums[group] += c.cents
			})
			fmt.Fprintln(out, "currency,mcc,amount_count,amount_sum")
			for _, g := range groups {
				fmt.Fprintf(out, "%s,%d,%d,%s\n", g.text, g.number, counts[g], inUnits(sums[g]))
			}
			return nil
		},
	}
}

var millerSummary = onInput("mlr", strings.Fields("--csv --ofmt %.2f head -n 1 -g txn_date,amount then stats1 -a count,sum -f amount -g currency,mcc")...)

const lookupStep = `lookup: {database: "sqlite:cards.db", query: "SELECT category FROM categories WHERE code = :code", with: {code: mcc}}`

func fillCategories(ctx context.Context, t *trial) error {
	d, err := t.startDatabase(sqldb.SQLite, "")
	if err == nil {
		_, err = d.ExecContext(ctx, `CREATE TABLE categories (code integer PRIMARY KEY, category text);
			WITH RECURSIVE codes(code) AS (SELECT 1000 UNION ALL SELECT code + 1 FROM codes WHERE code < 9999)
			INSERT INTO categories SELECT code, 'Category ' || (code * 7) FROM codes`)
	}
	return err
}

func categorized(n int) card {
	c := variedCard(n)
	c.merchant.out = fmt.Sprint("Category ", c.merchant.mcc*7)
	return c
}
