package header

import (
	"strings"

	"github.com/chute/chute/schemas/internal/field"
)

// FlawRepeated is the flaw of a row that has the header's titles.
var FlawRepeated = &field.Flaw{
	Problem: "the row repeats the header, as where files or pages were joined",
	Remedy:  "remove it, or have each part sent as a file of its own",
}

// Titles is the header's cells in the columns that are read.
type Titles []cell

type cell struct {
	column int
	text   string
}

// Titles keeps a copy of the header's cells. One title alone could well be a value too, so it gives nil.
func (m Match) Titles(cells []string) (titles Titles) {
	if m.Found < 2 {
		return nil
	}
	titles = make(Titles, 0, m.Found)
	for _, column := range m.Columns {
		if column >= 0 {
			titles = append(titles, cell{column, strings.Clone(cells[column])})
		}
	}
	return titles
}

// AreIn reports whether a row has the titles again, perhaps after the byte order mark of a second file.
func (t Titles) AreIn(textAt func(column int) string) bool {
	for _, title := range t {
		text := textAt(title.column)
		if rest, marked := strings.CutPrefix(text, "\uFEFF"); marked {
			text = strings.Trim(rest, `"`)
		}
		if text != title.text {
			return false
		}
	}
	return t != nil
}
