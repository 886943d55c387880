package formats_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const (
	bareCSV  = "format: csv\n"
	payments = bareCSV + `fields: {id: string, paid_on: {type: date, format: "%m/%d/%Y"}, amount: {type: decimal, scale: 2}}` + "\n"
	titles   = "id,paid_on,amount\n"
	payment  = "00042,03/14/2026,19.90\n"
	paid     = "00042|2026-03-14|19.90"
)

func encoded(e encoding.Encoding, text string) string {
	out, err := e.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return out
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	var cases []readCase
	for name, input := range map[string]string{
		"clean":                 titles + payment,
		"no final line end":     titles + strings.TrimSpace(payment),
		"CRLF":                  strings.ReplaceAll(titles+payment, "\n", "\r\n"),
		"CR":                    strings.ReplaceAll(titles+payment, "\n", "\r"),
		"byte order mark":       "\uFEFF\"id\",paid_on,amount\n" + payment,
		"UTF-16LE":              encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), titles+payment),
		"UTF-16BE":              encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), titles+payment),
		"semicolons":            "id;paid_on;amount\n00042;03/14/2026;19,9\n",
		"tabs":                  strings.ReplaceAll(titles+payment, ",", "\t"),
		"bars":                  strings.ReplaceAll(titles+payment, ",", "|"),
		"spaces after commas":   "id, paid_on, amount\n00042, \"03/14/2026\", 19.90\n",
		"all in quotes":         `"id","paid_on","amount"` + "\n" + `"00042","03/14/2026","19.90"` + "\n" + `"","",""`,
		"title rows":            "\"Payments, March\n\nAmount,all,\nExported:,2026-03-15,\n" + titles + payment,
		"empty rows":            "\n,,\n" + titles + ",,\n \n" + payment + ",,,,\n\n",
		"other columns":         "amount,note,,paid_on,id\n19.90,x,,03/14/2026,00042\n",
		"titles in words":       " ID ,Paid On,AMOUNT ($)\n" + payment,
		"sep line":              "sep=:\r\nid:paid_on:amount\n00042:03/14/2026:19.90\n",
		"Ctrl-Z":                titles + payment + "\x1a",
		"Ctrl-Z after a value":  titles + strings.TrimSpace(payment) + "\x1a",
		"separator ends rows":   titles + "00042,03/14/2026,19.90,\n",
		"separator ends header": "id,paid_on,amount,\n" + payment,
		"unpadded date":         titles + "00042,3/14/2026,19.9\n",
		"ISO date":              titles + "00042,2026-03-14, 19.900 \n",
	} {
		cases = append(cases, readCase{name, payments, input, paid, ""})
	}
	runReadCases(t, cases)
}

