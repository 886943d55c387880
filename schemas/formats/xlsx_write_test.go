package formats_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

func writtenSheet(t *testing.T, document string) string {
	t.Helper()
	archive, err := zip.NewReader(strings.NewReader(document), int64(len(document)))
	if err != nil {
		t.Fatal(err)
	}
	sheet, err := fs.ReadFile(archive, "xl/worksheets/sheet1.xml")
	if err != nil {
		t.Fatal(err)
	}
	return string(sheet)
}

func TestWrittenCells(t *testing.T) {
	const berlin = "{type: timestamp, zone: Europe/Berlin}"
	for _, c := range []struct{ field, value, want string }{ // if want begins with !, the rest must match the error
		{"string", `"=1+1"`, `t="inlineStr"><is><t>=1+1</t>`},
		{"string", `" a\r\u0001_x0041_<"`, `<t xml:space="preserve"> a_x000D__x0001__x005F_x0041_&lt;</t>`},
		{"string", `"` + strings.Repeat("a", 32760) + `ééééééé"`, "éé</t>"},
		{"string", `"` + strings.Repeat("a", 32766) + `😀"`, "!32,767"},
		{"string", `" "`, "!empty row"},
		{"{type: int, nulls: [n/a]}", "nil", "<t>n/a</t>"},
		{"{nulls: [n/a]}", `"n/a"`, "!read back as null"},
		{"{type: decimal, scale: 2}", "1.5", "<v>1.50</v>"},
		{"{type: decimal, scale: 9}", "-1234567890123.45", "<v>-1234567890123.450000000</v>"},
		{"decimal", "0.000000123456789012345", "<v>0.000000123456789012345</v>"},
		{"decimal", "0.1234567890123456", "<t>0.1234567890123456</t>"},
		{"int", "999999999999999", "<v>999999999999999</v>"},
		{"int", "4000000000000000", "<t>4000000000000000</t>"},
		{"bool", "true", `t="b"><v>1</v>`},
		{"{type: bool, format: [Y, N]}", "false", "<t>N</t>"},
		{"date", `"1900-03-01"`, "<v>61</v>"},
		{"date", `"1900-02-28"`, "<t>1900-02-28</t>"},
		{"{type: date, format: '%d.%m.%Y'}", `"14.03.2026"`, "<v>46095</v>"},
		{"time", `"18:00"`, "<v>0.75</v>"},
		{"time", `"18:00:00.0001"`, "<t>18:00:00.0001"},
		{"timestamp", `"2026-03-14T12:00:00Z"`, "<t>2026-03-14T12:00:00Z</t>"},
		{berlin, `"2026-03-14T11:00:00Z"`, "<v>46095.5</v>"},
		{berlin, `"2026-10-25T00:30:00Z"`, "<t>2026-10-25T02:30:00+02:00</t>"},
	} {
		schema := compile(t, bareXLSX+"fields: {v: "+c.field+"}")
		layout, row := given(t, "{v: "+c.value+"}")
		document, err := write(schema, layout, [][]record.Value{row})
		if fault, fails := strings.CutPrefix(c.want, "!"); fails || err != nil {
			if !fails || !matches(fmt.Sprint(err), fault) {
				t.Errorf("%.60s as %s: got %v, want %s", c.value, c.field, err, c.want)
			}
			continue
		}
		if sheet := writtenSheet(t, document); !strings.Contains(sheet, c.want) || strings.Contains(sheet, "<f") {
			t.Errorf("%s as %s: got %.900s, want %s", c.value, c.field, sheet, c.want)
		}
		plain := compile(t, "format: ndjson\nfields: {v: "+strings.NewReplacer(", nulls: [n/a]", "", ", format: [Y, N]", "").Replace(c.field)+"}")
		got := read(schema, document)
		before, _ := write(plain, layout, [][]record.Value{row})
		if after, _ := write(plain, got.layout, got.rows); after != before || before == "" {
			t.Errorf("%s as %s reads back as %.100s %s", c.value, c.field, after, got.problems())
		}
	}
}

