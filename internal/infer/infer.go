// Package infer drafts a schema from a sample file. Where the sample can be
// read two ways, the draft asks, and keeps the field as text meanwhile.
package infer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
	"github.com/chute/chute/repeater"
	"github.com/chute/chute/schemas"
)

// Order says which of day and month comes first.
type Order string

// The orders. The empty one is undecided.
const (
	DayFirst   Order = "day-first"
	MonthFirst Order = "month-first"
)

// Options steer a draft.
type Options struct {
	// Keys are lines of YAML that the sample's schema has, and that the draft needs too.
	Keys    string
	Records int64 // how many to look at; 0 is all
	// Ask settles a date that could be either. It may return the empty Order.
	Ask func(field, example string) Order
}

// Draft is a schema as YAML, with what its comments ask.
type Draft struct {
	Text      string
	Questions []string
}

// From drafts a schema from a sample, which a schema without fields reads.
func From(ctx context.Context, schema schemas.Schema, content io.Reader, file runctx.File, options Options) (Draft, error) {
	if sampler, ok := schema.(schemas.Sampler); ok {
		schema = sampler.ForSamples()
	}
	var columns []*column
	var records int64
	env := formula.Env{Context: []record.Value{file.Value()}, Arena: new(record.Arena)}
	layout, err := flow.Scan(ctx, schema, content, file, func(layout record.Layout, batch *record.Batch) error {
		if columns == nil {
			columns = newColumns(layout, false)
		}
		for row := range int32(batch.Len()) {
			if len(batch.Faults) > 0 && batch.Faults[0].Row == row {
				return batch.Faults[0].Err
			}
			env.Arena.Reset()
			observe(columns, batch.Row(row), &env)
			if records++; records == options.Records {
				return repeater.ErrEnough
			}
		}
		return nil
	})
	if err != nil {
		return Draft{}, err
	}
	if len(layout) == 0 {
		return Draft{}, errors.New("the sample has no fields; give one with a few records")
	}
	if columns == nil {
		columns = newColumns(layout, false)
	}
	if err := checkNames(layout); err != nil {
		return Draft{}, err
	}
	d := &drafter{Options: options, format: schema.Format()}
	fmt.Fprintf(&d.out, "# Drafted from %s (records read: %d). Check each type, and mark what is required.\nformat: %s\n%s",
		record.Safe(file.Name), records, d.format, options.Keys)
	if d.format == "csv" {
		if d.mark = decimalMark(columns); d.mark != "" {
			fmt.Fprintf(&d.out, "decimal_mark: %q\n", d.mark)
		}
	}
	d.writeFields(columns, "")
	return Draft{Text: d.out.String(), Questions: d.questions}, nil
}

func checkNames(layout record.Layout) error {
	for _, field := range layout {
		switch {
		case field.Name == "":
			return errors.New(`a schema can't declare the key ""; remove it from the sample`)
		case record.MaskCards(field.Name) != field.Name:
			return errors.New("a field's name passes for a card number, which a draft must not hold; if the first row is a record, say --header false")
		}
		if err := checkNames(innermost(field.Type).Fields); err != nil {
			return err
		}
	}
	return nil
}

type drafter struct {
	Options
	format, mark string
	out          strings.Builder
	questions    []string
}

func (d *drafter) order(c *column) Order {
	return d.Ask(record.Safe(c.title), record.Show(c.example, false))
}

func (d *drafter) writeFields(columns []*column, indent string) {
	fmt.Fprintf(&d.out, "%sfields:\n", indent)
	indent += "  "
	taken := map[string]bool{}
	for _, c := range columns {
		taken[c.title] = true
	}
	for _, c := range columns {
		name, keys := d.name(c, taken)
		if c.isNested() {
			d.writeNested(c, name, keys, indent)
			continue
		}
		v := d.decide(c)
		if v.format != "" {
			keys = append(keys, "format: "+strconv.Quote(v.format))
		}
		if v.scale > 0 {
			keys = append(keys, fmt.Sprint("scale: ", v.scale))
		}
		if v.sensitive {
			keys = append(keys, "sensitive: true")
		}
		if v.question != "" {
			fmt.Fprintf(&d.out, "%s# QUESTION: %s\n", indent, v.question)
			d.questions = append(d.questions, name+": "+v.question)
		}
		keys = d.withOptional(c, keys)
		if len(keys) > 0 {
			v.kind = "{type: " + v.kind + ", " + strings.Join(keys, ", ") + "}"
		}
		fmt.Fprintf(&d.out, "%s%s: %s  # %s\n", indent, name, v.kind, v.comment)
	}
}

func (d *drafter) tabular() bool { return d.format == "csv" || d.format == "xlsx" }

// withOptional lets a key or element be absent if the sample ever lacks a value for it.
func (d *drafter) withOptional(c *column, keys []string) []string {
	if c.empty > 0 && !d.tabular() {
		return append(keys, "optional: true")
	}
	return keys
}

func (d *drafter) writeNested(c *column, name string, keys []string, indent string) {
	fmt.Fprintf(&d.out, "%s%s:\n", indent, name)
	if c.cards > 0 || c.secret && len(c.below) == 0 {
		keys = append(keys, "sensitive: true")
	}
	for _, key := range slices.Concat([]string{"type: " + c.given.Kind.String()}, d.withOptional(c, keys)) {
		fmt.Fprintf(&d.out, "%s  %s\n", indent, key)
	}
	if len(c.below) > 0 {
		d.writeFields(c.below, indent+"  ")
	}
}

var (
	identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
	// What a path can spell as one step.
	jsonStep = regexp.MustCompile(`^[^./][^.]*$`)
	xmlStep  = regexp.MustCompile(`^(#text|@?[A-Za-z_][\w.-]*)$`)
)

// name makes a name that formulas can use, and the key that finds the field if the name alone does not.
func (d *drafter) name(c *column, taken map[string]bool) (name string, keys []string) {
	base := c.title
	if !d.tabular() && (!jsonStep.MatchString(base) && d.format != "xml" || !xmlStep.MatchString(base) && d.format == "xml") {
		return strconv.Quote(base), nil
	}
	if d.tabular() || !identifier.MatchString(base) {
		base = snakeCase(c.title)
	}
	if !formula.IsPlainName(base) {
		base = strings.TrimSuffix("field_"+base, "_")
	}
	name = base
	for n := 2; taken[name] && name != c.title; n++ {
		name = fmt.Sprint(base, "_", n)
	}
	switch taken[name] = true; {
	case name == c.title:
	case !d.tabular():
		keys = []string{"path: " + strconv.Quote(c.title)}
	case name != snakeCase(c.title) || strings.ContainsFunc(c.title, func(r rune) bool { return !isWordPart(r) && !strings.ContainsRune(" _-", r) }):
		keys = []string{"header: " + strconv.Quote(c.title)}
	}
	return name, keys
}

func isWordPart(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

var wordSeam = regexp.MustCompile(`([\p{Ll}\pN])(\p{Lu})`)

func snakeCase(title string) string {
	words := strings.FieldsFunc(wordSeam.ReplaceAllString(title, "$1 $2"), func(r rune) bool { return !isWordPart(r) })
	return strings.ToLower(strings.Join(words, "_"))
}
