// Package base is the part of a schema that is the same in every format. A
// format embeds Schema, and adds how its records are laid out.
package base

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

const (
	defaultMaxRecord = 4 << 20
	largestMaxRecord = 1 << 30
)

// Schema is the checked keys that formats share.
type Schema struct {
	Def       *schemas.Definition
	Fields    *field.Set // nil where they are those of whatever is given
	Charset   *text.Charset
	LineEnd   string
	MaxRecord int // bytes

	name       string
	perMessage int
}

// Compile checks the shared keys, and that the format takes the others. The
// Schema is usable even with an error, so that the format can find further mistakes.
func Compile(name string, def *schemas.Definition, keys Keys) (Schema, error) {
	s := Schema{Def: def, name: name, MaxRecord: defaultMaxRecord}
	var errs [3]error
	if !keys.Refines {
		s.Fields, errs[0] = field.Compile(def)
	}
	if s.Charset, errs[1] = text.CharsetNamed(def.Encoding); errs[1] != nil {
		s.Charset = text.UTF8
	}
	if def.DecimalMark != "" && def.DecimalMark != "." && def.DecimalMark != "," {
		errs[2] = errors.New(`must be "." or ","`)
	}
	err := errors.Join(
		s.foreignKeys(def, commonSchemaKeys+keys.Schema), s.foreignFieldKeys(def.Fields, keys), s.foreignKindKeys(keys), errs[0],
		definition.At(errs[1], "encoding"), definition.At(errs[2], "decimal_mark"),
		definition.At(s.setLineEnd(), "line_end"), definition.At(s.setPerMessage(), "per_message"),
		SetLimit(&s.MaxRecord, def.MaxRecord, largestMaxRecord, "max_record"),
	)
	return s, err
}

func (s *Schema) setLineEnd() error {
	switch name := strings.ToLower(s.Def.LineEnd); {
	case name == "" || name == "lf" || name == "\n":
		s.LineEnd = "\n"
	case name == "crlf" || name == "\r\n":
		s.LineEnd = "\r\n"
	case (name == "cr" || name == "\r") && s.Format() != "ndjson":
		s.LineEnd = "\r"
	case name == "nl" && s.Charset.IsEBCDIC():
		s.LineEnd = "\u0085"
	case name == "none" && s.Def.Width != nil:
	default:
		return errors.New("must be lf or crlf; or cr, but for ndjson; or nl, in an EBCDIC `encoding`; or none, for fixed records with a `width`")
	}
	return nil
}

func (s *Schema) setPerMessage() (err error) {
	if s.Def.PerMessage == "file" {
		return nil
	}
	if s.perMessage, err = strconv.Atoi(cmp.Or(s.Def.PerMessage, "1")); err != nil || s.perMessage < 1 {
		return errors.New("must be a number of records from 1, or file")
	}
	return nil
}

// Name is part of schemas.Schema.
func (s *Schema) Name() string { return s.name }

// Format is part of schemas.Schema.
func (s *Schema) Format() string { return s.Def.Format }

// Layout is part of schemas.Schema.
func (s *Schema) Layout() record.Layout {
	if s.Fields == nil {
		return nil
	}
	return s.Fields.Layout
}

// Computes reports whether a field comes from a formula or is a total, and so takes no input.
func (s *Schema) Computes(field string) bool {
	at := slices.Index(s.Def.Fields.Names(), field)
	return at >= 0 && (s.Def.Fields[at].Value.Value != "" || s.Def.Fields[at].Value.Total != "")
}

// Readable is part of schemas.Schema.
func (s *Schema) Readable() error { return nil }

// SingleMessages reports whether a message is one record.
func (s *Schema) SingleMessages() bool { return s.perMessage == 1 }
