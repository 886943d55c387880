// Package copybook reads and writes the format copybook: a mainframe's
// records, as COBOL describes them. Package cobol reads that description, and
// package number the numbers in the records.
package copybook

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/copybook/cobol"
	"github.com/chute/chute/schemas/copybook/number"
	"github.com/chute/chute/schemas/internal/base"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/text"
)

// The values of a schema's framing.
const (
	byFixedLength = "fixed"
	byLines       = "lines"
	byDescriptor  = "rdw"
	byField       = "field"
)

type schema struct {
	base.Schema
	root        *cobol.Item // the group whose members are a record's fields
	shape       *shape
	framing     string
	descriptors descriptors
	length      *selector                                // of the framing by a field
	formulas    map[*cobol.Item]definition.Entry[string] // under redefines
	counters    map[*cobol.Item]int                      // numbers, from 1, for the items that tell a table's or a record's size
	longest     int                                      // bytes of a record
	actual      bool                                     // a table takes only the bytes of the items that it has
	machine     number.Machine
	alphabet    alphabet
	allDisplay  bool // every byte is a character
	nullInvalid bool
}

// Compile checks a definition of the format copybook, which holds the copybook's text.
func Compile(name string, def *schemas.Definition) (schemas.Schema, error) {
	own := *def
	own.Encoding = cmp.Or(def.Encoding, "cp037")
	shared, err := base.Compile(name, &own, base.Keys{
		Schema: "copybook encoding framing length rdw occurs floats native overpunch skip_start skip_end redefines invalid " +
			"width short_rows decimal_mark nulls max_record line_end records",
		Field: "fields nulls skip", Kind: "group starts_with", Nested: true, Refines: true,
	})
	s := &schema{Schema: shared}
	if err = errors.Join(err, s.checkKeys()); def.Copybook == "" {
		return nil, errors.Join(err, errors.New("the format copybook needs a schema with `copybook`, the path of its file"))
	}
	if err = errors.Join(err, s.parse()); err != nil {
		return nil, err
	}
	if err = errors.Join(s.setMachine(), s.setLongest()); err != nil {
		return nil, err
	}
	if err = s.plan(); err == nil && def.Records != nil {
		return s.compileKinds()
	}
	return s, err
}

func (s *schema) checkKeys() error {
	def := s.Def
	errs := []error{
		base.CheckChoice(def.Framing, "framing", byFixedLength, byLines, byDescriptor, byField),
		base.CheckChoice(def.Occurs, "occurs", "max", "actual"),
		base.CheckChoice(def.Floats, "floats", "ibm", "ieee"),
		base.CheckChoice(def.Native, "native", "big", "little"),
		base.CheckChoice(def.Overpunch, "overpunch", "ibm", "ascii"),
		base.CheckChoice(def.Invalid, "invalid", "error", "null"),
	}
	fail := func(key, problem string) { errs = append(errs, definition.At(errors.New(problem), key)) }
	s.framing, s.nullInvalid = cmp.Or(def.Framing, byFixedLength), def.Invalid == "null"
	s.actual = def.Occurs == "actual" || def.Occurs == "" && s.framing != byFixedLength
	if s.descriptors.includeSelf = true; def.RDW != nil {
		errs = append(errs, definition.At(base.CheckChoice(def.RDW.Endian, "endian", "big", "little"), "rdw"))
		s.descriptors = descriptors{
			little:      def.RDW.Endian == "little",
			includeSelf: def.RDW.IncludesSelf == nil || *def.RDW.IncludesSelf,
			blocks:      def.RDW.Blocks != nil && *def.RDW.Blocks,
		}
	}
	for _, key := range []struct {
		name, framing string
		given         bool
	}{{"rdw", byDescriptor, def.RDW != nil}, {"length", byField, def.Length != ""}, {"line_end", byLines, def.LineEnd != ""}} {
		if key.given && s.framing != key.framing {
			fail(key.name, "applies only with `framing: "+key.framing+"`; set that, or remove this key")
		}
	}
	switch {
	case s.framing == byField && def.Length == "":
		fail("framing", "needs `length`, a formula for a record's bytes, such as REC_LEN + 4")
	case s.framing == byLines && s.LineEnd == "" && def.LineEnd == "none":
		fail("line_end", "can't be none; for records without line ends, set `framing: fixed`")
	}
	if def.SkipStart < 0 {
		fail("skip_start", "can't be negative")
	}
	if def.SkipEnd < 0 || def.SkipEnd > s.MaxRecord {
		fail("skip_end", fmt.Sprintf("must be from 0 to %d", s.MaxRecord))
	}
	if s.Charset.Page() == nil && !s.Charset.IsUTF8() {
		fail("encoding", "must have one byte for each character, or be utf-8")
	}
	if def.Overpunch == "ascii" && s.Charset.IsEBCDIC() {
		fail("overpunch", "applies only to an `encoding` that is based on ASCII")
	}
	return errors.Join(errs...)
}

