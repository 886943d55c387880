package diff

import (
	"regexp"
	"slices"
	"strings"

	"github.com/chute/chute/internal/changes"
	"github.com/chute/chute/internal/ledger"
)

// Kind is a sort of change that is not within a record.
type Kind string

// The kinds of Finding.
const (
	Fails           Kind = "fails"
	Passes          Kind = "passes"
	NoFlow          Kind = "no_flow"
	NoTrigger       Kind = "no_trigger"
	Unwrapping      Kind = "unwrapping"
	Held            Kind = "held"
	Released        Kind = "released"
	DeliveryAdded   Kind = "delivery_added"
	DeliveryDropped Kind = "delivery_dropped"
	Address         Kind = "address"
	Format          Kind = "format"
	Key             Kind = "key"
	Spelling        Kind = "spelling"
	Rejected        Kind = "rejected"
	Errors          Kind = "errors"
	Order           Kind = "order"
	Framing         Kind = "framing"
)

var meanings = map[Kind]string{
	Fails:           "the file would fail",
	Passes:          "the file failed, and would pass",
	NoFlow:          "the file's flow is gone",
	NoTrigger:       "no trigger would take the file",
	Unwrapping:      "its trigger would no longer unpack or decrypt to this file",
	Held:            "the partner would be held",
	Released:        "the partner is held, and would be sent",
	DeliveryAdded:   "a new delivery",
	DeliveryDropped: "a delivery less",
	Address:         "another queue, destination or file name",
	Format:          "another format",
	Key:             "another key of the table",
	Spelling:        "another spelling of the partner",
	Rejected:        "another count of rejected records",
	Errors:          "other error records",
	Order:           "another order of records",
	Framing:         "another header, trailer or division into messages",
}

// Meaning says it for people.
func (k Kind) Meaning() string { return meanings[k] }

// Finding is one such change. It is fit to be shown, as is all of a Report.
type Finding struct {
	Kind    Kind   `json:"kind"`
	Route   string `json:"route,omitempty"` // or a partner
	Old     string `json:"old,omitempty"`
	New     string `json:"new,omitempty"`
	Records int64  `json:"records,omitempty"`
}

// Counts are of records.
type Counts struct {
	Changed int64 `json:"changed"`
	Added   int64 `json:"added"`
	Dropped int64 `json:"dropped"`
}

func (c *Counts) add(kind string) {
	switch kind {
	case changes.Changed:
		c.Changed++
	case changes.Added:
		c.Added++
	default:
		c.Dropped++
	}
}

// DeliveryCounts is how many records of one delivery would change.
type DeliveryCounts struct {
	Route string `json:"route"`
	To    string `json:"to"`
	Counts
}

// Report is what would change in one run.
type Report struct {
	Run        string           `json:"run"`
	Flow       string           `json:"flow"`
	File       string           `json:"file"`
	State      ledger.State     `json:"state"`
	Findings   []Finding        `json:"findings,omitempty"`
	Deliveries []DeliveryCounts `json:"deliveries,omitempty"`
	Notes      []string         `json:"notes,omitempty"`
	// Skipped says why the run was not compared, and Damaged that something it needs is lost.
	Skipped string `json:"skipped,omitempty"`
	Damaged bool   `json:"damaged,omitempty"`
}

// Differs reports whether anything would change.
func (r Report) Differs() bool { return len(r.Findings)+len(r.Deliveries) > 0 }

// Summary adds up reports.
type Summary struct {
	Compared  int          `json:"compared"`
	Differing int          `json:"differing"`
	Skipped   int          `json:"skipped"`
	Damaged   int          `json:"damaged"`
	Records   Counts       `json:"records"`
	Fields    []FieldCount `json:"fields,omitempty"`
	Findings  map[Kind]int `json:"findings,omitempty"` // in how many files

	places map[[2]string]int // in Fields, by flow and field
}

// FieldCount is how often one field would change, with its first change.
type FieldCount struct {
	Flow string `json:"flow"`
	changes.FieldChange
	Records int64 `json:"records"`
	Files   int   `json:"files"`

	lastRun string
}

func (s *Summary) add(r Report) {
	switch {
	case r.Damaged:
		s.Damaged++
	case r.Skipped != "":
		s.Skipped++
	default:
		s.Compared++
	}
	if r.Differs() {
		s.Differing++
	}
	for _, d := range r.Deliveries {
		s.Records = Counts{s.Records.Changed + d.Changed, s.Records.Added + d.Added, s.Records.Dropped + d.Dropped}
	}
	if s.Findings == nil {
		s.Findings = map[Kind]int{}
	}
	for kind := range meanings {
		if slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Kind == kind }) {
			s.Findings[kind]++
		}
	}
}

var position = regexp.MustCompile(`\[\d+\]`)

// addFields counts a changed record once for each field, and for all the items of a list together.
func (s *Summary) addFields(run ledger.Run, change changes.Change) {
	if change.Kind != changes.Changed {
		return
	}
	if s.places == nil {
		s.places = map[[2]string]int{}
	}
	var counted []string
	for _, field := range change.Fields {
		if strings.Contains(field.Field, "[") {
			if field.Field = position.ReplaceAllString(field.Field, "[]"); slices.Contains(counted, field.Field) {
				continue
			}
			counted = append(counted, field.Field)
		}
		key := [2]string{run.Flow, field.Field}
		at, ok := s.places[key]
		if !ok {
			at, s.places[key] = len(s.Fields), len(s.Fields)
			s.Fields = append(s.Fields, FieldCount{Flow: run.Flow, FieldChange: field})
		}
		count := &s.Fields[at]
		if count.Records++; count.lastRun != run.ID {
			count.Files, count.lastRun = count.Files+1, run.ID
		}
	}
}
