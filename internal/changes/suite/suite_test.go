package suite

import (
	"archive/zip"
	"bytes"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chute/chute/internal/changes"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, dir string, files map[string]string) {
	for name, content := range files {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// zipOf stores its members, each a name and a content, without compressing them.
func zipOf(members ...string) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for member := range slices.Chunk(members, 2) {
		must(io.WriteString(must(w.CreateHeader(&zip.FileHeader{Name: member[0]})), member[1]))
	}
	w.Close()
	return packed.String()
}

func TestMembersOfAZipFailTogether(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{
		"chute.yaml":             `flows: {a: {trigger: {from: in, unpack: "*.csv"}, schema: a, queue: a}}`,
		"schemas/a.yaml":         "{format: csv, fields: {n: int}}",
		"tests/t/input/good.zip": zipOf("a.csv", "n\n1\n", "more/a.csv", "n\n2\n"),
		"tests/t/input/bad.zip":  zipOf("a.csv", "n\n1\n", "b.csv", "n\nx\n"),
	})
	result := must(Run(t.Context(), dir, "t", true))
	expected := must(readFiles(filepath.Join(dir, "tests/t/expected")))
	if !maps.Equal(result.States, map[string]int{"done": 2, "failed": 2}) || len(expected) != 6 ||
		string(expected["good.zip/2-a.csv/main.ndjson"]) != "{\"n\":2}\n" || !bytes.Contains(expected["bad.zip/1-a.csv/run.yaml"], []byte("same zip failed")) {
		t.Fatalf("%v: %q", result.States, expected)
	}
}

func TestAWorkbookIsComparedByItsContent(t *testing.T) {
	const book = "tests/t/expected/a.csv/main.xlsx"
	dir := t.TempDir()
	write(t, dir, map[string]string{
		"chute.yaml":          "{flows: {a: {trigger: in, schema: csv, target_schema: xlsx, destination: out}}, destinations: {out: out}}",
		"tests/t/input/a.csv": "name\nold\n",
	})
	must(Run(t.Context(), dir, "t", true))
	content := must(os.ReadFile(filepath.Join(dir, book)))
	var members []string
	for _, part := range must(zip.NewReader(bytes.NewReader(content), int64(len(content)))).File {
		members = append(members, part.Name, string(must(io.ReadAll(must(part.Open())))))
	}
	write(t, dir, map[string]string{book: zipOf(members...)})
	if result := must(Run(t.Context(), dir, "t", false)); result.Differences != nil {
		t.Errorf("compressed otherwise: %+v", result)
	}
	write(t, dir, map[string]string{"tests/t/input/a.csv": "name\nnew\n"})
	if got := must(Run(t.Context(), dir, "t", false)).Differences[0].Records[0].Fields[0]; got != (changes.FieldChange{Field: "name", Old: `"old"`, New: `"new"`}) {
		t.Errorf("%+v", got)
	}
}

func TestAnExpectedSecretIsNotShownAsItsNeighbour(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{
		"chute.yaml":          "flows: {a: {trigger: in, schema: csv, target_schema: out, queue: a}}",
		"schemas/out.yaml":    "{format: fixed, fields: {pin: {width: 6, sensitive: true}, name: {width: 6}}}",
		"tests/t/input/a.csv": "pin,name\n987654,public\n",
	})
	must(Run(t.Context(), dir, "t", true))
	write(t, dir, map[string]string{"schemas/out.yaml": "{format: fixed, fields: {name: {width: 6}, pin: {width: 6, sensitive: true}}}"})
	fields := must(Run(t.Context(), dir, "t", false)).Differences[0].Records[0].Fields
	if len(fields) != 2 || strings.Contains(fields[0].Old+fields[1].Old, "9876") {
		t.Errorf("%+v", fields)
	}
}

func TestAPartnersNameStaysOneFilesName(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{
		"chute.yaml":          "flows: {a: {trigger: in, schema: csv, lookup: {key: who}, queue: a}}",
		"routes.csv":          "flow,partner_id\na,*\n",
		"tests/t/input/a.csv": "who\n../../up\n",
	})
	must(Run(t.Context(), dir, "t", true))
	if _, err := os.Stat(filepath.Join(dir, "tests/t/expected/a.csv/%2E%2E%2F%2E%2E%2Fup.main.ndjson")); err != nil {
		t.Error(err)
	}
}
