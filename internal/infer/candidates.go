package infer

import (
	"slices"
	"strings"
	"sync"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
)

// candidate is one way in which a column of text might be read. It is a real
// schema of one field, so a draft reads what was seen to fit.
type candidate struct {
	kind, format string
	schema       schemas.Schema
}

// dayFirst and monthFirst tell apart the formats that can be mistaken for each other.
func (c *candidate) dayFirst() bool {
	return strings.HasPrefix(c.format, "%d") && strings.Contains(c.format, "%m")
}
func (c *candidate) monthFirst() bool { return strings.HasPrefix(c.format, "%m") }

// compact reports whether the format is only digits, as any number is.
func (c *candidate) compact() bool { return c.format != "" && strings.Trim(c.format, "%Ymd") == "" }

// candidates are in the order of preference.
var candidates = sync.OnceValue(func() []*candidate {
	all := []*candidate{
		{kind: "int"}, {kind: "decimal"},
		{kind: "bool"}, {kind: "date"}, {kind: "timestamp"}, {kind: "time"}, {kind: "time", format: "%I:%M %p"}, {kind: "time", format: "%I:%M:%S %p"},
	}
	var dates []string
	for _, pattern := range []string{"%m_%d_%Y", "%d_%m_%Y", "%Y_%m_%d", "%m_%d_%y", "%d_%m_%y"} {
		for _, separator := range []string{"/", ".", "-"} {
			dates = append(dates, strings.ReplaceAll(pattern, "_", separator))
		}
	}
	dates = append(dates, "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y")
	for _, date := range slices.Concat(dates, []string{"%Y%m%d", "%m%d%Y", "%d%m%Y"}) {
		all = append(all, &candidate{kind: "date", format: date})
	}
	for _, date := range dates {
		for _, clock := range []string{"%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S.%f"} {
			all = append(all, &candidate{kind: "timestamp", format: date + " " + clock})
		}
	}
	for _, c := range all {
		field := schemas.Field{Type: c.kind}
		if c.format != "" {
			field.Format = []string{c.format}
		}
		var err error
		c.schema, err = formats.Compile("candidate", schemas.Definition{
			Format: "csv", Header: "false", Fields: definition.Ordered[schemas.Field]{{Name: "value", Value: field}},
		})
		if err != nil {
			panic(err) // the list above is wrong
		}
	}
	return all
})
