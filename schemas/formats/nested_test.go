package formats_test

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

var compiled sync.Map

// compileOnce keeps a fuzz target's time for its input.
func compileOnce(t tester, yaml string) schemas.Schema {
	schema, ok := compiled.Load(yaml)
	if !ok {
		schema, _ = compiled.LoadOrStore(yaml, compile(t, yaml))
	}
	return schema.(schemas.Schema)
}

// endless repeats its text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i], e.at = e.text[e.at%len(e.text)], e.at+1
	}
	return len(p), nil
}

func TestNestedLimitsRefuseEndlessInput(t *testing.T) {
	const small = "max_record: 100KiB\nlook_ahead: 100KiB\n"
	var keys strings.Builder
	for i := range 6000 {
		fmt.Fprintf(&keys, "{\"k%d\":1}\n", i)
	}
	for _, c := range []struct{ schema, start, repeated, key string }{
		{bareJSON + small, `[{"a":"`, "x", "max_record"},
		{bareJSON + small, `{"a":[`, "{},", "a `path`"},
		{bareJSON + small + "path: /a/*", `{"b":[`, "1,", "look_ahead"},
		{bareJSON + small, "[", "[", "max_depth"},
		{bareJSON + small + "path: /a/*", `{"b":`, "[", "max_depth"},
		{bareLines + small, "", "x", "max_record"},
		{bareLines + "max_depth: 2\nfields: {a: list}", "", `{"a":[[]]}` + "\n", "max_depth"},
		{bareLines + "max_values: 5\nfields: {a: {type: list, fields: {b: int, c: int}}}", "", `{"a":[{},{}]}` + "\n", "max_values"},
		{bareLines, keys.String(), "\n", "5000 different fields"},
		{bareXML + small + "path: /d/r", "<d><r>", "<a/>", "max_record"},
		{bareXML + small, "<d><h/>", "<a/>", "a `path`"},
		{bareXML + small, "<d>", "<!---->", "look_ahead"},
		{bareXML + small + "path: /d/r", "<d>", "<a>", "max_depth"},
		{bareXML + "max_record: 1KiB\npath: /d/r\nfields: {a: {type: list, path: ../a}}", "<d>", "<a/>", "max_record"},
		{bareXML + "max_values: 2\npath: /d/r\nfields: {a: list}", "<d>", "<r><a/><a/><a/></r>", "max_values"},
	} {
		got := readFrom(compile(t, c.schema), io.MultiReader(strings.NewReader(c.start), &endless{text: c.repeated}), 0)
		if got.err == nil || !record.AsError(got.err).Limit || !strings.Contains(got.err.Error(), c.key) {
			t.Errorf("%s\nof %.20s%s...: %v", c.schema, c.start, c.repeated, got.err)
		}
	}
}

func TestNestedBatchesStaySmallWhereRecordsAreSparse(t *testing.T) {
	keys := make([]string, 2000)
	for i := range keys {
		keys[i] = fmt.Sprintf(`"k%d":1`, i)
	}
	input := "[{" + strings.Join(keys, ",") + "}" + strings.Repeat(",{}", 2000) + "]"
	source, err := compile(t, bareJSON).Open(strings.NewReader(input), runctx.File{Size: int64(len(input))})
	if err != nil {
		t.Fatal(err)
	}
	var s scanner
	for decode := source.NewDecoder(); source.Next(&s.chunk) == nil; {
		if err := decode(&s.chunk, &s.batch); err != nil || len(s.batch.Values) > 1<<19 {
			t.Fatalf("%d values; %v", len(s.batch.Values), err)
		}
	}
}

func TestACutDocumentFails(t *testing.T) {
	for yaml, document := range map[string]string{
		bareJSON + "path: /r/*": `{"r":[{"a":"é"},{"a":12}],"n":true}`, bareXML: `<d><r a="é"/><r><![CDATA[1]]></r></d>`,
	} {
		for n := range len(document) {
			if got := read(compile(t, yaml), document[:n]); got.err == nil || !strings.Contains(got.err.Error(), "cut off") {
				t.Errorf("%q gives %v", document[:n], got.err)
			}
		}
	}
}

func TestNestedMistakes(t *testing.T) {
	for yaml, want := range map[string]string{
		bareJSON + "path: /a/*/*\nmax_depth: 0\nnulls: x":                      "max_depth…nulls…path",
		bareJSON + "look_ahead: 1\nfields: {a: {path: ../a}, b: {path: a..b}}": "look_ahead…a.path: climbs above…b.path",
		bareJSON + "path: /r/*\nfields: {b: {path: /r}}":                       "b.path: leads to the record",
		bareJSON + "path: /r/*\nfields: {a: {type: int, total: count}, b: {type: int, path: ../b, total: sum(c)}, c: {type: int, path: ../c, total: all}}": "b.total: \"c\" is not…c.total: must be…a.total: is for",
		bareLines + "path: /a/*\nnamespace: u":                                                         "path: does not apply…namespace",
		bareXML + "fields: {a: {path: ../a}}":                                                          "a.path: leaves the record",
		bareXML + "path: /d/r\nfields: {a: {path: /x/a}, b: {path: '../#text'}}":                       "a.path: must begin as…b.path: leads to",
		bareXML + "path: /d/r\nfields: {g: {type: group, fields: {a: {path: ../../a, total: count}}}}": "g.fields.a.total…g.fields.a.path: can't leave",
		bareXML + "namespaces: {'': u, p: ''}\nfields: {a: {path: '@xmlns:p'}}":                        "`namespace`…namespaces.p…a.path",
	} {
		if _, err := load(yaml); err == nil || !matches(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", yaml, err, want)
		}
	}
}

