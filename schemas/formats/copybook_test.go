package formats_test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

// copybookFields is the conformance suite's fields, with the pictures of its two numbers.
func copybookFields(n, d string) string {
	return "\nfields: {n: int, day: {type: date, format: '%Y%m%d'}, ok: bool}" + withCopybook +
		"01 r. 05 a PIC X(16). 05 n PIC " + n + ". 05 d PIC " + d + ". 05 day PIC 9(8). 05 ok PIC X(5). 05 b PIC X(16) JUSTIFIED."
}

// hasPadding reports whether a row has text that a copybook's record gives back trimmed.
func hasPadding(row []record.Value) bool {
	return slices.ContainsFunc(row, func(v record.Value) bool { return v.Kind() == record.String && strings.Trim(v.Text(), " ") != v.Text() })
}

// ebcdic is text in page 037, with bytes in hex between < and >.
func ebcdic(source string) string { return bytesIn("cp037", source) }
func ascii(source string) string  { return bytesIn("utf-8", source) }

func bytesIn(encoding, source string) string {
	charset, _ := text.CharsetNamed(encoding)
	var out []byte
	for source != "" {
		var characters, digits string
		characters, source, _ = strings.Cut(source, "<")
		digits, source, _ = strings.Cut(source, ">")
		raw, err := hex.DecodeString(strings.Join(strings.FieldsFunc(digits, unicode.IsSpace), ""))
		if err != nil {
			panic(err)
		}
		out, _ = charset.Append(out, []byte(characters))
		out = append(out, raw...)
	}
	return string(out)
}

func TestNumbersBothWays(t *testing.T) {
	for _, c := range []struct{ keys, clauses, bytes, value string }{
		{"", "PIC S9(3)V99", "1234<D5>", "-123.45"},
		{"", "PIC S9(3)", "00<C0>", "0"},
		{"", "PIC 9(3)", "007", "7"},
		{"", "PIC 9(3)", "   ", "null"},
		{"", "PIC S99 SIGN LEADING", "<D1>2", "-12"},
		{"", "PIC S99 LEADING SEPARATE", "-12", "-12"},
		{"", "PIC S99 SIGN IS TRAILING SEPARATE CHARACTER", "12+", "12"},
		{"encoding: cp273", "PIC S99", "1<D0>", "-10"},
		{"encoding: ascii", "PIC S99", "<31 7D>", "-10"},
		{"encoding: ascii\noverpunch: ascii", "PIC S99", "<31 70>", "-10"},
		{"", "PIC 99PPP", "12", "12000"},
		{"", "PIC SVPP99", "1<D2>", "-0.0012"},
		{"", "PIC 9(3) BLANK WHEN ZERO", "   ", "0"},
		{"", "PIC S9(38)", strings.Repeat("9", 37) + "<D9>", "-" + strings.Repeat("9", 38)},
		{"", "PIC S9(3)V9 COMP-3", "<01 23 4D>", "-123.4"},
		{"", "PIC 9(3) PACKED-DECIMAL", "<12 3F>", "123"},
		{"", "PIC 9(3) COMP-3", "  ", "null"},
		{"", "PIC SV9(38) COMP-3", "<09" + strings.Repeat("99", 18) + "9C>", "0." + strings.Repeat("9", 38)},
		{"", "PIC S9(4) COMP", "<FF FE>", "-2"},
		{"", "PIC S9(7)V99 USAGE IS COMPUTATIONAL-4", "<00 00 30 39>", "123.45"},
		{"", "PIC 9(4) COMP-5", "<FF FF>", "65535"},
		{"", "PIC S9(18) COMP-5", "<80 00 00 00 00 00 00 00>", "-9223372036854775808"},
		{"", "PIC 9(18) COMP-5", "<FF FF FF FF FF FF FF FF>", "18446744073709551615"},
		{"encoding: ascii\nnative: little", "PIC S9(4) COMP-5", "<FE FF>", "-2"},
		{"encoding: ascii\nnative: little", "PIC S9(4) COMP", "<FF FE>", "-2"},
		{"", "PIC S9(38) BINARY", "<B4 C4 B3 57 A5 79 3B 85 F6 75 DD C0 00 00 00 01>", "-" + strings.Repeat("9", 38)},
		{"", "COMP-1", "<C2 76 A0 00>", "-118.625"},
		{"", "COMP-1", "<40 19 99 9A>", "0.1"},
		{"", "COMP-1", "<00 00 00 00>", "0"},
		{"", "COMP-2", "<40 19 99 99 99 99 99 9A>", "0.1"},
		{"", "COMP-2", "<41 32 43 F6 A8 88 5A 31>", "3.1415926535897933"},
		{"floats: ieee", "COMP-1", "<3D CC CC CD>", "0.1"},
		{"encoding: ascii\nnative: little", "COMP-2", "<9A 99 99 99 99 99 B9 3F>", "0.1"},
		{"", "PIC $$,$$9.99CR", "   $12.50CR", "-12.50"},
		{"", "PIC ZZZ", "   ", "0"},
		{"", "PIC S9.9", "1.<D2>", "-1.2"},
		{"decimal_mark: ','", "PIC Z.ZZ9,99-", "1.234,50-", "-1234.50"},
		{"fields: {N: string}", "PIC 9(5) COMP-3", "<00 04 2F>", "00042"},
		{"fields: {N: {type: date, format: '%y%m%d'}}", "PIC 9(6) COMP-3", "<00 10 20 3F>", "2001-02-03"},
		{"fields: {N: {type: date, format: '%m/%d/%Y'}}", "PIC 99/99/9999", "03/14/2026", "2026-03-14"},
		{"fields: {N: {type: date, format: '%Y%m%d', nulls: ['00000000']}}", "PIC 9(8)", "00000000", "null"},
		{"fields: {N: {type: decimal, scale: 2}}", "PIC X(6)", "12.50 ", "12.50"},
	} {
		schema, file := compile(t, c.keys+withCopybook+"01 N "+c.clauses+"."), ebcdic(c.bytes)
		got := read(schema, file)
		if table(got.rows) != c.value || got.problems() != "" {
			t.Errorf("%s: %s reads as %s; %s", c.clauses, c.bytes, table(got.rows), got.problems())
		} else if written, err := write(schema, got.layout, got.rows); written != file {
			t.Errorf("%s: %s is written as % X; %v", c.clauses, c.value, written, err)
		}
	}
}

