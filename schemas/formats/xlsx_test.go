package formats_test

import (
	"archive/zip"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
)

const (
	bareXLSX     = "format: xlsx\n"
	headlessXLSX = bareXLSX + "header: false\n"
	orderSheet   = bareXLSX + "fields: {id: string, qty: int, amount: decimal}\n"
)

func TestCellsOfAWorkbook(t *testing.T) {
	const iso = `<c t="d" s="%d"><v>%s</v></c>`
	for _, c := range []struct{ field, cell, want string }{ // if want begins with !, the rest must match the fault
		{"", "0.10299999999999999", "0.103"},
		{"", "-86.65000000000001", "-86.65"},
		{"", "5E-05", "0.00005"},
		{"", "1.50", "1.5"},
		{"", "-0", "0"},
		{"", "0.99999999999999989", "1"},
		{"", "999999999999999", "999999999999999"},
		{"", "1.23456789012345E+14", "123456789012345"},
		{"", "1E-300", "!more than 38 decimal places"},
		{"", "<c><v>NaN</v></c>", "!is not a value of the type"},
		{"string", "4111111111111110", `!"************1110" is stored as a number of more than 15 digits…(cell A1)`},
		{"decimal", "4.11111111111111E+15", "!more than 15 digits"},
		{"", "1000000000000000", "!more than 15 digits"},
		{"int", "12.0", "12"},
		{"int", "12.5", "!is not a whole number (cell A1)"},
		{"{type: decimal, scale: 2}", "35.4", "35.40"},
		{"{type: decimal, scale: 2}", "35.405", "!more than 2 decimal places"},
		{"{type: int, check: v > 5}", "5", "!fails the check `v > 5` (cell A1)"},
		{"decimal", "'(1,234.50)", "-1234.50"},
		{"int", "'1.000", "!two ways"},
		{"", "42@5", "42"},
		{"int", "42@5", "42"},
		{"string", "42@5", "00042"},
		{"string", "1234567@5", "1234567"},
		{"string", "4.2@5", "4.2"},
		{"string", "12345678@6", "012-34-5678"},
		{"string", "1.5E+10", "15000000000"},
		{"", "2@7", "2"},
		{"", "2@8", "2"},
		{"", "46095@1", "2026-03-14"},
		{"", "46095@2", "2026-03-14T00:00:00"},
		{"", "46095.5@1", "2026-03-14T12:00:00"},
		{"", "46095.999999999@1", "2026-03-15"},
		{"", "42488.479166666664@2", "2016-04-28T11:30:00"},
		{"", "1@1", "1900-01-01"},
		{"", "59@1", "1900-02-28"},
		{"", "60@1", `!"1900-02-29" is no day`},
		{"", "61@1", "1900-03-01"},
		{"", "0@1", "!none that a sheet can hold"},
		{"", "-1@1", "!none that a sheet can hold"},
		{"", "2958465@1", "9999-12-31"},
		{"", "2958466@1", "!none that a sheet can hold"},
		{"", "0@3", "00:00:00"},
		{"time", "0.5000014236111111@3", "12:00:00.123"},
		{"time", "46095.5@3", "!is stored as a timestamp"},
		{"", "1@3", "24:00:00"},
		{"", "10.6320601851852@4", "255:10:10"},
		{"", "-0.0625@4", "-01:30:00"},
		{"time", "0.0625@4", "01:30:00"},
		{"decimal", "0.0625@4", `!"01:30:00" is not a number`},
		{"date", "46095@2", "2026-03-14"},
		{"date", "46095.5@1", "!make the field's `type` timestamp"},
		{"{type: timestamp, zone: Europe/Berlin}", "46095.5@2", "2026-03-14T12:00:00+01:00"},
		{"{type: date, format: '%Y-%d-%m'}", "46085@1", "2026-03-04"},
		{"string", "46095@1", "2026-03-14"},
		{"decimal", "46095@1", "!is stored as a date"},
		{"date", "46095", "!is stored as a number, not as a date"},
		{"time", "1230", "!is stored as a number, not as a date"},
		{"date", "20260314", "2026-03-14"},
		{"{type: date, format: '%d%m%y'}", "140326", "2026-03-14"},
		{"{type: date, format: '%d%m%y'}", "11126", "!is stored as a number"},
		{"{type: date, format: '%d.%m.%Y'}", "'14.03.2026", "2026-03-14"},
		{"", fmt.Sprintf(iso, 1, "2026-03-14T00:00:00"), "2026-03-14"},
		{"", fmt.Sprintf(iso, 2, "2026-03-14T10:10:09.99999999999999850"), "2026-03-14T10:10:10"},
		{"", fmt.Sprintf(iso, 1, "2026-03-14T00:00:00.000Z"), "2026-03-14T00:00:00Z"},
		{"", fmt.Sprintf(iso, 4, "PT255H10M10S"), "255:10:10"},
		{"", fmt.Sprintf(iso, 1, "soon"), "!is not a value of the type"},
		{"{type: bool, format: [Y, N]}", `<c t="b"><v>1</v></c>`, "true"},
		{"bool", "0", "false"},
		{"bool", "2", "!is not true or false"},
		{"int", `<c t="b"><v>1</v></c>`, "!is stored as a bool"},
		{"string", `<c t="e"><v>#N/A</v></c>`, `!"#N/A" is an error of the spreadsheet (cell A1)`},
		{"{type: int, nulls: ['#N/A']}", `<c t="e"><v>#N/A</v></c>`, "null"},
		{"{type: int, nulls: ['-1']}", "-1", "null"},
		{"{type: int, nulls: ['', '-1']}", "-1", "null"},
		{"", `<c><f>1+1</f><v>2</v></c>`, "2"},
		{"", `<c><f>1-1</f><v>0</v></c>`, "0"},
		{"", `<c><f>1+1</f></c>`, "!never calculated"},
		{"", `<c><f>1+1</f><v/></c>`, "!never calculated"},
		{"string", `<c t="str"><f>""</f><v/></c>|1`, `""`},
		{"", `<c t="str"><v> a_x000A_</v></c>`, " a\n"},
		{"", `<c t="s"><v> 2 </v></c>`, "two"},
		{"", "a_x000D__x005F_x0041__xD83D__xDE00__xD83D__x12_&amp;", "a\r_x0041_😀_xD83D__x12_&"},
		{"{required: true}", "|1", "!is empty"},
	} {
		schema := headlessXLSX
		if c.field != "" {
			schema += "fields: {v: " + c.field + "}"
		}
		got := read(compile(t, schema), gridBook(c.cell).zip())
		if fault, fails := strings.CutPrefix(c.want, "!"); fails && !matches(got.problems(), fault) || !fails && (table(got.rows) != c.want || got.problems() != "") {
			t.Errorf("%s as %q: got %q, %s; want %q", c.cell, c.field, table(got.rows), got.problems(), c.want)
		}
	}
}

