package schemas

import (
	"errors"

	"github.com/chute/chute/definition"
)

// Definition is a schema as users write it. A key that was not given has its
// zero value; docs/schemas.md says what each one means.
type Definition struct {
	Format      string                    `yaml:"format"`
	Fields      definition.Ordered[Field] `yaml:"fields"`
	Records     definition.Ordered[Kind]  `yaml:"records"`
	Encoding    string                    `yaml:"encoding"`
	Separator   *string                   `yaml:"separator"`
	Quote       *string                   `yaml:"quote"`
	Header      string                    `yaml:"header"`
	DecimalMark string                    `yaml:"decimal_mark"`
	Nulls       []string                  `yaml:"nulls"`
	Path        string                    `yaml:"path"`
	Width       *int                      `yaml:"width"`
	ShortRows   bool                      `yaml:"short_rows"`
	MaxRecord   *definition.Size          `yaml:"max_record"`
	LineEnd     string                    `yaml:"line_end"`
	PerMessage  string                    `yaml:"per_message"`
	Spreadsheet *bool                     `yaml:"spreadsheet"`

	// Of workbooks.
	Sheet       string           `yaml:"sheet"`
	Merged      string           `yaml:"merged"`
	TotalRows   string           `yaml:"total_rows"`
	MaxUnpacked *definition.Size `yaml:"max_unpacked"`
	MaxMemory   *definition.Size `yaml:"max_memory"`

	// Of JSON and XML.
	AllowEmpty bool                       `yaml:"allow_empty"`
	LookAhead  *definition.Size           `yaml:"look_ahead"`
	MaxDepth   *int                       `yaml:"max_depth"`
	MaxValues  *int                       `yaml:"max_values"`
	Namespace  string                     `yaml:"namespace"`
	Namespaces definition.Ordered[string] `yaml:"namespaces"`

	// Of copybooks.
	Copybook     string                     `yaml:"copybook"`
	CopybookText string                     `yaml:"-"` // that file's content, which whoever loads the definition reads
	Framing      string                     `yaml:"framing"`
	Length       string                     `yaml:"length"`
	RDW          *Descriptors               `yaml:"rdw"`
	Occurs       string                     `yaml:"occurs"`
	Redefines    definition.Ordered[string] `yaml:"redefines"`
	Floats       string                     `yaml:"floats"`
	Native       string                     `yaml:"native"`
	Overpunch    string                     `yaml:"overpunch"`
	Invalid      string                     `yaml:"invalid"`
	SkipStart    int                        `yaml:"skip_start"`
	SkipEnd      int                        `yaml:"skip_end"`
}

// Descriptors is the form of the four bytes before each of a copybook's records.
type Descriptors struct {
	Endian       string `yaml:"endian"`
	IncludesSelf *bool  `yaml:"includes_self"`
	Blocks       *bool  `yaml:"blocks"`
}

// Kind is one entry of a Definition's records; docs/record-kinds.md has its keys.
type Kind struct {
	StartsWith string                    `yaml:"starts_with"`
	When       string                    `yaml:"when"`
	Fields     definition.Ordered[Field] `yaml:"fields"`
	Group      string                    `yaml:"group"`
	Parent     string                    `yaml:"parent"`
	Occurs     string                    `yaml:"occurs"`
	Emit       bool                      `yaml:"emit"`
	Skip       bool                      `yaml:"skip"`
	Checks     []string                  `yaml:"checks"`
	Block      *int                      `yaml:"block"`
}

// Field is one entry of a Definition's fields.
type Field struct {
	Type      string                    `yaml:"type"`
	Fields    definition.Ordered[Field] `yaml:"fields"`
	Required  bool                      `yaml:"required"`
	Check     string                    `yaml:"check"`
	Optional  bool                      `yaml:"optional"`
	Scale     *int                      `yaml:"scale"`
	Format    []string                  `yaml:"format"`
	Zone      string                    `yaml:"zone"`
	Nulls     []string                  `yaml:"nulls"`
	Value     string                    `yaml:"value"`
	Sensitive bool                      `yaml:"sensitive"`
	Header    []string                  `yaml:"header"`
	Path      string                    `yaml:"path"`
	Total     string                    `yaml:"total"`
	Start     *int                      `yaml:"start"`
	Width     *int                      `yaml:"width"`
	Implied   *int                      `yaml:"implied"`
	Sign      string                    `yaml:"sign"`
	Pad       *string                   `yaml:"pad"`
	Align     string                    `yaml:"align"`
	Skip      bool                      `yaml:"skip"`

	Item *Field `yaml:"-"` // of a list of plain values, where the format knows their type
}

// SetShort takes `name: int` for `name: {type: int}`.
func (f *Field) SetShort(text string) error {
	if text == "" {
		return errors.New("has no type; give it one, such as string")
	}
	f.Type = text
	return nil
}
