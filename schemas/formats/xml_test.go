package formats_test

import (
	"encoding/xml"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chute/chute/record"
)

const (
	bareXML = "format: xml\n"
	xsi     = ` xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"`
)

func TestXMLRecordsAreFound(t *testing.T) {
	const entries = bareXML + "path: /d/s/e\n"
	runReadCases(t, []readCase{
		{"path", entries, `<d><x><s><e>0</e></s></x><s><e>1</e><y/></s><s/><s><e>2</e></s></d>`, "1 / 2", ""},
		{"any element", bareXML + "path: /d/*/e", `<d><s><e>1</e></s><t><e>2</e></t></d>`, "1 / 2", ""},
		{"local names", entries, `<p:d xmlns:p="u" xmlns="v"><s><p:e><p:a>1</p:a></p:e></s></p:d>`, "1", ""},
		{"a prefix that is not declared", bareXML + "path: q:d/q:e", `<d><e>1</e></d>`, "1", ""},
		{"a namespace", bareXML + "path: /d/q:e\nnamespaces: {q: u}", `<d xmlns:p="u"><e>1</e><p:e>2</p:e></d>`, "2", ""},
		{"within itself", entries, `<d><s><e><e>1</e><!-- </e> --><f><![CDATA[</e>]]></f></e></s></d>`, "1|</e>", ""},
		{"nothing else", entries, `<d><s> </s></d>`, "", ""},
		{"allow_empty", entries + "allow_empty: true", `<d><s><id>1</id></s></d>`, "", ""},
		{"no match", entries, `<d><s><id>1</id><E>1</E></s></d>`, "", `fatal: …expects e, the file has id, E; did you mean "E"`},
		{"another root", entries + "allow_empty: true", `<html/>`, "", "fatal: line 1…the root is <html>"},
		{"no bytes", entries, "", "", "fatal: …holds no XML element"},

		{"a list", bareXML, `<l` + xsi + ` xsi:schemaLocation="x"><i><a>1</a></i><i><a>2</a></i></l>`, "1 / 2", ""},
		{"a list of one", bareXML, `<l><i><a>1</a></i></l>`, "1", ""},
		{"an empty list", bareXML, `<l/>`, "", ""},
		{"one record", bareXML, `<r><a>1</a><b>2</b></r>`, "1|2", ""},
		{"a root with values", bareXML, `<l n="2"><i>1</i><i>2</i></l>`, "2|[1, 2]", ""},
		{"a root with values that no field reads", bareXML + "fields: {a: int}", `<l n="1"><i><a>1</a></i></l>`, "1", ""},
		{"no list after all", bareXML, "<l><i>1</i><i>2</i>\n<total>3</total></l>", "", "fatal: line 2: the root holds <total>…/l/i"},
	})
}

func TestXMLValues(t *testing.T) {
	of := func(fields string) string { return bareXML + "path: /d/r\nfields: {" + fields + "}\n" }
	in := func(records ...string) string {
		return "<d" + xsi + "><r>" + strings.Join(records, "</r>\n<r>") + "</r></d>"
	}
	runReadCases(t, []readCase{
		{"text", of("a: string"), in("<a> x&amp;<![CDATA[<]]><!---->y\r\n</a>", "<a/>", "", "<a> </a>"), " x&<y\n / \"\" / null /  ", ""},
		{"typed", of("a: decimal"), in("<a>\n 1.50 </a>", "<a/>", "<a>1.0E7</a>", "<a>1E3</a>", "<a>1e99</a>", "<a>ten</a>"),
			"1.50 / null / 10000000 / 1000 / null / null", `38 digits…"ten" is not a number`},
		{"attributes", of("a: int, c: {path: a/@c}, '@id': string"), `<d><r id="&lt;"><a c="&amp;">1</a></r></d>`, "1|&|<", ""},
		{"nil", of("a: string, g: {type: group, fields: {x: {required: true}}}"), in(`<a xsi:nil="true"/><g xsi:nil="1"> </g>`, `<a xsi:nil="false"/><g><x>1</x></g>`), `null|null / ""|[1]`, ""},
		{"nil with content", of("a: string, g: {type: group, fields: {x: int}}"), in(`<a xsi:nil="true">1</a><g xsi:nil="true"><x>1</x></g>`), "null|null", "field a…xsi:nil…field g…xsi:nil"},
		{"required", of("a: {required: true}"), in("", "<a/>", `<a xsi:nil="true"/>`), "null / null / null", "line 1, field a: is missing…line 2…is empty…line 3…is empty"},
		{"a repeat", of("a: int"), in("<a>1</a><a>1</a>"), "null", "more than once…list"},
		{"lists", of("a: list, b: {type: list, path: p/b, fields: {'#text': decimal, '@c': string}}"),
			in(`<a>1</a><p><b c="x">1.0</b></p><a xsi:nil="true"/><p><b>2</b></p>`, ""), "[1, ]|[[1.0, x], [2, ]] / []|[]", ""},
		{"elements for a value", of("a: string"), in("<a><Cd>1</Cd></a>"), "null", "holds elements"},
		{"a value or elements", of("a: string, b: {path: a/Cd}"), in("<a> <Cd>1</Cd> </a>", "<a>2</a>"), "null|1 / 2|null", ""},
		{"mixed content", of("a: string, b: {path: a/b}"), in("<a>x<b>y</b>z</a>", "<a>x<b>y</b> </a>"), "null|y / x|y", "line 1, field a…#content"},
		{"all the text", of("a: {path: 'a/#content'}, b: {path: 'b/#content'}"), in("<a>x <i>y</i> z</a><b>w</b>"), "x y z|w", ""},
		{"namesakes", of("a: {path: 'p:id'}, b: {path: id}, c: {path: '@p:id'}, d: {path: '@id'}") + "namespaces: {p: u}",
			`<d xmlns:q="u"><r id="4" q:id="3"><id>2</id><q:id>1</q:id></r></d>`, "1|2|3|4", ""},
		{"an element for an attribute", of("id: {path: '@id'}"), in("<id>1</id>"), "null", "fatal: field id: no record has @id…: id"},
		{"a declared encoding", of("a: string"), "<?xml version='1.0' encoding='windows-1252'?><d><r><a>\x80</a></r></d>", "€", ""},
		{"a wrong one", of("a: string") + "encoding: latin-1", "<?xml version='1.0' encoding='UTF-8'?><d><r><a>\xfc</a></r></d>", "ü", ""},
		{"a bad record", of("a: int"), in("<a>1</a>", "<a>2</b>"), "1", "fatal: line 2…<a> is closed by </b>"},
		{"a record without its end", of("a: int"), "<d><r><a>1</a>\n</d>", "", "fatal: line 2…<r> is closed by </d>"},
		{"bad where no field reads", of("a: int"), in("<a>1</a><b>&x;</b>"), "", "fatal: …an entity is not one"},
		{"cut off", of("a: int"), "<d><r><a>1</a></r>", "1", "fatal: …ends before </d>"},
	})
}

