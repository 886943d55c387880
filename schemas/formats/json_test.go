package formats_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chute/chute/record"
)

const (
	bareJSON  = "format: json\n"
	bareLines = "format: ndjson\n"
)

func TestJSONRecordsAreFound(t *testing.T) {
	const items, batches = bareJSON + "path: /data/items/*\n", bareJSON + "path: /batches/*/items/*\n"
	runReadCases(t, []readCase{
		{"array", bareJSON, ` [{"a":1} , {"a":2}]`, "1 / 2", ""},
		{"object", bareJSON, `{"a":1}`, "1", ""},
		{"concatenated", bareJSON, "{\"a\":1}{\"a\":2}\r\n[{\"a\":3}]\n\x1a", "1 / 2 / 3", ""},
		{"byte order mark", bareJSON, "\ufeff[{\"a\":1}]", "1", ""},
		{"UTF-16", bareLines, "\xff\xfe{\x00\"\x00a\x00\"\x00:\x001\x00}\x00", "1", ""},
		{"latin-1", bareLines + "encoding: latin-1", "{\"a\":\"\xfc\"}", "ü", ""},
		{"lines", bareLines, "\n{\"a\":1}\r\n \r\n{\"a\":2}\r{\"a\":3}\x1a", "1 / 2 / 3", ""},
		{"no lines", bareLines, "", "", ""},
		{"brackets in text", bareJSON, `[{"a":"}\"]\\"},{"a":"{"}]`, `}"]\ / {`, ""},
		{"path", items, `{"x":[{"items":[{"a":0}]},-1.5],"data":{"items":[{"a":1}],"y":{}}}`, "1", ""},
		{"path through arrays", batches, `{"batches":[{"items":[{"a":1}]},{"items":null},{},{"items":[{"a":2}]}]}`, "1 / 2", ""},
		{"path to an object", bareJSON + "path: /order", `{"order":{"a":1}}`, "1", ""},
		{"a key with a point", bareJSON + `fields: {a: {path: 'x.@odata\.etag'}}`, `{"x":{"@odata.etag":"e"}}`, "e", ""},
		{"empty array", items, `{"count":0,"data":{"more":false,"items":[]}}`, "", ""},
		{"null", items, `{"count":0,"data":null}`, "", ""},
		{"nothing else", items, `{"data":{}}`, "", ""},
		{"allow_empty", items + "allow_empty: true", `{"count":0}`, "", ""},
		{"no match", items, `{"data":{"count":1,"Items":[{"a":1}]}}`, "", `fatal: …matches nothing…has count, Items; did you mean "Items"?…allow_empty`},
		{"no match, with fields", items + "fields: {a: int}", `[{"a":1}]`, "", "fatal: …where it expects data, the file has a"},
		{"no array", items, `{"data":{"items":{"k":{"a":1}}}}`, "", "fatal: …needs items to be an array, but it is an object"},
		{"no object", items, `{"data":5}`, "", "fatal: …needs data to be an object, but it is a number"},
		{"no bytes", bareJSON, " \n", "", "fatal: …holds no JSON"},
		{"not JSON", bareJSON, "a,b\n", "", "fatal: line 1…'a' stands where { or ["},
		{"only values", bareJSON, `[1, 2]`, "", "fatal: …the record is a number, not an object"},
		{"an array as lines", bareLines, "[\n {\n  \"a\": 1\n }\n]\n", "", "fatal: line 1…`format` is json"},
	})
}