func TestCSVHeaders(t *testing.T) {
	runReadCases(t, []readCase{
		{"no bytes", payments, "", "", ""},
		{"no bytes, bare", bareCSV, "", "", ""},
		{"only a mark and line ends", payments, "\uFEFF\r\n", "", ""},
		{"only a header", payments, titles, "", ""},
		{"absent column", payments, "id,paid_on,amt\n" + payment, "", "fatal: line 1: the header lacks the column amount…`header`…`optional`…amt"},
		{"column twice", payments, "id,paid_on,amount,Amount\n", "", "fatal: line 1…amount twice"},
		{"no header", payments, payment, "", "fatal: line 1: no header…`header: false`"},
		{"a later section is not the header", payments, "id,paid_on\n1,03/14/2026\n" + titles + payment, "", "fatal: line 1…lacks"},
		{"a record above the header", payments, payment + titles + payment, "", "fatal: line 1: a record comes before the header…`header: 2`"},
		{"an optional title not UTF-8", bareCSV + "fields: {a: int, größe: {optional: true}}", "a,gr\xf6\xdfe\n", "", "fatal: line 1…`encoding`"},
		{"symbols tell titles apart", bareCSV + "fields: {fee: int, rate: {type: int, header: Fee %}}", "Fee %,Fee\n3,5\n", "5|3", ""},
		{"a like title is not taken twice", bareCSV + "fields: {fee: int, rate: {type: int, header: Fee %}}", "Fee\n5\n", "", "lacks the column Fee %"},
		{"several titles", bareCSV + "fields: {n: {type: int, header: [qty, Größe]}}", "GRO\u0308ßE\n5\n", "5", ""},
		{"optional", bareCSV + "fields: {a: int, b: {optional: true}}", "a\n1\n", "1|null", ""},
		{"numbered", bareCSV + "header: 3", "a,b\n\nc,d\n1,2\n", "1|2", ""},
		{"numbered wrongly", payments + "header: 2", titles + payment, "", "fatal: line 2: no header"},
		{"none", payments + "header: false", payment + payment, paid + " / " + paid, ""},
		{"none, with bars", bareCSV + "header: false\nfields: {a: string, x: {skip: true}, b: int, c: {optional: true}}", "p,q,r,s,t|-|1\n", "p,q,r,s,t|1|null", ""},
		{"none, with more columns", payments + "header: false", "7,03/14/2026,1,x\n", "7|null|null", "line 1: the row has 4 values…`skip: true`"},
		{"none, bare", bareCSV + "header: false", "a;b\nc;d\n", "a|b / c|d", ""},
		{"bare under title rows", bareCSV, "Payments\nExported:;today\n\nid;day;sum\n1;2;3\n", "1|2|3", ""},
		{"bare under padded titles", bareCSV, "Payments,\n,\nid,sum\n1,2\n", "1|2", ""},
		{"bare right under a title", bareCSV, "Payments\nid;day;sum\n1;2;3\n", "1|2|3", ""},
		{"bare, and perhaps under a title", bareCSV, "tags\na|b|c\nd|e|f\n", "", "fatal: line 1…may be the header…`header`"},
		{"bare, with a gap in one column", bareCSV, "name\nAl\n\nBo;Cy\nDi\n", "Al / Bo;Cy / Di", ""},
		{"bare, with separators in quotes", bareCSV, "a,\"b;c;d\"\n1,2\n", "1|2", ""},
		{"bare with one column", bareCSV, "name\nAl\nSmith, John\n", "Al / Smith", "line 3: the row has 2 values"},
		{"bare with a title twice", bareCSV, "a,a\n1,2\n", "", `fatal: line 1: two columns are titled "a"`},
		{"too many columns", bareCSV, strings.Repeat("a,", 20000), "", "fatal…more than 16384 columns"},
	})
	if got := read(compile(t, bareCSV), ", Full Name ,,x,\n").layout.Names(); !slices.Equal(got, []string{"1", "Full Name", "3", "x"}) {
		t.Errorf("the columns are named %q", got)
	}
}

