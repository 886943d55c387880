package formats_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chute/chute/record"
)

// runCOBOL runs a program of GnuCOBOL's in a folder with the given files, and returns what it prints and the file out.dat.
func runCOBOL(t *testing.T, files map[string]string, flags ...string) (printed, written string) {
	t.Helper()
	if _, err := exec.LookPath("cobc"); err != nil {
		t.Skip("needs GnuCOBOL's cobc")
	}
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	var output []byte
	for _, args := range [][]string{append([]string{"cobc", "-x", "-free", "-fbinary-size=2-4-8", "-o", "p", "p.cob"}, flags...), {"./p"}} {
		command := exec.Command(args[0], args[1:]...)
		command.Dir = dir
		var err error
		if output, err = command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", args[0], err, output)
		}
	}
	content, err := os.ReadFile(filepath.Join(dir, "out.dat"))
	if err != nil {
		t.Fatal(err)
	}
	return string(output), string(content)
}

// cobolProgram writes records to out.dat, and then shows each record of in.dat.
func cobolProgram(fileClauses, writing, showing string) string {
	return `IDENTIFICATION DIVISION. PROGRAM-ID. P.
ENVIRONMENT DIVISION. INPUT-OUTPUT SECTION. FILE-CONTROL. SELECT F ASSIGN USING FILE-NAME FILE STATUS STATE.
DATA DIVISION. FILE SECTION. FD F ` + fileClauses + `.
COPY "c.cpy".
WORKING-STORAGE SECTION. 01 FILE-NAME PIC X(7). 01 STATE PIC XX. 01 I PIC 9. 01 SHOWN PIC -(24)9.9(12).
PROCEDURE DIVISION.
MOVE "out.dat" TO FILE-NAME OPEN OUTPUT F
` + writing + `
CLOSE F MOVE "in.dat" TO FILE-NAME OPEN INPUT F READ F
PERFORM UNTIL STATE NOT = "00"
` + showing + `
READ F END-PERFORM
DISPLAY "end " STATE CLOSE F STOP RUN.
`
}

// Each picture has its digits before the point and after it. A count below 0 is for P.
var cobolPictures = []struct {
	clauses     string
	whole, part int
}{
	{"9(5)", 5, 0}, {"S9(7)V99", 7, 2}, {"S9(24)V9(12)", 24, 12}, {"S9(4) SIGN LEADING", 4, 0}, {"S9(3)V9 LEADING SEPARATE", 3, 1},
	{"S9(3)V9 TRAILING SEPARATE", 3, 1}, {"S999PP", 5, -2}, {"SVPP999", -2, 5}, {"9(3) BLANK WHEN ZERO", 3, 0},
	{"9(4) COMP-3", 4, 0}, {"S9(9)V99 COMP-3", 9, 2}, {"S9(22)V9(9) COMP-3", 22, 9}, {"SV9(4) PACKED-DECIMAL", 0, 4},
	{"S9(2) COMP", 2, 0}, {"9(4) COMP", 4, 0}, {"S9(7)V99 BINARY", 7, 2}, {"S9(18) COMP-4", 18, 0}, {"S9(4) COMP-5", 4, 0}, {"9(9) COMP-5", 9, 0},
	{"S9(12)V99 COMP-5", 12, 2}, {"S9(9) COMP SYNC", 9, 0},
	{"ZZ,ZZ9.99-", 5, 2}, {"+9(4).99", 4, 2}, {"-(5)9", 5, 0}, {"++,++9.9", 4, 1}, {"$$$,$$9.99CR", 5, 2}, {"$**,**9.99DB", 5, 2}, {"ZZZ.ZZ", 3, 2},
	{"***.**", 3, 2}, {"$$$.$$", 2, 2}, {"99/99/99", 6, 0}, {"ZZ9B999", 6, 0}, {"-ZZZ9", 4, 0}, {"$ZZ9.99+", 3, 2}, {"---,---.--", 5, 2},
}

// digitsFor is a number that a picture holds. It is often short, so that zeros are suppressed.
func digitsFor(random *rand.Rand, clauses string, whole, part int) string {
	digits := []byte(strings.Repeat("0", whole+part))
	for i := len(digits) - random.IntN(len(digits)+1); i < len(digits); i++ {
		digits[i] = byte('0' + random.IntN(10))
	}
	all := "0" + strings.Repeat("0", max(-whole, 0)) + string(digits) + strings.Repeat("0", max(-part, 0))
	if part > 0 {
		all = all[:len(all)-part] + "." + all[len(all)-part:]
	}
	if picture := strings.Fields(clauses)[0]; strings.ContainsAny(picture, "S+-CD") && random.IntN(2) == 0 {
		all = "-" + all
	}
	v, _ := record.ParseDecimal(all)
	return v.String()
}

