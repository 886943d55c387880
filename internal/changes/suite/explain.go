package suite

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/changes"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
)

// explain says how the file differs from what is expected, by record and field
// where both can be read back. masked is the names that were sensitive then.
func (f *file) explain(ctx context.Context, expected []byte, masked []string) Difference {
	d := Difference{Kind: Differs}
	if crlf, lf := []byte("\r\n"), []byte("\n"); bytes.Equal(bytes.ReplaceAll(expected, crlf, lf), bytes.ReplaceAll(f.content, crlf, lf)) {
		d.Note = "only its line ends differ; if git changed them, add this line to .gitattributes: " + Folder + "/** -text"
		return d
	}
	if f.Delivery == nil {
		d.Lines = unlikeLines(expected, f.content)
		return d
	}
	sensitive := f.sensitive()
	for _, name := range masked {
		sensitive[name] = true
	}
	for _, schema := range f.readers() {
		was, okWas := f.readBack(ctx, schema, expected)
		now, okNow := f.readBack(ctx, schema, f.content)
		if !okWas || !okNow {
			continue
		}
		if d.Records = f.compare(was, now, sensitive); d.Records != nil {
			return d
		}
		d.Note = "the same values are written otherwise; "
	}
	at := 0
	for at < min(len(expected), len(f.content)) && expected[at] == f.content[at] {
		at++
	}
	d.Note += fmt.Sprintf("the first difference is on line %d, at byte %d of the file", 1+bytes.Count(expected[:at], []byte("\n")), at+1)
	if len(sensitive) == 0 && changes.IsText(string(expected)) && changes.IsText(string(f.content)) && f.Schema().Format() != "fixed" {
		d.Lines = unlikeLines(expected, f.content) // in fixed width, a card number can hide among its neighbours' digits
	}
	return d
}

// readers lists the schemas that may read the output back. One without fields
// is best, as it sees values as they are written, and fields that have gone.
func (f *file) readers() (readers []schemas.Schema) {
	if changes.IsTable(f.Delivery) {
		lines, _ := formats.Bare("ndjson")
		return []schemas.Schema{lines}
	}
	def := changes.TargetDefinition(f.flow, f.Delivery)
	if def.Header != "false" {
		def.Fields = nil
		if bare, err := formats.Compile("", def); err == nil {
			readers = append(readers, bare)
		}
	}
	return slices.DeleteFunc(append(readers, f.Schema()), func(s schemas.Schema) bool { return s.Readable() != nil })
}

// compare masks the sensitive fields. Where there are any, it also masks what
// could be one under another name, or was read from the place of one.
func (f *file) compare(was, now []changes.Record, sensitive changes.Sensitive) []changes.Change {
	def := changes.TargetDefinition(f.flow, f.Delivery)
	gone := len(sensitive) > len(f.sensitive())
	sensitive = maps.Clone(sensitive)
	plain := map[string]bool{changes.ActionField: true, changes.MessageField: true}
	for name := range changes.Names(slices.Concat(f.Layout(), f.Schema().Layout())) {
		plain[lastName(name)] = true
	}
	addWrittenNames(plain, def.Fields, sensitive, false)
	found := unlikeRecords(was, now, func(path string) bool { return len(sensitive) > 0 && (sensitive.Hides(path) || !plain[lastName(path)]) })
	byPlace := def.Format == "fixed" || def.Format == "copybook" || def.Header == "false" || def.Records != nil
	moved := gone || slices.ContainsFunc(found, func(c changes.Change) bool {
		return c.Kind == changes.Changed && slices.ContainsFunc(c.Fields, func(field changes.FieldChange) bool { return sensitive.Hides(field.Field) })
	})
	if byPlace && moved {
		return unlikeRecords(was, now, func(string) bool { return true })
	}
	return found
}

func unlikeRecords(was, now []changes.Record, hides func(path string) bool) (found []changes.Change) {
	comparer := changes.Comparer{Typed: true, Hides: hides}
	_ = comparer.Align(was, now, func(was, now *changes.Record) error { // this visit can't fail
		if change, differs := comparer.Compare(was, now); differs {
			found = append(found, change)
		}
		return nil
	})
	return found
}

// lastName is the end of a path, without a position in a list.
func lastName(path string) string {
	name, _, _ := strings.Cut(path[strings.LastIndexAny(path, "./")+1:], "[")
	return name
}

// addWrittenNames sorts the titles, keys and elements of fields into the plain and the sensitive.
func addWrittenNames(plain map[string]bool, fields definition.Ordered[schemas.Field], sensitive changes.Sensitive, within bool) {
	for _, entry := range fields {
		hidden := within || sensitive[entry.Name]
		for _, written := range append([]string{cmp.Or(entry.Value.Path, entry.Name)}, entry.Value.Header...) {
			if plain[lastName(written)] = !hidden; hidden {
				sensitive[lastName(written)] = true
			}
		}
		addWrittenNames(plain, entry.Value.Fields, sensitive, hidden)
	}
}

func (f *file) readBack(ctx context.Context, schema schemas.Schema, content []byte) (records []changes.Record, ok bool) {
	for _, document := range f.documents(content) {
		about := f.Context.File
		about.Size = int64(len(document))
		_, err := flow.Scan(ctx, schema, bytes.NewReader(document), about, func(layout record.Layout, batch *record.Batch) error {
			if len(batch.Faults) > 0 {
				return batch.Faults[0].Err
			}
			for i := range batch.Len() {
				records = append(records, changes.Record{Number: int64(len(records) + 1), Fields: changes.Spread(layout, batch.Row(int32(i)))})
			}
			return nil
		})
		if err != nil {
			return nil, false
		}
	}
	return records, true
}

// unlikeLines lists the lines that only one of two texts has: in each stretch, first the expected ones.
func unlikeLines(expected, made []byte) (unlike []string) {
	var sides [2][]changes.Record
	for i, text := range [][]byte{expected, made} {
		for line := range strings.Lines(string(text)) {
			line = strings.TrimSuffix(line, "\n")
			sides[i] = append(sides[i], changes.Record{Text: line, Fields: []changes.Field{{Text: line}}})
		}
	}
	var added []string
	_ = changes.Comparer{}.Align(sides[0], sides[1], func(was, now *changes.Record) error { // this visit can't fail
		if was != nil && now != nil && was.Text == now.Text {
			unlike, added = append(unlike, added...), nil
			return nil
		}
		if was != nil {
			unlike = append(unlike, "- "+record.Safe(was.Text))
		}
		if now != nil {
			added = append(added, "+ "+record.Safe(now.Text))
		}
		return nil
	})
	return append(unlike, added...)
}
