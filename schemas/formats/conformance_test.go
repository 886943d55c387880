package formats_test

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"pgregory.net/rapid"

	runctx "github.com/chute/chute/context"
	_ "github.com/chute/chute/internal/testkit/fixedseed"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
)

const (
	freeFields  = "\nfields: {a: string, n: int, d: decimal, day: date, ok: bool, b: string}"
	fixedFields = "\nfields: {a: {width: 9, align: right, pad: _}, n: {type: int, width: 20, sign: trailing}, d: {type: decimal, width: 22, implied: 3, sign: overpunch}," +
		" day: {type: date, width: 8, format: '%d%m%Y'}, ok: {type: bool, width: 5}, b: {width: 9, align: left, pad: _}}"
)

// A format joins the suite with a line here. It may name another program's reader too, which returns a and b.
var conformers = []struct {
	schema string
	texts  func(document string) ([]string, error)
}{
	{schema: "format: csv\nspreadsheet: false" + freeFields},
	{schema: "format: csv\nspreadsheet: true\nheader: false\nline_end: cr" + freeFields},
	{schema: "format: csv\nspreadsheet: false\nheader: 3\nencoding: utf-16\ndecimal_mark: ','\nline_end: crlf" + freeFields},
	{schema: "format: csv\nspreadsheet: false\nseparator: ¦\nquote: none" + freeFields},
	{schema: "format: csv\nspreadsheet: false" + withTrailer(freeFields, "tag: {skip: true}", "")},
	{schema: "format: csv\nspreadsheet: true\nencoding: utf-16\ndecimal_mark: ','\nline_end: crlf" + withTrailer(freeFields, "tag: {skip: true}", "")},
	{schema: "format: fixed" + withTrailer(fixedFields, "tag: {skip: true, width: 1}", ", width: 24")},
	{schema: "format: fixed\nwidth: 74\nencoding: cp037\nline_end: none" + withTrailer(fixedFields, "tag: {skip: true, width: 1}", ", width: 24")},
	{schema: "format: fixed" + fixedFields},
	{schema: "format: fixed\nwidth: 73\nline_end: none" + fixedFields},
	{schema: "format: fixed\nwidth: 80\nencoding: cp1140\nline_end: nl" + fixedFields},
	{schema: "encoding: cp1140" + copybookFields("S9(19) COMP-3", "S9(19)V999 COMP-3")},
	{schema: "encoding: utf-8\nframing: lines" + copybookFields("S9(19) SIGN LEADING SEPARATE", "-(19)9.999")},
	{schema: "encoding: cp1141\nframing: rdw" + copybookFields("S9(19)", "S9(19)V999 SIGN LEADING")},
	{schema: "encoding: cp1252\nframing: rdw\nrdw: {endian: little, blocks: true}" + copybookFields("S9(19)", "S9(19)V999")},
	{"format: json" + freeFields, jsonTexts},
	{schema: "format: json\nencoding: utf-16\npath: /x/*/y/*\nfields: {a: {path: ../a}, n: {type: int, path: p.q}, d: decimal, day: date, ok: bool, b: string}"},
	{"format: ndjson" + freeFields, func(lines string) ([]string, error) {
		return jsonTexts("[" + strings.ReplaceAll(strings.TrimSuffix(lines, "\n"), "\n", ",") + "]")
	}},
	{"format: xml\nfields: {a: {path: '@a'}, n: int, d: decimal, day: date, ok: bool, b: string}", xmlTexts},
	{schema: "format: xml\nencoding: utf-16\npath: /r/s/p:t\nnamespace: u\nnamespaces: {p: v}\ndecimal_mark: ','\n" +
		"fields: {a: {path: ../a}, n: {type: int, path: '../@p:n'}, d: decimal, day: {type: date, path: q/@day}, ok: bool, b: {path: q}}"},
	{schema: "format: xlsx" + freeFields},
	{schema: "format: xlsx\nheader: false\nsheet: R&D" + freeFields},
}

func jsonTexts(document string) (texts []string, err error) {
	var rows []struct{ A, B string }
	err = json.Unmarshal([]byte(document), &rows)
	for _, row := range rows {
		texts = append(texts, row.A, row.B)
	}
	return texts, err
}

func xmlTexts(document string) (texts []string, err error) {
	var root struct {
		Rows []struct {
			A string `xml:"a,attr"`
			B string `xml:"b"`
		} `xml:"record"`
	}
	err = xml.Unmarshal([]byte(document), &root)
	for _, row := range root.Rows {
		texts = append(texts, row.A, row.B)
	}
	return texts, err
}

