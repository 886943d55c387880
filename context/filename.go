package runctx

import (
	"fmt"
	"strings"
	"unicode"
)

// FileName fills a template for a file. Dots and spaces stay readable, but no
// value can add a folder, hide the file or make a name that Windows refuses,
// and different values stay different.
func (c *Context) FileName(template Template) (string, error) {
	return c.fill(template, escapeInFileName)
}

func escapeInFileName(value string) string {
	var out strings.Builder
	value = text(value).Text()
	for i, r := range value {
		atEdge := i == 0 && strings.ContainsRune(". ~$", r) || i == len(value)-1 && strings.ContainsRune(". ", r)
		if unicode.IsGraphic(r) && !atEdge && !strings.ContainsRune(`%/\:*?"<>|`, r) {
			out.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return out.String()
}
