package formats_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

func example(t tester, path string) schemas.Schema {
	t.Helper()
	yaml, err := os.ReadFile("../../examples/" + path + ".yaml")
	if err != nil {
		t.Fatalf("%v", err)
	}
	return compile(t, string(yaml))
}

func cardsFile(rows int) string {
	random := rand.New(rand.NewPCG(1, 2))
	merchants := strings.Split(strings.Repeat("  Corner Cafe |Harbor Books|Northside Fuel|Metro Transit  |", 5)+`"Smith, Jones and Co"`, "|")
	var file strings.Builder
	file.WriteString("partner_id,txn_id,card_number,txn_date,amount,currency,merchant,mcc,status\n")
	for i := range rows {
		fmt.Fprintf(&file, "ACME,T%09d,4111111111111111,%02d/%02d/2026,%d.%02d,usd,%s,5812,approved\n",
			i, 1+random.IntN(12), 1+random.IntN(28), random.IntN(1500), random.IntN(100), merchants[random.IntN(len(merchants))])
	}
	return file.String()
}

const cardRecord = `{id: "T000000001", partner: "ACME", card: "************1111", date: date("2026-03-14"), amount_cents: 19.99 * 100,
	currency: "USD", merchant: "Corner Cafe", mcc: 5812, high_value: false}`

// scanner reads files through one chunk and batch, as a worker does.
type scanner struct {
	chunk schemas.Chunk
	batch record.Batch
}

func (s *scanner) scan(t tester, schema schemas.Schema, file string, decodes bool) {
	source, err := schema.Open(strings.NewReader(file), runctx.File{Size: int64(len(file))})
	if err != nil {
		t.Fatalf("%v", err)
	}
	for decode := source.NewDecoder(); source.Next(&s.chunk) == nil; {
		if decodes && (decode(&s.chunk, &s.batch) != nil || len(s.batch.Faults) > 0) {
			t.Fatalf("the file is bad: %v", read(schema, file).problems())
		}
	}
}

func wideFile(rows int) string {
	titles := make([]string, 200)
	for i := range titles {
		titles[i] = fmt.Sprint("column", i)
	}
	return strings.Join(titles, ",") + "\n" + strings.Repeat(strings.Repeat("value,", 199)+"value\n", rows)
}

func BenchmarkRead(b *testing.B) {
	cards := example(b, "cards/schemas/card_transactions")
	for _, c := range []struct {
		name    string
		schema  schemas.Schema
		rows    int
		file    string
		decodes bool
	}{
		{"cards", cards, 50_000, cardsFile(50_000), true},
		{"cards, split only", cards, 50_000, cardsFile(50_000), false},
		{"cards, 20 rows", cards, 20, cardsFile(20), true},
		{"200 columns", compile(b, bareCSV), 2000, wideFile(2000), true},
		{"long quoted text", compile(b, bareCSV), 40, "a,b\n" + strings.Repeat(`1,"`+strings.Repeat("Some \"\"text\"\", on a line.\n", 4000)+"\"\n", 40), true},
		{"fixed", example(b, "cards/schemas/ledger_fixed"), 50_000, strings.Repeat("G-3001    202603150000005047GUSD\n", 50_000), true},
	} {
		b.Run(c.name, func(b *testing.B) {
			var s scanner
			b.SetBytes(int64(len(c.file)))
			b.ReportAllocs()
			for b.Loop() {
				s.scan(b, c.schema, c.file, c.decodes)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*c.rows), "ns/row")
		})
	}
}

// encoders each write one record.
func encoders(t tester) map[string]func() {
	all := map[string]func(){}
	for name, source := range map[string]string{
		"card_json":      cardRecord,
		"review_csv":     `{id: "A-1002", merchant: "Hall, Reed & Sons", amount: 1249.0, source_file: "1-acme.csv"}`,
		"ledger_fixed":   `{id: "G-3001", date: date("2026-03-15"), amount: 504.77, currency: "USD"}`,
		"settlement_xml": `{Id: "X-2001", Date: date("2026-03-14"), Gross: 5.00, Fee: 0.15, Net: 4.85, Payee: "Metro <North> Transit"}`,
	} {
		layout, row := given(t, source)
		target, err := example(t, "cards/schemas/"+name).Bind(layout)
		if err != nil {
			t.Fatalf("%v", err)
		}
		buffer, env := make([]byte, 0, 1024), newEnv()
		all[name] = func() {
			env.Arena.Reset()
			if _, err := target.Encode(buffer, row, env); err != nil {
				t.Fatalf("%v", err)
			}
		}
	}
	return all
}

func BenchmarkEncode(b *testing.B) {
	for name, encode := range encoders(b) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				encode()
			}
		})
	}
}

func TestNoAllocationForARecord(t *testing.T) {
	for name, encode := range encoders(t) {
		if n := testing.AllocsPerRun(20, encode); n > 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
	const rows = 5000
	for file, schema := range map[string]schemas.Schema{
		cardsFile(rows): example(t, "cards/schemas/card_transactions"),
		titles + strings.Repeat("\"a\"\"\",2026-03-14,\"(1.234,5)\"\n", rows): compile(t, payments),
		strings.Repeat("Müller0012}ab \n", rows):                              compile(t, ledger),
	} {
		var s scanner
		if n := testing.AllocsPerRun(2, func() { s.scan(t, schema, file, true) }); n > rows/50 {
			t.Errorf("%.60q: %v allocations for %d rows", file, n, rows)
		}
	}
}
