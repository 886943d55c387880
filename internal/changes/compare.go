package changes

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chute/chute/record"
)

// The kinds of Change.
const (
	Changed = "changed"
	Added   = "added"
	Dropped = "dropped"
)

// Change is how one record differs. It is fit to be shown.
type Change struct {
	Kind   string        `json:"change"`
	Record int64         `json:"record,omitempty"`
	Line   int64         `json:"line,omitempty"`
	Fields []FieldChange `json:"fields"`
}

// FieldChange has a value as it is shown: text in quotes, and nothing on a side that lacks the field.
type FieldChange struct {
	Field string `json:"field"`
	Old   string `json:"old,omitempty"`
	New   string `json:"new,omitempty"`
}

// Comparer compares the records of one delivery.
type Comparer struct {
	// Typed tells 5 from "5", and null from "".
	Typed bool
	// Hides reports whether a field's values are masked.
	Hides func(path string) bool
}

// Compare says how two records differ, if they do. Either may be nil.
func (c Comparer) Compare(was, now *Record) (_ Change, differs bool) {
	switch {
	case was == nil:
		return Change{Added, now.Number, now.Line, c.fields(nil, now.Fields)}, true
	case now == nil:
		return Change{Dropped, was.Number, was.Line, c.fields(was.Fields, nil)}, true
	}
	change := Change{Changed, now.Number, now.Line, c.fields(was.Fields, now.Fields)}
	if change.Fields == nil && was.Text != now.Text {
		layout := FieldChange{Field: LayoutField}
		if c.mayShowText(was) && c.mayShowText(now) {
			layout = show(&Field{Name: LayoutField, Text: was.Text}, &Field{Name: LayoutField, Text: now.Text}, false)
		}
		change.Fields = []FieldChange{layout}
	}
	return change, change.Fields != nil
}

// mayShowText is false also where a card number could hide: in another encoding, or among the digits of its neighbours.
func (c Comparer) mayShowText(r *Record) bool {
	return IsText(r.Text) && !slices.ContainsFunc(r.Fields, func(f Field) bool { return c.Hides(f.Name) || record.MaskCards(f.Text) != f.Text })
}

// IsText reports whether people could read it.
func IsText(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

func (c Comparer) same(a, b Field) bool { return a.Text == b.Text && (a.form == b.form || !c.Typed) }

func (c Comparer) fields(was, now []Field) (changes []FieldChange) {
	inWas, inNow := finder{fields: was}, finder{fields: now}
	for i := range now {
		if old, ok := inWas.find(now[i].Name, i); !ok {
			changes = append(changes, show(nil, &now[i], c.Hides(now[i].Name)))
		} else if !c.same(old, now[i]) {
			changes = append(changes, show(&old, &now[i], c.Hides(old.Name)))
		}
	}
	for i := range was {
		if _, ok := inNow.find(was[i].Name, i); !ok {
			changes = append(changes, show(&was[i], nil, c.Hides(was[i].Name)))
		}
	}
	return changes
}

// show masks two values, and only then cuts long ones down to where they differ.
func show(was, now *Field, hidden bool) (change FieldChange) {
	const shown, lead = 80, 20
	var texts [2][]rune
	sides := [2]*Field{was, now}
	for i, field := range sides {
		if field == nil {
			continue
		}
		text := field.Text
		if change.Field = record.Safe(field.Name); hidden {
			text = record.Hide(text)
		}
		texts[i] = []rune(record.MaskCards(text))
	}
	common := 0
	for common < min(len(texts[0]), len(texts[1])) && texts[0][common] == texts[1][common] {
		common++
	}
	for i, into := range []*string{&change.Old, &change.New} {
		text := string(texts[i])
		if common > shown-lead {
			text = "…" + string(texts[i][common-lead:])
		}
		switch text = record.Show(text, false); {
		case sides[i] == nil:
		case sides[i].form == null:
			*into = "null"
		case sides[i].form == literal:
			*into = text
		default:
			*into = `"` + text + `"`
		}
	}
	return change
}