const totalled = `fields:
  count: {type: int, path: ../../n, total: count}
  batch: {type: int, path: ../id}
  sum: {type: decimal, scale: 2, path: ../sum, total: sum(amount)}
  items: {type: int, path: ../n, total: count}
  amount: decimal
`

func TestTotalsAreChecked(t *testing.T) {
	const schema = bareJSON + "path: /b/*/r/*\n" + totalled
	runReadCases(t, []readCase{
		{"right", schema, `{"n":2,"b":[{"id":1,"sum":1.5,"n":2,"r":[{"amount":1.5},{}]},{"sum":0,"r":[]}]}`, "2|1|1.50|2|1.5 / 2|1|1.50|2|null", ""},
		{"a wrong sum", schema, `{"b":[{"sum":2,"r":[{"amount":"x"}]}]}`, "null|null|2.00|null|null", `field amount…fatal: line 1, field sum: "2.00" differs…which is 0`},
		{"no records", schema, `{"n":1,"b":[]}`, "", `fatal: line 1, field count: "1" differs from the records' count, which is 0`},
	})
}

func TestTotalsAreWritten(t *testing.T) {
	const records, batch = 10_000, 3000
	layout, _ := given(t, `{batch: 0, amount: 0.1}`)
	rows := make([][]record.Value, records)
	for i := range rows {
		rows[i] = []record.Value{record.NewInt(int64(i / batch)), record.NewDecimal(1, 1)}
	}
	for _, c := range []struct{ schema, first, last string }{
		{bareJSON + "path: /b/*/r/*\n" + totalled, "10000|0|300.00|3000|0.1", "10000|3|100.00|1000|0.1"},
		{bareXML + "path: /d/b/r\ndecimal_mark: ','\n" + strings.Replace(totalled, "path: ../n", "path: ../@n", 1), "10000|0|300.00|3000|0.1", "10000|3|100.00|1000|0.1"},
		{bareXML + "path: /d/b/r\n" + strings.Replace(totalled, "count: {type: int, path: ../../n, total: count}", "", 1), "0|300.00|3000|0.1", "3|100.00|1000|0.1"},
	} {
		written, err := write(compile(t, c.schema), layout, rows)
		if got := read(compile(t, c.schema), written); err != nil || got.problems() != "" || len(got.rows) != records || table(got.rows[:1]) != c.first || table(got.rows[records-1:]) != c.last {
			t.Errorf("%.200s, %v: %s", written, err, got.problems())
		}
		if _, err := write(compile(t, c.schema+"max_memory: 10KiB"), layout, rows); err == nil || !record.AsError(err).Limit {
			t.Errorf("past the limit: %v", err)
		}
	}
}

const cardFields = `fields:
  partner_id: {required: true}
  txn_id: {required: true}
  card_number: {sensitive: true}
  txn_date: date
  amount: {type: decimal, scale: 2, required: true}
  currency: string
  merchant: string
  mcc: int
  status: string
`

// nestedFiles is cards in each format, and entries with lists and values from above.
func nestedFiles(t tester, rows int) map[string][2]string {
	cards := read(example(t, "cards/schemas/card_transactions"), cardsFile(rows))
	files := map[string][2]string{
		"xml, nested": {
			bareXML + "path: /d/s/e\nfields: {id: {path: ../@id}, l: {type: list, fields: {'@c': string, '#text': decimal}}}",
			`<d xmlns="u">` + strings.Repeat(`<s id="a&amp;b"><e><l c="x">1.5</l><l>2</l><skipped>y</skipped></e></s>`, rows) + "</d>",
		},
		"json, nested": {
			bareJSON + "path: /*/e/*\nfields: {id: {path: ../id}, l: {type: list, fields: {c: string, n: decimal}}}",
			strings.Repeat(`{"id":"a\"b","e":[{"l":[{"c":"x","n":1.5},{"n":2e1}],"skipped":["y"]}]}`, rows),
		},
	}
	for _, format := range []string{"ndjson", "json", "xml"} {
		bare := "format: " + format + "\n"
		document, err := write(compile(t, bare), cards.layout, cards.rows)
		if err != nil {
			t.Fatalf("%v", err)
		}
		files[format], files[format+", bare"] = [2]string{bare + cardFields, document}, [2]string{bare, document}
	}
	return files
}

func TestNoAllocationForANestedRecord(t *testing.T) {
	const rows = 10_000
	for name, c := range nestedFiles(t, rows) {
		var s scanner
		schema := compile(t, c[0])
		if n := testing.AllocsPerRun(1, func() { s.scan(t, schema, c[1], true) }); n > rows/25 {
			t.Errorf("%s: %v allocations for %d rows", name, n, rows)
		}
	}
}

func BenchmarkReadNested(b *testing.B) {
	for name, c := range nestedFiles(b, 100_000) {
		for suffix, decodes := range map[string]bool{"": true, ", split only": false} {
			b.Run(name+suffix, func(b *testing.B) {
				var s scanner
				schema := compile(b, c[0])
				b.SetBytes(int64(len(c[1])))
				b.ReportAllocs()
				for b.Loop() {
					s.scan(b, schema, c[1], decodes)
				}
			})
		}
	}
}
