package flow

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
)

// Spec is a flow's settings in chute.yaml, but for its triggers.
type Spec struct {
	Schema string      `yaml:"schema" json:"schema"`
	Lookup *LookupSpec `yaml:"lookup" json:"lookup"`
	runctx.Placeholders
	OnError     string   `yaml:"on_error" json:"on_error"`
	MaxPartners int      `yaml:"max_partners" json:"max_partners"`
	Totals      []string `yaml:"totals" json:"totals,omitempty"`
	Duplicates  *Window  `yaml:"duplicates" json:"-"`
	Grown       string   `yaml:"grown" json:"-"`
	Order       string   `yaml:"order" json:"-"`

	// ByExtension is true if no target schema was given, so that a file's name may choose one.
	ByExtension bool `json:"by_extension"`
	// Destinations are the project's, by name.
	Destinations map[string]Destination `json:"destinations"`
}

// LookupSpec says how a record finds its routes.
type LookupSpec struct {
	Key      string `yaml:"key" json:"key"`
	Query    string `yaml:"query" json:"-"`
	Database string `yaml:"database" json:"-"`
}

// The values of on_error, grown and order. The first of each is the default.
const (
	OnErrorFail = "fail"
	OnErrorSkip = "skip"

	GrownHold = "hold"
	GrownRest = "rest"
	GrownAll  = "all"

	OrderTaken  = "taken"
	OrderStrict = "strict"
)

const (
	defaultWindow      = Window(90 * 24 * time.Hour)
	defaultMaxPartners = 10_000
)

// Window is how long the same bytes count as already received. Zero allows duplicates.
type Window time.Duration

// UnmarshalText reads a duration, or "allow".
func (w *Window) UnmarshalText(text []byte) error {
	if string(text) == "allow" {
		*w = 0
		return nil
	}
	if err := (*definition.Duration)(w).UnmarshalText(text); err != nil {
		return fmt.Errorf("%w, or allow", err)
	}
	return nil
}

// resolve fills in the defaults, and checks what needs no other definition.
func (s *Spec) resolve() error {
	s.ByExtension = s.ByExtension || s.TargetSchema == ""
	s.TargetSchema = cmp.Or(s.TargetSchema, "json")
	s.MaxPartners = cmp.Or(s.MaxPartners, defaultMaxPartners)
	s.Duplicates = cmp.Or(s.Duplicates, new(defaultWindow))
	var limit error
	if s.MaxPartners < 0 {
		limit = definition.At(errors.New("must be at least 1"), "max_partners")
	}
	return errors.Join(
		choose("on_error", &s.OnError, OnErrorFail, OnErrorSkip),
		choose("grown", &s.Grown, GrownHold, GrownRest, GrownAll),
		choose("order", &s.Order, OrderTaken, OrderStrict),
		limit,
	)
}

func choose(key string, value *string, choices ...string) error {
	*value = cmp.Or(*value, choices[0])
	return definition.At(definition.OneOf(*value, choices...), key)
}
