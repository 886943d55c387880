package formats_test

import (
	"strings"
	"testing"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// cardsCopybook has the fields of the cards example's CSV.
const cardsCopybook = "fields: {txn_date: {type: date, format: '%Y%m%d'}}" + withCopybook + `
       01  card-transaction.
           05  partner-id   PIC X(8).
           05  txn-id       PIC X(10).
           05  card-number  PIC X(16).
           05  txn-date     PIC 9(8).
           05  amount       PIC S9(9)V99 COMP-3.
           05  currency     PIC X(3).
           05  merchant     PIC X(25).
           05  mcc          PIC 9(4).
           05  status       PIC X(8).`

// mixedCopybook has a little of everything.
const mixedCopybook = "framing: rdw\nredefines: {B: KIND == 'B'}" + withCopybook + `
	01 R. 05 KIND PIC X. 05 A PIC X(12). 05 B REDEFINES A. 10 RATE COMP-2. 10 SHOWN PIC -ZZ9. 05 BIG PIC S9(30) COMP-3.
	05 N PIC 9(4) COMP. 05 T OCCURS 9 DEPENDING N. 10 NAME PIC X(9). 10 AMOUNT PIC S9(20)V99.`

const mixedRecord = `{KIND: "B", B: {RATE: 0.0725, SHOWN: -5}, BIG: "123456789012345678901234567", T: [{NAME: "Müller", AMOUNT: -1.5}, {NAME: "Li", AMOUNT: 2}]}`

func mustWrite(t tester, schema schemas.Schema, layout record.Layout, rows ...[]record.Value) string {
	t.Helper()
	file, err := write(schema, layout, rows)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return file
}

func cardsInEBCDIC(t tester, keys string, rows int) (schemas.Schema, string) {
	schema, cards := compile(t, keys+cardsCopybook), read(example(t, "cards/schemas/card_transactions"), cardsFile(rows))
	return schema, mustWrite(t, schema, cards.layout, cards.rows...)
}

func mixedFile(t tester, rows int) (schemas.Schema, string) {
	schema := compile(t, mixedCopybook)
	layout, row := given(t, mixedRecord)
	return schema, strings.Repeat(mustWrite(t, schema, layout, row), rows)
}

func BenchmarkReadCopybook(b *testing.B) {
	const rows = 50_000
	run := func(name string, decodes bool) func(schemas.Schema, string) {
		return func(schema schemas.Schema, file string) {
			b.Run(name, func(b *testing.B) {
				var s scanner
				b.SetBytes(int64(len(file)))
				b.ReportAllocs()
				for b.Loop() {
					s.scan(b, schema, file, decodes)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
			})
		}
	}
	run("cards as CSV", true)(example(b, "cards/schemas/card_transactions"), cardsFile(rows))
	run("cards", true)(cardsInEBCDIC(b, "", rows))
	run("cards, split only", false)(cardsInEBCDIC(b, "", rows))
	run("cards with descriptors", true)(cardsInEBCDIC(b, "framing: rdw\n", rows))
	run("mixed", true)(mixedFile(b, rows))
}

func TestNoAllocationForACopybookRecord(t *testing.T) {
	const rows = 5000
	check := func(schema schemas.Schema, file string) {
		var s scanner
		if n := testing.AllocsPerRun(2, func() { s.scan(t, schema, file, true) }); n > rows/50 {
			t.Errorf("%v: %v allocations for %d rows", schema.Layout().Names(), n, rows)
		}
		got := read(schema, file)
		target, err := schema.Bind(got.layout)
		if err != nil {
			t.Fatal(err)
		}
		buffer, env := make([]byte, 0, 1024), newEnv()
		if n := testing.AllocsPerRun(20, func() { env.Arena.Reset(); _, err = target.Encode(buffer, got.rows[0], env) }); n > 0 || err != nil {
			t.Errorf("%v: %v allocations for writing; %v", schema.Layout().Names(), n, err)
		}
	}
	check(cardsInEBCDIC(t, "", rows))
	// The memory for IBM's floats is pooled, and the race detector empties pools.
	schema := compile(t, "floats: ieee\n"+mixedCopybook)
	layout, row := given(t, mixedRecord)
	check(schema, strings.Repeat(mustWrite(t, schema, layout, row), rows))
}
