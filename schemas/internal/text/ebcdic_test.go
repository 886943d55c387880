package text

import (
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"
)

// Three of glibc's older tables differ from IBM's, which ICU has, and from glibc's own twins with the euro.
var glibcToIBM = map[int]*strings.Replacer{
	278: strings.NewReplacer("É", `\`, `\`, "É"), 285: strings.NewReplacer("‾", "¯"), 871: strings.NewReplacer("þ", "Þ", "Þ", "þ"),
}

func TestEBCDICPagesAgreeWithIconv(t *testing.T) {
	if version, _ := exec.Command("iconv", "--version").Output(); !strings.Contains(strings.ToLower(string(version)), "libc") {
		t.Skip("needs glibc's iconv")
	}
	all := make([]byte, 256)
	for b := range all {
		all[b] = byte(b)
	}
	for _, number := range []int{37, 273, 277, 278, 280, 284, 285, 297, 500, 871, 1047, 1140, 1141, 1142, 1143, 1144, 1145, 1146, 1147, 1148, 1149} {
		iconv := exec.Command("iconv", "-f", fmt.Sprintf("IBM%03d", number), "-t", "UTF-8")
		iconv.Stdin = bytes.NewReader(all)
		printed, err := iconv.Output()
		if err != nil {
			t.Fatal(number, err)
		}
		want := string(printed)
		if fix := glibcToIBM[number]; fix != nil {
			want = fix.Replace(want)
		}
		charset, err := CharsetNamed(fmt.Sprintf("cp%03d", number))
		if err != nil || !charset.IsEBCDIC() {
			t.Fatal(number, err)
		}
		if got, _ := io.ReadAll(charset.decode(bytes.NewReader(all))); string(got) != strings.ReplaceAll(want, "\u0085", "\n") {
			t.Errorf("page %d is\n%q, and not\n%q", number, got, want)
		}
		if got, ok := charset.Append(nil, []byte(want)); !ok || !bytes.Equal(got, all) {
			t.Errorf("page %d writes % x", number, got)
		}
		if _, hasEuro := charset.Append(nil, []byte("€")); hasEuro != (number >= 1140) {
			t.Errorf("page %d: the euro is %v", number, hasEuro)
		}
		if again, _ := CharsetNamed(charset.Name); again != charset {
			t.Errorf("page %d is not found by its name %s", number, charset.Name)
		}
	}
}

func TestSpellingsOfAPage(t *testing.T) {
	for name, want := range map[string]string{
		"cp37": "IBM037", "037": "IBM037", "IBM-273": "IBM273", "CCSID01141": "IBM01141", "ebcdic-cp-us": "IBM037", "cp1252": "windows-1252",
		"latin-1": "ISO-8859-1", "ascii": "US-ASCII", "cp437": "IBM437",
	} {
		if got, err := CharsetNamed(name); err != nil || got.Name != want || got.Page() == nil {
			t.Errorf("%s is %+v, %v", name, got, err)
		}
	}
}
