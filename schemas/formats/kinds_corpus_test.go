package formats_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/chute/chute/record"
)

func TestCorpusOfNACHA(t *testing.T) {
	// Batches, entries with addenda, and debits and credits in cents; or the error.
	want := map[string]string{
		"ppd-debit": "1 1 200000000 0", "ppd-credit": "1 1 0 100000000", "ccd-debit": "1 2 500125 0", "ctx-debit": "1 3 100000000 0",
		"web-credit": "1 2 0 10000", "cor-read": "1 2 0 0", "iat-mixedCreditDebit": "1 20 100000 100000", "two-micro-deposits": "2 12 120 120",
		"flattenBatchesTraceNumberCollision": "5 30 0 1500000", "ppd-debit-fixedLength": "1 1 10500 0", "long-line": "1 1 100000000 0",
		"FISERV-ZEROFILE-PIMRET825324_032720_110221": "0 0 0 0", "extended-ascii": "2 12 120 120",
		"20110805A":                     "fatal: line 93…`batches` is 5 and `count(batch)` is 4",
		"ppd-debit-fixedLengthInvalid":  "fatal: line 1…no known kind…at record 2 of the file…shifted",
		"return-no-file-header-control": "fatal: line 1: the file has no header before this batch",
	}
	files, _ := filepath.Glob(corpusPath(t, "nacha/*.ach"))
	if len(files) != len(want) {
		t.Errorf("the corpus has %d files", len(files))
	}
	schema := compile(t, edited(exampleText(t, "ach/schemas/nacha"), "      sec_code:", "      number: {value: count(batch)}\n      sec_code:"))
	for name, want := range want {
		input := corpusFile(t, "nacha/"+name+".ach")
		got := read(schema, input)
		checkReadSizes(t, schema, input)
		if strings.HasPrefix(want, "fatal") {
			if !matches(got.problems(), want) {
				t.Errorf("%s: %s", name, got.problems())
			}
			continue
		}
		var batches, records, debits, credits int64
		for _, row := range got.rows {
			of := func(name string) record.Value { return row[got.layout.Index(name)] }
			cents := func(name string) int64 {
				v, _ := record.Mul(of(name), record.NewInt(100))
				n, _ := v.Whole()
				return n
			}
			batches, records = of("batch").Items()[1].Int(), records+1+int64(len(of("addenda").Items()))
			debits, credits = debits+cents("debit"), credits+cents("credit")
		}
		if totals := fmt.Sprint(batches, records, debits, credits); totals != want || got.problems() != "" {
			t.Errorf("%s: got %s, want %s; %s", name, totals, want, got.problems())
		}
	}
}