func TestCSVRows(t *testing.T) {
	runReadCases(t, []readCase{
		{"text is kept", bareCSV, "a,b\n x ,\"\"\"y\"\", z\"\n", ` x |"y", z`, ""},
		{"quote within a value", bareCSV, "a,b\n5\" nail,it's\n6\",x\n", `5" nail|it's / 6"|x`, ""},
		{"mixed line ends", payments, "id,paid_on,amount\r\n\"a\r\nb\",,\rc,,x\n", "a\r\nb|null|null / c|null|null", "line 4, field amount"},
		{"quote never closed", bareCSV, "a,b\n1,2\n\"x\ny\",\"z\n3,4\n", "1|2", "fatal: line 4: a quote…never closed…`quote: none`"},
		{"quote closed by a later row's", bareCSV, "a,b\n1,\"x\n2,\"y\"\n", "", "fatal: line 2: a quote…never closed"},
		{"text after the quote", bareCSV, "a,b\n1,\"The \"Book\" Nook\"\n2,x\n", "1|null / 2|x", "line 2: text follows the closing quote in column 2"},
		{"no quoting", bareCSV + "quote: none", "a,b\n\"x,y\n", `"x|y`, ""},
		{"another quote and separator", bareCSV + "quote: \"'\"\nseparator: ¦", "a¦b\n'x¦''y'¦§\n", "x¦'y|§", ""},
		{"long row", payments, titles + "7,03/14/2026,1,234.50\n", "7|null|null", "line 2: the row has 4 values…instead of 3"},
		{"value under no title", payments, "id,paid_on,amount,\n7,03/14/2026,1,234.50\n", "7|null|null", "line 2: the row has 4 values"},
		{"short row", payments, titles + "7,03/14/2026\n", "7|null|null", "line 2…`short_rows: true`"},
		{"short rows allowed", payments + "short_rows: true", titles + "7,03/14/2026\n", "7|2026-03-14|null", ""},
		{"cut off, even so", payments + "short_rows: true", titles + "7,03/14/2026", "7|null|null", "line 2…cut off"},
		{"every bad field", payments, titles + "7,02/30/2026,1.005\n" + payment, "7|null|null / " + paid,
			`line 2, field paid_on: "02/30/2026" is not a day of the calendar…` + "\nline 2, field amount: \"1.005\" has more than 2 decimal places…`scale`"},
		{"nulls", payments + "nulls: [NULL, n/a]", titles + "NULL, n/a,NULL\n", "null|null|null", ""},
		{"record too long", bareCSV + "max_record: 20", "a\nb\n" + strings.Repeat("x", 99) + "\n", "b", "fatal: line 3: the record is longer than 20 B…`max_record`"},
	})
}

func TestEncodings(t *testing.T) {
	const text = "name,city\nMüller,Köln €\n"
	le := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	runReadCases(t, []readCase{
		{"windows-1252", bareCSV + "encoding: cp1252", encoded(charmap.Windows1252, text), "Müller|Köln €", ""},
		{"latin-1", bareCSV + "encoding: Latin-1", "a\n\xfc\x80\n", "ü\u0080", ""},
		{"as Java spells it", bareCSV + "encoding: ISO8859_15", "a\n\xa4\n", "€", ""},
		{"without its hyphen", bareCSV + "encoding: Windows1252", "a\n\x80\n", "€", ""},
		{"as Python spells it", bareCSV + "encoding: utf-8-sig", "\uFEFFa\nx\n", "x", ""},
		{"EBCDIC", bareCSV + "encoding: cp1140", encoded(charmap.CodePage1140, text), "Müller|Köln €", ""},
		{"EBCDIC new line", bareCSV + "encoding: cp1047", "\x81\x15\xf1\x15\xf2\x25", "1 / 2", ""},
		{"declared UTF-16", bareCSV + "encoding: utf-16le", encoded(le, text), "Müller|Köln €", ""},
		{"the mark wins", bareCSV + "encoding: latin1", "\uFEFF" + text, "Müller|Köln €", ""},
		{"undeclared UTF-16", payments, encoded(le, titles+payment), "", "fatal: line 1…`encoding`"},
		{"UTF-16 of unknown order", bareCSV + "encoding: utf-16", encoded(le, text), "", "fatal…utf-16le"},
		{"half a pair", bareCSV, "\xff\xfea\x00\n\x00\x00\xd8\n\x00", "null", "line 2, field a…not UTF-16…`encoding`"},
		{"not UTF-8", bareCSV, "a,b\nM\xfcller,x\n", "null|x", `line 2, field a: "M\xfcller" has bytes that are not UTF-8…` + "`encoding`"},
		{"header not UTF-8", bareCSV, "Gr\xf6\xdfe\n", "", "fatal: line 1…`encoding`"},
		{"undefined byte", bareCSV + "encoding: windows-1252", "a\n\x81\n", "null", "not windows-1252"},
		{"not ASCII", bareCSV + "encoding: ascii", "a\n\xfc\n", "null", "not US-ASCII"},
	})
}

