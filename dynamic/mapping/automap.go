package mapping

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/dynamic/mapping/automap"
	"github.com/chute/chute/record"
)

// Automap fills the target's fields from the record's, and leaves the others null.
type Automap struct {
	Method   automap.Method `yaml:"method"`
	Synonyms []string       `yaml:"synonyms"` // lines of a dictionary
	// Exact refuses to leave a field of the record out.
	Exact bool `yaml:"-"`
}

// SetShort reads `automap: recommended`.
func (a *Automap) SetShort(text string) error { return a.Method.UnmarshalText([]byte(text)) }

func (a *Automap) bind(b *binder) error {
	b.dropHidden()
	if b.layout.Index("") >= 0 {
		return errors.New(`a field of the source has no name, so it can't be paired; declare the schema's fields, or write a mapping`)
	}
	dictionary := new(automap.Dictionary)
	if a.Method == automap.Recommended {
		dictionary = automap.BuiltIn().With(strings.Join(a.Synonyms, "\n"))
	}
	result := automap.Match(a.Method, b.layout, b.target(), dictionary)
	if b.Paired != nil && len(b.chain) == 0 {
		b.Paired(result)
	}
	if b.Lineage != nil {
		for _, pair := range result.Pairs {
			if pair.Source != "" {
				b.Lineage[pair.Target] = append(b.Lineage[pair.Target], pair.Source)
			}
		}
	}
	if err := result.Refusal(); err != nil {
		return fmt.Errorf("%w; pair by another method, or write a `map`", err)
	}
	if a.Exact && len(result.Unused) > 0 {
		return fmt.Errorf("the target has no place for %s", strings.Join(result.Unused, ", "))
	}
	from := make([]int, len(result.Pairs))
	for i, pair := range result.Pairs {
		if from[i] = -1; pair.Source != "" {
			from[i] = b.layout.Index(pair.Source)
		}
	}
	if b.layout = slices.Clone(b.layout); !slices.Equal(from, b.visible()) {
		b.project(from)
	}
	for i, pair := range result.Pairs {
		if b.layout[i].Name = pair.Target; pair.Source == "" {
			b.layout[i].Type.Mark = record.MarkUnmatched
		}
	}
	return nil
}
