package excerpt_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/schemas/excerpt"
	"github.com/chute/chute/schemas/formats"
)

const (
	card = "4111111111111111"

	secretCSV   = "{format: csv, fields: {id: string, ssn: {type: string, sensitive: true}, day: date}}"
	plainCSV    = "{format: csv, fields: {id: string, note: string, day: date}}"
	secretFixed = "{format: fixed, %s fields: {id: {type: string, width: 2}, ssn: {type: string, width: 9, sensitive: true}, n: {type: int, width: 3}}}"
	plainFixed  = "{format: fixed, %s fields: {id: {type: string, width: 11}, rest: {type: string, width: 11}, n: {type: int, width: 1}}}"
	secretJSON  = "{format: %s, fields: {id: string, who: {type: group, fields: {ssn: {type: string, sensitive: true}}}, day: date}}"
	copybook    = "       01 R.\n           05 ID PIC X(2).\n           05 SSN PIC X(9).\n           05 N PIC S9(3) COMP-3.\n"
)

func fileOf(t testing.TB, schema, content string) excerpt.File {
	t.Helper()
	f := excerpt.File{File: runctx.File{Size: int64(len(content))}, Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }}
	_, err := definition.Read("schema", []byte(schema), &f.Definition, nil)
	if f.Definition.Copybook != "" {
		f.Definition.CopybookText = copybook
	}
	if err == nil {
		f.Schema, err = formats.Compile("schema", f.Definition)
	}
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// quote is the excerpt as text, and its note.
func quote(t testing.TB, f excerpt.File, place excerpt.Place) (text, note string) {
	t.Helper()
	found, err := f.Read(t.Context(), []excerpt.Place{place})
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range found[place].Text {
		text += part.Text
	}
	for _, part := range found[place].Fields {
		text += part.Field + "=" + part.Text + ";"
	}
	return text, found[place].Note
}

func encoded(e encoding.Encoding, text string) string {
	encoded, _ := e.NewEncoder().String(text)
	return encoded
}

