package sqldb

import (
	"strings"
	"testing"
)

func TestParsePlace(t *testing.T) {
	for text, want := range map[string]string{
		"sqlite:a.db#Orders":                     `"Orders"`,
		"postgres://me:hunter2@h/db#Sales.a b":   `"Sales"."a b"`,
		`postgres://h/db?password=hunter2#"a.b"`: `"a.b"`,
		`sqlite:a.db#"a""#@"`:                    `"a""#@"`,
		"postgres://me:1#hunter2@h/db#t":         "",
		`postgres://me:1#"hunter2@h/db#t`:        "",
		"postgres://me:hunter2@h/db":             "",
		"sqlite:a.db#a.b.c":                      "",
		"sqlite:a.db#":                           "",
	} {
		place, err := ParsePlace(text, "")
		switch {
		case err != nil && (want != "" || strings.Contains(err.Error(), "hunter2")):
			t.Errorf("%s: %v", text, err)
		case err == nil && (place.Name.SQL() != want || strings.Contains(place.String(), "hunter2")):
			t.Errorf("%s is %s, named %s", text, place, place.Name.SQL())
		}
	}
}

func FuzzQuotedNamesComeBack(f *testing.F) {
	f.Add(`a."b`, `";--`)
	f.Fuzz(func(t *testing.T, schema, table string) {
		want := Name{schema, table, true}
		if got, err := ParseName(want.SQL()); got != want && table != "" && !strings.Contains(schema+table, "\x00") {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestReplaceParameters(t *testing.T) {
	const kept = `':a' ":a" E'\':a' $$:a$$ /* :a */ x::a -- :a`
	if got := ReplaceParameters(":a, :b_2 "+kept, strings.ToUpper); got != "A, B_2 "+kept {
		t.Error(got)
	}
}
