package formats_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/formats"
)

const xmlHead = `<?xml version="1.0" encoding="UTF-8"?>` + "\n"

// given makes a record of a formula like {a: 1, b: "x"}.
func given(t tester, source string) (record.Layout, []record.Value) {
	t.Helper()
	f, err := formula.Compile(source, formula.Scope{})
	if err != nil {
		t.Fatalf("%v", err)
	}
	v, err := f.Eval(newEnv())
	if err != nil {
		t.Fatalf("%v", err)
	}
	return f.Type().Fields, v.Items()
}

func TestEncode(t *testing.T) {
	const nested = `{id: 7, payer: {name: "A&B", tags: ["x", "y"]}, lines: [{n: 1.50}, {n: 2.0}], none: nil}`
	fixed := func(field string) string { return "format: fixed\nfields: {v: {" + field + "}}" }
	json := func(field string) string { return "format: json\nfields: {v: " + field + "}" }
	for _, c := range []struct{ schema, record, want string }{ // if want begins with !, the rest must match the error
		{"format: json", nested, `{"id":7,"payer":{"name":"A&B","tags":["x","y"]},"lines":[{"n":1.50},{"n":2.0}],"none":null}`},
		{"format: json", `{"a\"b": "\t\u0001\\é"}`, `{"a\"b":"\t\u0001\\é"}`},
		{"format: ndjson\nline_end: crlf", `{a: true}`, "{\"a\":true}\r\n"},
		{"format: json\nfields: {a: {path: p.x}, b: int, c: {path: p.q.y}}", `{c: 3, b: 2, a: 1, d: 4}`, `{"p":{"x":"1","q":{"y":"3"}},"b":2}`},
		{"format: json\nfields: {lines: {type: list, fields: {n: {type: decimal, scale: 2}, twice: {value: n * 2}}}, payer: {type: group, fields: {tags: list}}}",
			nested, `{"lines":[{"n":1.50,"twice":3.00},{"n":2.00,"twice":4.00}],"payer":{"tags":["x","y"]}}`},
		{"format: json\nfields: {lines: {type: list, fields: {n: int}}}", nested, `!field lines.n: "1.50" is not a whole number`},
		{"format: json\nfields: {payer: {type: group, fields: {nme: string}}}", nested, `!field payer: field nme…did you mean "name"`},
		{"format: json\nfields: {amout: int, b: bool}", `{amount: 1, b: 1}`, "!did you mean \"amount\"…\nfield b: a value of the type int does not fit"},
		{"format: json\nfields: {f: {value: file.name + string(a)}, a: int, b: {optional: true}}", `{a: "05"}`, `{"f":"in.txt5","a":5,"b":null}`},
		{json("int"), `{v: 12.00}`, `{"v":12}`},
		{json("int"), `{v: 12.5}`, "!not a whole number"},
		{json("{type: decimal, scale: 2}"), `{v: 5}`, `{"v":5.00}`},
		{json("{type: decimal, scale: 2}"), `{v: 0.125}`, "!more than 2 decimal places…`scale`"},
		{json("{type: decimal, scale: 2, sensitive: true}"), `{v: 0.125}`, `!"*****"`},
		{json("decimal"), `{v: "(1,234.50)"}`, `{"v":-1234.50}`},
		{json("decimal"), `{v: "1,234"}`, "!two ways"},
		{json("int"), `{v: "1.000"}`, "!two ways"},
		{json("decimal"), `{v: "1.125"}`, `{"v":1.125}`},
		{"format: xml\nfields: {v: string, g: {value: '{a: [v]}', sensitive: true}, w: {optional: true}}", `{v: "ab"}`, "<record><v>ab</v><g><a>ab</a></g></record>"},
		{"format: xml\nfields: {g: {value: '{a: [\"ab\\u0001\"]}', sensitive: true}}", `{v: 1}`, `!field g.a: "***"`},
		{bareCSV + "encoding: cp037", `{a: "€"}`, "!IBM037 lacks"},
		{json("decimal"), `{v: ""}`, `{"v":null}`},
		{json("string"), `{v: {a: [1, 2]}}`, `{"v":"{\"a\":[1,2]}"}`},
		{json("{required: true}"), `{v: ""}`, "!`required`"},
		{json("{type: int, check: v > 1}"), `{v: 1}`, "!fails the check"},
		{json(`{type: date, format: '%d"%m"%y'}`), `{v: "2026-03-14"}`, `{"v":"14\"03\"26"}`},
		{json(`{type: date, format: '%y%m%d'}`), `{v: "1950-03-14"}`, "!lose its century"},
		{json(`{type: timestamp, format: '%F %R'}`), `{v: "2026-03-14 10:00:01"}`, "!lose its seconds"},
		{json(`{type: timestamp, format: '%F %R'}`), `{v: "2026-03-14T10:00Z"}`, "!lose its zone…`zone`"},
		{json(`{type: timestamp, format: '%F %R', zone: Europe/Berlin}`), `{v: "2026-03-14T10:00Z"}`, `{"v":"2026-03-14 11:00"}`},
		{json(`{type: timestamp, format: '%F %R', zone: Europe/Berlin}`), `{v: "2026-10-25T00:30Z"}`, "!comes twice"},
		{json(`{type: timestamp, format: '%s'}`), `{v: "2026-03-14T10:00"}`, "!has no zone"},

		{"format: xml", nested, "<record><id>7</id><payer><name>A&amp;B</name><tags>x</tags><tags>y</tags></payer><lines><n>1.50</n></lines><lines><n>2.0</n></lines></record>"},
		{"format: xml", `{"Full Name": "", "1": [[1], [2]], "@a:b": "\"\n", "#text": "\r"}`,
			`<record a_x003A_b="&quot;&#10;">&#13;<Full_x0020_Name></Full_x0020_Name><_x0031_><item>1</item></_x0031_><_x0031_><item>2</item></_x0031_></record>`},
		{"format: xml\nfields: {a: {path: Amt}, c: {path: Amt/@Ccy}, n: {path: P/N}, m: {path: Q/M}, id: {path: '@id'}}", `{a: 1, c: "EUR", n: "x", m: nil, id: 7}`,
			`<record id="7"><Amt Ccy="EUR">1</Amt><P><N>x</N></P></record>`},
		{"format: xml", `{a: "\u0001"}`, "!field a…XML can't hold"},
		{"format: xml", `{a: "\uFFFF"}`, "!XML can't hold"},

		{bareCSV, nested, `7,"{""name"":""A&B"",""tags"":[""x"",""y""]}","[{""n"":1.50},{""n"":2.0}]",` + "\n"},
		{bareCSV, `{a: ""}`, "\"\"\n"},
		{bareCSV, `{a: nil, b: ""}`, "\"\",\n"},
		{bareCSV + "separator: ;\ndecimal_mark: ','\nline_end: crlf", `{a: 1.5, b: "x;y", c: "x,y"}`, "1,5;\"x;y\";x,y\r\n"},
		{bareCSV + "decimal_mark: ','\nfields: {a: decimal, b: decimal}", `{a: 1.5, b: "1.234"}`, "!field b…two ways"},
		{bareCSV + "decimal_mark: ','", `{a: 1.5, b: 2}`, "1,5;2\n"},
		{bareCSV + "decimal_mark: ','\nseparator: ','", `{a: 1.5, b: 2}`, "\"1,5\",2\n"},
		{bareCSV + "fields: {a: int, x: {skip: true}, b: {type: bool, format: [Y, N]}}", `{a: 1, b: false}`, "1,,N\n"},
		{bareCSV + "nulls: NULL", `{a: nil, b: ""}`, "NULL,\n"},
		{bareCSV + "nulls: NULL", `{a: "NULL"}`, "!read back as null"},
		{bareCSV + "quote: none", `{a: "x,y"}`, "!without quotes"},
		{bareCSV + "encoding: latin-1", `{a: "ü"}`, "\xfc\n"},
		{bareCSV + "encoding: latin-1", `{a: "ü", b: "5 €"}`, `!field b: "5 €"…ISO-8859-1 lacks`},
		{bareCSV + "encoding: cp037\nline_end: nl", `{a: "A"}`, "\xc1\x15"},
		{bareCSV + "encoding: cp037", `{a: "\u0085"}`, "!ends a line"},
		{bareCSV, `{a: "-", b: "@home", c: "+1 (555) 010-0000", d: "-35.00", e: "=="}`, "-,@home,+1 (555) 010-0000,-35.00,==\n"},
		{bareCSV, `{a: "=1+1"}`, "!formula…`spreadsheet`"},
		{bareCSV, `{a: "@SUM(A1)"}`, "!formula"},
		{bareCSV, `{a: "-2+cmd|x!A0"}`, "!formula"},
		{bareCSV + "spreadsheet: false", `{a: "=1+1"}`, "=1+1\n"},
		{bareCSV + "spreadsheet: true", `{a: "=1+1", b: "@home", c: -5, d: "-5", e: "'=x", f: "'x"}`, "'=1+1,'@home,-5,-5,''=x,'x\n"},

		{fixed("width: 4, start: 2") + "\nwidth: 7", `{v: "ü"}`, " ü     \n"},
		{fixed("width: 2") + "\nwidth: 2\nline_end: none", `{v: "a"}`, "a "},
		{fixed("width: 2"), `{v: "abc"}`, "!needs 3 characters…`width`"},
		{fixed("width: 5"), `{v: "a\nb"}`, "!line end"},
		{fixed("width: 5"), `{v: ""}`, "!empty line"},
		{fixed("width: 5, align: right, pad: '0'"), `{v: "42"}`, "00042\n"},
		{fixed("width: 5, align: right, pad: '0'"), `{v: "042"}`, "00042\n"},
		{"format: ndjson\nfields: {v: {type: list, required: true}}", `{v: filter([1], # > 1)}`, "!`required`"},
		{fixed("width: 5, pad: '0'"), `{v: "420"}`, "00420\n"},
		{fixed("width: 5, align: left, pad: '0'"), `{v: "420"}`, "!padding"},
		{fixed("width: 7, type: decimal"), `{v: -1.5}`, "-0001.5\n"},
		{fixed("width: 7, type: decimal, pad: ' '"), `{v: -1.5}`, "   -1.5\n"},
		{fixed("width: 4, type: int, align: left"), `{v: -1}`, "-1  \n"},
		{fixed("width: 5, type: decimal, implied: 2, sign: leading"), `{v: 1.5}`, "+0150\n"},
		{fixed("width: 5, type: decimal, implied: 2, sign: trailing"), `{v: -1.5}`, "0150-\n"},
		{fixed("width: 5, type: decimal, implied: 2, sign: overpunch"), `{v: -919}`, "9190}\n"},
		{fixed("width: 5, type: decimal, implied: 2"), `{v: -919}`, "!needs 6 characters"},
		{fixed("width: 5, type: decimal, implied: 2"), `{v: 0.001}`, "!`implied`"},
		{"format: fixed\nfields: {a: {width: 2}, b: {start: 2, width: 1}}", `{a: "", b: ""}`, "!overlap"},
	} {
		layout, row := given(t, c.record)
		var got []byte
		target, err := compile(t, c.schema).Bind(layout)
		if err == nil {
			got, err = target.Encode(nil, row, newEnv())
		}
		if problem, fails := strings.CutPrefix(c.want, "!"); fails && (err == nil || !matches(err.Error(), problem)) || !fails && string(got) != c.want {
			t.Errorf("%s\nof %s\ngot  %q, %v\nwant %q", c.schema, c.record, got, err, c.want)
		}
	}
}

