package changes

import (
	"slices"
	"strings"

	"github.com/chute/chute/record"
)

// Sensitive is the names of sensitive fields, at whatever depth.
type Sensitive map[string]bool

// Add takes in those of a layout.
func (s Sensitive) Add(layout record.Layout) {
	for name, sensitive := range Names(layout) {
		if sensitive {
			s[name] = true
		}
	}
}

// AddRenamed takes in the fields that only other has, if it lacks a sensitive
// one of layout. Any of them could be that one under another name.
func (s Sensitive) AddRenamed(layout, other record.Layout) {
	own, others := Names(layout), Names(other)
	lost := false
	for name, sensitive := range own {
		_, kept := others[name]
		lost = lost || sensitive && !kept
	}
	for name := range others {
		if _, shared := own[name]; lost && !shared {
			s[name] = true
		}
	}
}

// Names has a layout's names at whatever depth, and whether any field of each is sensitive.
func Names(layout record.Layout) map[string]bool {
	names := map[string]bool{}
	for _, field := range layout {
		for t := &field.Type; t != nil; t = t.Item {
			names[field.Name] = names[field.Name] || t.Sensitive
			for name, sensitive := range Names(t.Fields) {
				names[name] = names[name] || sensitive
			}
		}
	}
	return names
}

// Hides reports whether a Field's name has a sensitive one in it.
func (s Sensitive) Hides(path string) bool {
	for name := range s {
		// A name can hold a point itself, so the path is not split.
		for rest, more := path, true; more; _, rest, more = strings.Cut(rest, ".") {
			if after, ok := strings.CutPrefix(rest, name); ok && (after == "" || after[0] == '.' || after[0] == '[') {
				return true
			}
		}
	}
	return false
}

// Mark returns the layout with every field of these names sensitive.
func (s Sensitive) Mark(layout record.Layout) record.Layout {
	marked := slices.Clone(layout)
	for i, field := range marked {
		marked[i].Type = s.mark(field.Type, s[field.Name])
	}
	return marked
}

func (s Sensitive) mark(t record.Type, sensitive bool) record.Type {
	t.Sensitive, t.Fields = t.Sensitive || sensitive, slices.Clone(t.Fields)
	for i, field := range t.Fields {
		t.Fields[i].Type = s.mark(field.Type, sensitive || s[field.Name])
	}
	if t.Item != nil {
		t.Item = new(s.mark(*t.Item, sensitive))
	}
	return t
}