func TestNumbersThatAreOnlyRead(t *testing.T) {
	var cases []readCase
	for _, c := range []struct{ keys, clauses, bytes, value, problem string }{
		{"", "PIC S999", "  7", "7", ""},
		{"", "PIC 999", "33<00>", "33", ""},
		{"", "PIC 999", "<00 00 00>", "null", ""},
		{"", "PIC S999 COMP-3", "<12 3B>", "-123", ""},
		{"", "PIC S999", "12X", "null", "not a zoned number"},
		{"", "PIC 999", "12A", "null", "ends with a letter or a sign"},
		{"", "PIC 999 COMP-3", "<12 3C>", "123", ""},
		{"", "PIC 999 COMP-3", "<00 00>", "null", ""},
		{"", "PIC S9(4) COMP", "<7F FF>", "32767", ""},
		{"", "COMP-1", "<42 01 00 00>", "1", ""},
		{"", "PIC 999", "33 ", "null", `record 1, offset 0, field N: "F3 F3 40" (hex) is not a zoned number…invalid: "null"`},
		{"", "PIC 9V99", "33<00>", "null", "not a zoned number"},
		{"", "PIC 999", "1 3", "null", "not a zoned number"},
		{"", "PIC 999 COMP-3", "<12 3D>", "null", "is negative, but its picture has no sign"},
		{"", "PIC S999 COMP-3", "<1A 3C>", "null", `"1A 3C" (hex) is not a packed number`},
		{"", "PIC S999 COMP-3", "<12 34>", "null", "not a packed number"},
		{"", "PIC S99 COMP-3", "<12 3C>", "null", "not a packed number"},
		{"", "PIC S999 COMP-3", "<FF FF>", "null", `"FF FF"`},
		{"invalid: 'null'", "PIC S999 COMP-3", "<1A 3C>", "null", ""},
		{"invalid: 'null'\nfields: {N: {required: true}}", "PIC S999 COMP-3", "<1A 3C>", "null", "`required`"},
		{"fields: {N: {sensitive: true}}", "PIC S999 COMP-3", "<1A 3C>", "null", `"****"`},
		{"", "PIC 9(16) COMP-3", "<04 11 11 11 11 11 11 11 11>", "null", `"****"`},
		{"", "PIC 9(16)", "411111111111111X", "null", `"****"`},
		{"", "PIC S9(13)V99 COMP-3", "<00 00 00 00 00 12 34 56>", "null", `"00 00 00 00 00 12 34 56"`},
		{"", "PIC 9(18) COMP", "<FF FF FF FF FF FF FF FF>", "null", "far too large"},
		{"", "PIC ZZ9.99", "1.50  ", "null", "not a number as its picture has it"},
		{"", "PIC ZZ9.99", "  1,50", "null", "not a number as its picture has it"},
		{"", "PIC ZZ9.99", " -1.50", "null", "not a number as its picture has it"},
		{"", "COMP-2", "<7F FF FF FF FF FF FF FF>", "null", "fits 38 digits"},
		{"", "COMP-2", "<00 10 00 00 00 00 00 00>", "null", "fits 38 digits"},
		{"floats: ieee", "COMP-1", "<7F C0 00 00>", "null", "fits 38 digits"},
		{"encoding: ascii", "PIC X(2)", "<41 E9>", "null", `"41 E9" (hex) has a byte that is no character`},
	} {
		cases = append(cases, readCase{c.clauses + c.bytes, c.keys + withCopybook + "01 N " + c.clauses + ".", ebcdic(c.bytes), c.value, c.problem})
	}
	runReadCases(t, cases)
}