func TestValuesOfUnknownTypeAreCheckedAsTheyCome(t *testing.T) {
	layout := record.Layout{{Name: "v", Type: record.Type{Kind: record.Any, Sensitive: true}}}
	list := record.NewList([]record.Value{record.NewInt(1), record.NewString("x")})
	for _, c := range []struct {
		schema string
		value  record.Value
		want   string
	}{
		{"format: json\nfields: {v: int}", record.NewDecimal(20, 1), `{"v":2}`},
		{"format: json\nfields: {v: int}", record.NewBool(true), `"****" is of the type bool`},
		{"format: json\nfields: {v: list}", list, `{"v":[1,"x"]}`},
		{"format: json\nfields: {v: {type: list, fields: {a: int}}}", list, "does not fit the type group"},
		{"format: xml\nfields: {v: list}", record.NewList([]record.Value{record.NewString("ab\x01")}), `"***"`},
		{"format: json\nfields: {v: string, n: {value: int(v)}}", record.NewString("secret"), `"******"`},
		{"format: json", list, `{"v":[1,"x"]}`},
		{"format: json", record.NewGroup(list.Items()), "no known names"},
		{"format: xml", list, "<v>1</v><v>x</v>"},
	} {
		got, err := write(compile(t, c.schema), layout, [][]record.Value{{c.value}})
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s of %v: got %s; want %s", c.schema, c.value, got, c.want)
		}
	}
}

