package formats_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chute/chute/record"
)

// The publisher gives signed minor units, and dates as moments in UTC.
const camt = bareXML + `path: /Document/*/*/Ntry
fields:
  message: {path: ../../GrpHdr/MsgId}
  statement: {path: ../Id}
  iban: {path: ../Acct/Id/IBAN, optional: true}
  other: {path: ../Acct/Id/Othr/Id, optional: true}
  amount: {type: decimal, path: Amt}
  side: {path: CdtDbtInd}
  currency: {path: Amt/@Ccy}
  reference: {path: AcctSvcrRef, optional: true}
  old_status: {path: Sts}
  new_status: {path: Sts/Cd, optional: true}
  day: {type: date, path: BookgDt/Dt, optional: true}
  moment: {type: timestamp, path: BookgDt/DtTm, optional: true}
  details: {type: list, path: NtryDtls/TxDtls, fields: {texts: {type: list, path: RmtInf/Ustrd, optional: true}}}
  account: {value: 'iban ?? other'}
  cents: {type: int, value: 'amount * (side == "DBIT" ? -100 : 100)'}
  status: {value: 'old_status ?? new_status'}
  booked: {value: 'moment == nil ? string(day) + "T00:00:00Z" : string(inZone(moment, "UTC"))'}
  count: {value: len(details)}
`

func TestCorpusOfBankStatements(t *testing.T) {
	files, _ := filepath.Glob(corpusPath(t, "camt/*.xml"))
	if len(files) < 6 {
		t.Fatalf("only %d files", len(files))
	}
	for _, file := range files {
		name := "camt/" + strings.TrimSuffix(filepath.Base(file), ".xml")
		var dump struct {
			GetGroupHeader struct{ GetMessageID string }
			GetEntries     []struct {
				GetAmount struct {
					GetAmount   string
					GetCurrency struct{ GetCode string }
				}
				GetRecord struct {
					GetID      string
					GetAccount struct{ GetIdentification string }
				}
				GetAccountServicerReference, GetStatus string
				GetBookingDate                         map[string]string
				GetTransactionDetails                  []any
			}
		}
		if err := json.Unmarshal([]byte(corpusFile(t, name+".expected.json")), &dump); err != nil {
			t.Fatal(err)
		}
		got, entry := readCorpus(t, compile(t, camt), name+".xml"), dump.GetEntries[0]
		if strings.Contains(name, "multi") { // the dump lists only the second statement's
			if first := table(got.rows[:1]); !matches(first, "|253EURNL26VAYB8060476890|…|885|") {
				t.Errorf("%s begins with %s", name, first)
			}
			got.rows = got.rows[1:]
		}
		for field, want := range map[string]string{
			"message": dump.GetGroupHeader.GetMessageID, "statement": entry.GetRecord.GetID, "account": entry.GetRecord.GetAccount.GetIdentification,
			"cents": entry.GetAmount.GetAmount, "currency": entry.GetAmount.GetCurrency.GetCode, "reference": entry.GetAccountServicerReference,
			"status": entry.GetStatus, "booked": strings.Replace(entry.GetBookingDate["0"], "+00:00", "Z", 1), "count": fmt.Sprint(len(entry.GetTransactionDetails)),
		} {
			if value := got.rows[0][got.layout.Index(field)].String(); len(got.rows) != 1 || value != want {
				t.Errorf("%s: %s is %q in %d records; want %q", name, field, value, len(got.rows), want)
			}
		}
		checkXML(t, corpusFile(t, name+".xml"))
	}
}

const pain = bareXML + `path: /Document/CstmrCdtTrfInitn/PmtInf/CdtTrfTxInf
namespace: urn:iso:std:iso:20022:tech:xsd:pain.001.001.03
fields:
  count: {type: int, path: ../../GrpHdr/NbOfTxs}
  total: {type: decimal, path: ../../GrpHdr/CtrlSum}
  batch: {path: ../PmtInfId}
  id: {path: PmtId/EndToEndId}
  instructed: {type: decimal, path: Amt/InstdAmt}
  currency: {path: Amt/InstdAmt/@Ccy}
  equivalent: {type: decimal, path: Amt/EqvtAmt/Amt, optional: true}
`

