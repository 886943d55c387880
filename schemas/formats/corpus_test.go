package formats_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

func corpusPath(t *testing.T, name string) string {
	t.Helper()
	folder := os.Getenv("CHUTE_CORPUS")
	if folder == "" {
		t.Skip("CHUTE_CORPUS does not name the folder of public sample files")
	}
	return filepath.Join(folder, name)
}

func corpusFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(corpusPath(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func readCorpus(t *testing.T, schema schemas.Schema, name string) outcome {
	t.Helper()
	got := read(schema, corpusFile(t, name))
	if got.problems() != "" {
		t.Fatalf("%s: %.500s", name, got.problems())
	}
	return got
}

func TestCorpusOfPlainTables(t *testing.T) {
	for set, count := range map[string]int{"csv-spectrum": 8, "csvw": 4} {
		files, _ := filepath.Glob(corpusPath(t, set+"/*.csv"))
		if len(files) < count {
			t.Fatalf("%s has only %d files", set, len(files))
		}
		for _, file := range files {
			name := set + "/" + strings.TrimSuffix(filepath.Base(file), ".csv")
			var want, rows []map[string]string
			var described struct {
				Tables []struct {
					Row []struct{ Describes []map[string]string }
				}
			}
			if expected := []byte(corpusFile(t, name+".expected.json")); json.Unmarshal(expected, &described) == nil {
				for _, row := range described.Tables[0].Row {
					want = append(want, row.Describes[0])
				}
			} else if err := json.Unmarshal(expected, &want); err != nil {
				t.Fatal(err)
			}
			got := readCorpus(t, compile(t, bareCSV), name+".csv")
			document, _ := write(compile(t, "format: json"), got.layout, got.rows)
			err := json.Unmarshal([]byte(document), &rows)
			for _, row := range rows {
				maps.DeleteFunc(row, func(_, cell string) bool { return cell == "" && set == "csvw" })
			}
			if err != nil || !slices.EqualFunc(rows, want, maps.Equal) {
				t.Errorf("%s: got %q, %v\nwant %q", name, rows, err, want)
			}
		}
	}
}

func TestCorpusOfOrders(t *testing.T) {
	const date = "type: date, format: '%d%m%Y'"
	columns := [][3]string{
		{"OrderID", "type: int", "7"}, {"CustomerID", "type: string", "12"}, {"EmployeeID", "type: int", "3"}, {"OrderDate", date, "10"},
		{"RequiredDate", date, "10"}, {"ShippedDate", date, "10"}, {"ShipVia", "type: int", "3"}, {"Freight", "type: decimal, scale: 2", "10"},
	}
	free, fixed := "fields:\n", "fields:\n"
	for _, c := range columns {
		free, fixed = free+"  "+c[0]+": {"+c[1]+"}\n", fixed+"  "+c[0]+": {"+c[1]+", width: "+c[2]+"}\n"
	}
	want := readCorpus(t, compile(t, bareCSV+free), "northwind/orders.csv").rows
	for _, c := range [][2]string{
		{"OrdersFixed", "format: fixed\n" + fixed},
		{"OrdersVerticalBar", bareCSV + "header: false\n" + free},
		{"OrdersTab", bareCSV + "header: false\n" + free},
	} {
		if c[0] == "OrdersTab" {
			want[0][5] = record.Value{} // this file alone lacks the date
		}
		if got := readCorpus(t, compile(t, c[1]), "filehelpers/"+c[0]+".txt"); len(got.rows) != 830 || table(got.rows) != table(want) {
			t.Errorf("%s: %d rows: %.300s", c[0], len(got.rows), table(got.rows))
		}
	}
}

func TestCorpusOfCsvkit(t *testing.T) {
	const numbers = bareCSV + "fields: {a: decimal, b: decimal, c: decimal}"
	const fixed = `format: fixed
width: 77
fields:
  text: {width: 18}
  date: {type: date, width: 10}
  integer: {type: int, start: 30, width: 4}
  boolean: {type: bool, width: 5}
  float: {type: decimal, width: 11}
  time: {type: time, start: 51, width: 8}
  datetime: {type: timestamp, width: 19}
`
	const typed = bareCSV + "fields: {text: string, date: date, integer: int, boolean: bool, float: decimal, time: time, datetime: timestamp}"
	for _, c := range [][3]string{
		{"tsv/input.tsv", bareCSV, bareCSV}, {"skip-lines/input.csv", bareCSV, bareCSV}, {"utf8-bom/input.csv", bareCSV, bareCSV},
		{"german-numbers/input.csv", numbers, numbers}, {"fixed/input.txt", fixed, typed},
	} {
		got, want := readCorpus(t, compile(t, c[1]), "csvkit/"+c[0]), readCorpus(t, compile(t, c[2]), "csvkit/"+filepath.Dir(c[0])+"/expected.csv")
		if len(got.rows) == 0 || !got.layout.Equal(want.layout) || table(got.rows) != table(want.rows) {
			t.Errorf("%s: got %v\nwant %v", c[0], got, want)
		}
	}
}

func TestCorpusOfDailyTransactions(t *testing.T) {
	got := readCorpus(t, example(t, "mainframe/schemas/daily_text"), "carddemo/dailytran/twin.txt")
	sum, negative := record.NewInt(0), 0
	for _, row := range got.rows {
		amount := row[got.layout.Index("amount")]
		if sum, _ = record.Add(sum, amount); amount.Sign() < 0 {
			negative++
		}
	}
	if len(got.rows) != 300 || negative != 50 || sum.String() != "104801.54" {
		t.Errorf("%d records, %d negative, with the sum %v", len(got.rows), negative, sum)
	}
	yaml, err := os.ReadFile("../../examples/mainframe/schemas/daily_text.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if original := readCorpus(t, compile(t, string(yaml)+"\nwidth: 350\nencoding: cp037"), "carddemo/dailytran/input.ebcdic"); table(original.rows) != table(got.rows) {
		t.Error("the EBCDIC file differs from its twin")
	}
}