func TestBadJSON(t *testing.T) {
	const doc, lines = bareJSON + "fields: {a: int}\n", bareLines + "fields: {a: int}\n"
	runReadCases(t, []readCase{
		{"cut between records", doc, "[{\"a\":1},\n", "1", "fatal: line 2…cut off"},
		{"cut within", doc, `[{"a":1},{"a":2`, "1", "fatal: …cut off"},
		{"cut after the records", doc + "path: /r/*", `{"r":[{"a":1}],"n":1`, "1", "fatal: …cut off"},
		{"last comma", doc, `[{"a":1},]`, "1", "fatal: …']' stands where a value"},
		{"no comma", doc, "[{\"a\":1}\n{\"a\":2}]", "1", "fatal: line 2…'{' stands where a comma or ]"},
		{"a lost quote", doc, "[{\"a\":1},\n{\"a:2},\n{\"a\":3}]", "1", `fatal: line 2…'\n' stands where an escape or a closing quote`},
		{"bad where no field reads", doc + "path: /r/*", `{"x":[01],"r":[]}`, "", "fatal: …malformed"},
		{"a bad line", lines, "{\"a\":1,}\n{\"a\":NaN}\n{\"a\":\n{\"a\":1}{}\n{\"a\":2}", "null / null / null / null / 2",
			"line 1…the comma before it…line 2…no NaN…line 3: the line ends…line 4…the end of the record"},
		{"a cut line", lines, "{\"a\":1}\n{\"a\": ", "1", "fatal: line 2…cut off"},
		{"no object", doc, `[null,[],{"a":1}]`, "null / null / 1", "is null, not an object…is an array"},
		{"a key twice", doc, `{"a":1,"\u0061":2}`, "null", "field a: has a key that is there twice"},
		{"a key twice on the way", bareJSON + "fields: {a: {path: p.a}}", `{"p":{"a":1},"p":{}}`, "null", "field a…twice"},
		{"a key twice that nothing reads", doc, `{"a":1,"b":2,"b":"\ud800"}`, "1", ""},
		{"lone surrogates", bareJSON, `[{"a":"\ud83d\ude00"},{"a":"\ud83d"},{"a":"\ude00\u0041"}]`, "😀 / null / null", "lone surrogate…lone surrogate"},
		{"not UTF-8", bareJSON, "[{\"a\":\"\xfc\"},{\"a\":\"ü\"}]", "null / ü", "field a…not UTF-8…`encoding`"},
		{"a key that is not UTF-8", bareJSON, "{\"\xfc\":1}", "", "fatal: …a key has bytes"},
		{"a value's own line", doc, "[\r\n{\r\n\"a\":\r\n1.5}]", "null", `line 4, field a: "1.5" is not a whole number`},
	})
}

func TestJSONValues(t *testing.T) {
	of := func(field string, values ...string) (schema, input string) {
		return bareLines + "fields: {v: " + field + "}", `{"v":` + strings.Join(values, "}\n{\"v\":") + "}"
	}
	var cases []readCase
	add := func(rows, problems, field string, values ...string) {
		schema, input := of(field, values...)
		cases = append(cases, readCase{field, schema, input, rows, problems})
	}
	add("0.10 / 1500 / 0.0015 / -12.0 / 0 / 10000000000000000000000000000000000000 / 12345678901234567890.123456789012345678", "",
		"decimal", "0.10", "1.5e3", "15E-4", "-1.20e+1", "0e999999999999999999999", "1e37", "12345678901234567890.123456789012345678")
	add("null / null / null", "38 digits…38 digits…38 digits", "decimal", "1e38", "1e-39", "1"+strings.Repeat("0", 38))
	add("5 / 500 / 42 / 9007199254740993 / null / null / null", `too large…"true" is true or false, which does not fit`,
		"int", "5.0", "5e2", `" 042"`, "9007199254740993", `""`, "1e19", "true")
	add("1234.50 / null", "two ways…`decimal_mark`", "{type: decimal, scale: 2}", `"1,234.5"`, `"1,234"`)
	add(`1.50 / true / {"a": [1]} / "" / null / a/é`+"\t", "", "string", "1.50", "true", `{"a": [1]}`, `""`, "null", `"a\/\u00e9\t"`)
	add("true / false / true / null", "not true or false", "bool", "true", "0", `"Y"`, "2")
	add("2026-03-14 / 2026-03-14", "", "{type: date, format: '%Y%m%d'}", "20260314", `"2026-03-14"`)
	add("null / null / 1", "", "{type: int, nulls: [-999, n/a]}", "-999", `"n/a"`, "1")
	add("null / [1]", "field v: is empty…`required`", "{type: list, required: true}", "[]", "[1]")
	add("null / null", "`required`…`required`", "{required: true}", "null", `" "`)
	add("[1, a, [true]] / null / null", "give the list `fields`…is text, which does not fit the type list", "list", `[1,"a",[true]]`, "[{}]", `"a"`)
	add("null", `"***" is not a number`, "{type: int, sensitive: true}", `"abc"`)
	add("[[2, 4], [3, 6]] / null / null", "line 2, field v.n: \"0\" fails the check…line 3, field v.n: is missing",
		"{type: list, fields: {n: {type: int, required: true, check: n > 0}, twice: {value: n * 2}}}", `[{"n":2},{"n":3}]`, `[{"n":0}]`, `[{}]`)
	runReadCases(t, append(cases,
		readCase{"an array on the way", bareJSON + "fields: {a: {path: p.a}}", `[{"p":[{"a":1}]},{"p":null},{"p":{"a":1}}]`, "null / null / 1", "p is an array"},
		readCase{"a key with a point", bareJSON + "fields: {a.b: int}", `{"a.b":1}`, "1", ""},
		readCase{"no fault twice", bareJSON + "fields: {g: {type: group, fields: {n: int}}, c: {value: '1 / (g.n ?? 0)'}}", `{"g":{"n":"x"}}`, "null|null", "field g.n"},
	))
}

