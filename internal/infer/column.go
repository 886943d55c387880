package infer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// column is what has been seen of one field.
type column struct {
	title  string
	given  record.Type
	below  []*column // of a group, or of a list's groups
	secret bool      // by its name, or that of a group around it
	kinds  []record.Kind
	filled int64
	empty  int64
	cards  int64

	example     string
	fits        []fit // the candidates that have read every text so far
	leadingZero bool  // some number is written like 007
	notWhole    bool  // some number has more than a sign and digits
	longest     int   // of the whole numbers, in digits
	scales      []int // the counts of decimal places seen
	unfitMarks  []string
}

type fit struct {
	*candidate
	target schemas.Target // nil until it is needed
}

func newColumns(layout record.Layout, secret bool) []*column {
	columns := make([]*column, len(layout))
	for i, field := range layout {
		c := &column{title: field.Name, given: field.Type, secret: secret || namedSensitive.MatchString(snakeCase(field.Name))}
		c.below, columns[i] = newColumns(innermost(field.Type).Fields, c.secret), c
	}
	return columns
}

// innermost is the type within any lists.
func innermost(t record.Type) record.Type {
	for t.Item != nil {
		t = *t.Item
	}
	return t
}

// isNested reports whether the column is a group or list that a schema can declare.
// An object without keys and a list of lists of objects can only be text.
func (c *column) isNested() bool {
	t := c.given
	if t.Kind == record.List {
		t = *t.Item
	}
	if innermost(t).Kind == record.Group {
		return len(t.Fields) > 0
	}
	return c.given.Kind == record.List
}

func (c *column) isText() bool { return slices.Equal(c.kinds, []record.Kind{record.String}) }

func observe(columns []*column, values []record.Value, env *formula.Env) {
	for i, value := range values[:min(len(values), len(columns))] {
		columns[i].observe(value, env)
	}
}

var (
	whole      = regexp.MustCompile(`^[-+]?\d+$`)
	zeroPadded = regexp.MustCompile(`^[-+]?0\d|^\+\d+$`)
	places     = regexp.MustCompile(`[.,](\d+)[)-]?$`)
	// Each is short enough for a decimal, whatever its grouping.
	numberWith = map[string]*regexp.Regexp{
		".": regexp.MustCompile(`^(?:[-+]?|\()(?:[1-9]\d{0,2}(?:[, ']\d{3}){1,5}|\d{1,20})(?:\.\d{1,18})?[)-]?$`),
		",": regexp.MustCompile(`^(?:[-+]?|\()(?:[1-9]\d{0,2}(?:[. ']\d{3}){1,5}|\d{1,20})(?:,\d{1,18})?[)-]?$`),
	}
)

func (c *column) observe(value record.Value, env *formula.Env) {
	switch value.Kind() {
	case record.Group:
		observe(c.below, value.Items(), env)
		return
	case record.List:
		for _, item := range value.Items() {
			if item.Kind() == record.Group {
				observe(c.below, item.Items(), env)
			} else if text := item.String(); record.MaskCards(text) != text {
				c.cards, c.filled = c.cards+1, c.filled+1
			}
		}
		return
	}
	text := strings.TrimSpace(value.String())
	if text == "" {
		c.empty++
		return
	}
	if c.filled++; c.filled == 1 {
		c.example = text
		for _, one := range candidates() {
			c.fits = append(c.fits, fit{candidate: one})
		}
	}
	if !slices.Contains(c.kinds, value.Kind()) {
		c.kinds = append(c.kinds, value.Kind())
	}
	if record.MaskCards(text) != text && strings.Trim(text, "0123456789 -") == "" {
		c.cards++
	}
	if len(c.fits) == 0 && len(c.unfitMarks) == len(numberWith) {
		return
	}
	c.noteSpelling(text)
	if value.Kind() == record.String {
		c.eliminate(value, env)
	}
}

func (c *column) noteSpelling(text string) {
	c.leadingZero = c.leadingZero || zeroPadded.MatchString(text)
	for mark, number := range numberWith {
		if !slices.Contains(c.unfitMarks, mark) && !number.MatchString(text) {
			c.unfitMarks = append(c.unfitMarks, mark)
		}
	}
	scale := 0
	if whole.MatchString(text) {
		c.longest = max(c.longest, len(text))
	} else {
		c.notWhole = true
		if match := places.FindStringSubmatch(text); match != nil {
			scale = len(match[1])
		}
	}
	if !slices.Contains(c.scales, scale) {
		c.scales = append(c.scales, scale)
	}
}

func (c *column) eliminate(value record.Value, env *formula.Env) {
	kept := c.fits[:0]
	for _, f := range c.fits {
		var err error
		if f.target == nil {
			f.target, err = f.schema.Bind(record.Layout{{Name: "value", Type: c.given}})
		}
		if err == nil {
			_, err = f.target.Encode(env.Arena.Bytes(64)[:0], []record.Value{value}, env)
		}
		if err == nil {
			kept = append(kept, f)
		}
	}
	c.fits = kept
}

func (c *column) fitting(wanted func(*candidate) bool) *candidate {
	if i := slices.IndexFunc(c.fits, func(f fit) bool { return wanted(f.candidate) }); i >= 0 {
		return c.fits[i].candidate
	}
	return nil
}

// fitsMark reports whether all values are numbers under a decimal mark, or under none.
func (c *column) fitsMark(mark string) bool {
	if mark == "" {
		return c.fitting(func(k *candidate) bool { return k.kind == "decimal" }) != nil
	}
	return c.filled > 0 && !slices.Contains(c.unfitMarks, mark)
}
