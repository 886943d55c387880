package trigger

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"pgregory.net/rapid"

	runctx "github.com/chute/chute/context"
)

func mustResolve(t *testing.T, yaml string) Settings {
	t.Helper()
	settings, err := resolve("/srv/project", yaml)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

// says tells whether err holds the text, or is nil for no text.
func says(err error, text string) bool {
	return err == nil && text == "" || err != nil && text != "" && strings.Contains(err.Error(), text)
}

func TestDefaults(t *testing.T) {
	s := mustResolve(t, "inbox")
	if time.Duration(*s.Settle) != 5*time.Second || time.Duration(*s.Every) != 30*time.Second || s.After != Remove || s.Existing != Take ||
		!s.Matches("a.csv") || s.Matches("sub/a.csv") || s.PartnerOf(runctx.File{Name: "a"}) != "" {
		t.Errorf("got %+v", s)
	}
}

func TestMistakes(t *testing.T) {
	for yaml, want := range map[string]string{
		`match: "*"`:                                                                            "chute.yaml:1: from: is missing",
		`from: "sftp://me:secret@host/in"`:                                                      "",
		`from: "sftp://me:secret/@host/in"`:                                                     "put a password in the key password",
		`from: "sftp://me:1/secret@host/in"`:                                                    "put a password in the key password",
		`from: "sftp://me:secret@host/in/*"`:                                                    "put the pattern in `match`",
		`from: "sftp://me:secret@host/in", password: other`:                                     "password: is also in the URL",
		`from: "stfp://me:secret@host/in"`:                                                      `did you mean "sftp"`,
		`from: in, password: secret`:                                                            "password: has no meaning for local folders",
		`from: in, after: move, move_to: "sftp://me:secret@host/in"`:                            "must be a local or mounted folder",
		`from: "sftp://me:secret@host/in", after: move, move_to: done`:                          "",
		`from: "sftp://me:secret@host/in", after: move, move_to: /in/`:                          "taken again",
		`from: "sftp://me:secret@host/in", after: move, move_to: "sftp://me:secret@other/done"`: "same server and account",
		`from: "smb://me:secret@host/a/in", after: move, move_to: /A/done`:                      "",
		`from: "smb://me:secret@host/a/in", after: move, move_to: /done`:                        "same share",
		`from: "in/*.csv"`:                                                                      "put the pattern in `match`",
		`from: .`:                                                                               "project's own files",
		`from: .., match: "**/*.csv"`:                                                           "project's own files",
		`from: .., match: "*.csv"`:                                                              "",
		`from: in, match: []`:                                                                   "match: is empty",
		`from: in, match: ["*", "[a"]`:                                                          `match.1: "[a" is not a pattern`,
		`from: in, match: "../*"`:                                                               "below the trigger's folder",
		`from: in, match: "/in/*"`:                                                              "below the trigger's folder",
		`from: in, match: ""`:                                                                   "below the trigger's folder",
		`from: in, match: "*.tmp"`:                                                              "never taken",
		`from: in, every: 0s`:                                                                   "every: must be more",
		`from: in, after: delete`:                                                               "after: unknown value",
		`from: in, existing: ignor`:                                                             `did you mean "ignore"`,
		`from: in, after: move`:                                                                 "move_to: is missing",
		`from: in, move_to: done`:                                                               "move_to: is used only with",
		`from: in, after: move, move_to: in/`:                                                   "taken again",
		`from: in, after: move, move_to: in/done`:                                               "",
		`from: in, after: move, move_to: in/done, match: "**/*.csv"`:                            "taken again",
		`from: in, after: move, move_to: in/.done, match: "**/*.csv"`:                           "",
		`from: in, after: move, move_to: in/done, match: "*/*.csv"`:                             "",
		`from: in, marker: READY`:                                                               "marker: must hold {name} or {stem}",
		`from: in, marker: "{name}"`:                                                            "another file",
		`from: in, marker: "../{name}"`:                                                         "in the same folder",
		`from: in, marker: "{nam}.ok"`:                                                          `did you mean "name"`,
		`from: in, marker: "{stem}.csv", match: "*.csv"`:                                        "only marker files",
		`from: in, partner: "{date}"`:                                                           "partner: unknown placeholder",
		`from: in, partner: "{folder"`:                                                          "brace",
		`from: in, partner: "{folder}"`:                                                         "looks in none",
	} {
		if _, err := resolve("/srv/project", "{"+yaml+"}"); !says(err, want) || says(err, "secret") {
			t.Errorf("%s: got %v, want %q", yaml, err, want)
		}
	}
}

func TestKeyDependsOnFolderAndNameAlone(t *testing.T) {
	key := mustResolve(t, "in").Key()
	moved, _ := resolve("/elsewhere", `{from: ./in/, match: "*.csv", settle: 1s, after: keep, partner: ACME}`)
	if moved.Key() != key || mustResolve(t, "/srv/project/in").Key() != key {
		t.Errorf("%q is not stable", key)
	}
	if mustResolve(t, "{from: in, name: x}").Key() == mustResolve(t, "in/x").Key() || mustResolve(t, "/in").Key() == key {
		t.Error("two triggers have one key")
	}
}

func TestServerSettings(t *testing.T) {
	s := mustResolve(t, `{from: "SFTP://me:secret@Host:22//in/", key_file: keys/id, passphrase: secret}`)
	moving := mustResolve(t, `{from: "sftp://me:secret@host/in", after: move, move_to: "sftp://me:secret@host/done"}`)
	if time.Duration(*s.Settle) != 30*time.Second || s.After != Keep || s.KeyFile != "/srv/project/keys/id" || s.Key() != "sftp://me@host/in" {
		t.Errorf("got %+v", s)
	}
	if mustResolve(t, `{from: "sftp://me@host/in", password: changed}`).Key() != s.Key() {
		t.Error("a new password makes a new trigger")
	}
	text, err := json.Marshal(s)
	if shown := fmt.Sprintf("%v %+v %#v %s %+v", s, s, s, text, moving); err != nil || strings.Contains(shown, "secret") {
		t.Errorf("%v: %s", err, shown)
	}
	for to, want := range map[string]string{"done": "/in/done", "../done": "/done", "/x": "/x", "~/x": "x", "~": ".", "sftp://me@host/~/x": "x"} {
		if got := mustResolve(t, `{from: "sftp://me:x@host/in", after: move, move_to: "`+to+`"}`).moveDir; got != want {
			t.Errorf("%s is %s, want %s", to, got, want)
		}
	}
}

func TestTildeIsTheUsersHome(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	if s := mustResolve(t, `{from: ~/in, after: move, move_to: ~/done}`); s.Dir() != "/home/me/in" || s.moveDir != "/home/me/done" {
		t.Errorf("from %s to %s", s.Dir(), s.moveDir)
	}
	if s := mustResolve(t, `{from: "sftp://me@host", key_file: ~/.ssh/id}`); s.KeyFile != "/home/me/.ssh/id" {
		t.Errorf("the key is %s", s.KeyFile)
	}
}

func TestServersFolderIsNeverTakenForALocalOne(t *testing.T) {
	for _, from := range []string{"me@host:out", "sftp:/me:secret@host/out", `\\host\share`} {
		if _, err := resolve("/srv/project", "from: '"+from+"'"); !says(err, "looks like a folder on a server") || says(err, "secret") {
			t.Errorf("%s: got %v", from, err)
		}
		mustResolve(t, "from: './"+from+"'")
	}
}

func TestMoveToMayBeInsideFromByAnotherSpelling(t *testing.T) {
	_, err := resolve("/srv/project", `{from: "sftp://me:x@host/~/in", match: "**", after: move, move_to: /in/done}`)
	if !says(err, "would be taken again") {
		t.Errorf("got %v", err)
	}
}

func TestPartnerOf(t *testing.T) {
	s := mustResolve(t, `{from: in, partner: "{folder}-{stem}-{name}"}`)
	if got := s.PartnerOf(runctx.File{Folder: " x/y", Name: "a.b.csv"}); got != "x/y-a.b-a.b.csv" {
		t.Errorf("got %q", got)
	}
}

func TestConflicts(t *testing.T) {
	for _, c := range []struct{ a, b, always, inFlow string }{
		{`in`, `other`, "", ""},
		{`in`, `inbox`, "", ""},
		{`/in`, `"sftp://a:x@host/in", after: remove`, "", ""},
		{`"sftp://a:x@host/~/in"`, `"sftp://a:x@host/in", after: remove`, "race", "race"},
		{`"sftp://a:x@host/in"`, `"sftp://b:x@host/in", after: remove`, "", ""},
		{`"sftp://a:x@host/in"`, `"sftp://a:y@HOST:22/in/", after: remove`, "race", "race"},
		{`"sftp://a:x@host", match: "*/*"`, `"sftp://a:x@host/~/b", after: remove`, "race", "race"},
		{`"smb://a:x@host/s/in"`, `"smb://b:x@host/S/IN", after: remove`, "race", "race"},
		{`in`, `in/sub`, "", ""},
		{`in`, `in, after: keep`, "race", "race"},
		{`in, after: keep`, `in, after: keep, name: b`, "", "twice"},
		{`in, match: "*.csv"`, `in, match: "*.xml"`, "", "one memory"},
		{`in, match: "*.csv"`, `in, match: "*.xml", name: b`, "", ""},
		{`in, match: "*.csv"`, `in, match: "ACME*"`, "race", "race"},
		{`in, match: "*.{csv,txt}"`, `in, match: "*.TXT"`, "race", "race"},
		{`in, match: "[a-m]*"`, `in, match: "x*", name: b`, "", ""},
		{`in, match: "**/*.csv"`, `in/a/b`, "race", "race"},
		{`in, match: "x/*"`, `in/y`, "", ""},
		{`in, match: "*.csv", marker: "{stem}.ok"`, `in, match: "*.xml", marker: "{stem}.ok"`, "race", "race"},
		{`in, match: "*.csv", marker: "{name}.ok"`, `in, match: "*.xml", marker: "{name}.ok", name: b`, "", ""},
		{`in, after: move, move_to: next`, `next`, "", "twice"},
		{`in, after: move, move_to: next`, `next, after: move, move_to: in`, "for ever", "for ever"},
	} {
		a, b := mustResolve(t, "{from: "+c.a+"}"), mustResolve(t, "{from: "+c.b+"}")
		for range 2 {
			if !says(Conflict(a, b), c.always) || !says(ConflictInFlow(a, b), c.inFlow) {
				t.Errorf("%+v: got %v and %v", c, Conflict(a, b), ConflictInFlow(a, b))
			}
			a, b = b, a
		}
	}
}

// checkGlobs holds two patterns to the library's matching of one path.
func checkGlobs(t interface{ Fatalf(string, ...any) }, a, b, path string) {
	first, second := Settings{From: "in", Match: []string{a}}, Settings{From: "in", Match: []string{b}}
	if first.Resolve("/srv") != nil || second.Resolve("/srv") != nil || !first.Matches(path) {
		return
	}
	for i, c := range path {
		if c == '/' && !first.enters(path[:i]) {
			t.Fatalf("%q matches %q, but does not enter %q", a, path, path[:i])
		}
	}
	if second.Matches(path) && Conflict(first, second) == nil {
		t.Fatalf("%q and %q both match %q", a, b, path)
	}
}

func TestGlobsAgreeWithMatching(t *testing.T) {
	patterns := rapid.StringMatching(`(\*\*/)?([ab*?]|\[ab\]|\[\^a\]|\{a,b\{a,b\}\}|\\a){1,3}(/[ab*]{1,2})?`)
	rapid.Check(t, func(t *rapid.T) {
		a, b := patterns.Draw(t, "a"), patterns.Draw(t, "b")
		globs, _ := parseGlobs(a)
		for _, path := range rapid.SliceOfN(rapid.StringMatching(`[ab]{1,3}(/[ab]{1,2}){0,2}`), 10, 10).Draw(t, "paths") {
			checkGlobs(t, a, b, path)
			got := slices.ContainsFunc(globs, func(g glob) bool { return g.matches(path) })
			if !strings.Contains(strings.TrimPrefix(a, "**/"), "**") && !strings.Contains(a, "^") && got != doublestar.MatchUnvalidated(a, path) {
				t.Fatalf("%q became %q, which for %q gives %v", a, globs, path, got)
			}
		}
	})
}

func FuzzGlobs(f *testing.F) {
	f.Add("a/*", "a[^b]*", "a/a")
	f.Add("**/*.{csv,t[x]t}", `a\[/?*`, "a[/b.csv")
	paths := regexp.MustCompile(`^[^/]+(/[^/]+)*$`)
	f.Fuzz(func(t *testing.T, a, b, path string) {
		if len(a)+len(b) < 60 && paths.MatchString(path) {
			checkGlobs(t, a, b, path)
		}
	})
}

func TestManualsExamplesResolve(t *testing.T) {
	page, err := os.ReadFile("../docs/triggers.md")
	examples := regexp.MustCompile("(?s)```yaml\ntrigger:(.*?)```").FindAllSubmatch(page, -1)
	if err != nil || len(examples) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, example := range examples {
		var flow []Settings
		for _, one := range strings.Split(strings.TrimPrefix(string(example[1]), "\n  - "), "\n  - ") {
			settings := mustResolve(t, "    "+one)
			for _, earlier := range flow {
				if err := ConflictInFlow(earlier, settings); err != nil {
					t.Error(err)
				}
			}
			flow = append(flow, settings)
		}
	}
}