func TestTablesOfAWorkbook(t *testing.T) {
	const (
		titles   = "ID|Qty|Amount"
		orders   = titles + " / a|1|1.5 / b|2|2"
		want     = "a|1|1.5 / b|2|2"
		workbook = "xl/workbook.xml"
	)
	grid := func(rows string) string { return gridBook(rows).zip() }
	merged := func(rows, ref string) string {
		return gridBook(rows).with(firstSheet, "</sheetData>", `</sheetData><mergeCells><mergeCell ref="`+ref+`"/></mergeCells>`).zip()
	}
	two := gridBook("first").with(workbook, "</sheets>", `<sheet name="1" r:id="c"/><sheet name="Data " r:id="b"/></sheets>`)
	runReadCases(t, []readCase{
		{"titles in any order", orderSheet, grid("AMOUNT |x|qty|I.D. / 1.5|x|1|a|beyond / 2||2|b"), want, ""},
		{"title rows and empty ones", orderSheet, grid("Orders / Amount:|3.5 /  / " + titles + " /  / a|1|1.5 / ' | / b|2|2"), want, ""},
		{"short rows", orderSheet, grid(titles + " / a / |2"), `a|null|null / ""|2|null`, ""},
		{"errors in other columns", orderSheet, grid(titles + ` / a|1|1.5|<c t="e"><v>#REF!</v></c>`), "a|1|1.5", ""},
		{"sparse rows", orderSheet, newBook(gridXML(titles) + `<row r="7"><c r="B7"><v>1</v></c><c t="b"><v>1</v></c></row><row><c r="C9"><v>2</v></c></row>`).zip(),
			`""|1|null / ""|null|2`, "line 7, field amount…(cell C7)"},
		{"an untitled column", bareXLSX + "fields: {id: string, field_3: {header: '3'}}", grid("id / a||x"), "a|x", ""},
		{"an absent column with a number", bareXLSX + "fields: {id: string, march: {header: '3'}}", grid("id / a||x"), "", "lacks the column 3"},
		{"an absent column", orderSheet, grid("ID|Qty|Sum"), "", "line 1: the header lacks the column amount…Sum"},
		{"a column twice", orderSheet, grid(titles + "|qty"), "", "has the column qty twice"},
		{"a record above the header", orderSheet, grid("z|9|9 / " + orders), "", "line 1: a record comes before the header"},
		{"a numbered header", orderSheet + "header: 2", grid("z|9|9 / " + orders), want, ""},
		{"an empty numbered header", orderSheet + "header: 1", grid(" / " + orders), "", "line 1: the header's row has no titles"},
		{"a numbered header past the end", bareXLSX + "header: 9", grid(orders), "", "line 9: the header's row has no titles"},
		{"no header", orderSheet + "header: false", grid(want), want, ""},
		{"an empty sheet", orderSheet, grid(""), "", ""},
		{"1904", headlessXLSX, gridBook("0@1|60@1|0.5@3").with(workbook, "<workbookPr", `<workbookPr date1904="true"`).zip(), "1904-01-01|1904-03-01|12:00:00", ""},
		{"early 1900 by LibreOffice", headlessXLSX, gridBook("2@1|60@1|61@1|0.5@3").with(workbook, "<workbookPr", `<fileVersion appName="Calc"/><workbookPr`).zip(),
			"1900-01-01|1900-02-28|1900-03-01|12:00:00", ""},
		{"zeros for results", headlessXLSX, gridBook("0|<c><f>A1+1</f><v>0</v></c>").with(workbook, "</workbook>", `<calcPr fullCalcOnLoad="1"/></workbook>`).zip(),
			"0|null", "never calculated (cell B1)"},

		{"merged records", orderSheet, merged(titles+" / a|1|1 / |2|2", "A2:A3"), `a|1|1 / ""|2|2`, "line 2, field id: cell A2 is merged…`merged`"},
		{"merged, first", orderSheet + "merged: first", merged(titles+" / a|1|1 / |2|2", "A2:A3"), `a|1|1 / ""|2|2`, ""},
		{"merged, repeated", orderSheet + "merged: repeat", merged(titles+" / a|1|1 /  / |2|2 / |3|3", "A2:A4"), `a|1|1 / a|2|2 / ""|3|3`, ""},
		{"merged in another column", orderSheet, merged(orders, "D2:D3"), want, ""},
		{"merged over an empty row", orderSheet, merged(titles+" / a|1|1.5 /  / b|2|2", "A2:A3"), want, ""},

		{"totals by label", orderSheet, grid(orders + " / Total||3.5"), want + " / null|null|null", "line 4: the row adds up…`total_rows`"},
		{"totals by formula", orderSheet + "total_rows: skip", grid(orders + " / ||<c><f>SUM(C2:C3)</f><v>3.5</v></c>"), want, ""},
		{"subtotals", orderSheet + "total_rows: skip", grid(orders + " / Subtotal|3 / c|4|4 / Subtotal|4 / Grand total|7"), want + " / c|4|4", ""},
		{"totals as a record", orderSheet + "total_rows: read", grid(orders + " / Total|3"), want + " / Total|3|null", ""},
		{"no totals", orderSheet, grid(orders + " / Total|5|<c><f>SUM(B2:B4)</f><v>8</v></c>"), want + " / Total|5|8", ""},

		{"the first sheet", headlessXLSX, two.zip(), "first", ""},
		{"a sheet by name", headlessXLSX + "sheet: data", two.zip(), "second", ""},
		{"a sheet by number", headlessXLSX + "sheet: 3", two.zip(), "second", ""},
		{"a name before a number", headlessXLSX + "sheet: 1", two.zip(), "", `"1" is a chart`},
		{"no such sheet", headlessXLSX + "sheet: 4", two.zip(), "", `no sheet "4"…"A", "1", "Data "`},
		{"the wrong sheet", orderSheet, two.zip(), "", `no header…this is the sheet "A"…"Data "`},
		{"an empty first sheet", headlessXLSX, two.with(firstSheet, "first", "").zip(), "second", ""},
		{"a hidden first sheet", headlessXLSX, two.with(workbook, `"A"`, `"A" state="hidden"`).zip(), "second", ""},
		{"a hidden sheet by name", headlessXLSX + "sheet: A", two.with(workbook, `"A"`, `"A" state="veryHidden"`).zip(), "first", ""},
		{"only hidden values", headlessXLSX, two.with(workbook, `"A"`, `"A" state="hidden"`).with("xl/b.xml", "second", "").zip(), "", "only hidden sheets"},
		{"odd names of parts", orderSheet, gridBook(orders).renamed("_rels/.rels", "").renamed(firstSheet, `\XL\My Sheet.xml`).
			with("xl/_rels/workbook.xml.rels", "worksheets/a.xml", "../xl/./my%20sheet.xml").zip(), want, ""},
	})
}