func TestAnyValueComesBackFromASheet(t *testing.T) {
	schema := compile(t, bareXLSX+"fields: {a: string, d: decimal, at: timestamp, clock: time}")
	pieces := append([]string{"_x", "0041", "_x000D_", "\x00", "\uffff"}, awkward...)
	rapid.Check(t, func(t *rapid.T) {
		var rows [][]record.Value
		for range 20 {
			wall := time.UnixMilli(rapid.Int64Range(-3e12, 253402300799999).Draw(t, "at")).UTC()
			at, _ := record.FromWall(record.Timestamp, wall)
			clock, _ := record.FromWall(record.Time, wall)
			number := record.NewDecimal(rapid.Int64Range(-2e15, 2e15).Draw(t, "d"), rapid.IntRange(0, 38).Draw(t, "scale"))
			rows = append(rows, []record.Value{record.NewString(textOf(pieces, 6).Draw(t, "a")), number, at, clock})
		}
		document, err := write(schema, schema.Layout(), rows)
		if got := read(schema, document); err != nil || !slices.EqualFunc(got.rows, rows, func(a, b []record.Value) bool { return slices.EqualFunc(a, b, record.Equal) }) {
			t.Fatalf("%q, %v reads as %v", table(rows), err, got)
		}
	})
}

func TestWhatASheetCannotBe(t *testing.T) {
	for yaml, want := range map[string]string{
		bareXLSX + "merged: all\ntotal_rows: x\nmax_memory: 0\nseparator: x": "separator…max_memory…merged…total_rows",
		headlessXLSX + "fields: {a: {value: b}, b: int}":                     "must come after",
	} {
		if _, err := load(yaml); !matches(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", yaml, err)
		}
	}
	if _, err := compile(t, bareXLSX+"sheet: a/b").Bind(nil); !matches(fmt.Sprint(err), "can't be named") {
		t.Errorf("got %v", err)
	}
	if _, err := compile(t, bareXLSX).Bind(make(record.Layout, 16385)); !matches(fmt.Sprint(err), "16384 columns") {
		t.Errorf("got %v", err)
	}
}

// encodedNumbers is a target, and what it makes of the numbers up to count.
func encodedNumbers(t *testing.T, yaml string, count int) (schemas.Framer, schemas.Records) {
	t.Helper()
	layout, _ := given(t, "{n: 1}")
	target, err := compile(t, yaml).Bind(layout)
	var records schemas.Records
	for n, env := 0, newEnv(); n < count && err == nil; n++ {
		records.Data, err = target.Encode(records.Data, []record.Value{record.NewInt(int64(n))}, env)
		records.Ends = append(records.Ends, len(records.Data))
	}
	if err != nil {
		t.Fatal(err)
	}
	return target.Document().NewFramer(nil), records
}

func TestAWorkbooksBytesDependOnItsRecordsAlone(t *testing.T) {
	const count = 6000
	framer, records := encodedNumbers(t, bareXLSX, count)
	var documents [4]bytes.Buffer
	for i, step := range []int{count, 1, 750, count} {
		err := framer.Begin(&documents[i])
		for from := 0; from < count && err == nil; from += step {
			err = framer.Add(records.Slice(from, step))
		}
		if err != nil || framer.End() != nil || !bytes.Equal(documents[i].Bytes(), documents[0].Bytes()) {
			t.Errorf("%d at a time give other bytes; %v", step, err)
		}
	}
}

func TestASheetEndsAtItsLastRow(t *testing.T) {
	framer, records := encodedNumbers(t, bareXLSX+"header: 1000000", 48_577)
	if err := framer.Begin(io.Discard); err != nil || framer.Add(records.Slice(0, 48_576)) != nil {
		t.Fatal("the last row was refused", err)
	}
	if err := framer.Add(records.Slice(48_576, 1)); !matches(fmt.Sprint(err), "1,048,576") {
		t.Errorf("got %v", err)
	}
}

// libreOffice converts files into a new folder, and returns it.
func libreOffice(t *testing.T, profile, to string, files ...string) string {
	t.Helper()
	if _, err := exec.LookPath("soffice"); err != nil {
		t.Skip("LibreOffice's soffice is not on PATH")
	}
	folder := t.TempDir()
	command := exec.CommandContext(t.Context(), "soffice", append([]string{"-env:UserInstallation=file://" + profile, "--headless", "--convert-to", to, "--outdir", folder}, files...)...)
	command.Env = append(os.Environ(), "LC_ALL=C.UTF-8")
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return folder
}