func TestFraming(t *testing.T) {
	layout, row := given(t, "{a: 1}")
	const element = "<P><a>1</a></P>"
	for _, c := range []struct {
		schema         string
		records        int
		message, empty string
	}{
		{"format: json", 1, `{"a":1}`, "[]\n"},
		{"format: json\nper_message: 2", 2, `[{"a":1},{"a":1}]`, "[]\n"},
		{"format: json\npath: /data/items/*", 1, `{"data":{"items":[{"a":1}]}}`, `{"data":{"items":[]}}` + "\n"},
		{"format: ndjson\nper_message: file", 0, `{"a":1}` + "\n", ""},
		{"format: csv\nper_message: 2", 2, "a\n1\n1\n", "a\n"},
		{"format: csv\nheader: false", 1, "1\n", ""},
		{"format: csv\nencoding: utf-16\nfields: {a: {header: [b, c]}}", 1, "\xff\xfeb\x00\n\x001\x00\n\x00", "\xff\xfeb\x00\n\x00"},
		{"format: xml\npath: /R/S/P\nper_message: 2", 2, xmlHead + "<R><S>" + element + element + "</S></R>\n", xmlHead + "<R><S></S></R>\n"},
		{"format: xml\npath: /P", 1, xmlHead + element + "\n", xmlHead + "<records></records>\n"},
	} {
		target, err := compile(t, c.schema).Bind(layout)
		if err != nil {
			t.Fatal(err)
		}
		framing, records := target.Message()
		message, _ := frame(target, framing, slices.Repeat([][]record.Value{row}, max(records, 1)))
		if empty, _ := frame(target, target.Document(), nil); records != c.records || message != c.message || empty != c.empty {
			t.Errorf("%s: %d records in %q; an empty document is %q", c.schema, records, message, empty)
		}
	}
}