func TestUnclosedQuoteIsFoundWithinTheLimit(t *testing.T) {
	rest := strings.NewReader("a,b\n1,2\n3,\"x\n" + strings.Repeat("4,5\n", 1<<20))
	got := readFrom(compile(t, bareCSV+"max_record: 100KiB"), rest, rest.Len())
	if !matches(got.problems(), "fatal: line 3: a quote…not closed within 100 KiB…`max_record`") || rest.Len() < 3<<20 {
		t.Errorf("%s, with %d bytes unread", got.problems(), rest.Len())
	}
}

func TestValues(t *testing.T) {
	for field, cases := range map[string][][2]string{
		"decimal": {
			{"12345678901234567890123456789012345.678", "12345678901234567890123456789012345.678"}, {strings.Repeat("9", 39), "!38 digits"},
			{"1,234.50", "1234.50"}, {"1.234,50", "1234.50"}, {"12,5", "12.5"}, {"(12.50)", "-12.50"}, {"12.50-", "-12.50"}, {"\u221212", "-12"},
			{"200.000.000", "200000000"}, {"1 234,5", "1234.5"}, {"1\u202f234", "1234"}, {"1'234.5", "1234.5"}, {"12,34,567.5", "1234567.5"},
			{"0,123", "0.123"}, {"1234,567", "1234.567"}, {"1.234", "1.234"}, {",5", "0.5"}, {"+7", "7"}, {"5e-05", "0.00005"}, {"1.25E+2", "125"},
			{"1.0E7", "10000000"}, {"-1.2345E7", "-12345000"}, {"1.0E99", "!38 digits"},
			{"1,234", "!two ways…`decimal_mark`"}, {"-1,234", "!two ways"}, {"4.11111E+15", "!lost its last digits"},
			{"1,23.5", "!not a number"}, {"1.2.3", "!not a number"}, {"1,234 567", "!not a number"}, {"-(1)", "!not a number"}, {"--1", "!not a number"},
			{"$5", "!not a number"}, {"NaN", "!not a number"}, {"-", "!`nulls`"}, {".", "!not a number"}, {"12E3", "!not a number"},
		},
		"int":                            {{"00042", "42"}, {"12.00", "12"}, {"12.5", "!not a whole number"}, {"9223372036854775808", "!too large"}},
		"bool":                           {{"TRUE", "true"}, {"n", "false"}, {"1", "true"}, {"maybe", "!not true or false"}},
		"{type: bool, format: [J, N]}":   {{"j", "true"}, {"N", "false"}, {"1", "!`format`"}},
		"date":                           {{"20260314", "2026-03-14"}, {"03/04/2026", "!ISO 8601…`format`"}, {"2026-03-14 10:00", "!`type` timestamp"}},
		"{type: date, format: '%d%m%Y'}": {{"04071996", "1996-07-04"}, {"20260314", "!calendar"}, {"1996-07-04", "1996-07-04"}},
		"{type: date, format: ['%m/%d/%Y', '%d/%m/%Y']}": {{"03/03/2026", "2026-03-03"}, {"03/04/2026", "!two of the field's formats"}},
		"{type: date}": {{"2026-03-14+01:00", "2026-03-14"}, {"2026-03-14Z", "2026-03-14"}, {"2026-03-14-10.30", "!ISO 8601"}},
		"timestamp":    {{"2026-03-14 10:00", "2026-03-14T10:00:00"}, {"2026-03-14T10:00:00+05:30", "2026-03-14T10:00:00+05:30"}},
		"{type: timestamp, zone: America/New_York}": {
			{"2026-01-14 10:00", "2026-01-14T10:00:00-05:00"}, {"2026-03-08 03:00", "2026-03-08T03:00:00-04:00"},
			{"2026-03-08 02:30", "!never comes"}, {"2026-11-01 01:30", "!comes twice"}, {"2026-11-01 01:30Z", "2026-11-01T01:30:00Z"},
		},
		"{required: true}":            {{" ", "!`required`"}},
		"{type: int, check: 'v > 0'}": {{"1", "1"}, {"", "null"}, {"0", "!fails the check `v > 0`"}},
	} {
		schema := compile(t, bareCSV+"fields: {k: int, v: "+field+"}")
		for _, c := range cases {
			checkValue(t, field+" "+c[0], read(schema, "k|v\n1|"+c[0]), c[1])
		}
	}
}