func TestLibreOfficeAgrees(t *testing.T) {
	const (
		fields = "fields: {text: string, n: int, amount: {type: decimal, scale: 2}, day: {type: date, format: '%d.%m.%Y'}, at: timestamp, clock: time, ok: bool}"
		names  = "text,n,amount,day,at,clock,ok\n"
		shown  = names + "=1+1,123456789012345,-1249.50,14.03.2026,2026-03-14 15:04:05.678,23:59:59,TRUE\n" +
			"\" 00042 <é😀> _x0041_\n\"\"\",4111111111111111,0.10,28.02.1900,1900-03-01 00:00:00,,FALSE\n"
	)
	schema, want := compile(t, bareXLSX+"sheet: R&D\n"+fields), read(compile(t, bareCSV+fields), shown)
	document, err := write(schema, want.layout, want.rows)
	folder, profile := t.TempDir(), t.TempDir()
	ours, typed := filepath.Join(folder, "ours.xlsx"), filepath.Join(folder, "typed.csv")
	if err != nil || os.WriteFile(ours, []byte(document), 0o600) != nil || os.WriteFile(typed, []byte("a,b,c\n0.1,2026-03-14,=A2*3\n"), 0o600) != nil {
		t.Fatal("can't write the files", err)
	}
	content := func(folder, name string) string {
		file, err := os.ReadFile(filepath.Join(folder, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(file)
	}
	if got := content(libreOffice(t, profile, "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true", ours), "ours.csv"); got != shown {
		t.Errorf("LibreOffice shows\n%s\nand not\n%s", got, shown)
	}
	saved := libreOffice(t, profile, "xlsx", ours, typed)
	if got := read(schema, content(saved, "ours.xlsx")); table(got.rows) != table(want.rows) || got.problems() != "" {
		t.Errorf("saved by LibreOffice, it reads as %v", got)
	}
	if got := read(compile(t, bareXLSX), content(saved, "typed.xlsx")); table(got.rows) != "0.1|2026-03-14|0.3" {
		t.Errorf("LibreOffice's own workbook reads as %v", got)
	}
}

func TestNoAllocationForARowOfASheet(t *testing.T) {
	const rows = 5000
	layout, row := given(t, cardRecord)
	schema, env := compile(t, bareXLSX), newEnv()
	target, err := schema.Bind(layout)
	if err != nil {
		t.Fatal(err)
	}
	buffer := make([]byte, 0, 1024)
	if n := testing.AllocsPerRun(20, func() { env.Arena.Reset(); _, err = target.Encode(buffer, row, env) }); n > 0 || err != nil {
		t.Errorf("writing: %v allocations; %v", n, err)
	}
	var s scanner
	file := gridBook("a|b|c|d" + strings.Repeat(" / x|86.65000000000001|46095.5@2|42@5", rows)).zip()
	declared := compile(t, bareXLSX+"fields: {a: string, b: decimal, c: timestamp, d: string}")
	if n := testing.AllocsPerRun(2, func() { s.scan(t, declared, file, true) }); n > rows/5 {
		t.Errorf("reading: %v allocations for %d rows", n, rows)
	}
}

func BenchmarkWorkbook(b *testing.B) {
	schema := compile(b, bareXLSX+"fields: {partner_id: string, txn_id: string, card_number: string, txn_date: date, amount: decimal, currency: string, merchant: string, mcc: int, status: string}")
	for _, count := range []int{20_000, 1} {
		cards := read(example(b, "cards/schemas/card_transactions"), cardsFile(count))
		target, err := schema.Bind(cards.layout)
		if err != nil {
			b.Fatal(err)
		}
		document, err := frame(target, target.Document(), cards.rows)
		if err != nil {
			b.Fatal(err)
		}
		var s scanner
		for name, do := range map[string]func(){
			"write":     func() { _, _ = frame(target, target.Document(), cards.rows) },
			"read":      func() { s.scan(b, schema, document, true) },
			"read bare": func() { s.scan(b, compile(b, bareXLSX), document, true) },
		} {
			b.Run(fmt.Sprint(name, " ", count), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					do()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/row")
			})
		}
	}
}