func TestABareWorkbookKeepsItsTypes(t *testing.T) {
	long := "n / " + strings.Repeat("1 / ", 20_000) + "n/a"
	for grid, want := range map[string]string{
		"a|b|c|d|e|f|g / x|1|1|1@1|1@1|1 / |2|2.5|2@1|2.5@2|y": "a string, b int, c decimal, d date, e timestamp, f any, g any",
		"|a||b / |1||' |x":               "a int, b any, 5 string",
		"Report / Date:|1@1 /  / a|b|c":  "a any, b any, c any",
		"Report / a|b / x|1":             "a string, b int",
		"name / x|note / y":              "name string, 2 string",
		"2025|1@1 / 1|2":                 "2025 int, 1900-01-01 int",
		"a|a":                            `two columns are titled "a"`,
		"Who||Money / a|b|c|d / x|y|1|2": "this row may be the header",
		long:                             "n any",
	} {
		got := read(compile(t, bareXLSX), gridBook(grid).zip())
		var fields []string
		for _, f := range got.layout {
			fields = append(fields, fmt.Sprint(f.Name, " ", f.Type))
		}
		if strings.Join(fields, ", ")+got.problems() != want && (got.err == nil || !matches(got.problems(), want)) {
			t.Errorf("%.80s: got %v, %s; want %s", grid, fields, got.problems(), want)
		}
	}
}