var awkward = []string{"a", "é", "€", "😀", "7", " ", "\t", ",", ";", "|", "¦", "\"", "'", "\n", "\r", "=", "-", "_", "<", "&", "\\", "\x1a", "\uFEFF", "\u0085"}

func textOf(pieces []string, most int) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, most), func(parts []string) string { return strings.Join(parts, "") })
}

var anyRow = rapid.Custom(func(t *rapid.T) []record.Value {
	day, _ := record.NewDate(rapid.IntRange(1, 9999).Draw(t, "year"), rapid.IntRange(1, 12).Draw(t, "month"), 28)
	row := []record.Value{
		record.NewString(textOf(awkward, 4).Draw(t, "a")), record.NewInt(rapid.Int64().Draw(t, "n")),
		record.NewDecimal(rapid.Int64().Draw(t, "d"), rapid.IntRange(0, 3).Draw(t, "scale")), day,
		record.NewBool(rapid.Bool().Draw(t, "ok")), record.NewString(textOf(awkward, 4).Draw(t, "b")),
	}
	clear(row[1:rapid.IntRange(1, 5).Draw(t, "nulls")])
	return row
})

func TestEveryFormatConforms(t *testing.T) {
	var covered []string
	for _, c := range conformers {
		covered = append(covered, compile(t, c.schema).Format())
	}
	if covered = slices.Compact(covered); !slices.Equal(covered, formats.Names()) {
		t.Errorf("the suite covers %v of %v", covered, formats.Names())
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	for i, c := range conformers {
		schema, written := compile(t, c.schema), 0
		t.Run(fmt.Sprint(schema.Format(), i), rapid.MakeCheck(func(t *rapid.T) {
			rows := slices.DeleteFunc(rapid.SliceOfN(anyRow, 0, 8).Draw(t, "rows"), func(row []record.Value) bool {
				_, err := write(schema, schema.Layout(), [][]record.Value{row})
				return err != nil || schema.Format() == "copybook" && hasPadding(row)
			})
			written += len(rows)
			document, _ := write(schema, schema.Layout(), rows)
			if c.texts != nil {
				var want []string
				for _, row := range rows {
					want = append(want, row[0].Text(), row[5].Text())
				}
				if got, err := c.texts(document); err != nil || !slices.Equal(got, want) {
					t.Fatalf("%q reads as %q, %v", document, got, err)
				}
			}
			got := read(schema, document)
			if got.problems() != "" || !slices.EqualFunc(got.rows, rows, func(a, b []record.Value) bool { return slices.EqualFunc(a, b, record.Equal) }) {
				t.Fatalf("%q\nwas written as %q, and reads as %v", table(rows), document, got)
			}
			checkReadSizes(t, schema, document)
		}))
		if written < 50 {
			t.Errorf("%s: only %d records could be written", c.schema, written)
		}
	}
}

// checkReadSizes reads a file as a pipe might give it. A byte at a time, each record
// is its own chunk, so the splitter must agree with the decoder on every boundary.
func checkReadSizes(t tester, schema schemas.Schema, input string) {
	t.Helper()
	want := read(schema, input)
	for _, got := range []outcome{
		readFrom(schema, iotest.OneByteReader(strings.NewReader(input)), 0),
		readFrom(schema, iotest.DataErrReader(strings.NewReader(input)), 0),
		readFrom(schema, iotest.HalfReader(strings.NewReader(input)), len(input)/3),
	} {
		if got.String() != want.String() && (got.err == nil || want.err == nil || got.err.Error() != want.err.Error()) {
			t.Fatalf("%q in small reads gives\n%v\nand whole\n%v", input, got, want)
		}
	}
	for _, row := range want.rows {
		if !utf8.ValidString(record.NewGroup(row).String()) {
			t.Fatalf("%q gives text that is not UTF-8", input)
		}
	}
}

const sampleRow = `{a: "x,\"é", n: 12, d: -1.5, day: "2026-03-14", ok: true, b: "end"}`

// readers runs a test on a sound document of each format that can be read.
func readers(t *testing.T, records int, test func(t *testing.T, schema schemas.Schema, document string)) {
	layout, row := given(t, sampleRow)
	for i, c := range conformers {
		if schema := compile(t, c.schema); schema.Readable() == nil {
			document, err := write(schema, layout, slices.Repeat([][]record.Value{row}, records))
			if err != nil {
				t.Fatal(err)
			}
			t.Run(fmt.Sprint(schema.Format(), i), func(t *testing.T) { test(t, schema, document) })
		}
	}
}

// Nothing in a CSV file shows that its very last value was cut, so that one is exempt.
func TestACutFileGivesNoWrongRecord(t *testing.T) {
	readers(t, 4, func(t *testing.T, schema schemas.Schema, document string) {
		want := read(schema, document).rows[0]
		if schema.Format() == "csv" {
			want = want[:len(want)-1]
		}
		for n := range len(document) {
			got := read(schema, document[:n])
			if got.problems() == "" && slices.ContainsFunc(got.rows, func(row []record.Value) bool { return !slices.EqualFunc(row[:len(want)], want, record.Equal) }) {
				t.Fatalf("%q passes as %v", document[:n], got)
			}
		}
	})
}

func TestAFailedReadIsNeverTheEnd(t *testing.T) {
	broken := errors.New("broken")
	readers(t, 2, func(t *testing.T, schema schemas.Schema, document string) {
		for n := range len(document) {
			got := readFrom(schema, io.MultiReader(strings.NewReader(document[:n]), iotest.ErrReader(broken)), 0)
			if _, isData := errors.AsType[*record.Error](got.err); isData || !errors.Is(got.err, broken) {
				t.Fatalf("after %d bytes: %v", n, got.err)
			}
		}
	})
}

func TestARecordWithNoEndIsRefusedEarly(t *testing.T) {
	layout, row := given(t, sampleRow)
	for _, c := range conformers {
		schema := compile(t, "max_record: 64KiB\n"+c.schema)
		document, _ := write(schema, layout, [][]record.Value{row, row})
		rest := strings.NewReader(document[:len(document)*3/4] + strings.Repeat("x", 4<<20))
		source, err := schema.Open(rest, runctx.File{Size: rest.Size()})
		var chunk schemas.Chunk
		var batch record.Batch
		for err == nil && len(batch.Faults) == 0 {
			if err = source.Next(&chunk); err == nil {
				err = source.NewDecoder()(&chunk, &batch)
			}
		}
		if _, isData := errors.AsType[*record.Error](err); err != nil && !isData || rest.Len() < 2<<20 {
			t.Errorf("%s: %v, with %d bytes unread", c.schema, err, rest.Len())
		}
	}
}

func TestARepeatedHeaderIsNoRecord(t *testing.T) {
	const fields, problem = "fields: {a: string, b: string}", "line 3: the row repeats the header"
	runReadCases(t, []readCase{
		{"csv", bareCSV + fields, "a,b\na,x\na,b\ny,b\n", "a|x / null|null / y|b", problem},
		{"joined with its mark", bareCSV + fields, "\uFEFF\"a\",b\na,x\n\uFEFF\"a\",b\n", "a|x / null|null", problem},
		{"xlsx", bareXLSX + fields, gridBook("a|b / a|x / a|b").zip(), "a|x / null|null", problem},
		{"one column", bareCSV + "fields: {a: string}", "a\na\n", "a", ""},
	})
}

func TestManyChunks(t *testing.T) {
	const records = 10_000
	readers(t, records, func(t *testing.T, schema schemas.Schema, document string) {
		got := read(schema, document)
		if got.problems() != "" || len(got.rows) != records || table(got.rows[:1]) != table(got.rows[records-1:]) {
			t.Fatalf("%d records; %s", len(got.rows), got.problems())
		}
		if lines := got.lines[records-1] - got.lines[0]; lines != records-1 && strings.Count(document, "\n") >= records-1 {
			t.Errorf("the records span %d lines", lines)
		}
	})
}

func TestBareCSVReadsBack(t *testing.T) {
	schema := compile(t, bareCSV+"spreadsheet: false")
	rapid.Check(t, func(t *rapid.T) {
		layout := make(record.Layout, rapid.IntRange(1, 3).Draw(t, "columns"))
		for i := range layout {
			layout[i] = record.Field{Name: fmt.Sprint("c", textOf(awkward, 2).Draw(t, "title"), i), Type: record.Type{Kind: record.String}}
		}
		cell := rapid.Map(textOf(awkward, 5), record.NewString)
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, len(layout), len(layout)), 0, 8).Draw(t, "rows")
		document, err := write(schema, layout, rows)
		if got := read(schema, document); err != nil || got.problems() != "" || !got.layout.Equal(layout) || table(got.rows) != table(rows) {
			t.Fatalf("%q, %v reads as %v", document, err, got)
		}
	})
}