func TestXMLValuesFromAbove(t *testing.T) {
	const schema = bareXML + `path: /d/s/e
fields:
  message: {path: /d/h/id}
  version: {path: ../../@v, optional: true}
  account: {type: int, path: ../a}
  balances: {type: list, path: ../b, optional: true}
  own: {path: /d/s/e}
`
	runReadCases(t, []readCase{
		{"each level's own", schema, `<d v="2"><h><id>M</id></h><s><a>1</a><b>x</b><b>y</b><e>p</e><e>q</e></s><s><a>9</a></s><s><e>r</e></s></d>`,
			"M|2|1|[x, y]|p / M|2|1|[x, y]|q / M|2|null|[]|r", ""},
		{"bad", schema, "<d><h><id>M</id></h><s><a>1</a>\n<a>2</a>\n<e>p</e></s></d>", "M|null|null|[]|p", "line 2, field account: is there more than once"},
		{"late", schema, `<d><s><e>p</e></s><h><id>M</id></h></d>`, "null|null|null|[]|p", "fatal: line 1, field message: h comes after records"},
		{"malformed, with no record below", schema + "allow_empty: true", `<d><h><id></h></d>`, "", "fatal: …malformed"},
	})
	const records = 20_000
	got := read(compile(t, schema), `<d><h><id>M&amp;</id></h><s><a>1</a><b>x</b>`+strings.Repeat("<e>p</e>", records)+"</s></d>")
	if got.problems() != "" || len(got.rows) != records || table(got.rows[records-1:]) != "M&|null|1|[x]|p" {
		t.Errorf("%d records; %s", len(got.rows), got.problems())
	}
}

func TestBareXML(t *testing.T) {
	const short = bareXML + "path: /d/r\nlook_ahead: 4\n"
	runReadCases(t, []readCase{
		{"a late repeat", short, "<d><r><a>1</a></r>\n<r><a>1</a><a>2</a></r></d>", "1 / null", "line 2, field a: is there more than once…`fields`"},
		{"late parts", short, `<d><r><a>1</a></r><r>x<a c="1"><b/></a></r></d>`, "1 / null", "field a.@c…field a.b…field #text"},
		{"mixed content", bareXML, "<r><n>1</n><p>x<b>y</b>z</p></r>", "1|null", "field p.#text: has text with elements amid it"},
	})
	for input, want := range map[string]string{
		`<l><i><b>2</b><d>4</d></i><i><a/><b/><c>3</c></i></l>`:               `{"a":null,"b":"2","c":null,"d":"4"}` + "\n" + `{"a":"","b":"","c":"3","d":null}`,
		`<r><Full_x0020_Name>A</Full_x0020_Name><_x0041_ a_x003A_b="1"/></r>`: `{"Full Name":"A","_x0041_":{"@a:b":"1"}}`,
		`<r` + xsi + `><a xsi:type="t">1</a><b xsi:nil="true"/></r>`:          `{"a":{"@type":"t","#text":"1"},"b":null}`,
	} {
		file := read(compile(t, bareXML), input)
		if got, err := write(compile(t, bareLines), file.layout, file.rows); got != want+"\n" || file.problems() != "" {
			t.Errorf("%s gives %s%v %s", input, got, err, file.problems())
		}
	}
}

