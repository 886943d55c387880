package cobol

import (
	"fmt"
	"strings"
	"testing"
)

var options = Options{MaxSize: 1 << 20}

// outline is each item with its size, and what it holds in brackets.
func outline(it *Item) string {
	var parts []string
	for _, child := range it.Children {
		part := fmt.Sprintf("%s:%d", strings.ToUpper(child.String()), child.Extent())
		if child.IsGroup() {
			part += "[" + outline(child) + "]"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

func punched(tag string, lines ...string) (source string) {
	for i, line := range lines {
		source += fmt.Sprintf("%06d%-66s%s\n", 100*(i+1), line, tag)
	}
	return source
}

func TestCopybooksAsTheyAreFound(t *testing.T) {
	const want = "R:9[ID:4 AMOUNT:5]"
	plain := []string{" 01  R.", "     05  ID  PIC X(4).", "*    05  OLD PIC X(9).", "     05  AMOUNT PIC S9(7)V99", "         COMP-3."}
	toMargin := func(line string) string { return fmt.Sprintf("%66s", line) }
	for name, source := range map[string]string{
		"numbered":           punched("", plain...),
		"tagged":             punched("PAYREC01", plain...),
		"tagged, to 72":      punched("00001000", " 01 R.", toMargin("05 ID PIC X(4)."), toMargin("05 AMOUNT PIC S9(7)V99"), " COMP-3."),
		"tags on the left":   "CHG001 01 R.\nAB     05 ID PIC X(4).\n10     05 AMOUNT PIC S9(9) COMP-3.",
		"from Windows":       "\uFEFF" + strings.ReplaceAll(punched("", plain...), "\n", "\r\n") + "\x1a",
		"free":               "*> a record\n01 r. *> its name\n  05 id pic x(4).\n* old\n  05 amount\npic s9(7)v99\ncomp-3.",
		"tabs":               "\t01\tR.\n\t\t05\tID\tPIC X(4).\n\t\t\t\t05\tAMOUNT\t\tPIC S9(7)V99\tCOMP-3.",
		"past 72":            "       01 R.\n       05 ID PIC X(4).\n       05 AMOUNT PIC S9(7)V99" + strings.Repeat(" ", 44) + "COMP-3\n       .",
		"across 72":          "       01 R.\n       05 ID" + strings.Repeat(" ", 53) + "PIC X(04).\n       05 AMOUNT PIC S9(9) COMP-3",
		"moved left":         "       01 R.\n    05 ID PIC X(4).\n      05 AMOUNT PIC S9(9) COMP-3.",
		"continued":          punched("T", " 01 R.", " 05 ID PIC X(4) VALUE 'A. ", "-    'B''C'.", " 05 AMO", "-   UNT PIC S9(9) COMP-3."),
		"listing":            punched("", " EJECT", " 01 R.", "/", " SKIP2.", " TITLE 'X'", " 05 ID PIC X(4).", "D 05 X PIC X.", " 05 AMOUNT PIC S9(9) COMP-3."),
		"values":             "01 R. 05 ID PICTURE IS XXXX VALUE ALL X'00'. 88 OK VALUES 'A', 'B' THRU 'C'\n 1\n 2 THRU 5. 05 AMOUNT, PIC S9(9); USAGE COMP-3 VALUE -1.5.",
		"renames":            "01 R. 05 ID PIC X(4). 05 AMOUNT PIC S9(9) COMP-3. 66 BOTH RENAMES ID OF R THRU AMOUNT.",
		"keys":               "01 R. 05 ID OCCURS 4 TIMES ASCENDING KEY IS ID INDEXED BY I, J PIC X. 05 AMOUNT PIC S9(9) COMP-3.",
		"uneven levels":      "1 R. 10 ID PIC X(4). 07 AMOUNT PIC S9(9) COMP-3.",
		"from DCLGEN":        "           EXEC SQL DECLARE T TABLE\n           ( ID CHAR(4) NOT NULL\n           ) END-EXEC.\n" + punched("", plain...),
		"a picture of stars": "       01 R. 05 ID PIC\n           ***9. 05 AMOUNT PIC S9(9) COMP-3.",
	} {
		if root, m := Parse(source, options); m != nil {
			t.Errorf("%s: %v", name, m.In("c"))
		} else if got := outline(root); got != want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestSizes(t *testing.T) {
	for source, want := range map[string]string{
		"05 A PIC X. 05 B REDEFINES A PIC XXX. 05 C REDEFINES B PIC XX. 05 PIC X.": "A:1 B:3 C:2 FILLER:1 = 4",
		"01 A PIC XX. 01 B PIC XXX. 77 C PIC X.":                                   "A:2 B:3 C:1 = 3",
		"05 A OCCURS 3. 10 B PIC 9(4) COMP OCCURS 2.":                              "A:12[B:4] = 12",
		"05 A PIC 9(19) COMP. 05 B PIC 9(28) COMP. 05 C PIC 9(37) COMP.":           "A:9 B:12 C:16 = 37",
		"05 A PIC XXBX/X. 05 B PIC $$9.99CR. 05 C PIC SPP9V. 05 D PIC X(300).":     "",
		"05 A PIC XXBX/X. 05 B PIC $$9.99CR. 05 C PIC 9PPV. 05 D PIC X(300).":      "A:6 B:8 C:1 D:300 = 315",
		"01 R SYNC. 05 A PIC X. 05 B COMP-2. 05 C PIC 9 COMP-3.":                   "R:17[A:1 B:8 C:1] = 17",
	} {
		got := ""
		if root, m := Parse(source, options); m == nil {
			got = fmt.Sprint(outline(root), " = ", root.Size)
		}
		if got != want {
			t.Errorf("%s is %q", source, got)
		}
	}
}

func TestMistakesAndRefusals(t *testing.T) {
	for source, want := range map[string]string{
		"":                                       "c: the copybook describes no data",
		"0\x001\x00":                             "c: the copybook is not plain text",
		"01 R.\n05 A PIC X\n05 B PIC X.":         "c:3: found 05 in the entry of A",
		"01 R.\n05 A PIC 9 VALUE 1\n05 B PIC X.": "c:3: found 05 in the entry of A",
		"01 R.\n05 A PIC X. 88 Y VALUE 1\n05 B PIC X.": "c:3: found 05 in the entry of Y",
		"       01 R.\n*      05 A PIC X.":             "c:2: a * before column 7",
		"01 R.\nCOPY OTHER.":                           "c:2: COPY is not supported",
		"01 R. EXEC SQL INCLUDE X END-EXEC.":           "EXEC is not supported",
		"50 A PIC X.":                                  "level number",
		"01 A PIC X VALUE 'x.":                         "no closing quote",
		"01 A PIC N(3).":                               "the picture N(3) of A is not supported",
		"01 A PIC G(3) DISPLAY-1.":                     "is not supported",
		"01 A PIC 9 USAGE NATIONAL.":                   "NATIONAL in the entry of A is not supported",
		"01 A POINTER.":                                "POINTER in the entry of A is not supported",
		"01 POINTER.":                                  "neither a picture nor items",
		"01 A PIC 9(4) COMP-X.":                        "COMP-X in the entry of A is not supported",
		"01 A PIC +9.9E+99.":                           "exponent",
		"01 A PIC 9(39).":                              "from 1 to 38 digits",
		"01 A PIC 9(300).":                             "from 1 to 38 digits",
		"01 A PIC X(0).":                               "positions",
		"01 A PIC X(3.":                                "bracket",
		"01 A PIC 9V9V9.":                              "neither text nor a number",
		"01 A PIC +9-.":                                "neither text nor a number",
		"01 A PIC ZZ9,99.":                             "`decimal_mark`",
		"01 A PIC X COMP.":                             "is computational",
		"01 A PIC 9 COMP-1.":                           "has no picture",
		"01 A PIC X. 05 B PIC X.":                      "both a picture and items",
		"05 A PIC X. 01 B PIC X.":                      "belong to none",
		"01 R. 05 A PIC X. 05 B PIC X. 05 C REDEFINES A PIC X.":                     "not the item before it",
		"05 T PIC X OCCURS 1 TO 3.":                                                 "needs DEPENDING ON",
		"05 T PIC X OCCURS 3 DEPENDING ON N. 05 N PIC 9.":                           "not an item before it",
		"05 N PIC X. 05 T PIC X OCCURS 3 DEPENDING ON N.":                           "not a whole number",
		"05 A. 10 N PIC 9. 05 B. 10 N PIC 9. 05 T PIC X OCCURS 3 DEPENDING ON N.":   "several items",
		"05 A OCCURS 99999. 10 B OCCURS 99999. 15 C PIC X(99999) OCCURS 99999.":     "longer than",
		"05 A PIC X OCCURS 99999999999999999999.":                                   "a number from 1",
		"05 A OCCURS 2. 10 B PIC 9 COMP SYNC. 10 C PIC X.":                          "slack bytes",
		"05 A PIC X(4). 05 B PIC 9(18) COMP SYNC.":                                  "slack bytes",
		strings.Repeat("05 PIC X.\n", maxItems+1):                                   "more than 20000 items",
		"05 N PIC 9.\n" + strings.Repeat("05 T PIC X OCCURS 1 DEPENDING N.\n", 101): "c:102: T is one table too many",
	} {
		if _, m := Parse(source, options); m == nil || !strings.Contains(m.In("c").Error(), want) {
			t.Errorf("%.80q gives %v; want %s", source, m, want)
		}
	}
}

func TestACountIsFoundByItsGroup(t *testing.T) {
	root, m := Parse("05 A. 10 N PIC 9. 05 B. 10 N PIC 9. 05 T PIC X OCCURS 3 DEPENDING ON n OF a.", options)
	if m != nil || root.Children[2].Count != root.Children[0].Children[0] {
		t.Fatal(m)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(punched("TAG", " 01 R.", " 05 N PIC S9(4) COMP SYNC VALUE 'A", "-    'B'.", " 05 T OCCURS 0 TO 3 DEPENDING N.", " 10 E PIC $$,$$9.99CR."))
	f.Fuzz(func(t *testing.T, source string) {
		root, m := Parse(source, options)
		if m != nil {
			return
		}
		for it := range root.All() {
			if it.Size < 1 || it.Extent() > root.Size || root.Size > options.MaxSize {
				t.Fatalf("%s has %d of %d bytes", it, it.Extent(), root.Size)
			}
		}
	})
}