func TestAPipeIsNotWaitedFor(t *testing.T) {
	for yaml, there := range map[string]string{
		bareCSV: "a,b\n1,2\n3,", payments: titles + payment, ledger: "Al    0504Gxyz\r",
		bareLines + "fields: {a: int}": "{\"a\":1}\n{", bareJSON + "fields: {a: int}": `[{"a":1},{`, bareXML + "path: /d/r\nfields: {a: int}": "<d><r><a>1</a></r><r>",
	} {
		source, err := compile(t, yaml).Open(io.MultiReader(strings.NewReader(there), iotest.ErrReader(errors.New("would block"))), runctx.File{})
		var chunk schemas.Chunk
		if err == nil {
			err = source.Next(&chunk)
		}
		if err != nil || chunk.Last || len(chunk.Data) == 0 {
			t.Errorf("%q: %+v, %v", there, chunk, err)
		}
	}
}

func TestBatchesStaySmallWhereRowsAreTiny(t *testing.T) {
	header := make([]string, 1000)
	for i := range header {
		header[i] = fmt.Sprint("c", i)
	}
	input := strings.Join(header, ",") + "\n" + strings.Repeat("x\n", 1000)
	source, err := compile(t, bareCSV).Open(strings.NewReader(input), runctx.File{Size: int64(len(input))})
	if err != nil {
		t.Fatal(err)
	}
	var chunk schemas.Chunk
	var batch record.Batch
	rows := 0
	for decode := source.NewDecoder(); source.Next(&chunk) == nil; rows += batch.Len() {
		if err := decode(&chunk, &batch); err != nil || len(batch.Values) > 1<<16 {
			t.Fatalf("%d values; %v", len(batch.Values), err)
		}
	}
	if rows != 1000 || !chunk.Last {
		t.Errorf("%d rows; the last chunk says %v", rows, chunk.Last)
	}
}

