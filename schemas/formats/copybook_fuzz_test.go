package formats_test

import (
	"strings"
	"testing"

	"github.com/chute/chute/schemas"
)

// FuzzCopybookRecords reads any bytes. What is read without a fault and can be written must read the same again.
func FuzzCopybookRecords(f *testing.F) {
	yamls := []string{
		mixedCopybook, byKind + choices, "occurs: actual" + tables, lengthy, "framing: lines\nencoding: utf-8" + people,
		"framing: rdw\nshort_rows: true\nrdw: {blocks: true}\ninvalid: 'null'" + packed, "skip_start: 2\nskip_end: 3" + packed, "framing: rdw" + batches,
		"width: 44" + withCopybook + "05 A PIC $$,$$9.99CR. 05 B PIC **.**. 05 C COMP-1. 05 D PIC S9(38) COMP. 05 E PIC S99PP LEADING. 05 F PIC 9PP COMP-3.",
	}
	var all []schemas.Schema
	for i, yaml := range yamls {
		all = append(all, compile(f, yaml))
		_, mixed := mixedFile(f, 1)
		for _, seed := range []string{
			mixed, "Ann  030\n", ebcdic("C<123C>abK42  "), ebcdic("1abz0y"), ebcdic("<0003>2ab"), ebcdic("<000F0000 000B0000>Ann  <030F>"),
			ebcdic("<00070000>H14<00080000>D<00150C 00090000>T<00000096>"), ebcdic("   $12.50CR*1.50<41100000" + strings.Repeat("00", 16) + ">J2<1F>     "),
		} {
			f.Add(uint8(i), seed)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, input string) {
		schema := all[int(which)%len(all)]
		checkReadSizes(t, schema, input)
		got := read(schema, input)
		if got.problems() != "" {
			return
		}
		if file, err := write(schema, got.layout, got.rows); err == nil {
			if again := read(schema, file); again.err == nil && table(again.rows) != table(got.rows) && !strings.Contains(yamls[int(which)%len(all)], "value:") {
				t.Fatalf("%q reads as %v\nbut written as %q, as %v", input, got, file, again)
			}
		}
	})
}

// FuzzCopybook compiles any copybook, and reads and writes with it.
func FuzzCopybook(f *testing.F) {
	for _, yaml := range []string{mixedCopybook, cardsCopybook, choices, tables, batches} {
		_, copybook, _ := strings.Cut(yaml, withCopybook)
		f.Add(copybook, ebcdic("1ab123456789<00123C>"), true)
	}
	f.Fuzz(func(t *testing.T, copybook, input string, actual bool) {
		keys := "max_record: 300\noccurs: max"
		if actual {
			keys = "max_record: 300\noccurs: actual"
		}
		schema, err := load(keys + withCopybook + copybook)
		if err != nil {
			if !strings.Contains(err.Error(), "c.cpy") {
				t.Fatalf("the mistake is not placed in the copybook: %v", err)
			}
			return
		}
		for n := range len(input) {
			if got := read(schema, input[n:]); got.problems() == "" {
				_, _ = write(schema, got.layout, got.rows) // a binary number may be past its picture
			}
		}
	})
}
