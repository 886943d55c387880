package formats_test

import (
	"archive/zip"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// book is a workbook's parts by name.
type book map[string]string

const firstSheet = "xl/worksheets/a.xml"

// The styles of a book, from 1. The built-in ones are given by number.
var bookStyles = []string{"14", `yyyy\-mm\-dd hh:mm`, "21", "[h]:mm", "00000", `000\-00\-0000`, `[Red]0.00 &quot;days&quot;`, "0.00 USD"}

func sheetXML(rows string) string {
	return "<worksheet><sheetData>" + rows + "</sheetData></worksheet>"
}

func linkXML(id, kind, target string) string {
	return fmt.Sprintf(`<Relationship Id="%s" Type="http://purl.oclc.org/ooxml/officeDocument/relationships/%s" Target="%s"/>`, id, kind, target)
}

func newBook(rows string) book {
	codes, styles := "", `<xf/>`
	for i, code := range bookStyles {
		id := code
		if len(code) > 2 {
			id = fmt.Sprint(200 + i)
			codes += `<numFmt numFmtId="` + id + `" formatCode="` + code + `"/>`
		}
		styles += `<xf numFmtId="` + id + `"/>`
	}
	return book{
		"_rels/.rels":     "<Relationships>" + linkXML("1", "officeDocument", "xl/workbook.xml") + "</Relationships>",
		"xl/workbook.xml": `<workbook xmlns:r="r"><workbookPr/><sheets><sheet name="A" r:id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": "<Relationships>" + linkXML("a", "worksheet", "worksheets/a.xml") + linkXML("b", "worksheet", "/xl/b.xml") +
			linkXML("c", "chartsheet", "c.xml") + linkXML("s", "styles", "styles.xml") + linkXML("t", "sharedStrings", "text.xml") + "</Relationships>",
		"xl/styles.xml": `<styleSheet><numFmts>` + codes + `</numFmts><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs>` + styles + `</cellXfs></styleSheet>`,
		"xl/text.xml":   `<sst><si><t>one</t></si><si/><si><r><rPr><b/></rPr><t>t</t></r><r><t>wo</t></r><rPh><t>no</t></rPh></si></sst>`,
		"xl/b.xml":      sheetXML(gridXML("second")),
		firstSheet:      sheetXML(rows),
	}
}

// gridXML makes rows, with / between them and | between cells. A cell is a number,
// a number@style, XML, or else text; ' before it makes it text.
func gridXML(grid string) string {
	var rows strings.Builder
	for row := range strings.SplitSeq(grid, " / ") {
		rows.WriteString("<row>")
		for cell := range strings.SplitSeq(row, "|") {
			number, style, _ := strings.Cut(cell, "@")
			switch {
			case cell == "":
				cell = "<c/>"
			case cell[0] == '<':
			case strings.Trim(number, "0123456789.-+E") == "":
				cell = `<c s="0` + style + `"><v>` + number + `</v></c>`
			default:
				cell = `<c t="inlineStr"><is><t>` + strings.TrimPrefix(cell, "'") + `</t></is></c>`
			}
			rows.WriteString(cell)
		}
		rows.WriteString("</row>")
	}
	return rows.String()
}

func gridBook(grid string) book { return newBook(gridXML(grid)) }

func (b book) with(part, old, replacement string) book {
	if !strings.Contains(b[part], old) {
		panic(part + " lacks " + old)
	}
	changed := maps.Clone(b)
	changed[part] = strings.Replace(b[part], old, replacement, 1)
	return changed
}

func (b book) renamed(old, name string) book {
	changed := maps.Clone(b)
	if delete(changed, old); name != "" {
		changed[name] = b[old]
	}
	return changed
}

func (b book) packed(method uint16) string {
	var file strings.Builder
	archive := zip.NewWriter(&file)
	for _, name := range slices.Sorted(maps.Keys(b)) {
		part, _ := archive.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		_, _ = io.WriteString(part, b[name])
	}
	if err := archive.Close(); err != nil {
		panic(err)
	}
	return file.String()
}

func (b book) zip() string { return b.packed(zip.Store) }
