package runctx

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/chute/chute/internal/testkit/fixedseed"
)

func name(t interface{ Fatal(...any) }, c Context, source string) (string, error) {
	template, err := ParseTemplate(source)
	if err != nil {
		t.Fatal(err)
	}
	return c.Name(template)
}

func TestAFilledColumnOverwritesAndAnEmptyOneLeaves(t *testing.T) {
	if got := (Placeholders{"m", "s", "q", ""}).Overwrite(Placeholders{Queue: "own"}); got != (Placeholders{"m", "s", "own", ""}) {
		t.Fatalf("got %+v", got)
	}
}

func TestNames(t *testing.T) {
	vars, _ := ParseVars(`{"region": "eu west"}`)
	c := Context{Run: Run{ID: "R", Flow: "f", Started: time.Unix(0, 0), File: File{Name: "a.b.csv", Folder: "../x"}}, Partner: "a.>", Vars: vars}
	const want = "f.a%2E%3E.%2E%2E%2Fx.a%2Eb%2Ecsv.a%2Eb.R.1970-01-01.eu%20west"
	if got, err := name(t, c, "{flow}.{partner}.{folder}.{name}.{stem}.{run}.{date}.{region}"); got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for source, want := range map[string]string{"a.{partnr}": `did you mean "partner"`, "a.{folder}": "is empty"} {
		if _, err := name(t, Context{}, source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", source, err, want)
		}
	}
	for _, bad := range []string{"a{", "a}", "{}", "{a{b}}"} {
		if _, err := ParseTemplate(bad); err == nil {
			t.Errorf("%q was taken", bad)
		}
	}
	if template, _ := ParseTemplate("cards.in-{partner}.x"); template.Wildcard() != "cards.*.x" {
		t.Errorf("the wildcard is %s", template.Wildcard())
	}
}

func TestAValueIsOneTokenAndCanBeReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		partner := rapid.StringN(1, 20, -1).Draw(t, "partner")
		got, err := name(t, Context{Partner: partner}, "{partner}")
		if back, _ := url.PathUnescape(got); err != nil || back != partner || strings.ContainsAny(got, ".*>$/\\ \t\r\n") {
			t.Fatalf("%q became %q, %v", partner, got, err)
		}
	})
}

func TestVarsAreExact(t *testing.T) {
	vars, err := ParseVars(`{"a": 0.1000000000000000055, "b": 12345678901234567890, "c": 2.9e-2, "d": 15E2, "e": [1, "x"], "f": "007"}`)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"a": "0.1000000000000000055", "b": "12345678901234567890", "c": "0.029", "d": "1500", "e": "[1, x]", "f": "007"} {
		if got := vars.Get(name).String(); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	for _, bad := range []string{"[1]", "{a: 1}", `{"a": 1} x`, `{"a": 1e99}`} {
		if _, err := ParseVars(bad); err == nil {
			t.Errorf("%s was taken", bad)
		}
	}
}

func FuzzParseVars(f *testing.F) {
	f.Add(`{"a": [1e3, null], "b": {"c": true}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if vars, err := ParseVars(text); err == nil && len(vars.Layout) != len(vars.Values) {
			t.Fatalf("%d names for %d values", len(vars.Layout), len(vars.Values))
		}
	})
}

func TestFileNamesStayReadableAndInTheirFolder(t *testing.T) {
	template, _ := ParseTemplate("{partner}/a.csv")
	for value, want := range map[string]string{
		"Müller & Co. 2026.01": "Müller & Co. 2026.01", "..": "%2E%2E", "../x": "%2E.%2Fx", `a\b`: "a%5Cb", ".hidden": "%2Ehidden",
		"~$lock": "%7E$lock", "a%2Fb": "a%252Fb", "c:d*": "c%3Ad%2A", "line\r\n": "line%0D%0A", "a\u202eb": "a%E2%80%AEb",
	} {
		if got, err := (&Context{Partner: value}).FileName(template); got != want+"/a.csv" || err != nil {
			t.Errorf("%q gives %q, %v; want %q", value, got, err, want)
		}
	}
}

func TestAQueueAndADestinationReplaceEachOther(t *testing.T) {
	queue, destination := Placeholders{Queue: "q"}, Placeholders{Destination: "d"}
	if queue.Overwrite(destination) != destination || destination.Overwrite(queue) != queue || destination.Overwrite(Placeholders{}) != destination {
		t.Error("a route's choice does not replace the flow's")
	}
}
