package formats_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chute/chute/record"
)

// cellsOf reads a sheet of the corpus, and returns its values by name. An error's is its text.
func cellsOf(t *testing.T, file string, sheet any) map[string]record.Value {
	t.Helper()
	got := read(compile(t, fmt.Sprint(headlessXLSX, "sheet: ", sheet)), corpusFile(t, file))
	if got.err != nil {
		t.Fatal(got.err)
	}
	cells := map[string]record.Value{}
	for i, row := range got.rows {
		for column, v := range row {
			if v.String() != "" {
				cells[cellNamed(column, got.lines[i])] = v
			}
		}
	}
	for _, fault := range got.faults {
		_, name, _ := strings.Cut(fault.Problem, "(cell ")
		cells[strings.TrimSuffix(name, ")")] = record.NewString("error " + fault.Value)
	}
	return cells
}

func cellNamed(column int, row int64) string {
	return fmt.Sprintf("%s%c%d", strings.Repeat("A", column/26), 'A'+column%26, row)
}

func corpusCases(t *testing.T, pattern string, count int) (names []string) {
	t.Helper()
	files, _ := filepath.Glob(corpusPath(t, pattern))
	if len(files) < count {
		t.Fatalf("%s has only %d files", pattern, len(files))
	}
	for _, file := range files {
		names = append(names, strings.TrimSuffix(filepath.Base(file), ".xlsx"))
	}
	return names
}

func TestCorpusOfCalamine(t *testing.T) {
	for _, name := range corpusCases(t, "calamine/*.xlsx", 11) {
		var sheets []struct {
			Sheet  string
			Index  int `json:"sheet_index"`
			Cells  map[string]any
			Merged []string
		}
		if err := json.Unmarshal([]byte(corpusFile(t, "calamine/"+name+".expected.json")), &sheets); err != nil {
			t.Fatal(err)
		}
		for _, sheet := range sheets {
			if sheet.Sheet == "" {
				sheet.Sheet = fmt.Sprint(sheet.Index + 1)
			}
			cells := cellsOf(t, "calamine/"+name+".xlsx", sheet.Sheet)
			for place, value := range sheet.Cells {
				want, kinds := fmt.Sprint(value), []record.Kind{record.String}
				switch value := value.(type) {
				case float64:
					kinds = []record.Kind{record.Int, record.Decimal}
				case bool:
					kinds[0] = record.Bool
				case map[string]any:
					for kind, text := range value {
						want = map[string]string{"error": "error "}[kind] + text.(string)
						kinds = append(kinds, record.Date, record.Time, record.Timestamp)
					}
				}
				if got := cells[place]; got.String() != want || !slices.Contains(kinds, got.Kind()) {
					t.Errorf("%s, %s: got the %s %q, want %q", name, place, got.Kind(), got, want)
				}
			}
			for _, merged := range sheet.Merged {
				if first, last, _ := strings.Cut(merged, ":"); cells[first].IsNull() || !cells[last].IsNull() {
					t.Errorf("%s, %s: got %v", name, merged, cells)
				}
			}
		}
	}
}

func TestCorpusOfXlsx2csv(t *testing.T) {
	// The publisher gives what is displayed. These are the values under it.
	stored := map[string]string{
		"datetime":   "2011-09-15T15:22:00",
		"float":      "\n0.103\n0.276\n0.103\n0.276",
		"junk-small": "1940-03-29,2008-07-25,2008-07-25,2009-04-08,test,false",
		"percentage": "0.01234\n0.5\n0.005\n0.00005",
	}
	for _, name := range corpusCases(t, "xlsx2csv/*.xlsx", 10) {
		expected, differs := stored[name]
		if !differs {
			expected = strings.ReplaceAll(corpusFile(t, "xlsx2csv/"+name+".expected.csv"), "\r", "")
		}
		if !strings.HasPrefix(expected, "-------- ") {
			expected = "-------- 1\n" + expected
		}
		for i, sheet := range strings.Split(expected, "-------- ")[1:] {
			_, sheet, _ = strings.Cut(sheet, "\n")
			cells, lines := cellsOf(t, "xlsx2csv/"+name+".xlsx", i+1), csv.NewReader(strings.NewReader(sheet))
			lines.FieldsPerRecord = -1
			for row, err := lines.Read(); err == nil; row, err = lines.Read() {
				for column, want := range row {
					line, _ := lines.FieldPos(column)
					place := cellNamed(column, int64(line))
					if got := cells[place].String(); got != want {
						t.Errorf("%s, sheet %d, %s: got %q, want %q", name, i+1, place, got, want)
					}
					delete(cells, place)
				}
			}
			if len(cells) > 0 {
				t.Errorf("%s, sheet %d also has %v", name, i+1, cells)
			}
		}
	}
}

func TestCorpusOfReadxl(t *testing.T) {
	const pairs = bareXLSX + "fields: {dttm: timestamp, dttm_string: string}"
	for name, problems := range map[string]string{"datetime-rounding": "", "dates-leap-year-1900-xlsx": `line 5, field dttm: "1900-02-29" is no day`} {
		got := read(compile(t, pairs), corpusFile(t, "readxl/"+name+".xlsx"))
		if len(got.rows) < 4 || !matches(got.problems(), problems) || len(got.faults) != min(len(problems), 1) {
			t.Errorf("%s: %v", name, got)
		}
		for _, row := range got.rows {
			if want := strings.Replace(row[1].Text(), " ", "T", 1); row[0].String() != want && !strings.HasPrefix(want, "1900-02-29") {
				t.Errorf("%s: got %s, want %s", name, row[0], want)
			}
		}
	}
	if got := readCorpus(t, compile(t, headlessXLSX), "readxl/color-date-xlsx.xlsx"); got.layout[0].Type.Kind != record.Int || len(got.rows) != 8 {
		t.Errorf("colours: %v", got)
	}
	got := readCorpus(t, compile(t, bareXLSX+"sheet: guess_me"), "readxl/types.xlsx")
	var kinds []record.Kind
	for _, f := range got.layout {
		kinds = append(kinds, f.Type.Kind)
	}
	if !slices.Equal(kinds, []record.Kind{record.Any, record.Bool, record.Date, record.Int, record.String}) ||
		table(got.rows[:1]) != "null|true|2017-02-27|1|hello" || slices.Contains(got.lines, 4) {
		t.Errorf("types: %v, %v", kinds, got)
	}
}

func TestCorpusOfCsvkitsWorkbook(t *testing.T) {
	const fields = "fields: {text: string, date: date, integer: int, boolean: bool, float: decimal, datetime: timestamp, empty_column: int, h: string}"
	want := readCorpus(t, compile(t, bareCSV+fields), "csvkit/xlsx-types/expected.csv")
	got := readCorpus(t, compile(t, bareXLSX), "csvkit/xlsx-types/input.xlsx")
	if table(got.rows) != table(want.rows) || !slices.Equal(got.layout.Names(), append(want.layout.Names()[:7], "8")) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}