const (
	choices = withCopybook + `01 R. 05 KIND PIC X. 05 CASH. 10 AMOUNT PIC S999 COMP-3. 10 NOTE PIC XX.
		05 CARD REDEFINES CASH. 10 LAST-2 PIC 99. 05 RAW REDEFINES CASH PIC X(4).`
	byKind  = "redefines: {CASH: KIND == 'C', CARD: KIND == 'K'}"
	tables  = withCopybook + "01 R. 05 N PIC 9. 05 T PIC XX OCCURS 0 TO 3 DEPENDING ON N. 05 Z PIC X."
	people  = withCopybook + "01 R. 05 NAME PIC X(5). 05 AGE PIC 999. 05 FILLER PIC XX."
	packed  = withCopybook + "01 R. 05 NAME PIC X(5). 05 AGE PIC 999 COMP-3."
	lengthy = "framing: field\nlength: LEN + 2" + withCopybook + "01 R. 05 LEN PIC 9(4) COMP. 05 N PIC 9. 05 T PIC X OCCURS 5 DEPENDING N."
)

func TestCopybookStructure(t *testing.T) {
	runReadCases(t, []readCase{
		{"the first branch", choices, ebcdic("C<123C>ab"), "C|[123, ab]|null|null", ""},
		{"by a field", byKind + choices, ebcdic("C<123C>abK42  X????"), "C|[123, ab]|null|null / K|null|[42]|null / X|null|null|null", ""},
		{"a view of a secret", "redefines: {N: 'true'}\nfields: {SSN: {sensitive: true}}" + withCopybook + "05 SSN PIC X(4). 05 N REDEFINES SSN PIC 9(4). 05 Z PIC 9.",
			ebcdic("12x411234y"), "null|null|1 / null|1234|null", `field N: "****"…field Z: "A8"`},
		{"the first is the rest", "redefines: {CARD: KIND == 'K'}" + choices, ebcdic("K42  X<001C>  "), "K|null|[42]|null / X|[1, ]|null|null", ""},
		{"a skipped branch", "redefines: {CARD: KIND == 'K'}\nfields: {CARD: {skip: true}}" + choices, ebcdic("K42  "), "K|null|null", ""},
		{"by a later binary field", "redefines: {B: T == 2}" + withCopybook + "05 A PIC XX. 05 B REDEFINES A PIC 99. 05 T PIC 9 COMP.",
			ebcdic("ab<0001>12<0002>"), "ab|null|1 / null|12|2", ""},
		{"by a field of the item", "redefines: {B: T == 'N'}" + withCopybook + "05 E OCCURS 2. 10 T PIC X. 10 A PIC XX. 10 B REDEFINES A PIC 99.",
			ebcdic("XabN12"), "[[X, ab, ], [N, , 12]]", ""},
		{"records by their own fields", "redefines: {HEAD: HEAD.T == 'H', BODY: BODY.T == 'B'}" + withCopybook + "01 HEAD. 05 T PIC X. 05 DAY PIC 99. 01 BODY. 05 T PIC X. 05 S PIC XXX.",
			ebcdic("H12 Babc"), "[H, 12]|null / null|[B, abc]", ""},
		{"a full table", tables, ebcdic("1ab????z0??????y"), "1|[ab]|z / 0|[]|y", ""},
		{"a table as it is", "occurs: actual" + tables, ebcdic("1abz0y3aabbccx"), "1|[ab]|z / 0|[]|y / 3|[aa, bb, cc]|x", ""},
		{"and padded", "occurs: actual\nwidth: 8" + tables, ebcdic("1abz    0y      "), "1|[ab]|z / 0|[]|y", ""},
		{"too many", tables, ebcdic("4aabbccz"), "4|null|null", `record 1, offset 0, field N: "4" is not a count from 0 to 3, as T needs`},
		{"no count", "occurs: actual" + tables, ebcdic("1abz1abz1abz1abz1abz1abz1abzxabz"), "", `record 8, offset 28, field N: "A7" is not a count`},
		{"tables in tables", "occurs: actual" + withCopybook + "05 N PIC 9. 05 A OCCURS 2 DEPENDING N. 10 N PIC 9. 10 B PIC X OCCURS 3 DEPENDING N. 10 C PIC X. 05 Z PIC X.",
			ebcdic("22abc0dz0y"), "2|[[2, [a, b], c], [0, [], d]]|z / 0|[]|y", ""},
		{"FILLER that varies", "occurs: actual" + withCopybook + "05 N PIC 9. 05 FILLER PIC X OCCURS 3 DEPENDING N. 05 Z PIC X.", ebcdic("2..z"), "2|z", ""},
		{"a fault's path", withCopybook + "05 A PIC X. 05 G. 10 E OCCURS 2. 15 N PIC 9.", ebcdic("a12b1x"), "a|[[[1], [2]]] / b|[[[1], []]]", "record 2, offset 5, field G.E[1].N:"},
		{"inherited clauses", withCopybook + "01 R. 05 P COMP-3. 10 A PIC 9. 05 S SIGN LEADING SEPARATE. 10 B PIC S9. 10 C PIC 9.", ebcdic("<1F>-23"), "[1]|[-2, 3]", ""},
		{"SYNC", withCopybook + "01 R. 05 A PIC X. 05 B PIC 9(9) COMP SYNC. 05 C PIC X. 05 D PIC 9 COMP SYNC.", ebcdic("a...<00000001>c.<0002>"), "a|1|c|2", ""},
		{"rules of nested fields", "fields: {AMOUNT: {check: AMOUNT < 100}, CASH: {fields: {TWICE: {value: AMOUNT * 2}}}, BIG: {value: AMOUNT > 5}}" + choices,
			ebcdic("C<012C>abC<123C>ab"), "C|[12, ab, 24]|null|null|true / C|[, ab, 246]|null|null|null", `record 2, offset 5, field CASH.AMOUNT: "123" fails the check`},
		{"a group as one value", "fields: {D: {type: date, format: '%Y%m%d'}, X: {skip: true}}" + withCopybook + "05 X PIC X. 05 D. 10 Y PIC 9(4). 10 MD PIC 9(4).",
			ebcdic("x20260314"), "2026-03-14", ""},
		{"text", "encoding: cp1141" + withCopybook + "01 T PIC X(7).", ebcdic(" <00 4A 9F> b<00>"), "Ä€ b", ""},
	})
}