// checkValue compares the second value of a row that begins with 1. If want begins with !, the rest must match its problem.
func checkValue(t *testing.T, name string, got outcome, want string) {
	t.Helper()
	problem, fails := strings.CutPrefix(want, "!")
	if fails && (table(got.rows) != "1|null" || !matches(got.problems(), problem)) || !fails && table(got.rows)+got.problems() != "1|"+want {
		t.Errorf("%s: got %s %s; want %s", name, table(got.rows), got.problems(), want)
	}
}

func TestDecimalMarks(t *testing.T) {
	const fields = bareCSV + "fields: {k: int, v: decimal}\n"
	runReadCases(t, []readCase{
		{"a point among semicolons", fields, "k;v\n1;1.234\n2;1.25\n3;0.125", "1|null / 2|1.25 / 3|0.125", "line 2…two ways…`decimal_mark`"},
		{"comma", fields + `decimal_mark: ","`, "k;v\n1;1.234\n2;1,234\n3;12.5", "1|1234 / 2|1.234 / 3|null", "line 4…does not fit the schema's `decimal_mark`"},
		{"point", fields + `decimal_mark: "."`, "k;v\n1;1.234\n2;1,234\n3;12,5", "1|1.234 / 2|1234 / 3|null", "line 4…`decimal_mark`"},
	})
}

func TestFormulasOfASource(t *testing.T) {
	const schema = bareCSV + `fields:
  total: {type: decimal, scale: 2, value: price * count, check: total < 100}
  price: decimal
  count: {type: int, check: count > 0}
  from: {value: file.name}
`
	runReadCases(t, []readCase{
		{"computed", schema, "price,count\n1.5,2\n", "3.00|1.5|2|in.txt", ""},
		{"checked", schema, "price,count\n60,2\n", "null|60|2|in.txt", "field total: \"120.00\" fails the check"},
		{"beside a bad field", schema, "price,count\nx,0\n", "null|null|null|in.txt", "field price…\nline 2, field count…fails the check"},
		{"not rounded", schema, "price,count\n0.001,1\n", "null|0.001|1|in.txt", "field total…more than 2 decimal places"},
	})
}

func TestErrorsKeepSecrets(t *testing.T) {
	const secret, card = "078-05-1120", "4111111111111111"
	fields := "fields: {id: {%s}, ssn: {sensitive: true, check: 'len(ssn) < 5', %s}, day: {type: date, %s}, note: {%s}}"
	csv := compile(t, bareCSV+fmt.Sprintf(fields, "", "", "", ""))
	fixed := compile(t, "format: fixed\nwidth: 40\n"+fmt.Sprintf(fields, "width: 2", "width: 11", "width: 16", "width: 2"))
	for _, got := range []outcome{
		read(csv, "id,ssn,day,note\n1,"+secret+",,\n"),
		read(csv, "id,ssn,day,note\n1,a,"+secret+",2026-01-01,x\n"),
		read(csv, "id,ssn,day,note\n1,a,"+secret+",2026-01-01,\n"),
		read(csv, "id,ssn,day,note\n1,a,"+card+",x\n"),
		read(csv, "1,"+secret+","+card+",x\n"),
		read(fixed, "1            "+secret+"\n"),
	} {
		if text := got.problems(); text == "" || strings.Contains(text, secret[4:]) || strings.Contains(text, card[:8]) {
			t.Errorf("the problems are %q", text)
		}
	}
}
