package definition

import (
	"errors"
	"strings"
	"testing"
	"time"
)

type field struct {
	Type  string `yaml:"type"`
	Width *int   `yaml:"width"`
}

func (f *field) SetShort(text string) error { f.Type = text; return nil }

type shared struct {
	Match []string `yaml:"match"`
}

type sample struct {
	shared
	Fields Ordered[field] `yaml:"fields"`
	Keep   Duration       `yaml:"keep"`
	Limit  Size           `yaml:"limit"`
	On     bool           `yaml:"on"`
}

func TestValuesStayAsWritten(t *testing.T) {
	var got sample
	text := "\ufeffmatch: 1.50\r\nkeep: 2d\nlimit: 1KiB\non: true\nfields:\n  z: &short 00042\n  a: {type: null, width: 3}\n  b: *short\n"
	if _, err := Read("a.yaml", []byte(text), &got, nil); err != nil {
		t.Fatal(err)
	}
	if got.Match[0] != "1.50" || time.Duration(got.Keep) != 48*time.Hour || got.Limit != 1024 || !got.On ||
		strings.Join(got.Fields.Names(), "") != "zab" || got.Fields[1].Value.Type != "null" || *got.Fields[1].Value.Width != 3 ||
		got.Fields[2].Value.Type != "00042" {
		t.Fatalf("got %+v", got)
	}
}

func TestMistakesHaveFileLineAndRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"on: true\nfields:\n  a: {tpye: int}": `a.yaml:3: fields.a.tpye: unknown key "tpye"; did you mean "type"?`,
		"zzz: 1":                              "use one of: match, fields, keep, limit, on",
		"fields:\n  a: int\n  a: int":         "a.yaml:3: fields.a: is given twice",
		"keep: 5":                             `a.yaml:1: keep: "5" is not a duration`,
		"match:\n  - a\n  - {b: c}":           "a.yaml:3: match.1: must be a single value",
		"match: !x y":                         "put the whole value in quotes",
		"match: ! (a == b)":                   "a.yaml:1: match: YAML drops the !",
		"\ufeffmatch: [é, ! 'a']":             "match.1: YAML drops the !",
		"on: true\r\nmatch: ! a":              "a.yaml:2: match: YAML drops the !",
		"match: any(a, # > 1)":                "from # as a comment",
		`match: a + " #1"`:                    "from # as a comment",
		"fields: {a: max(1, 2)}":              "fields.a: between { and }, YAML ends a value at a comma",
		"fields: {<<: {a: int}}":              "keys can't be merged",
		"on: true\nfields:\n\ta: int":         "a.yaml:3: found character that cannot start any token (line 3 is indented with a tab",
		"match:\n  - a\n - b":                 "check the indentation",
		"fields: {a: [int]}":                  "fields.a: must be keys with values, like {key: value}; it takes type, width",
		"fields.yaml: 1":                      `did you mean "fields"?`,
		"match:":                              "has no value",
		"match: *.csv":                        "needs quotes",
		"on: 2\nlimit: big":                   "must be true or false\na.yaml:2: limit:",
		"on: true\n---\non: false":            "one definition in a file",
		"":                                    "a.yaml: the file is empty",
	} {
		if _, err := Read("a.yaml", []byte(text), new(sample), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestLaterMistakesAreLocatedToo(t *testing.T) {
	document, err := Read("a.yaml", []byte("on: true\nfields:\n  a: int\n  b: int"), new(sample), nil)
	if err != nil {
		t.Fatal(err)
	}
	const want = "a.yaml:4: fields.b.width: is missing"
	if got := document.Locate(At(At(errors.New("is missing"), "width"), "fields", "b")); got.Error() != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

type nested struct {
	Below []nested `yaml:"below"`
}

func FuzzRead(f *testing.F) {
	f.Add("match: [a, b]\nfields: {a: int}")
	f.Add("&a {below: [*a, *a]}")
	f.Fuzz(func(t *testing.T, text string) {
		for _, into := range []any{new(sample), new(nested)} {
			if _, err := Read("a.yaml", []byte(text), into, nil); err != nil && !strings.HasPrefix(err.Error(), "a.yaml") {
				t.Fatalf("the error does not name the file: %v", err)
			}
		}
	})
}

func TestSymbolsWithinAValueAreNoMistake(t *testing.T) {
	for _, value := range []string{"a != b && ! c", `f("(", '"') + "\""`, "it's so"} {
		var got sample
		if _, err := Read("a.yaml", []byte("match: "+value+" # (why!"), &got, nil); err != nil || got.Match[0] != value {
			t.Errorf("%s gave %q, %v", value, got.Match, err)
		}
	}
}
