package formats_test

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

func manual(t *testing.T) string {
	t.Helper()
	var pages string
	for _, name := range []string{
		"schemas",
		"json-and-xml",
	} {
		page, err := os.ReadFile("../../docs/" + name + ".md")
		if err != nil {
			t.Fatal(err)
		}
		pages += string(page)
	}
	return pages
}

// An example is three blocks: a schema, and then a file with its records in
// JSON, or a record in JSON with the document that it is written as.
func TestTheManualsExamples(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(manual(t), -1)
	examples := 0
	for i, block := range blocks {
		if block[1] != "yaml" {
			continue
		}
		examples++
		schema, input, want := compile(t, block[2]), blocks[i+1], blocks[i+2][2]
		var got string
		var err error
		if input[1] == "json" {
			layout, row := given(t, input[2])
			got, err = write(schema, layout, [][]record.Value{row})
		} else if file := read(schema, input[2]); file.problems() != "" {
			got = strings.TrimPrefix(file.problems(), "fatal: ") + "\n"
		} else {
			got, err = write(compile(t, "format: ndjson"), file.layout, file.rows)
		}
		if err != nil || got != want {
			t.Errorf("%sgives %v\n%sand not\n%s", block[2], err, got, want)
		}
	}
	if examples == 0 {
		t.Error("found no examples")
	}
}

func TestTheManualHasEveryKey(t *testing.T) {
	copybooks, err := os.ReadFile("../../docs/copybooks.md") // its examples are commands, which the command line's tests run
	if err != nil {
		t.Fatal(err)
	}
	workbooks, err := os.ReadFile("../../docs/xlsx.md")
	if err != nil {
		t.Fatal(err)
	}
	page := manual(t) + string(copybooks) + string(workbooks)
	for _, keys := range []reflect.Type{reflect.TypeFor[schemas.Definition](), reflect.TypeFor[schemas.Field]()} {
		for key := range keys.Fields() {
			if name := key.Tag.Get("yaml"); name != "-" && !strings.Contains(page, "| `"+name+"` |") {
				t.Errorf("no table has the key %s", name)
			}
		}
	}
}
