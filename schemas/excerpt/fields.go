package excerpt

import (
	"slices"
	"strconv"

	"github.com/chute/chute/record"
)

const maxFields = 100

// quoteFields lists a record's values as the schema read them.
func (q *quoter) quoteFields(layout record.Layout, row []record.Value, faults []*record.Error) (e Excerpt) {
	var add func(name string, f record.Field, v record.Value)
	add = func(name string, f record.Field, v record.Value) {
		nested := v.Kind() == record.Group || v.Kind() == record.List
		switch {
		case len(e.Fields) == maxFields:
			e.Note = "Only the first " + strconv.Itoa(maxFields) + " values are shown."
		// Within a value of no declared type, a secret can't be found by its name.
		case f.Type.Sensitive || slices.Contains(q.Secrets, f.Name), nested && f.Type.Kind != v.Kind():
			e.Fields = append(e.Fields, Part{Text: record.Withheld, Field: record.Safe(name), Hidden: true})
		case v.Kind() == record.Group:
			for i, member := range f.Type.Fields {
				add(name+"."+member.Name, member, v.Items()[i])
			}
		case v.Kind() == record.List:
			for i, item := range v.Items() {
				add(name+"["+strconv.Itoa(i)+"]", record.Field{Type: *f.Type.Item}, item)
			}
		default:
			part := Part{Field: record.Safe(name)}
			if i := slices.IndexFunc(faults, func(e *record.Error) bool { return e.Field == part.Field }); i >= 0 {
				part.Text = faults[i].Value
			} else if value := newLine(v.String()); value.isText() {
				if value.hideCards(nil); q.mayHaveShifted(faults) {
					value.keepShape("")
					e.Note = noteShifted
				}
				part.Text = record.Show(value.String(), false)
			} else {
				part.Text, part.Hidden = record.Withheld, true
			}
			e.Fields = append(e.Fields, part)
		}
	}
	for i, f := range layout {
		add(f.Name, f, row[i])
	}
	return e
}