func compoundFile(stream string) string {
	file := make([]byte, 1024)
	copy(file, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")
	file[30] = 9
	for i, c := range stream {
		binary.LittleEndian.PutUint16(file[512+128+2*i:], uint16(c))
	}
	return string(file)
}

func TestWhatIsNoSoundWorkbook(t *testing.T) {
	sound := gridBook("1 / 2")
	sheet := func(old, replacement string) string { return sound.with(firstSheet, old, replacement).zip() }
	for _, c := range []struct{ file, want string }{
		{compoundFile("Workbook") + sound.zip(), "old .xls"},
		{compoundFile("EncryptedPackage"), "password-protected"},
		{book{"xl/workbook.bin": ""}.zip(), ".xlsb"},
		{book{"mimetype": "", "content.xml": ""}.zip(), ".ods"},
		{book{"a.csv": ""}.zip(), "a zip file, but not"},
		{"<html>", "HTML"},
		{"a,b\n", "read it as csv"},
		{"", "empty"},
		{sound.zip()[:500], "damaged: its zip directory"},
		{strings.Replace(sound.zip(), "<v>2<", "<v>3<", 1), `the sheet "A" fails its checksum`},
		{strings.Replace(sound.zip(), "<t>one<", "<t>two<", 1), "text.xml fails its checksum"},
		{sheet("</sheetData></worksheet>", ""), "damaged…ends before </sheetData>"},
		{sheet("</worksheet>", ""), "damaged…ends before </worksheet>"},
		{sheet("<v>2</v>", "<v>2</c>"), "line 2: the workbook is damaged"},
		{sheet("<row>", `<row r="9"/><row r="8">`), "rows of the sheet \"A\" are out of order"},
		{sheet("<c ", `<c r="B1"/><c r="A1" `), "cells of the sheet \"A\" are out of order"},
		{sheet("<c ", `<c r="XFE1" `), "out of order"},
		{sheet("<row>", "<x/><row>"), "stray <x>"},
		{sheet(`s="0"`, `s="99"`), "cell A1…style"},
		{sheet(`s="0"`, `t="x"`), "cell A1…unknown type"},
		{gridBook(`<c t="s"><v>3</v></c>`).zip(), "cell A1…shared text"},
		{sound.with(firstSheet, sound[firstSheet], "<worksheet/>").zip(), "lacks its list of rows"},
		{sound.renamed(firstSheet, "").zip(), "lacks the part"},
		{sound.renamed("xl/styles.xml", "").zip(), "lacks the part xl/styles.xml"},
		{sound.renamed("xl/b.xml", strings.ToUpper(firstSheet)).zip(), "twice"},
	} {
		for _, schema := range []string{headlessXLSX, headlessXLSX + "fields: {v: int}"} {
			got := read(compile(t, schema), c.file)
			if fault, ok := errors.AsType[*record.Error](got.err); !ok || fault.Limit || !matches(fault.Error(), c.want) {
				t.Errorf("got %v; want %s", got.err, c.want)
			}
		}
	}
}

func TestNoChangedByteOfAWorkbookPassesUnnoticed(t *testing.T) {
	schema := compile(t, orderSheet)
	file := gridBook(`id|qty|amount / <c t="s"><v>0</v></c>|1|1.5 / 42@5|2|2`).packed(zip.Deflate)
	for at := range len(file) {
		changed := []byte(file)
		changed[at] ^= 1 << (at % 8)
		if got := read(schema, string(changed)); got.err == nil && table(got.rows) != "one|1|1.5 / 00042|2|2" {
			t.Errorf("with byte %d changed: %v", at, got)
		}
	}
}

func TestLimitsOfAWorkbook(t *testing.T) {
	long := strings.Repeat("x", 10_000)
	shared := func(rows string) book { return newBook(rows).with("xl/text.xml", "one", long) }
	const cell = `<c t="s"><v>0</v></c>`
	parts := gridBook("1")
	for i := range 80 {
		parts[fmt.Sprint(strings.Repeat(long, 6), i)] = ""
	}
	for _, c := range []struct {
		keys string
		file book
		want string
	}{
		{"max_unpacked: 50KB", newBook(strings.Repeat(" ", 60_000)), "`max_unpacked`"},
		{"max_unpacked: 50KB", shared(strings.Repeat("<row>"+cell+"</row>", 6)), "`max_unpacked`"},
		{"max_unpacked: 50KB", newBook(strings.Repeat(`<row><c><v>1</v></c></row>`, 6) + `<row><c r="XFD7"><v>1</v></c></row>`), "`max_unpacked`"},
		{"max_memory: 9KB", shared(""), "shared text…`max_memory`"},
		{"max_record: 9KB", shared(""), "`max_record`"},
		{"max_record: 15KB", shared("<row>" + cell + cell + "</row>"), "line 1…`max_record`"},
		{"", parts, "too many parts"},
	} {
		got := read(compile(t, headlessXLSX+c.keys), c.file.packed(zip.Deflate))
		if fault, ok := errors.AsType[*record.Error](got.err); !ok || !fault.Limit || !matches(fault.Error(), c.want) {
			t.Errorf("%s: got %v; want %s", c.keys, got.err, c.want)
		}
	}
	schema, file := compile(t, headlessXLSX+"max_memory: 9KB"), gridBook(long).zip()
	if got := read(schema, file); got.err != nil {
		t.Errorf("a file need not fit in memory, but: %v", got.err)
	}
	if got := readFrom(schema, strings.NewReader(file), 0); !matches(got.problems(), "from a pipe…`max_memory`") {
		t.Errorf("from a pipe: %v", got.err)
	}
}

// failingDisk fails after so many reads.
type failingDisk struct {
	*strings.Reader
	reads int
}

var errDisk = errors.New("the disk failed")

func (d *failingDisk) ReadAt(p []byte, offset int64) (int, error) {
	if d.reads--; d.reads < 0 {
		return 0, errDisk
	}
	return d.Reader.ReadAt(p, offset)
}

func TestAFailingDiskIsNoDamagedWorkbook(t *testing.T) {
	schema, file := compile(t, bareXLSX), gridBook("a / 1").packed(zip.Deflate)
	for reads := 0; ; reads++ {
		disk := &failingDisk{strings.NewReader(file), reads}
		got := readFrom(schema, disk, len(file))
		if disk.reads >= 0 {
			return
		}
		if _, isData := errors.AsType[*record.Error](got.err); isData || !errors.Is(got.err, errDisk) {
			t.Fatalf("after %d reads: %v", reads, got.err)
		}
	}
}

func TestOtherWorkbooksAreNeverWritten(t *testing.T) {
	for _, name := range []string{"a.xls", "a.XLSM", "a.xlsb", "a.ods"} {
		schema, _ := formats.ByExtension(name)
		_, unwritten := schema.Bind(nil)
		if _, err := schema.Open(strings.NewReader(gridBook("a").zip()), runctx.File{}); err != nil || unwritten == nil {
			t.Errorf("%s: reading gives %v, and writing %v", name, err, unwritten)
		}
	}
}

// FuzzWorkbook zips the parts itself, as hardly a changed byte would get past a checksum.
func FuzzWorkbook(f *testing.F) {
	seed := gridBook(`id|qty|amount / 42@5|<c r="B2" t="s"><v>2</v></c>|<c><f>SUM(C1:C2)</f><v>1E-3</v></c> / _x000D_|1.5@2|<c t="d"><v>2026-03-14T10:00Z</v></c>`).
		with(firstSheet, "</sheetData>", `</sheetData><mergeCells><mergeCell ref="A2:A3"/></mergeCells>`)
	names := slices.Sorted(maps.Keys(seed))
	var all []func(*testing.T, string)
	for i, yaml := range []string{bareXLSX, headlessXLSX + "merged: repeat\ntotal_rows: skip", orderSheet, headlessXLSX + "fields: {a: date, b: time, c: bool}"} {
		schema := compile(f, yaml+"\nmax_unpacked: 1MB")
		all = append(all, func(t *testing.T, file string) { checkReadSizes(t, schema, file) })
		for part, name := range names {
			f.Add(uint8(i), uint8(part), seed[name])
		}
		f.Add(uint8(i), uint8(len(names)), seed.packed(zip.Deflate))
	}
	f.Fuzz(func(t *testing.T, which, part uint8, content string) {
		if at := int(part) % (len(names) + 1); at < len(names) {
			content = seed.with(names[at], seed[names[at]], content).zip()
		}
		all[int(which)%len(all)](t, content)
	})
}

func TestASampleKeepsTheZerosOfACode(t *testing.T) {
	sampling := compile(t, bareXLSX).(schemas.Sampler).ForSamples()
	if got := read(sampling, gridBook("zip|n / 42@5|42").zip()); table(got.rows) != "00042|42" || got.layout[0].Type.Kind != record.String {
		t.Errorf("got %v", got)
	}
}
