package formula

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chute/chute/record"
)

var update = flag.Bool("update", false, "rewrite the list of functions in the manual")

const (
	manualPath = "../docs/formulas.md"
	listMarker = "<!-- The rest is made from the table of functions by: go test ./formula -update -->\n"
)

func readManual(t *testing.T) (prose, functions string) {
	t.Helper()
	manual := strings.ReplaceAll(string(must(os.ReadFile(manualPath))), "\r\n", "\n")
	prose, functions, ok := strings.Cut(manual, listMarker)
	if !ok {
		t.Fatalf("%s has lost the line %s", manualPath, listMarker)
	}
	return prose, functions
}

func TestEveryFunctionGivesWhatItsExampleSays(t *testing.T) {
	for name, f := range callables() {
		if !strings.HasPrefix(f.example, name+"(") {
			t.Errorf("the example of %s is %s", name, f.example)
		}
		for i, parameter := range f.parameters {
			if parameter == (want{}) && (i != 1 || !strings.Contains(f.signature, "predicate")) {
				t.Errorf("parameter %d of %s has an unknown type", i+1, f.signature)
			}
		}
		expectResults(t, f.example+" → "+f.result)
	}
}

func TestManualListsTheFunctions(t *testing.T) {
	var want strings.Builder
	for _, section := range sections() {
		fmt.Fprintf(&want, "\n### %s\n\n| Function | Gives | Example |\n| --- | --- | --- |\n", section.title)
		for _, f := range section.functions {
			fmt.Fprintf(&want, "| `%s` | %s | `%s` → `%s` |\n", f.signature, f.about, f.example, f.result)
		}
	}
	prose, got := readManual(t)
	if *update {
		if err := os.WriteFile(manualPath, []byte(prose+listMarker+want.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if got != want.String() {
		t.Errorf("%s is stale; run: go test ./formula -update", manualPath)
	}
}

func TestManualExamples(t *testing.T) {
	prose, _ := readManual(t)
	examples := regexp.MustCompile("`([^`\n]+)` → `([^`\n]+)`").FindAllStringSubmatch(prose, -1)
	if want := strings.Count(prose, "→"); len(examples) != want || want == 0 {
		t.Fatalf("found %d examples of %d", len(examples), want)
	}
	for _, example := range examples {
		expectResults(t, strings.ReplaceAll(example[1], `\|`, "|")+" → "+example[2])
	}
	scope, env := fixture()
	_, mistake := Compile("round(amont * vars.fee_rate, 2)", scope)
	_, err := must(Compile("int(amount) + 1", scope)).Eval(env)
	failure := record.AsError(err)
	failure.File, failure.Line, failure.Field = "acme.csv", 2, "units"
	for _, message := range []error{mistake, failure} {
		if !strings.Contains(prose, fmt.Sprintf("```\n%v\n```", message)) {
			t.Errorf("the manual does not show this as it is:\n%v", message)
		}
	}
}
