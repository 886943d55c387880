package infer

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
	"github.com/chute/chute/record/strftime"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
)

// leaves lists the single values of a file, leaving out the empty ones.
func leaves(t *testing.T, schema schemas.Schema, sample string) (values []record.Value) {
	t.Helper()
	var add func([]record.Value)
	add = func(items []record.Value) {
		for _, v := range items {
			if kind := v.Kind(); kind == record.Group || kind == record.List {
				add(v.Items())
			} else if strings.TrimSpace(v.String()) != "" {
				values = append(values, v.Clone())
			}
		}
	}
	_, err := flow.Scan(t.Context(), schema, strings.NewReader(sample), runctx.File{}, func(_ record.Layout, batch *record.Batch) error {
		add(batch.Values)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// same allows for text having been given a type.
func same(bare, typed record.Value) bool {
	text := strings.TrimSpace(bare.String())
	number, _ := record.ParseDecimal(text)
	moment, _ := strftime.ParseISO(text, record.Timestamp)
	return bare.String() == typed.String() || record.Equal(bare, typed) || record.Equal(number, typed) || record.Equal(moment, typed)
}

func checkSameValues(t *testing.T, format, sample string) Draft {
	t.Helper()
	d, err := draft(t, format, sample, "")
	if err != nil {
		t.Fatal(err)
	}
	bare, _ := formats.Bare(format)
	want, got := leaves(t, bare, sample), leaves(t, load(t, d), sample)
	if !slices.EqualFunc(want, got, same) {
		t.Errorf("read %v, want %v, with:\n%s", got, want, d.Text)
	}
	return d
}

func TestOddNamesKeepTheirValues(t *testing.T) {
	d := checkSameValues(t, "ndjson", `{"a.b":1,"/c":"x","e f":2,"..":3,"@t":"k","t":"l","ll":[[1],[2]]}`+"\n")
	if !strings.Contains(d.Text, "  t: string") || !strings.Contains(d.Text, `  "a.b": int`) {
		t.Errorf("got:\n%s", d.Text)
	}
	if _, err := draft(t, "json", `{"":1}`, ""); err == nil {
		t.Error("a key with no name was passed over")
	}
	checkSameValues(t, "xml", `<r><o id="1"><a.b>1</a.b><Full_x0020_Name>x</Full_x0020_Name><Straße>y</Straße><id>4</id></o><o id="2"/></r>`)
}

func TestWhatNoSchemaCanDeclareIsText(t *testing.T) {
	d, err := draft(t, "json", `{"e":{},"l":[{}],"ll":[[{"a":1}]],"cards":[[{"a":"4111111111111111"}]]}`, "")
	for _, want := range []string{"e: string", "l: string", "ll: string", "cards: {type: string, sensitive: true}"} {
		if err != nil || !strings.Contains(d.Text, "  "+want) {
			t.Errorf("got %v:\n%swant %s", err, d.Text, want)
		}
	}
}

func TestADraftHoldsNoSecret(t *testing.T) {
	for sample, format := range map[string]string{"4111111111111111,a\n5555555555554444,b\n": "csv", `{"by":{"4111111111111111":1}}`: "json"} {
		if _, err := draft(t, format, sample, ""); err == nil || !strings.Contains(err.Error(), "passes for a card number") {
			t.Errorf("%s gave %v", sample, err)
		}
	}
	d, err := draft(t, "xml", `<r><o><Password kind="plain">hunter</Password><CVV2>hunter</CVV2><cardno>hunter</cardno></o></r>`, "")
	if err != nil || strings.Contains(d.Text, "hunter") {
		t.Errorf("got %v:\n%s", err, d.Text)
	}
}

func TestDraftsOfPublicSamples(t *testing.T) {
	corpus := os.Getenv("CHUTE_CORPUS")
	if corpus == "" {
		t.Skip("CHUTE_CORPUS does not name the folder of public sample files")
	}
	// These have a cell that is an error, a title twice, or a row like one of totals.
	refused := []string{"errors.xlsx", "dates-leap-year-1900-xlsx.xlsx", "junk-small.xlsx", "formula.issue.xlsx", "types.xlsx"}
	for _, pattern := range []string{"camt/*.xml", "pain001/*.xml", "*/*/input.xml", "*/*/input.json", "*/*/input.ndjson", "*/*.xlsx", "*/*/input.xlsx"} {
		paths, _ := filepath.Glob(filepath.Join(corpus, pattern))
		if len(paths) == 0 {
			t.Errorf("the corpus has no %s", pattern)
		}
		for _, path := range slices.DeleteFunc(paths, func(p string) bool { return slices.Contains(refused, filepath.Base(p)) }) {
			t.Run(strings.TrimPrefix(path, corpus), func(t *testing.T) {
				sample, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				checkSameValues(t, filepath.Ext(path)[1:], string(sample))
			})
		}
	}
}