func TestExcerpts(t *testing.T) {
	fixed := fmt.Sprintf
	ebcdic, utf16, marked := charmap.CodePage037, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	for _, c := range []struct {
		name, schema, content string
		line, record          int64
		want, note            string
	}{
		{"a row", secretCSV, "id,ssn,day\n\na,1,2026-01-01\r\nb,078051120,soon\n", 4, 2, "b,*********,soon", ""},
		{"columns in another order", secretCSV, "day; ssn; id\nsoon; \"07;80\"; b\n", 2, 1, "soon; *******; b", ""},
		{"a secret over two lines", secretCSV, "id,ssn,day\nb,\"078\n051\",soon\n", 2, 1, "b,*********,soon", ""},
		{"an undeclared column", plainCSV, "id,cvv,note,day\nb,737,x,soon\n", 2, 1, "b,***,x,soon", "does not read"},
		{"a shifted row", secretCSV, "id,ssn,day\nb,c,078051120,soon\n", 2, 1, "x,x,#########,xxxx", "shape"},
		{"a shifted row without secrets", plainCSV, "id,note,day\nb,c,d,soon\n", 2, 1, "b,c,d,soon", ""},
		{"a shifted row with an undeclared column", plainCSV, "id,cvv,note,day\nb,737\n", 2, 1, "x,###", "shape"},
		{"data where the header should be", secretCSV, "b,078051120,soon\n", 1, 0, "x,#########,xxxx", "shape"},
		{"a skipped secret", "{format: csv, header: false, fields: {ssn: {skip: true, sensitive: true}, day: date}}", "\"078051120,soon\n", 1, 0, "\"#########,xxxx", "shape"},
		{"a card in a plain field", plainCSV, "id,note,day\nb,ref 4111 1111 1111 1111,soon\n", 2, 1, "b,ref **** **** **** ****,soon", "card"},
		{"a card at the cut", plainCSV, "id,note,day\nb," + strings.Repeat("x", 1986) + card + ",soon\n", 2, 1, "b," + strings.Repeat("x", 1986) + "************", "start of the line"},
		{"a terminal's escape", plainCSV, "id,note,day\nb,\u202eabc,soon\n", 2, 1, `b,\u202eabc,soon`, ""},
		{"another page's letters", plainCSV, "id,note,day\nb,B\xe4ckerei,2026-01-01\n", 2, 1, "b,B\ufffdckerei,2026-01-01", ""},
		{"UTF-16", secretCSV, encoded(marked, "id,ssn,day\nb,078051120,soon\n"), 2, 1, "b,*********,soon", ""},
		{"UTF-16 read as UTF-8", plainCSV, encoded(utf16, "b,"+card+",soon\n"), 1, 0, "", "not text"},
		{"UTF-8 read as UTF-16", fixed(plainFixed, "encoding: utf-16le,"), card, 1, 1, "", "not text"},
		{"fixed", fixed(secretFixed, ""), "ab078051120123\n", 1, 1, "ab*********123", ""},
		{"fixed, with a fault that may be a shift", fixed(secretFixed, ""), "078051120ab1x3\n", 1, 1, "##*********1x3", "shifted"},
		{"fixed, with its card in place", "{format: fixed, fields: {n: {type: int, width: 4}, card: {type: string, width: 16, sensitive: true}, day: {type: date, width: 8}}}",
			"5555" + card + "20260230\n", 1, 1, "5555****************20260230", ""},
		{"fixed without line ends", fixed(secretFixed, "width: 14,"), "aa078051120123ab078051120456ac078051120123", 1, 2, "ab*********456", ""},
		{"a short fixed line", fixed(secretFixed, ""), "0780511201x3\n", 1, 1, "##########x#", "shape"},
		{"a card across fields, between digits", fixed(plainFixed, ""), "999" + card + "999x\n", 1, 1, "999****************999x", "card"},
		{"fields over a secret", "{format: fixed, fields: {ssn: {type: string, width: 4, sensitive: true}, n: {type: string, start: 3, width: 4}}}", "078051\n", 1, 1, "****51", ""},
		{"fields over a skipped secret", "{format: fixed, fields: {ssn: {skip: true, width: 4, sensitive: true}, n: {type: string, start: 3, width: 4}}}", "078051\n", 1, 1, "######", "shape"},
		{"EBCDIC", fixed(secretFixed, "encoding: cp037,"), encoded(ebcdic, "aa078051120123\nab078051120456\n"), 2, 2, "ab*********456", ""},
		{"EBCDIC read as UTF-8", fixed(plainFixed, ""), encoded(ebcdic, card+" x"), 1, 1, "", "not text"},
		{"EBCDIC read as Latin-1", fixed(plainFixed, "encoding: latin-1,"), encoded(ebcdic, card+" "), 1, 1, "****************@", "card"},
		{"JSON on one line", fixed(secretJSON, "json"), `[{"id":"a"},{"id":"b","cvv":737,"who":{"ssn":"078051120"},"day":"soon"}]`, 1, 2, "id=b;who.ssn=****;day=soon;", ""},
		{"broken JSON", fixed(secretJSON, "ndjson"), `{"who":{"ssn":"078051120"`, 1, 0, `{"xxx":{"xxx":"#########"`, "shape"},
		{"XML", "{format: xml, path: /a/r, fields: {note: string, ssn: {type: string, sensitive: true}, day: date}}",
			"<a>\n<r>\n<note>99" + card + "</note><ssn>078051120</ssn>\n<day>soon</day></r></a>", 4, 1, "note=99****************;ssn=****;day=soon;", ""},
		{"a copybook", "{format: copybook, copybook: r.cpy, fields: {SSN: {sensitive: true}}}", encoded(ebcdic, "ab078051120") + "\x12\x3c", 1, 1, "ID=ab;SSN=****;N=123;", ""},
		{"a damaged copybook record", "{format: copybook, copybook: r.cpy, fields: {SSN: {sensitive: true}}}", encoded(ebcdic, "ab078051120") + "\x12\x3c" + encoded(ebcdic, "078051120ab") + "\xaa\xaa",
			2, 2, "ID=##;SSN=****;N=AA AA;", "shifted"},
		{"a copybook cut short", "{format: copybook, copybook: r.cpy}", encoded(ebcdic, "ab0780"), 1, 0, "", "no lines of text"},
		{"a line past the end", plainCSV, "id,note,day\n", 9, 8, "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			text, note := quote(t, fileOf(t, c.schema, c.content), excerpt.Place{Line: c.line, Record: c.record})
			if text != c.want || !strings.Contains(note, c.note) || c.note == "" && note != "" {
				t.Errorf("got %q with the note %q, want %q with %q", text, note, c.want, c.note)
			}
		})
	}
}