func TestFieldsThatNoRecordHas(t *testing.T) {
	const two = bareLines + "fields: {a: int, b: int}"
	runReadCases(t, []readCase{
		{"in some records", two, "{\"a\":1,\"x\":0}\n{\"b\":2}", "1|null / null|2", ""},
		{"with nothing in its place", two, `{"a":1}`, "1|null", ""},
		{"renamed", two, `{"a":1,"x":2}`, "1|null", "fatal: field b: no record has b…: x;…`optional: true`"},
		{"optional", bareLines + "fields: {a: int, b: {optional: true}}", `{"a":1,"x":2}`, "1|null", ""},
		{"in a list", bareLines + "fields: {l: {type: list, fields: {a: int, b: int}}}", `{"l":[{"x":1}]}`, "[[, ]]", "fatal: field l.a…also missing: l.b"},
		{"above", bareJSON + "path: /r/*\nfields: {a: int, id: {path: ../id}}", `{"ID":1,"r":[{"a":1}]}`, "1|null", `fatal: field id…did you mean "ID"`},
	})
	late := strings.Repeat("{\"a\":1,\"x\":0}\n", 20_000) + `{"b":2}`
	if got := read(compile(t, two), late); got.problems() != "" {
		t.Error(got.problems())
	}
}

func TestJSONValuesFromAbove(t *testing.T) {
	const schema = bareJSON + "path: /b/*/r/*\nfields: {file: {path: /head.id}, batch: {type: int, path: ../id}, same: {path: /b/*/note, optional: true}, a: int}"
	runReadCases(t, []readCase{
		{"each level's own", schema, `{"head":{"id":"F"},"b":[{"id":1,"note":"n","r":[{"a":1},{"a":2}]},{"r":[{"a":3}]}]}`, "F|1|n|1 / F|1|n|2 / F|null|null|3", ""},
		{"bad", schema, "{\"head\":{\"id\":\"F\"},\"b\":[{\"id\":\"x\",\n\"r\":[{\"a\":1},{\"a\":2}]},{\"id\":2,\"r\":[{\"a\":3}]}]}",
			"F|null|null|1 / F|null|null|2 / F|2|null|3", "line 1, field batch…line 1, field batch"},
		{"late", schema, `{"b":[{"r":[{"a":1}],"id":1}]}`, "null|null|null|1", "fatal: line 1, field batch: id comes after records"},
		{"malformed, with no record below", schema, `{"head":{"id" "F"},"b":[]}`, "", "fatal: …malformed"},
	})
}

func TestBareJSON(t *testing.T) {
	const short = bareLines + "look_ahead: 1"
	runReadCases(t, []readCase{
		{"keys differ", bareLines, "{\"a\":1}\n{\"b\":{\"c\":1.50}}\n{\"b\":{\"d\":[]}}", "1|null / null|[1.50, ] / null|[, []]", ""},
		{"a late fraction", short, "{\"a\":1}\n{\"a\":1.5}", "1 / 1.5", ""},
		{"a late value for null", short, "{\"a\":null}\n{\"a\":\"x\"}\n{\"a\":[1]}\n{\"a\":{}}", "null / x / [1] / null", "line 4, field a…`fields`"},
		{"a late key", short, "{\"g\":{\"a\":1}}\n{\"g\":{\"b\":1},\"c\":1}", "[1] / []", "line 2, field g.b: is not in the records at the start…`fields`…field c"},
		{"a late type", short, "{\"a\":1}\n{\"a\":\"1\"}", "1 / null", `"1" is text, unlike`},
		{"an object or text", bareLines, "{\"a\":\"x\"}\n{\"a\":{\"b\":1}}", "null / [1]", "line 1, field a…`fields`"},
		{"a bad line teaches nothing", bareLines, "{\"x\":1,\n{\"a\":1}", "null / 1", "line 1"},
	})
	got := read(compile(t, bareJSON), `[{"s":"","n":1,"b":true,"m":1,"l":[{"k":[1]}]},{"m":"x","z":null}]`)
	var types []string
	for _, f := range got.layout {
		types = append(types, f.Name+": "+f.Type.String())
	}
	if want := "s: string; n: decimal; b: bool; m: any; l: list of group of k; z: any"; strings.Join(types, "; ") != want {
		t.Errorf("got %q", types)
	}
}

// sameJSON compares numbers exactly, and takes an absent key for null.
func sameJSON(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		for _, keys := range []map[string]any{a, b} {
			for key := range keys {
				ok = ok && sameJSON(a[key], b[key])
			}
		}
		return ok
	case []any:
		b, ok := b.([]any)
		for i := range a {
			ok = ok && len(a) == len(b) && sameJSON(a[i], b[i])
		}
		return ok && len(a) == len(b)
	case json.Number:
		b, ok := b.(json.Number)
		exact := func(n json.Number) *big.Rat {
			if digits, _, _ := strings.Cut(strings.ToLower(string(n)), "e"); strings.Trim(digits, "-0.") == "" {
				n = "0" // whatever its exponent
			}
			r, _ := new(big.Rat).SetString(string(n))
			return r
		}
		return ok && exact(a).Cmp(exact(b)) == 0
	}
	return a == b
}