func TestCopybookNames(t *testing.T) {
	schema := compile(t, "fields: {pin: {sensitive: true}}"+withCopybook+`01 :TAG:-REC. 05 :TAG:-ID PIC X. 05 FILLER. 10 spare PIC X. 10 PIC X. 05 spare PIC X.
		05 FILLER REDEFINES spare. 10 UNSEEN PIC X. 05 EMPTY. 10 FILLER PIC X. 05 FILLER OCCURS 2. 10 PIN PIC 9(4) OCCURS 2.`)
	got := schema.Layout()
	if want := "[TAG_ID spare spare_2 FILLER] list of int true"; fmt.Sprint(got.Names(), " ", got[3].Type.Item.Fields[0].Type, " ", got[3].Type.HoldsSensitive()) != want {
		t.Errorf("got %+v", got)
	}
}

func TestCopybookFraming(t *testing.T) {
	const both, rdw, lines = "Ann|30 / Bob|41", "framing: rdw\n", "framing: lines\nencoding: ascii"
	many := func(record string) string { return strings.Repeat(record, 110) }
	runReadCases(t, []readCase{
		{"empty", people, "", "", ""},
		{"a last line end", "encoding: ascii" + people, "Ann  030  Bob  041  \r\n\x1a", both, ""},
		{"a width", "width: 9" + packed, ebcdic("Ann  <030F>??Bob  <041F>??"), both, ""},
		{"skipped bytes", "skip_start: 3\nskip_end: 8" + packed, ebcdic("...Ann  <030F>Bob  <041F>........"), both, ""},
		{"too few to skip", "skip_start: 3\nskip_end: 8" + packed, "12345", "", "the file has 5 bytes"},
		{"lines", lines + people, "Ann  030  \r\n\nBob  041      \rCy\n", both + " / Cy|null", ""},
		{"lines with a mark", lines + people, "\uFEFFÄn  030  \n", "Än|30", ""},
		{"lines turned into UTF-8", "framing: lines\nencoding: latin-1" + withCopybook + "05 A PIC XX. 05 B PIC XX.", "Änb \n", "Ã\u0084|null", "line 1…its fields may have moved"},
		{"lines in EBCDIC", "framing: lines" + people, ebcdic("Ann  030<15>Bob  041<0D25>"), both, ""},
		{"a long line", lines + people, "Ann   030 x\n", "Ann|null", "line 1: the record has 11 bytes, but its fields take 10"},
		{"a cut line", lines + people, "Ann  030\nBob  04", "Ann|30 / Bob|null", "line 2…cut off"},
		{"a cut number", lines + people, "Bob  04\n", "Bob|null", `line 1, field AGE: "30 34 20"`},
		{"descriptors", rdw + people, ebcdic("<000E0000>Ann  030  <000C0000>Bob  041"), both, ""},
		{"in the other half", rdw + "rdw: {includes_self: false}" + packed, ebcdic("<00000007>Ann  <030F 00000007>Bob  <041F>"), both, ""},
		{"little-endian", rdw + "rdw: {endian: little}" + packed, ebcdic("<0B000000>Ann  <030F 0B000000>Bob  <041F>"), both, ""},
		{"blocks", rdw + "rdw: {blocks: true}" + packed, ebcdic("<001A0000 000B0000>Ann  <030F 000B0000>Bob  <041F 8000000F 000B0000>Cy   <001F>"), both + " / Cy|1", ""},
		{"a cut block", rdw + "rdw: {blocks: true}" + packed, ebcdic("<001A0000 000B0000>Ann  <030F>"), "", "ends within a block"},
		{"a short record", rdw + people, ebcdic("<000A0000>Ann  0"), "Ann|null", "record 1, offset 4: the record has 6 bytes, but its fields take 8…short_rows"},
		{"short rows", rdw + "short_rows: true" + packed, ebcdic("<00070000>Ann<000A0000>Bob  <04>"), "Ann|null / Bob|null", "record 2…AGE…cut short"},
		{"a short branch", rdw + byKind + choices, ebcdic("<00070000>K42<00070000>C<123C>"), "K|null|[42]|null / C|null|null|null", "record 2…`redefines`"},
		{"full tables after all", rdw + tables, ebcdic("<000C0000>1ab    z"), "1|null|null", "it would fit `occurs: max`"},
		{"a length field", lengthy, ebcdic("<0003>2ab<0001>0"), "3|2|[a, b] / 1|0|[]", ""},
		{"a wrong length", lengthy, ebcdic("<0100>2ab"), "", `field LEN + 2: "258" is not a record's length…check ` + "`length`"},

		{"cut off", packed, ebcdic("Ann  <030F>Bob"), "", "record 2, offset 7: the file ends 3 bytes into a record of 7; the file is cut off"},
		{"ASCII lines", people, many("Ann  030  \n"), "", "it looks like ASCII text with line ends, so set `encoding: ascii` and `framing: lines`"},
		{"ASCII", packed, many(ascii("Ann  <030F>")), "", "it looks like ASCII, so"},
		{"EBCDIC", "encoding: latin-1" + people, many(ebcdic("Ann  030  ")), "", "it looks like EBCDIC, so"},
		{"UTF-16", lines + people, "\xff\xfeA\x00\n\x00", "", "it is UTF-16"},
		{"lines that divide evenly", "encoding: ascii" + people, many("Ann  030  \n"), "", "set `framing: lines`"},
		{"a line end after binary", packed, many(ebcdic("Ann  <030F15>")), "", "set `width: 8`"},
		{"descriptors that divide evenly", people, many(ebcdic("<000E0000>Ann  030  ")), "", "it would fit `framing: rdw` with `rdw: {endian: big, includes_self: true}`"},
		{"without themselves", rdw + packed, many(ebcdic("<00070000>Ann  <030F>")), "", "it would fit `rdw: {endian: big, includes_self: false}`"},
		{"the other way round", rdw + packed, many(ebcdic("<00000700>Ann  <030F>")), "", "it would fit `rdw: {endian: little, includes_self: false}`"},
		{"blocks unsaid", rdw + tables, many(ebcdic("<000A0000 00060000>0z")), "", "blocks: true}`"},
		{"no descriptors", rdw + packed, ebcdic("Ann  <030F>Bob  <041F>"), "", "no record descriptor; it may fit `framing: fixed`"},
		{"spanned", rdw + packed, ebcdic("<00090100>Ann  "), "", "RECFM=VBS"},
		{"a descriptor in the copybook", withCopybook + "05 L PIC 9(4) COMP. 05 PIC XX. 05 A PIC XX.", ebcdic("<00060000>ab<00060000>cd"), "6|ab / 6|cd", ""},
	})
}

