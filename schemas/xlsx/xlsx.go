// Package xlsx reads and writes the format xlsx: one sheet of an Office Open
// XML workbook, as Excel and other programs save it. Values are those that are
// stored, not those that are displayed.
package xlsx

import (
	"errors"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
	"github.com/chute/chute/schemas/internal/header"
)

// What Excel can hold.
const (
	maxRows    = 1 << 20
	maxColumns = 1 << 14
	maxText    = 32767 // UTF-16 units in a cell
	maxDigits  = 15
	maxPlaces  = 30 // that a number format shows
)

const (
	defaultMaxUnpacked = 2 << 30
	defaultMaxMemory   = 256 << 20
	largestLimit       = 1 << 40
)

// What the key merged says of a cell that is merged down over several rows.
const (
	mergedFirst  = "first"
	mergedRepeat = "repeat"
)

type schema struct {
	base.Schema
	headerRow   int64
	titles      *header.Finder
	maxUnpacked int64
	maxMemory   int64
	keepsCodes  bool // without fields, a number formatted 00000 is read as text
}

// Compile checks a definition of the format xlsx.
func Compile(name string, def *schemas.Definition) (schemas.Schema, error) {
	shared, err := base.Compile(name, def, base.Keys{
		Schema: "sheet header merged total_rows decimal_mark nulls max_record max_unpacked max_memory",
		Field:  "header nulls skip",
	})
	s := &schema{Schema: shared, maxUnpacked: defaultMaxUnpacked, maxMemory: defaultMaxMemory}
	var misplaced error
	s.headerRow, misplaced = header.Line(def)
	err = errors.Join(err, misplaced, s.checkOrder(),
		base.SetLimit(&s.maxUnpacked, def.MaxUnpacked, largestLimit, "max_unpacked"), base.SetLimit(&s.maxMemory, def.MaxMemory, largestLimit, "max_memory"),
		base.CheckChoice(def.Merged, "merged", mergedFirst, mergedRepeat), base.CheckChoice(def.TotalRows, "total_rows", totalsSkip, totalsRead))
	if s.Fields != nil {
		s.titles = header.NewFinder(s.Fields)
	}
	return s, err
}

// checkOrder makes sure that it doesn't matter whether a sheet without a header
// has columns for the computed fields. Rows leave out their empty cells, so they can't tell.
func (s *schema) checkOrder() error {
	fields := s.Def.Fields
	for i := 1; i < len(fields) && s.headerRow == header.None; i++ {
		if fields[i-1].Value.Value != "" && fields[i].Value.Value == "" {
			return definition.At(errors.New("must come after the fields that are read, as the sheet has no header"), "fields", fields[i-1].Name)
		}
	}
	return nil
}

// ForSamples is part of schemas.Sampler.
func (s *schema) ForSamples() schemas.Schema {
	sampling := *s
	sampling.keepsCodes = true
	return &sampling
}
