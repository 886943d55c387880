package formats_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
)

const ledger = `format: fixed
fields:
  name: {width: 6}
  amount: {type: decimal, width: 5, implied: 2, sign: overpunch}
  code: {width: 3}
`

func TestFixedRecords(t *testing.T) {
	const wide, both = ledger + "width: 14\n", "Müller|-1.20|ab / Al|50.47|xyz"
	const codes = "format: fixed\nwidth: 9\nfields: {a: {width: 4}, b: {width: 4}, c: {width: 1}}\n"
	runReadCases(t, []readCase{
		{"positions count characters", ledger, "Müller0012}ab \r\n\nAl    0504Gxyz  \x1a", both, ""},
		{"no bytes", ledger, "", "", ""},
		{"EBCDIC without line ends", wide + "encoding: cp037", encoded(charmap.CodePage037, "Müller0012}ab Al    0504Gxyz"), both, ""},
		{"one line end at the end", wide, strings.Repeat("Müller0012}ab Al    0504Gxyz", 3) + "\n", both + " / " + both + " / " + both, ""},
		{"no line ends and no width", ledger, "Müller0012}ab Al    0504Gxyz", "Müller|null|null", "line 1: the line has 28 characters…`width`"},
		{"shifted by a byte", wide, "Müller0012}ab Al    0504Gxyzz", both, "fatal: line 1…does not divide into records of 14"},
		{"Ctrl-Z is not counted", wide, "Müller0012}ab Al    0504GxyzBo    0504Gxy\x1a", both, "fatal…13 are left over"},
		{"long line", wide, "Al    0504Gxyzz\nAl    0504Gxyz\n", "Al|null|null / Al|50.47|xyz", "line 1: the line has 15 characters"},
		{"short line", ledger, "Al    0504G\n", "Al|null|null", "line 1…`width: 14`"},
		{"short lines padded", wide, "Al    0504Gx\nBo\n", `Al|50.47|x / Bo|null|""`, ""},
		{"a number cut short", wide, "Al    050\n", `Al|null|""`, "field amount…cut short"},
		{"file cut off", wide, "Al    0504Gx", "Al|null|null", "cut off"},
		{"filler cut off", ledger + "  filler: {width: 9, skip: true}", "Al    0504Gxyz", "Al|50.47|xyz", ""},
		{"optional last field", ledger + "  more: {width: 2, optional: true}", "Al    0504Gxyz\n", "Al|50.47|xyz|null", ""},
		{"not UTF-8", ledger, "M\xfcller0012}ab \n", "null|null|null", "line 1…`encoding`"},
		{"zero bytes", codes, "abcd1234X" + strings.Repeat("\x00", 9), "abcd|1234|X / null|null|null", "nothing but zero bytes"},
		{"padded by bytes", wide, "Mülle0012}ab \n", "Mülle0|null|null", "line 1: the line has 13 characters…as many as the line has bytes"},
		{"padded by bytes, or short", codes, "Mül1234X\n", "Mül1|null|null", "line 1…bytes…`short_rows: true`"},
		{"said to be short", codes + "short_rows: true", "Müll1234\n", `Müll|1234|""`, ""},
		{"short in one byte a character", codes + "encoding: latin-1", "M\xfcll1234\n", `Müll|1234|""`, ""},
		{"bytes that shift nothing", "format: fixed\nwidth: 5\nfields: {a: {width: 1}, b: {width: 4}}", "xMü \n", "x|Mü", ""},
		{"a view of a secret", "format: fixed\nfields: {a: {width: 4, sensitive: true}, b: {type: int, start: 1, width: 4}}", "123x\n", "123x|null", `field b: "****"`},
		{"gaps and overlaps", "format: fixed\nfields: {a: {start: 3, width: 2}, b: {start: 1, width: 3}, c: {value: a + b}}", "wxyz\n", "yz|wxy|yzwxy", ""},
	})
}

func TestFixedValues(t *testing.T) {
	for field, cases := range map[string][][2]string{
		"type: decimal, implied: 2, sign: overpunch": {
			{"00001{", "0.10"}, {"00001R", "-0.19"}, {"00001y", "-0.19"}, {"000012", "0.12"}, {"00000}", "0.00"}, {"      ", "null"},
			{"-0001R", "!not a number"}, {"00 01A", "!not a number"}, {"001.5{", "!`implied`"},
		},
		"type: decimal, implied: 2": {{"-00125", "-1.25"}, {"00125-", "-1.25"}, {"   125", "1.25"}, {"00012J", "!`sign: overpunch`"}, {"     -", "!not a number"}},
		"type: decimal":             {{"  1.25", "1.25"}, {"1.5   ", "1.5"}, {" 1 250", "!gap"}, {"- 1.25", "-1.25"}},
		"type: int, pad: '*'":       {{"***-42", "-42"}},
		"type: string":              {{"00042 ", "00042"}, {"  a b ", "a b"}},
		"align: left":               {{"  a b ", "  a b"}},
		"pad: 0":                    {{"000420", "420"}},
		"align: right, pad: '0'":    {{"000420", "420"}},
		"type: date, format: '%y%m%d', nulls: ['000000']": {{"000000", "null"}, {"260230", "!calendar"}},
	} {
		schema := compile(t, "format: fixed\nfields: {k: {width: 1}, v: {width: 6, "+field+"}}")
		for _, c := range cases {
			checkValue(t, field+" "+c[0], read(schema, "1"+c[0]+"\n"), c[1])
		}
	}
}