// xmlValues is every attribute and text that encoding/xml finds, without its white space, sorted.
func xmlValues(document string) (values []string, err error) {
	add := func(value string) {
		if value = strings.Join(strings.Fields(value), ""); value != "" {
			values = append(values, value)
		}
	}
	for decoder, run, depth := xml.NewDecoder(strings.NewReader(document)), "", 0; ; {
		switch token, err := decoder.Token(); token := token.(type) {
		case nil:
			if slices.Sort(values); errors.Is(err, io.EOF) {
				return values, nil
			}
			return nil, err
		case xml.CharData:
			if depth > 0 {
				run += string(token)
			}
		case xml.EndElement:
			add(run)
			run, depth = "", depth-1
		case xml.StartElement:
			add(run)
			run, depth = "", depth+1
			for _, a := range token.Attr {
				if a.Name.Space != "xmlns" && a.Name != (xml.Name{Local: "xmlns"}) {
					add(a.Value)
				}
			}
		}
	}
}

// checkXML finds out whether a bare schema loses a value, and reports whether the input was read.
func checkXML(t *testing.T, input string) bool {
	t.Helper()
	schema := compileOnce(t, bareXML)
	checkReadSizes(t, schema, input)
	checkReadSizes(t, compileOnce(t, bareXML+"path: /a/*/a\nfields: {b: {type: list, fields: {'@x': int}}, up: {path: ../b}, a: string}"), input)
	got := read(schema, input)
	want, err := xmlValues(input)
	if got.problems() != "" || err != nil || strings.Contains(input, "XMLSchema-instance") {
		return false // the scanner's own tests say which documents are refused
	}
	written, err := write(schema, got.layout, got.rows)
	if again, _ := xmlValues(written); err != nil || !slices.Equal(again, want) {
		t.Fatalf("%q is read as %s, %v", input, written, err)
	}
	return true
}

func randomXML(random *rand.Rand, depth int) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	name, inside := pick("a", "a", "b", "p:b"), pick("", "", " ", "1", "x&amp;", "<![CDATA[</a>]]>")
	for range random.IntN(4 - depth) {
		inside += randomXML(random, depth+1) + pick("", "\r\n", "<!--<a>-->")
	}
	return "<" + name + pick("", "", ` x="2"`, ` y='/>' p:z="3"`) + ` xmlns:p="u">` + inside + "</" + name + ">"
}

func TestXMLLosesNoValue(t *testing.T) {
	random, sound := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		if checkXML(t, randomXML(random, 0)) {
			sound++
		}
	}
	if sound < 200 {
		t.Errorf("only %d files were read", sound)
	}
}

func FuzzXML(f *testing.F) {
	f.Add(`<a><c><b>1</b><a>x<b x="1"/><b x="&#50;"/></a></c><c><a/></c></a>`)
	f.Add(`<?xml version="1.0"?><a xmlns:p="u" p:x="1"><!--c--><p:b><![CDATA[x]]></p:b><b_x0020_/></a>`)
	f.Fuzz(func(t *testing.T, input string) { checkXML(t, input) })
}

func TestXMLIsWrittenWithNamespacesAndLevels(t *testing.T) {
	for _, c := range []struct{ schema, record, want string }{ // what begins with ! must match the error
		{"path: /r\nnamespace: a&b\nnamespaces: {p: u}\nfields: {v: {path: 'p:v'}, l: {path: '@xml:lang'}}", `{v: 1, l: "en"}`,
			`<r xmlns="a&amp;b" xmlns:p="u" xml:lang="en"><p:v>1</p:v></r>`},
		{"", `{l: [1, nil], "@xmlns": "u"}`, `<record _x0078_mlns="u"><l>1</l><l` + xsi + ` xsi:nil="true"/></record>`},
		{"fields: {v: {path: 'p:v'}}", `{v: 1}`, "!prefix of p:v…`namespaces"},
		{"path: /a/*", `{v: 1}`, "!can only be read"},
		{"nulls: none\nfields: {v: string}", `{v: "none"}`, "!read back as null"},
		{"path: /d/r\nfields: {v: {path: ../@v}}", `{v: "\u0000"}`, "!XML can't hold"},
	} {
		layout, row := given(t, c.record)
		got, err := write(compile(t, bareXML+c.schema), layout, [][]record.Value{row})
		if problem, fails := strings.CutPrefix(c.want, "!"); fails && (err == nil || !matches(err.Error(), problem)) || !fails && !strings.Contains(got, c.want) {
			t.Errorf("%s\ngot  %s, %v\nwant %s", c.schema, got, err, c.want)
		}
	}
}
