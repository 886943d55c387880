package xmlscan_test

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
	"github.com/chute/chute/schemas/internal/xmlscan"
)

var limits = xmlscan.Limits{Depth: 8, Token: 200}

// tokens shows a document as (space name attr=value text).
func tokens(r io.Reader) (string, error) {
	s, err := xmlscan.Open(r, 0, nil, limits)
	var out strings.Builder
	for err == nil {
		var kind xmlscan.Kind
		switch kind, err = s.Next(); kind {
		case xmlscan.Start:
			fmt.Fprintf(&out, "(%s %s ", s.Space(s.Prefix), s.Name)
			for _, a := range s.Attrs {
				fmt.Fprintf(&out, "%s=%s ", a.Name, a.Value)
			}
			if content, ok := s.Leaf(); ok { // it never is where bytes come one by one
				out.WriteString(content + ")")
			}
		case xmlscan.End:
			out.WriteString(")")
		case xmlscan.Text:
			out.WriteString(s.Text)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return out.String(), err
}

var documents = map[string]string{ // what begins with ! is part of the error
	`<a x='1' y = "&lt;'">b&amp;&#x41;&#66;<c/></a >`:                                 `( a x=1 y=<' b&AB( c ))`,
	"\ufeff<?xml version='1.0'?>\n<!--c--><?p i?><a><![CDATA[<&\r\n]]>x</a>\n\x1a":    "( a <&\nx)",
	`<a xmlns="u" xmlns:p="v"><p:b p:x="1" xml:lang="en"/><c xmlns=""/><é·/></a>`:     `(u a (v b x=1 lang=en )( c )(u é· ))`,
	"<a x='1\r\n2\t&#10;'>1\r\n2\r3&#13;</a>":                                         "( a x=1 2 \n 1\n2\n3\r)",
	`<!DOCTYPE a SYSTEM "a>.dtd" [<!ELEMENT a ANY><!-- it's -->]><a><a/><a>]</a></a>`: `( a ( a )( a ]))`,
	"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xfc</a>":                          "( a ü)",
	"<?xml version='1.0' encoding='utf-16'?><a>ü</a>":                                 "( a ü)",
	"\xff\xfe<\x00a\x00/\x00>\x00":                                                    "( a )",
	"\x00<\x00a\x00/\x00>":                                                            "( a )",

	"":                    "!holds no XML element",
	"a,b":                 "!begins with text",
	"<a>\r\n<b>\r\n</a>":  "!line 3: the XML is malformed: <b> is closed by </a>",
	"<a>\n<b>x":           "!line 2: the file ends before </b>",
	`<a x="1" x="2">`:     "!x is there twice",
	`<a 1x="1">`:          "!lacks a proper name",
	`<a x="1"y="2">`:      "!stray character",
	`<a x="1" p:y="2">`:   "!stands for no namespace",
	"<a>x</ab>":           "!is closed by </ab>",
	"<a/><b/>":            "!second root",
	"<a/>x":               "!text follows",
	"<a/><!-":             "!ends inside",
	"<a>x & y</a>":        "!&amp;",
	"<a>&nbsp;</a>":       "!&nbsp; is not one",
	"<a>&#0;</a>":         "!U+0000",
	"<a>&#xD800;</a>":     "!U+D800",
	"<a>\x01</a>":         "!U+0001",
	"<a>\xfc</a>":         "!not UTF-8",
	"<a>]]></a>":          "!]]>",
	"<a>1 < 2</a>":        "!&lt;",
	"<a x=1/>":            "!in quotes",
	"<a x='<'/>":          "!has a <",
	"<a x='1'y='2'/>":     "!stray",
	"<a x='1' x='2'/>":    "!twice",
	"<p:a/>":              "!prefix p",
	"<a><!-- -- --></a>":  "!comment",
	"<a><?xml v?></a>":    "!not at the start",
	"<![CDATA[x]]><a/>":   "!allowed here",
	"<a><!DOCTYPE a></a>": "!allowed here",

	"<a><b xmlns:p='u'/><c p:x='1'/></a>":                  "!prefix p",
	`<a>pa&ssword;</a>`:                                    "!an entity is not one",
	`<a>&eacute;</a>`:                                      "!the entity &eacute; is not one",
	`<!DOCTYPE a [<!ENTITY e SYSTEM "e.txt">]><a>&e;</a>`:  "!declares entities",
	`<!DOCTYPE a [<!ATTLIST a x CDATA "1">]><a/>`:          "!default values",
	"<?xml version='1.0' encoding='klingon'?><a/>":         "!klingon",
	"<?xml version='1.0' encoding='us-ascii'?><a>\xfc</a>": "!not US-ASCII",
	strings.Repeat("<a>", 9):                               "!more than 8 deep",
	"<a>" + strings.Repeat("x", 201) + "</a>":              "!longer than",
}

func TestTokens(t *testing.T) {
	for document, want := range documents {
		got, err := tokens(strings.NewReader(document))
		if problem, fails := strings.CutPrefix(want, "!"); fails && !strings.Contains(fmt.Sprint(err), problem) || !fails && (err != nil || got != want) {
			t.Errorf("%q gives %q, %v; want %q", document, got, err, want)
		}
		check(t, document)
	}
}

// oracle is tokens by encoding/xml, which leaves the white space in attributes as it is.
func oracle(document string) (string, error) {
	d := xml.NewDecoder(strings.NewReader(document))
	var out strings.Builder
	for depth := 0; ; {
		token, err := d.Token()
		switch token := token.(type) {
		case nil:
			return out.String(), err
		case xml.StartElement:
			depth++
			fmt.Fprintf(&out, "(%s %s ", token.Name.Space, token.Name.Local)
			for _, a := range token.Attr {
				if a.Name.Space != "xmlns" && a.Name != (xml.Name{Local: "xmlns"}) {
					fmt.Fprintf(&out, "%s=%s ", a.Name.Local, a.Value)
				}
			}
		case xml.EndElement:
			depth--
			out.WriteString(")")
		case xml.CharData:
			if depth > 0 {
				out.Write(token)
			}
		}
	}
}

// check holds the scanner to itself in small reads, to Cut, and to encoding/xml.
func check(t *testing.T, document string) {
	t.Helper()
	got, err := tokens(strings.NewReader(document))
	if slow, slowErr := tokens(iotest.OneByteReader(strings.NewReader(document))); slow != got || fmt.Sprint(slowErr) != fmt.Sprint(err) {
		t.Fatalf("%q gives %q, %v, but a byte at a time %q, %v", document, got, err, slow, slowErr)
	}
	if cutErr := cutRoot(document); (cutErr == nil) != (err == nil) && len(document) < limits.Token/3 {
		t.Fatalf("%q gives %v, but with Cut %v", document, err, cutErr)
	}
	// The oracle knows other encodings, versions, document types and names less well.
	if err != nil || strings.Contains(document, "<?xml") || strings.Contains(document, "<!DOCTYPE") || strings.Contains(document, "xmlns:xml") || strings.ContainsAny(document, "\x00\x1a") {
		return
	}
	want, err := oracle(document)
	if strings.Contains(err.Error(), "invalid XML name") && !text.IsASCII(document) {
		return
	}
	if spaces := strings.NewReplacer("\n", " ", "\t", " "); !errors.Is(err, io.EOF) || spaces.Replace(got) != spaces.Replace(want) {
		t.Fatalf("%q gives %q, but encoding/xml %q, %v", document, got, want, err)
	}
}

func cutRoot(document string) error {
	s, err := xmlscan.Open(iotest.OneByteReader(strings.NewReader(document)), 0, nil, limits)
	if err == nil {
		_, err = s.Next()
	}
	if err != nil {
		return err
	}
	element, err := s.Cut()
	if err == nil {
		err = s.Check(element)
	}
	if err == nil {
		if _, err = s.Next(); errors.Is(err, io.EOF) {
			return nil
		}
	}
	return err
}

func TestRandomDocuments(t *testing.T) {
	pieces := strings.Split("<a>|</a>|<a/>|<ab x='>'>|</ab>|<a x=\"/>\">|<!--|-->|<![CDATA[|]]>|<?p |?>|&amp;|&|é|\r|\n|<|'|x", "|")
	random, sound := rand.New(rand.NewPCG(1, 2)), 0
	for range 5000 {
		document := "<a>"
		for range random.IntN(6) {
			document += pieces[random.IntN(len(pieces))]
		}
		document += "</a>"
		check(t, document)
		_, err := tokens(strings.NewReader(document))
		if _, oracleErr := oracle(document); err == nil {
			sound++
		} else if errors.Is(oracleErr, io.EOF) && !strings.Contains(err.Error(), "root") {
			t.Fatalf("%q is refused: %v", document, err)
		}
	}
	if sound < 1000 {
		t.Errorf("only %d documents were sound", sound)
	}
}

func FuzzScanner(f *testing.F) {
	for document := range documents {
		f.Add(document)
	}
	f.Fuzz(check)
}

func TestPartsAreReadInTheirNamespaces(t *testing.T) {
	s := xmlscan.New(limits, text.UTF8)
	s.Feed(`<r xmlns:p="u">`, 1, 0)
	_, err := s.Next()
	for range 2 {
		s.Feed("\n<p:a>x<b>&amp;</b></p:a>", 7, 1)
		for kind := xmlscan.Text; kind != xmlscan.Start && err == nil; {
			kind, err = s.Next()
		}
		space, line := s.Space(s.Prefix), s.Line()
		if content, contentErr := s.Content(); errors.Join(err, contentErr) != nil || space != "u" || line != 8 || content != "x&" {
			t.Errorf("%q in %q on line %d; %v, %v", content, space, line, err, contentErr)
		}
	}
}

func TestTooManyAttributes(t *testing.T) {
	var tag strings.Builder
	for i := range xmlscan.MaxAttributes + 1 {
		fmt.Fprintf(&tag, " a%d=''", i)
	}
	s := xmlscan.New(xmlscan.Limits{Depth: 1, Token: 1 << 20}, text.UTF8)
	s.Feed("<a"+tag.String()+"/>", 1, 0)
	if _, err := s.Next(); err == nil || !record.AsError(err).Limit {
		t.Error(err)
	}
}

var sheet = "<rows>" + strings.Repeat(`<row r="12"><c r="A12" t="s"><v>1234</v></c><name>Hall &amp; Sons</name></row>`+"\n", 10_000) + "</rows>"

func scanSheet(tb testing.TB) {
	s, err := xmlscan.Open(strings.NewReader(sheet), int64(len(sheet)), nil, limits)
	for err == nil {
		_, err = s.Next()
	}
	if !errors.Is(err, io.EOF) {
		tb.Fatal(err)
	}
}

func TestNoAllocationForAToken(t *testing.T) {
	if n := testing.AllocsPerRun(1, func() { scanSheet(t) }); n > 50 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkNext(b *testing.B) {
	b.SetBytes(int64(len(sheet)))
	for b.Loop() {
		scanSheet(b)
	}
}
