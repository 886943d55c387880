package formats_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// withCopybook puts a copybook's text after the schema that names it.
const withCopybook = "\nformat: copybook\ncopybook: c.cpy\n--- c.cpy\n"

func load(yaml string) (schemas.Schema, error) {
	var def schemas.Definition
	yaml, def.CopybookText, _ = strings.Cut(yaml, "--- c.cpy\n")
	document, err := definition.Read("s.yaml", []byte(yaml), &def, nil)
	if err != nil {
		return nil, err
	}
	schema, err := formats.Compile("s", def)
	return schema, document.Locate(err)
}

func compile(t tester, yaml string) schemas.Schema {
	t.Helper()
	schema, err := load(yaml)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return schema
}

// outcome is all that reading a file gives.
type outcome struct {
	layout record.Layout
	rows   [][]record.Value
	lines  []int64
	faults []*record.Error
	err    error
}

func read(schema schemas.Schema, input string) outcome {
	return readFrom(schema, strings.NewReader(input), len(input))
}

func readFrom(schema schemas.Schema, r io.Reader, size int) (o outcome) {
	source, err := schema.Open(r, runctx.File{Name: "in.txt", Size: int64(size)})
	if err != nil {
		return outcome{err: err}
	}
	o.layout = source.Layout()
	var chunk schemas.Chunk
	var batch record.Batch
	for decode := source.NewDecoder(); o.err == nil; {
		wasLast := chunk.Last
		switch err := source.Next(&chunk); {
		case errors.Is(err, io.EOF):
			return o
		case err != nil:
			o.err = err
			return o
		case wasLast:
			panic("a chunk came after the last")
		}
		o.err = decode(&chunk, &batch)
		for i, origin := range batch.Origins {
			o.rows, o.lines = append(o.rows, record.NewGroup(batch.Row(int32(i))).Clone().Items()), append(o.lines, origin.Line)
		}
		for _, fault := range batch.Faults {
			o.faults = append(o.faults, fault.Err)
		}
	}
	return o
}

// table shows rows with / between them and | between values. Text is in quotes only if it is empty.
func table(rows [][]record.Value) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		cells := make([]string, len(row))
		for j, v := range row {
			if cells[j] = v.String(); v.IsNull() {
				cells[j] = "null"
			} else if cells[j] == "" {
				cells[j] = `""`
			}
		}
		lines[i] = strings.Join(cells, "|")
	}
	return strings.Join(lines, " / ")
}

// problems is the faults and then the error that ended the file, one a line.
func (o outcome) problems() string {
	var lines []string
	for _, fault := range o.faults {
		lines = append(lines, fault.Error())
	}
	if o.err != nil {
		lines = append(lines, "fatal: "+o.err.Error())
	}
	return strings.Join(lines, "\n")
}

func (o outcome) String() string {
	return fmt.Sprintf("%q\n%q\n%v\n%s", o.layout.Names(), table(o.rows), o.lines, o.problems())
}

func newEnv() *formula.Env {
	return &formula.Env{Context: []record.Value{runctx.File{Name: "in.txt"}.Value()}, Arena: new(record.Arena)}
}

func frame(target schemas.Target, framing schemas.Framing, rows [][]record.Value) (string, error) {
	var out strings.Builder
	env := newEnv()
	framer := framing.NewFramer(env.Context)
	if err := framer.Begin(&out); err != nil {
		return "", err
	}
	for _, row := range rows {
		const before = "kept"
		data, err := target.Encode([]byte(before), row, env)
		if err == nil {
			err = framer.Add(schemas.Records{Data: data, Start: len(before), Ends: []int{len(data)}})
		} else if _, ok := errors.AsType[*record.Error](err); !ok || string(data) != before {
			panic("a failed Encode must return dst as it was, and a *record.Error")
		}
		if err != nil {
			return "", err
		}
	}
	err := framer.End()
	return out.String(), err
}

func write(schema schemas.Schema, layout record.Layout, rows [][]record.Value) (string, error) {
	target, err := schema.Bind(layout)
	if err != nil {
		return "", err
	}
	return frame(target, target.Document(), rows)
}

// matches reports whether text holds the parts of want, which has … between them, in order.
func matches(text, want string) bool {
	for part := range strings.SplitSeq(want, "…") {
		var found bool
		if _, text, found = strings.Cut(text, part); !found {
			return false
		}
	}
	return true
}

// readCase is a file with its rows as table shows them, and what its problems must match.
type readCase struct{ name, schema, input, rows, problems string }

func runReadCases(t *testing.T, cases []readCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			schema := compile(t, c.schema)
			got := read(schema, c.input)
			if table(got.rows) != c.rows || !matches(got.problems(), c.problems) || c.problems == "" && got.problems() != "" {
				t.Errorf("got  %q\nwant %q\nproblems: %s\nwant:     %s", table(got.rows), c.rows, got.problems(), c.problems)
			}
			checkReadSizes(t, schema, c.input)
		})
	}
}