var fuzzed = []string{
	bareCSV, bareCSV + "header: false", bareCSV + "separator: ¦\nquote: \"'\"", bareCSV + "fields: {a: string, b: {type: decimal, optional: true}}",
	"format: fixed\nfields: {a: {width: 1}, b: {type: decimal, width: 2, implied: 1, sign: overpunch}}",
	"format: fixed\nwidth: 3\nfields: {a: {width: 2}, b: {type: int, width: 1}}",
}

func TestAnyInputSplitsAsItDecodes(t *testing.T) {
	pieces := append([]string{"a,b\n", "a, b\n", "\"", "\"", ",", ", ", "\n", "\r\n", "\xff", "\xa6", "1"}, awkward...)
	for i, yaml := range fuzzed {
		schema := compile(t, yaml)
		t.Run(fmt.Sprint(i), rapid.MakeCheck(func(t *rapid.T) {
			for range 10 {
				checkReadSizes(t, schema, textOf(pieces[:2], 1).Draw(t, "header")+textOf(pieces, 40).Draw(t, "rows"))
			}
		}))
	}
}

func FuzzRead(f *testing.F) {
	var all []schemas.Schema
	for i, yaml := range fuzzed {
		all = append(all, compile(f, yaml))
		f.Add(uint8(i), "a,b\r\n\"x\"\"\n\",\"1,234.5\"\na1J\n")
	}
	f.Fuzz(func(t *testing.T, which uint8, input string) { checkReadSizes(t, all[int(which)%len(all)], input) })
}

func FuzzValue(f *testing.F) {
	f.Add("(1.234,50)")
	f.Add("1.5e-3")
	f.Add("(,01E7)")
	layout, _ := given(f, `{v: ""}`)
	schema := compile(f, "format: ndjson\nfields: {v: decimal}")
	f.Fuzz(func(t *testing.T, cell string) {
		line, err := write(schema, layout, [][]record.Value{{record.NewString(cell)}})
		if err != nil {
			return
		}
		digits := func(s string) string {
			s, _, _ = strings.Cut(strings.ToLower(s), "e")
			return strings.TrimLeft(strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r < '0' || r > '9' }), ""), "0")
		}
		got, want := digits(line), digits(cell)
		if strings.ContainsAny(cell, "eE") { // an exponent can add zeros
			got, want = strings.TrimRight(got, "0"), strings.TrimRight(want, "0")
		}
		if !json.Valid([]byte(line)) || got != want {
			t.Errorf("%q is read as %s", cell, line)
		}
	})
}
