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

// builtInNames lists the slots that every name template can use, beside the vars.
var builtInNames = []string{"partner", "flow", "folder", "name", "stem", "run", "date"}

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
func (c *Context) Name(template Template) (string, error) {
	return c.fill(template, func(r rune, _, _ bool) bool { return !unicode.IsSpace(r) && !strings.ContainsRune(`.*>$%/\`, r) })
}

// FileName fills a template for a file. Dots and spaces stay readable, but no
// value can add a folder, hide the file or make a name that Windows refuses,
// and different values stay different.
func (c *Context) FileName(template Template) (string, error) {
	return c.fill(template, func(r rune, first, last bool) bool {
		atEdge := first && strings.ContainsRune(". ~$", r) || last && strings.ContainsRune(". ", r)
		return !atEdge && !strings.ContainsRune(`%/\:*?"<>|`, r)
	})
}

func (c *Context) fill(template Template, keep func(r rune, first, last bool) bool) (string, error) {
	var err error
	name := template.Fill(func(slot string) string {
		value := c.slot(slot)
		switch {
		case !slices.Contains(builtInNames, slot) && c.Vars.Layout.Index(slot) < 0:
			known := slices.Concat(builtInNames, c.Vars.Layout.Names())
			err = fmt.Errorf("%s needs a var %q, which the route does not set; %s", template, slot, definition.Hint(slot, known))
		case value == "":
			err = fmt.Errorf("%s needs {%s}, which is empty here; give it a value, or use a name without it", template, slot)
		}
		return escape(value, keep)
	})
	return name, err
}

// escape writes each character that keep refuses as %XX.
func escape(value string, keep func(r rune, first, last bool) bool) string {
	var out strings.Builder
	value = text(value).Text()
	for i, r := range value {
		if unicode.IsGraphic(r) && keep(r, i == 0, i == len(value)-1) {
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