func TestNumbersAgreeWithGnuCOBOL(t *testing.T) {
	copybook, showing := "01 R.\n", ""
	for i, p := range cobolPictures {
		copybook += fmt.Sprintf("  05 N%d PIC %s.\n", i, p.clauses)
		if !strings.ContainsAny(p.clauses, "./,$Z+") && !strings.HasPrefix(p.clauses, "-") {
			showing += fmt.Sprintf("MOVE N%d TO SHOWN DISPLAY SHOWN\n", i)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	var writing, shown strings.Builder
	rows := make([][]record.Value, 60)
	for n := range rows {
		writing.WriteString("MOVE SPACES TO R\n")
		for i, p := range cobolPictures {
			digits := digitsFor(random, p.clauses, p.whole, p.part)
			v, _ := record.ParseDecimal(digits)
			rows[n] = append(rows[n], v)
			fmt.Fprintf(&writing, "MOVE %s TO N%d\n", digits, i)
			if wide, _ := v.Rescale(12); strings.Contains(showing, fmt.Sprintf(" N%d ", i)) {
				fmt.Fprintf(&shown, "%38s\n", wide)
			}
		}
		writing.WriteString("WRITE R\n")
	}
	for overpunch, flag := range map[string]string{"ascii": "-fsign=ASCII", "ibm": "-fsign=EBCDIC"} {
		t.Run(overpunch, func(t *testing.T) {
			schema := compile(t, "encoding: ascii\nnative: little\noverpunch: "+overpunch+withCopybook+copybook)
			ours, err := write(schema, schema.Layout(), rows)
			if err != nil {
				t.Fatal(err)
			}
			printed, theirs := runCOBOL(t, map[string]string{"p.cob": cobolProgram("", writing.String(), showing), "c.cpy": copybook, "in.dat": ours}, flag)
			if got := read(schema, theirs); got.problems() != "" || table(got.rows) != table(rows) {
				t.Errorf("its file reads as\n%.900s\nand not\n%.900s\n%.900s", table(got.rows), table(rows), got.problems())
			}
			for size := len(ours) / len(rows); len(ours) > 0; ours, theirs = ours[size:], theirs[size:] {
				if ours[:size] != theirs[:size] {
					t.Fatalf("chute writes\n%q\nand it\n%q", ours[:size], theirs[:size])
				}
			}
			if printed != shown.String()+"end 10\n" {
				t.Errorf("it reads chute's file as\n%.900s\nand not\n%.900s", printed, &shown)
			}
		})
	}
}

func TestVaryingRecordsAgreeWithGnuCOBOL(t *testing.T) {
	const copybook = `01 R.
  05 KIND PIC X.
  05 WHO PIC X(6) JUSTIFIED RIGHT.
  05 RATE REDEFINES WHO. 10 SINGLE COMP-1. 10 FILLER PIC XX.
  05 WIDE COMP-2.
  05 N PIC S9(4) COMP.
  05 PART OCCURS 0 TO 3 DEPENDING ON N. 10 PRICE PIC S999V9 COMP-3.
`
	const writing = `MOVE "N" TO KIND MOVE "Ann" TO WHO MOVE 0.5 TO WIDE MOVE 2 TO N MOVE 1.5 TO PRICE(1) MOVE -2 TO PRICE(2) WRITE R
MOVE "R" TO KIND MOVE SPACES TO WHO MOVE -1.25 TO SINGLE MOVE 1024 TO WIDE MOVE 0 TO N WRITE R`
	const showing = `DISPLAY KIND PERFORM VARYING I FROM 1 BY 1 UNTIL I > N DISPLAY PRICE(I) END-PERFORM`
	schema := compile(t, "encoding: ascii\nnative: little\nframing: rdw\nrdw: {includes_self: false}\nredefines: {RATE: KIND == 'R'}"+withCopybook+copybook)
	layout, first := given(t, `{KIND: "N", WHO: "Ann", RATE: false ? {SINGLE: 0.0} : nil, WIDE: 0.5, PART: [{PRICE: 1.5}, {PRICE: -2}]}`)
	_, second := given(t, `{KIND: "R", WHO: nil, RATE: {SINGLE: -1.25}, WIDE: 1024, PART: []}`)
	ours, err := write(schema, layout, [][]record.Value{first, second})
	if err != nil {
		t.Fatal(err)
	}
	printed, theirs := runCOBOL(t, map[string]string{"p.cob": cobolProgram("RECORD VARYING FROM 17 TO 26", writing, showing), "c.cpy": copybook, "in.dat": ours})
	if got := read(schema, theirs); ours != theirs || table(got.rows) != "N|Ann|null|0.5|2|[[1.5], [-2.0]] / R|null|[-1.25]|1024|0|[]" {
		t.Errorf("chute writes\n%q\nand it\n%q\nwhich reads as %v", ours, theirs, got)
	}
	if want := "N\n+001.5\n-002.0\nR\nend 10\n"; printed != want {
		t.Errorf("it reads chute's file as\n%s", printed)
	}
}