func TestMistakesAreAllPlaced(t *testing.T) {
	for yaml, want := range map[string]string{
		"format: cvs":    `s.yaml:1: format: unknown format "cvs"; did you mean "csv"`,
		"per_message: 2": "needs a `format`",
		"format: fixed":  "needs a schema with `fields`",
		"format: csv\nwidth: 3\nfields:\n  a:\n    type: int\n    scale: 2\n  b: decimel\n  c: {start: 1}\nper_message: 0": "s.yaml:2: width: does not apply to the format csv…" +
			"s.yaml:8: fields.c.start…s.yaml:6: fields.a.scale: applies only to the type decimal…s.yaml:7: fields.b.type…\"decimal\"…s.yaml:9: per_message",
		"format: csv\nencoding: cp9999\nseparator: ab\nquote: x\nheader: 0\ndecimal_mark: x\nline_end: none":     "encoding…decimal_mark…line_end…quote…separator…header",
		"format: csv\nfields: {a: {type: date, format: '%Y-%M-%d'}, b: {type: timestamp, zone: EDT}}":            "a.format…no month…b.zone",
		"format: csv\nfields: {a: {value: b}, b: {value: '1'}, c: {check: c}, d: list}":                          "d.type…can't hold a list…a.value…c.check",
		"format: csv\nfields: {a: {type: bool, value: '1'}}":                                                     "a.value…does not fit the type bool",
		"format: csv\nfields: {a: {skip: true}}":                                                                 "at least one field",
		"format: fixed\nwidth: 2\nfields: {a: int, b: {type: int, width: 3, pad: '0', align: left, sign: over}}": "a: needs a `width`…b.sign…b.pad…width: is less than the 3",
		"format: json\npath: items\nfields: {a: {path: b.c}, b: int, g: group}":                                  "g: a group needs…path: must be…b.path: another field",
		"format: xml\npath: /a b\nfields: {a: {path: '@x/y'}, b: {path: c}, c: int}":                             "path: must be…a.path…c.path: another field",
	} {
		if _, err := load(yaml); err == nil || !matches(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", yaml, err, want)
		}
	}
}

func TestBareSchemas(t *testing.T) {
	for _, name := range formats.Names() {
		schema, ok := formats.Bare(name)
		if !ok || schema.Name() != name || schema.Format() != name || schema.Layout() != nil || (schema.Readable() == nil) == (name == "fixed" || name == "copybook") {
			t.Errorf("%s: %v, %v", name, schema, ok)
		}
	}
	layout, row := given(t, "{a: 1, b: 2}")
	for name, want := range map[string]string{"x.CSV": "a,b\n1,2\n", "a.b/x.tsv": "a\tb\n1\t2\n", "x.jsonl": `{"a":1,"b":2}` + "\n", "x.txt": "", "csv": ""} {
		var got string
		if schema, ok := formats.ByExtension(name); ok {
			got, _ = write(schema, layout, [][]record.Value{row})
		}
		if got != want {
			t.Errorf("%s: got %q; want %q", name, got, want)
		}
	}
}