func TestWritingCopybookRecords(t *testing.T) {
	for _, c := range []struct{ schema, row, bytes, problem string }{
		{people, `{NAME: "Ann", AGE: "30"}`, "Ann  030  ", ""},
		{"framing: lines\nline_end: nl" + people, `{NAME: "Ann", AGE: nil}`, "Ann       <15>", ""},
		{"framing: rdw" + tables, `{T: ["a", "b"], Z: "z"}`, "<000A0000>2a b z", ""},
		{"framing: rdw\nrdw: {blocks: true}" + tables, `{T: [], Z: "z"}`, "<000A0000 00060000>0z", ""},
		{tables, `{N: 1, T: ["a"], Z: "z"}`, "1a     z", ""},
		{lengthy, `{T: ["a", "b"]}`, "<0003>2ab", ""},
		{"framing: rdw\n" + byKind + choices, `{KIND: "K", CARD: {LAST_2: 7}}`, "<00070000>K07", ""},
		{byKind + choices, `{KIND: "K", CARD: {LAST_2: 7}}`, "K07  ", ""},
		{choices, `{KIND: "K", RAW: "abcd"}`, "Kabcd", ""},

		{people, `{NAME: "Annabel", AGE: 1}`, "", `field NAME: "Annabel" needs 7 bytes, but the item has 5`},
		{people, `{NAME: "€", AGE: 1}`, "", "has a character that IBM037 lacks"},
		{people, `{NAME: "", AGE: 1000}`, "", "too large for the 3 digits"},
		{people, `{NAME: "", AGE: -1}`, "", "is negative"},
		{people, `{NAME: ""}`, "", "field AGE: the input has no such field"},
		{"framing: lines" + people, `{NAME: "a\nb", AGE: 1}`, "", "has a line end"},
		{"framing: lines" + people, `{NAME: "", AGE: nil}`, "", "has no values"},
		{"skip_end: 1" + people, `{NAME: "", AGE: 1}`, "", "can be read but not written"},
		{withCopybook + "01 N PIC 9V9.", `{N: 0.25}`, "", "would be rounded"},
		{withCopybook + "01 N PIC 9PP.", `{N: 150}`, "", "would be rounded"},
		{withCopybook + "01 N PIC S9(4) COMP.", `{N: 10000}`, "", "too large"},
		{withCopybook + "01 N PIC S9(4) COMP-5.", `{N: 32768}`, "", "too large"},
		{withCopybook + "01 N PIC 9 COMP.", `{N: nil}`, "", "is null, which this item can't hold"},
		{withCopybook + "01 N PIC ZZ.", `{N: nil}`, "", "is null, which this item can't hold"},
		{withCopybook + "01 N COMP-1.", `{N: 1234567.89}`, "", "more digits than COMP-1"},
		{withCopybook + "05 E OCCURS 2. 10 N PIC 9.", `{E: [{N: 1}, {N: 10}]}`, "", "field E[1].N:"},
		{tables, `{T: ["a", "b", "c", "d"], Z: ""}`, "", "has 4 items, but OCCURS allows 3"},
		{tables, `{N: 2, T: ["a"], Z: ""}`, "", "has 1 items, but N says 2"},
		{lengthy, `{LEN: 9, T: ["a"]}`, "", "is not a record's length"},
		{lengthy, `{LEN: 1, T: ["a"]}`, "", "gives a length of 3, but the record has 4 bytes"},
		{byKind + choices, `{KIND: "C", CARD: {LAST_2: 7}}`, "", "field CARD: has a value, but…does not apply"},
		{choices, `{KIND: "", CARD: {LAST_2: 7}, RAW: "abcd"}`, "", "differs from another value for the same bytes"},
		{withCopybook + "05 K PIC X. 05 A PIC 9 COMP. 05 B REDEFINES A PIC XX.", `{K: "k"}`, "", "field A: is null"},
	} {
		layout, row := given(t, c.row)
		got, err := write(compile(t, c.schema), layout, [][]record.Value{row})
		if got != ebcdic(c.bytes) || (err == nil) != (c.problem == "") || err != nil && !matches(err.Error(), c.problem) {
			t.Errorf("%s gives % X, %v\nwant %s%s", c.row, got, err, c.bytes, c.problem)
		}
	}
}