func TestCorpusOfOmniparser(t *testing.T) {
	const weather = `format: fixed
records:
  dropped: {starts_with: DO NOT PROCESS, skip: true}
  day:
    fields: {DATE: {width: 24}, HIGH_TEMP_C: {start: 26, width: 4}, LOW_TEMP_F: {start: 31, width: 4}, WIND_DIR: {start: 36, width: 2},
      WIND_SPEED_KMH: {start: 9, width: 2}, LAT: {start: 42, width: 8}, LONG: {start: 51, width: 8}}
`
	parcels := `format: fixed
width: 80
records:
  header: {starts_with: A010, occurs: 1}
  header_end: {starts_with: A999, parent: header, occurs: 1}
  parcel: {starts_with: V010, emit: true}
`
	for _, line := range []string{
		"V020 tracking_number 15", "V045 delivery_date 8", "V060 observation_type 1", "V070 reason_for_observation 2", "V080 date_observation 8",
		"V081 time_observation 6", "V110 weight_in_grams 6", "V160 postal_code_addressee 6", "V180 city_name_addressee 24", "V200 country_code_addressee 2",
	} {
		part := strings.Fields(line)
		parcels += fmt.Sprintf("  %[1]s: {starts_with: %[1]s, parent: parcel, occurs: 0..1, fields: {%s: {start: 6, width: %s}}}\n", part[0], part[1], part[2])
	}
	parcels += `  parcel_end: {starts_with: V999, parent: parcel, occurs: 1}
  footer: {starts_with: Z001, occurs: 1}
  footer_end: {starts_with: Z999, parent: footer, occurs: 1}
  other: {skip: true}
`
	const works = `format: fixed
width: 200
records:
  HDR: {starts_with: HDR, occurs: 1}
  GRH: {starts_with: GRH, parent: HDR}
  NWR: {starts_with: NWR, parent: GRH, emit: true, fields: {title: {start: 20, width: 60}}}
  SPU: {starts_with: SPU, parent: NWR, fields: {publisher_name: {start: 31, width: 45}}}
  SPT: {starts_with: SPT, parent: SPU, fields: {territory_id: {start: 51, width: 4}}}
  SWR: {starts_with: SWR, parent: NWR, fields: {writer_id: {start: 20, width: 9}, last_name: {width: 45}}}
  SWT: {starts_with: SWT, parent: SWR, fields: {territory_id: {start: 45, width: 4}}}
  GRT: {starts_with: GRT, parent: GRH, occurs: 1}
  TRL: {starts_with: TRL, parent: HDR, occurs: 1}
`
	const weatherTable = `format: csv
quote: none
records:
  titles: {starts_with: "DATE|", skip: true, occurs: 1}
  dropped: {when: line == "N/A", skip: true}
  day: {fields: {DATE: {}, HIGH_TEMP_C: {}, LOW_TEMP_F: {}, WIND_DIR: {}, WIND_SPEED_KMH: {}, NOTE: {}, LAT: {}, LONG: {}, UV_INDEX: {}}}
`
	const blocks = `format: csv
records:
  begin: {when: line == "B"}
  numbers: {when: 'COL1 matches "^[0-9]"', parent: begin, emit: true, fields: {COL1: {}, COL2: {}, COL3: {}, COL4: {}}}
  end: {when: line == "E", parent: begin, occurs: 1}
  other: {skip: true}
`
	for input, yaml := range map[string]string{
		"fixed-single-row/input.txt": weather, "fixed-header-footer/input.txt": parcels, "fixed-nested/input.txt": works,
		"csv-single-row/input.csv": weatherTable, "csv-header-footer/input.csv": blocks,
	} {
		schema := compile(t, yaml)
		file := readCorpus(t, schema, "omniparser/"+input)
		document, _ := write(compile(t, "format: json"), file.layout, file.rows)
		var got []any
		var want []struct{ RawRecord string }
		_ = json.Unmarshal([]byte(document), &got)
		if err := json.Unmarshal([]byte(corpusFile(t, "omniparser/"+filepath.Dir(input)+"/expected.json")), &want); err != nil || len(got) != len(want) {
			t.Fatalf("%s: %d records of %d; %v", input, len(got), len(want), err)
		}
		// The publisher keeps padding, and turns the quotes of csv-single-row into apostrophes.
		tidy := strings.NewReplacer(`"`, "'").Replace
		if schema.Format() == "fixed" {
			tidy = strings.TrimSpace
		}
		for i := range want {
			var raw any
			_ = json.Unmarshal([]byte(want[i].RawRecord), &raw)
			if got, want := publishersShape(got[i], tidy), publishersShape(raw, tidy); !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %q\nwant %q", input, got, want)
			}
		}
	}
}

// publishersShape has no empty list and no list of one, and a record's fields for the lines V020 to V200.
func publishersShape(v any, tidy func(string) string) any {
	switch v := v.(type) {
	case string:
		return tidy(v)
	case []any:
		for i := range v {
			v[i] = publishersShape(v[i], tidy)
		}
		switch len(v) {
		case 0:
			return nil
		case 1:
			return v[0]
		}
	case map[string]any:
		shaped := map[string]any{}
		for name, member := range v {
			member = publishersShape(member, tidy)
			if line, ok := member.(map[string]any); ok && name[0] == 'V' {
				maps.Copy(shaped, line)
			} else if member != nil {
				shaped[name] = member
			}
		}
		return shaped
	}
	return v
}

func exampleText(t *testing.T, path string) string {
	t.Helper()
	yaml, err := os.ReadFile("../../examples/" + path + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(yaml)
}