// jsonRecords is what encoding/json makes of a file: its documents, or their items.
func jsonRecords(input string) (records []any, err error) {
	decoder := json.NewDecoder(strings.NewReader(input))
	for decoder.UseNumber(); ; {
		var document any
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return records, nil
		case err != nil:
			return nil, err
		}
		if items, ok := document.([]any); ok {
			records = append(records, items...)
		} else {
			records = append(records, document)
		}
	}
}

// checkJSON holds a bare schema to encoding/json, and reports whether the input was read.
func checkJSON(t *testing.T, input string) bool {
	t.Helper()
	schema := compileOnce(t, bareJSON)
	for _, yaml := range []string{bareJSON, bareLines, bareJSON + "path: /a/*\nfields: {a: {type: list, fields: {a: int}}, b: {path: ../b}}"} {
		checkReadSizes(t, compileOnce(t, yaml), input)
	}
	got := read(schema, input)
	if strings.HasPrefix(input, "\ufeff") || !utf8.ValidString(input) || strings.Contains(input, "\x1a") {
		return false
	}
	want, err := jsonRecords(input)
	whole := json.Valid([]byte(input)) && bytes.ContainsAny(bytes.TrimSpace([]byte(input))[:1], "{[")
	switch {
	case whole && got.err != nil && (strings.Contains(got.err.Error(), "malformed") || strings.Contains(got.err.Error(), "cut off")), err != nil && got.err == nil:
		t.Fatalf("%q gives %v, but encoding/json %v", input, got.err, err)
	case got.problems() != "" || len(got.layout) == 0:
		return false
	}
	written, err := write(schema, got.layout, got.rows)
	if again, _ := jsonRecords(written); err != nil || !sameJSON(again, want) {
		t.Fatalf("%q is read as %s, %v", input, written, err)
	}
	return true
}

func randomJSON(random *rand.Rand, depth int) string {
	scalars := []string{"null", "true", "1", "-0.50", "1e2", `""`, `"a\"}"`, `"\u00e9\ud83d\ude00"`}
	kind := random.IntN(2 + 2*depth*depth)
	if depth > 0 && kind > 1 {
		return scalars[random.IntN(len(scalars))]
	}
	var parts []string
	for _, key := range random.Perm(4)[:random.IntN(4)] {
		if part := randomJSON(random, depth+1); kind == 0 && depth > 0 {
			parts = append(parts, part)
		} else {
			parts = append(parts, `"`+string(rune('a'+key))+`" :`+part)
		}
	}
	if kind == 0 && depth > 0 {
		return "[" + strings.Join(parts, ",") + "]"
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func TestJSONAgreesWithTheStandardLibrary(t *testing.T) {
	random, sound := rand.New(rand.NewPCG(1, 2)), 0
	for range 200 {
		input := randomJSON(random, 0) + "\n" + randomJSON(random, 0)
		if checkJSON(t, input) {
			sound++
		}
		at := random.IntN(len(input))
		checkJSON(t, input[:at]+input[at+1:])
	}
	if sound < 80 {
		t.Errorf("only %d files were read", sound)
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"b":"x","a":[{"a":[{"a":1.5e1}],"c":"\u00e9\n"},{"c":null}]}`)
	f.Add("{\"a\":true}\r\n{\"a\":[-0,[]]}\n")
	f.Add("// a comment")
	f.Fuzz(func(t *testing.T, input string) { checkJSON(t, input) })
}

func TestJSONIsWrittenWithValuesAbove(t *testing.T) {
	const schema = bareJSON + "path: /batches/*/items/*\nfields: {file: {path: /head.id}, batch: {type: int, path: ../id}, a: int}"
	layout, _ := given(t, `{file: "", batch: 0, a: 0}`)
	row := func(file string, batch, a int64) []record.Value {
		return []record.Value{record.NewString(file), record.NewInt(batch), record.NewInt(a)}
	}
	for want, rows := range map[string][][]record.Value{
		`{"head":{"id":"F"},"batches":[{"id":1,"items":[{"a":1},` + "\n" + `{"a":2}]},{"id":2,"items":[{"a":3}]}]}` + "\n": {row("F", 1, 1), row("F", 1, 2), row("F", 2, 3)},
		`{"batches":[{"items":[]}]}` + "\n":                       nil,
		"records differ in what a document holds only once: file": {row("F", 1, 1), row("G", 1, 2)},
	} {
		if got, err := write(compile(t, schema), layout, rows); got != want && (err == nil || !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}