// locate places a mistake in the copybook's file.
func (s *schema) locate(m *cobol.Mistake) error {
	if m == nil {
		return nil
	}
	return definition.At(m.In(s.Def.Copybook), "copybook")
}

func (s *schema) parse() error {
	options := cobol.Options{MaxSize: s.MaxRecord}
	if s.Def.DecimalMark != "" {
		options.DecimalMark = s.Def.DecimalMark[0]
	}
	root, m := cobol.Parse(s.Def.CopybookText, options)
	if m != nil {
		return s.locate(m)
	}
	if s.root = root; len(root.Children) == 1 && root.Children[0].IsRecord() {
		s.root = root.Children[0]
	}
	return nil
}

func (s *schema) setMachine() error {
	def := s.Def
	s.alphabet = alphabetOf(s.Charset)
	ebcdic := s.Charset.IsEBCDIC()
	s.machine = number.Machine{
		Page: s.alphabet.Page, HexFloats: def.Floats == "ibm" || def.Floats == "" && ebcdic,
		LittleEndian: def.Native == "little", ASCIISigns: def.Overpunch == "ascii",
	}
	computational := s.root.Find(func(it *cobol.Item) bool { return !it.IsGroup() && it.Usage != cobol.Display })
	native := s.root.Find(func(it *cobol.Item) bool {
		return !it.IsGroup() && it.Name != "" && (it.Usage == cobol.Native || it.Usage > cobol.Native && !s.machine.HexFloats)
	})
	switch s.allDisplay = computational == nil; {
	case s.framing == byLines && computational != nil:
		return s.locate(computational.Mistake("is not text, so its bytes could pass for a line end; " +
			"if a line end follows each record, set `framing: fixed` and a `width` that includes it"))
	case native != nil && !ebcdic && def.Native == "":
		return s.locate(native.Mistake("is stored in its machine's byte order; set `native: little` for x86 or ARM, or `native: big`"))
	}
	return nil
}

func (s *schema) setLongest() error {
	if s.longest = s.root.Size; s.Def.Width == nil {
		return nil
	}
	if s.longest = *s.Def.Width; s.longest < s.root.Size || s.longest > s.MaxRecord {
		return definition.At(fmt.Errorf("must be from the copybook's %d bytes to the %d of `max_record`", s.root.Size, s.MaxRecord), "width")
	}
	return nil
}

// plan compiles the record as a whole, by which the file is framed even if it has several kinds.
func (s *schema) plan() (err error) {
	if err = s.findRedefines(); err != nil {
		return err
	}
	s.counters = map[*cobol.Item]int{}
	for it := range s.root.All() {
		if it.Count != nil {
			s.addCounter(it.Count)
		}
	}
	if s.shape, err = s.newShape(nil, s.Def.Fields); err != nil {
		return err
	}
	if s.shape.placed == 0 {
		return s.locate(s.root.Children[0].Mistake("and all after it are FILLER or skipped; name the items that are needed"))
	}
	if s.Fields, err = field.Compile(s.shape.definition); err != nil {
		return err
	}
	if s.Def.Records == nil {
		err = s.shape.complete(s.Fields)
	}
	if s.framing == byField {
		err = errors.Join(err, definition.At(s.compileLength(), "length"))
	}
	return err
}

func (s *schema) addCounter(it *cobol.Item) int {
	if s.counters[it] == 0 {
		s.counters[it] = len(s.counters) + 1
	}
	return s.counters[it]
}

// isPadded reports whether a record may have lost the spaces at its end.
func (s *schema) isPadded() bool { return s.framing == byLines || s.Def.ShortRows }

// ebcdic037 stands for all of IBM's pages, which agree on letters and digits.
func ebcdic037() *text.Page {
	charset, _ := text.CharsetNamed("cp037")
	return charset.Page()
}