func TestCorpusOfPaymentOrders(t *testing.T) {
	for name, want := range map[string]string{
		"gistfile1":                   "3 of 3, 11500000 of 11500000",
		"sepa_payment_naujas_1":       "1 of 1, 99.99 of 99.99",
		"musterfile_pain.001_Nov2020": "8 of 7, 38.00 of 38.00", // its header is wrong
	} {
		name, schema := "pain001/"+name+".xml", compile(t, pain)
		got, sum := readCorpus(t, schema, name), record.NewInt(0)
		for _, row := range got.rows {
			for _, amount := range slices.DeleteFunc([]record.Value{row[4], row[6]}, record.Value.IsNull) {
				sum, _ = record.Add(sum, amount)
			}
		}
		if found := fmt.Sprintf("%d of %v, %v of %v", len(got.rows), got.rows[0][0], sum, got.rows[0][1]); found != want {
			t.Errorf("%s: got %s; want %s", name, found, want)
		}
		original := corpusFile(t, name)
		checked := strings.NewReplacer("NbOfTxs", "NbOfTxs, total: count", "CtrlSum", "CtrlSum, total: 'sum(instructed, equivalent)'").Replace(pain)
		if problems := read(compile(t, checked), original).problems(); matches(problems, `fatal: …"7" differs…which is 8`) != strings.HasPrefix(want, "8 of 7") || problems != "" && !strings.HasPrefix(want, "8 of 7") {
			t.Errorf("%s: %s", name, problems)
		}
		written, err := write(schema, got.layout, got.rows)
		if again := read(schema, written); err != nil || table(again.rows) != table(got.rows) || strings.Count(written, "<PmtInf>") != strings.Count(original, "<PmtInf>") {
			t.Errorf("%s is written as %s, %v", name, written, err)
		}
		if !checkXML(t, original) && !strings.Contains(original, "XMLSchema-instance") {
			t.Errorf("%s can't be read without fields", name)
		}
	}
}

func asRecords(t *testing.T, got outcome) []any {
	t.Helper()
	written, err := write(compile(t, bareJSON), got.layout, got.rows)
	records, _ := jsonRecords(written)
	if err != nil || len(records) == 0 {
		t.Fatalf("%s, %v", written, err)
	}
	return records
}

// liftAttributes turns the publisher's {"#attributes": {"a": 1}} into {"@a": 1}.
func liftAttributes(v any) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			liftAttributes(item)
		}
	case map[string]any:
		attributes, _ := v["#attributes"].(map[string]any)
		delete(v, "#attributes")
		for _, member := range v {
			liftAttributes(member)
		}
		for name, value := range attributes {
			v["@"+name] = value
		}
	}
}

func TestCorpusOfOmniparserDocuments(t *testing.T) {
	for _, format := range []string{"json", "xml"} {
		folder := "omniparser/" + format + "-multiple/"
		var layout struct {
			Path string `json:"record_xpath"`
		}
		var expected []struct{ RawRecord string }
		if json.Unmarshal([]byte(corpusFile(t, folder+"layout.json")), &layout) != nil || json.Unmarshal([]byte(corpusFile(t, folder+"expected.json")), &expected) != nil {
			t.Fatal("can't read", folder)
		}
		var want []any
		for _, e := range expected {
			records, _ := jsonRecords(e.RawRecord)
			want = append(want, records...)
		}
		liftAttributes(want)
		if got := asRecords(t, readCorpus(t, compile(t, "format: "+format+"\npath: "+layout.Path), folder+"input."+format)); !sameJSON(got, want) {
			t.Errorf("%s: got %v\nwant %v", folder, got, want)
		}
	}
}

func TestCorpusOfCsvkitJSON(t *testing.T) {
	const common = "fields: {text: string, float: decimal, datetime: timestamp, boolean: bool,"
	for _, c := range [][3]string{
		{"ndjson/input.ndjson", bareLines, "fields: {a: decimal, b: decimal, d: decimal}"},
		{
			"json-nested/input.json",
			bareJSON + common + " t: {type: time, path: nested.time}, d: {type: date, path: nested.nested.date}, n: {type: int, path: nested.nested.integer}}",
			common + " t: {type: time, header: nested/time}, d: {type: date, header: nested/nested/date}, n: {type: int, header: nested/nested/integer}}",
		},
	} {
		got, want := readCorpus(t, compile(t, c[1]), "csvkit/"+c[0]), readCorpus(t, compile(t, bareCSV+c[2]), "csvkit/"+filepath.Dir(c[0])+"/expected.csv")
		if len(got.rows) != 2 || !got.layout.Equal(want.layout) || table(got.rows) != table(want.rows) {
			t.Errorf("%s: got %v\nwant %v", c[0], got, want)
		}
		if !checkJSON(t, corpusFile(t, "csvkit/"+c[0])) {
			t.Errorf("%s can't be read without fields", c[0])
		}
	}
}
