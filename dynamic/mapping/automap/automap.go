// Package automap pairs the fields of a source with those of a target.
package automap

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
)

// Method is a way to pair fields.
type Method string

// The methods. Default is Position for those who did not ask for it: it
// doubts a pairing that puts a field elsewhere than under its own name.
const (
	Name        Method = "name"
	Position    Method = "position"
	Duplicate   Method = "duplicate"
	Recommended Method = "recommended"
	Default     Method = ""
)

// UnmarshalText reads a method's name.
func (m *Method) UnmarshalText(text []byte) error {
	known := []string{string(Name), string(Position), string(Duplicate), string(Recommended)}
	if !slices.Contains(known, string(text)) {
		return definition.Unknown("method", string(text), known)
	}
	*m = Method(text)
	return nil
}

// Pair says where one of the target's fields comes from.
type Pair struct {
	Target string `json:"target"`
	Source string `json:"source"` // empty if nothing fills it
	Why    string `json:"why"`
	// Doubt, if not empty, is why the pairing can't be used until a person decides.
	Doubt string `json:"doubt,omitempty"`
}

// Result has a pair for each of the target's fields, in order.
type Result struct {
	Pairs  []Pair   `json:"pairs"`
	Unused []string `json:"unused"` // the source's fields that fill nothing
}

// Match pairs fields. A target without fields, and Duplicate, take the source's own.
func Match(method Method, source, target record.Layout, dictionary *Dictionary) Result {
	if target == nil || method == Duplicate {
		method, target = Duplicate, source
	}
	r := Result{Pairs: make([]Pair, len(target)), Unused: []string{}}
	for i, field := range target {
		pair := Pair{Target: field.Name}
		switch {
		case (method == Name || method == Duplicate) && source.Index(field.Name) >= 0:
			pair.Source, pair.Why = field.Name, "same name"
		case (method == Position || method == Default) && i < len(source):
			pair.Source, pair.Why = source[i].Name, "same position"
		}
		r.Pairs[i] = pair
	}
	switch method {
	case Default:
		doubtReordered(r.Pairs, source)
	case Recommended:
		recommend(r.Pairs, source, target, dictionary)
	}
	used := map[string]bool{}
	for _, pair := range r.Pairs {
		used[pair.Source] = true
	}
	for _, field := range source {
		if !used[field.Name] {
			r.Unused = append(r.Unused, field.Name)
		}
	}
	return r
}

func letters(name string) string { return strings.Join(Words(name), "") }

func doubtReordered(pairs []Pair, source record.Layout) {
	places := map[string]int{}
	for i, field := range source {
		places[letters(field.Name)] = i
	}
	for i, pair := range pairs {
		if at, ok := places[letters(pair.Target)]; ok && letters(pair.Source) != letters(pair.Target) {
			pairs[i].Doubt = fmt.Sprintf("it is field %d of the target but field %d of the source, so pairing by position would mix values up", i+1, at+1)
		}
	}
}

// Refusal says why the result can't be used as it is, or is nil.
func (r Result) Refusal() error {
	var doubts []string
	for _, pair := range r.Pairs {
		if pair.Doubt != "" {
			doubts = append(doubts, pair.Target+": "+pair.Doubt)
		}
	}
	switch {
	case len(doubts) > 0:
		return fmt.Errorf("the pairing is in doubt: %s", strings.Join(doubts, "; "))
	case !slices.ContainsFunc(r.Pairs, func(p Pair) bool { return p.Source != "" }):
		return fmt.Errorf("no field of the source (%s) pairs with one of the target", strings.Join(r.Unused, ", "))
	}
	return nil
}

// Unfilled lists the target's fields that nothing fills.
func (r Result) Unfilled() (names []string) {
	for _, pair := range r.Pairs {
		if pair.Source == "" {
			names = append(names, pair.Target)
		}
	}
	return names
}