const batches = `
records:
  header: {group: HEAD, starts_with: H, occurs: 1, fields: {DAY: {value: "14"}}}
  detail: {group: BODY, when: T == "D", emit: true, fields: {T: {value: "'D'"}}}
  trailer: {group: TAIL, starts_with: T, occurs: 1, fields: {TOTAL: {value: sum(detail.AMOUNT)}}}` + withCopybook + `
       01  HEAD.  05 FILLER PIC X.  05 DAY PIC 99.
       01  BODY.  05 T PIC X.  05 AMOUNT PIC S9(3)V99 COMP-3.
       01  TAIL.  05 FILLER PIC X.  05 TOTAL PIC S9(7)V99 COMP.`

func TestCopybookKinds(t *testing.T) {
	for keys, want := range map[string]string{
		"":                                  "H14  D<00150C> D<00025D> T<0000007D>",
		"framing: rdw":                      "<00070000>H14<00080000>D<00150C 00080000>D<00025D 00090000>T<0000007D>",
		"framing: rdw\nrdw: {blocks: true}": "<000B0000 00070000>H14<000C0000 00080000>D<00150C 000C0000 00080000>D<00025D 000D0000 00090000>T<0000007D>",
	} {
		schema := compile(t, keys+batches)
		layout, first := given(t, "{AMOUNT: 1.5}")
		_, second := given(t, "{AMOUNT: -0.25}")
		file, err := write(schema, layout, [][]record.Value{first, second})
		if file != ebcdic(want) {
			t.Fatalf("%s writes % X, %v", keys, file, err)
		}
		runReadCases(t, []readCase{
			{"sound", keys + batches, file, "D|1.50|[14] / D|-0.25|[14]", ""},
			{"a wrong total", keys + batches, file[:len(file)-1] + "\x7e", "", "record 4, offset…1.26…1.25"},
		})
	}
}

