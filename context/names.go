package runctx

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
)

// BuiltInNames lists the slots that every name template can use, beside the vars.
var BuiltInNames = []string{"partner", "flow", "folder", "name", "stem", "run", "date"}

func (c *Context) slot(name string) string {
	switch name {
	case "partner":
		return c.Partner
	case "flow":
		return c.Flow
	case "folder":
		return c.File.Folder
	case "name":
		return c.File.Name
	case "stem":
		return c.File.Stem()
	case "run":
		return c.ID
	case "date":
		return c.Started.UTC().Format(time.DateOnly)
	default:
		return c.Vars.Get(name).String()
	}
}

// Name fills a template. Values are escaped, so that none can add a subject
// token, a wildcard or a folder, and different values stay different.
func (c *Context) Name(template Template) (string, error) { return c.fill(template, escape) }

func (c *Context) fill(template Template, escape func(string) string) (string, error) {
	var err error
	name := template.Fill(func(slot string) string {
		value := c.slot(slot)
		switch {
		case !slices.Contains(BuiltInNames, slot) && c.Vars.Layout.Index(slot) < 0:
			known := slices.Concat(BuiltInNames, c.Vars.Layout.Names())
			err = fmt.Errorf("%s needs a var %q, which the route does not set; %s", template, slot, definition.Hint(slot, known))
		case value == "":
			err = fmt.Errorf("%s needs {%s}, which is empty here; give it a value, or use a name without it", template, slot)
		}
		return escape(value)
	})
	return name, err
}

// Wildcard is the template as a subject in which each token that has a slot is *.
func (t Template) Wildcard() string {
	tokens := strings.Split(t.Fill(func(string) string { return "*" }), ".")
	for i, token := range tokens {
		if strings.Contains(token, "*") {
			tokens[i] = "*"
		}
	}
	return strings.Join(tokens, ".")
}

// escape writes what has a meaning in a subject or a path as %XX.
func escape(value string) string {
	var out strings.Builder
	for _, r := range text(value).Text() {
		if unicode.IsGraphic(r) && !unicode.IsSpace(r) && !strings.ContainsRune(`.*>$%/\`, r) {
			out.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return out.String()
}

// text keeps values UTF-8, which a file's name need not be.
func text(s string) record.Value { return record.NewString(strings.ToValidUTF8(s, "\uFFFD")) }