func TestAFieldThatAnotherSchemaCallsSensitiveIsHidden(t *testing.T) {
	f := fileOf(t, "format: csv", "id,ssn\nb,078051120\n")
	f.Secrets = []string{"ssn"}
	if text, _ := quote(t, f, excerpt.Place{Line: 2, Record: 1}); text != "b,*********" {
		t.Error(text)
	}
}

func TestLinesAreFoundFarIntoAFileAndAfterAHugeOne(t *testing.T) {
	var file bytes.Buffer
	file.WriteString("id,note,day\r\n")
	for i := 2; i <= 50_000; i++ {
		fmt.Fprintf(&file, "%d,%s,soon\r\n", i, strings.Repeat("x", map[int]int{20_000: 1 << 20}[i]))
	}
	f := fileOf(t, plainCSV, file.String())
	for _, line := range []int64{2, 19_999, 20_000, 20_001, 50_000} {
		for _, record := range []int64{line - 1, 0} {
			if text, _ := quote(t, f, excerpt.Place{Line: line, Record: record}); !strings.HasPrefix(text, fmt.Sprint(line, ",")) || len(text) > 2000 {
				t.Errorf("line %d, record %d is %.40q, of %d bytes", line, record, text, len(text))
			}
		}
	}
}

// wantNoCard wants the file's first lines to show no card, whichever schema reads it.
func wantNoCard(t *testing.T, content string) {
	for _, schema := range []string{
		secretCSV, plainCSV, "format: csv", "format: ndjson", "format: xml", fmt.Sprintf(secretJSON, "json"),
		fmt.Sprintf(plainFixed, ""), fmt.Sprintf(plainFixed, "width: 23,"), fmt.Sprintf(secretFixed, ""),
	} {
		f := fileOf(t, schema, content)
		for _, place := range []excerpt.Place{{Line: 1}, {Line: 2}, {Line: 1, Record: 1}, {Line: 2, Record: 1}, {Line: 2, Record: 2}} {
			if text, _ := quote(t, f, place); strings.Contains(text, card) {
				t.Fatalf("%s shows %q of %q", schema, text, content)
			}
		}
	}
}

func TestNoCardShowsWhereverItIs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{card, card, "7", "00", "x", ",", ",", "\"", "\n", " ", "é", "\xff", "id,note,day\n", `{"a":`, "}", "<a>", "</a>"}
	for range 150 {
		var content string
		for range random.IntN(10) {
			content += pieces[random.IntN(len(pieces))]
		}
		wantNoCard(t, content)
	}
}

func FuzzExcerpt(f *testing.F) {
	for _, seed := range []string{"id,note,day\n1,\"" + card + "\",x\n", "99" + card + "é9999\n", `{"a":[` + card + "]}\n", "<a><r><b>" + card + "</b></r></a>"} {
		f.Add(seed)
	}
	f.Fuzz(wantNoCard)
}

func BenchmarkTheLastOfAMillionLines(b *testing.B) {
	const lines = 1_000_000
	f := fileOf(b, secretCSV, "id,ssn,day\n"+strings.Repeat("A-1001,078051120,2026-03-14\n", lines))
	for b.SetBytes(f.Size); b.Loop(); {
		quote(b, f, excerpt.Place{Line: lines + 1, Record: lines})
	}
}