func TestCopybookSchemaMistakes(t *testing.T) {
	for yaml, want := range map[string]string{
		"format: copybook": "needs a schema with `copybook`",
		"framing: rwd\noccurs: all\nfloats: x" + people:                              `s.yaml:1: framing: unknown value "rwd"; did you mean "rdw"?…s.yaml:2…s.yaml:3`,
		"rdw: {endian: little}\nlength: A" + people:                                  "rdw: applies only with `framing: rdw`…length: applies only",
		"framing: field" + people:                                                    "needs `length`",
		"framing: field\nlength: NAME" + people:                                      "length: is a string",
		"framing: lines" + packed:                                                    "c.cpy:1: AGE is not text",
		"encoding: utf-16" + people:                                                  "one byte for each character",
		"width: 9" + people:                                                          "the copybook's 10 bytes",
		"separator: ','\nfields: {AGE: {width: 3}}" + people:                         "separator: does not apply…width: does not apply",
		"fields: {AGES: int}" + people:                                               `s.yaml:1: fields.AGES: the copybook has no such item; did you mean "AGE"?`,
		"fields: {AGE: group}" + people:                                              "is no group",
		"fields: {CASH: string}" + choices:                                           "only if all of it is text",
		"redefines: {KIND: 'true'}" + choices:                                        "neither redefines",
		"redefines: {CARD: KINDS == 1}" + choices:                                    `s.yaml:1: redefines.CARD: unknown name "KINDS"`,
		"records: {a: {emit: true, group: NOPE}}" + people:                           "records.a.group: the copybook has no such item",
		"encoding: ascii" + withCopybook + "01 N PIC 9 COMP-5.":                      "set `native: little`",
		withCopybook + "01 R.\n05 A PIC Q.":                                          "s.yaml:3: copybook: c.cpy:2: the picture Q of A",
		withCopybook + "01 FILLER PIC X.":                                            "are FILLER",
		withCopybook + "05 E OCCURS 2. 10 N PIC 9. 05 T PIC X OCCURS 2 DEPENDING N.": "not one number in a known place",
		"occurs: actual" + withCopybook + "05 N PIC 9. 05 A OCCURS 9. 10 B PIC X OCCURS 9 DEPENDING N.":                                                           "no bytes at all",
		"fields: {X: int}" + withCopybook + "05 A. 10 X PIC 9. 05 B. 10 X PIC 9.":                                                                                 "as in A.X",
		"occurs: actual\nredefines: {B: Z == ''}" + withCopybook + "05 A PIC X. 05 B REDEFINES A PIC 9. 05 N PIC 9. 05 T PIC X OCCURS 2 DEPENDING N. 05 Z PIC X.": `unknown name "Z"`,
	} {
		if _, err := load(yaml); err == nil || !matches(err.Error(), want) {
			t.Errorf("%s\ngives %v\nwant  %s", yaml, err, want)
		}
	}
}
