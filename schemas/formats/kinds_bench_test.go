package formats_test

import (
	"strings"
	"testing"

	"github.com/chute/chute/schemas"
)

// cardsFixed has the fields of the cards example, each no wider than its values need.
const cardsFixed = `format: fixed
fields:
  partner_id: {width: 4, required: true}
  txn_id: {width: 10, required: true}
  card_number: {width: 16, sensitive: true}
  txn_date: {type: date, width: 10, format: "%m/%d/%Y"}
  amount: {type: decimal, width: 7, implied: 2}
  currency: {width: 3}
  merchant: {width: 19}
  mcc: {type: int, width: 4}
  status: {width: 8}
`

func BenchmarkReadFixedAndKinds(b *testing.B) {
	const rows = 20_000
	cards, plain := example(b, "cards/schemas/card_transactions"), cardsFile(rows)
	table := read(cards, plain)
	fixed, err := write(compile(b, cardsFixed), table.layout, table.rows)
	if err != nil {
		b.Fatal(err)
	}
	target, entries, env := payroll(b, rows)
	var records schemas.Records
	encodeAll(b, target, entries, env, &records)
	for _, c := range []struct {
		name   string
		schema schemas.Schema
		file   string
	}{
		{"cards as csv", cards, plain},
		{"cards as fixed", compile(b, cardsFixed), fixed},
		{"nacha", example(b, "ach/schemas/nacha"), frameAll(b, target.Document().NewFramer(env.Context), records, rows)},
		{"csv kinds", compile(b, remittance), "H,ACME\n" + strings.Repeat("P,1000200030,1249.50\n", rows) + "T,20000,24990000\n"},
	} {
		b.Run(c.name, func(b *testing.B) {
			var s scanner
			b.SetBytes(int64(len(c.file)))
			b.ReportAllocs()
			for b.Loop() {
				s.scan(b, c.schema, c.file, true)
			}
			if !s.chunk.Last {
				b.Fatal(read(c.schema, c.file).problems())
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}

func BenchmarkWriteNACHA(b *testing.B) {
	const rows = 1000
	target, entries, env := payroll(b, rows)
	var records schemas.Records
	encodeAll(b, target, entries, env, &records)
	framer := target.Document().NewFramer(env.Context)
	for name, write := range map[string]func(){
		"side by side": func() { encodeAll(b, target, entries, env, &records) },
		"in order":     func() { frameAll(b, framer, records, rows) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				write()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}
