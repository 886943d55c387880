package xlsx

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/chute/chute/record"
)

// The styles that every written workbook has, in the order of commonStyles.
const (
	plainStyle = iota
	titleStyle
	textStyle
	dateStyle
	timeStyle
	fineTimeStyle
	timestampStyle
	fineTimestampStyle
	numberStyle // with no places; each further place is the next style
)

var commonStyles = func() []string {
	const date, clock = `yyyy\-mm\-dd`, `hh:mm:ss`
	// Text has the format @, so that it stays text when someone edits it.
	codes := []string{"General", "@", "@", date, clock, clock + ".000", date + `\ ` + clock, date + `\ ` + clock + ".000", "0"}
	for places := 1; places <= maxPlaces; places++ {
		codes = append(codes, "0."+strings.Repeat("0", places))
	}
	return codes
}()

func styleOf(v record.Value) int {
	switch fine := v.Wall().Nanosecond() != 0; {
	case v.Kind() == record.Date:
		return dateStyle
	case v.Kind() == record.Time && fine:
		return fineTimeStyle
	case v.Kind() == record.Time:
		return timeStyle
	case fine:
		return fineTimestampStyle
	}
	return timestampStyle
}

const (
	declaration = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	openXML     = "http://schemas.openxmlformats.org/"
	mainSpace   = openXML + "spreadsheetml/2006/main"
	linkSpace   = openXML + "officeDocument/2006/relationships"
	contentType = "application/vnd.openxmlformats-officedocument.spreadsheetml."
	linksStart  = declaration + `<Relationships xmlns="` + openXML + `package/2006/relationships">`

	sheetPart = "xl/worksheets/sheet1.xml"
	sheetTail = `</sheetData></worksheet>`
)

// fixedParts is all but the sheet, as names and contents.
func fixedParts(sheetName string, styles []string) [][2]string {
	return [][2]string{
		{"[Content_Types].xml", declaration + `<Types xmlns="` + openXML + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + contentType + `sheet.main+xml"/>` +
			`<Override PartName="/xl/styles.xml" ContentType="` + contentType + `styles+xml"/>` +
			`<Override PartName="/` + sheetPart + `" ContentType="` + contentType + `worksheet+xml"/></Types>`},
		{"_rels/.rels", linksStart + `<Relationship Id="rId1" Type="` + linkSpace + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
		{"xl/workbook.xml", declaration + `<workbook xmlns="` + mainSpace + `" xmlns:r="` + linkSpace + `"><bookViews><workbookView/></bookViews>` +
			`<sheets><sheet name="` + string(appendEscaped(nil, sheetName)) + `" sheetId="1" r:id="rId1"/></sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", linksStart + `<Relationship Id="rId1" Type="` + linkSpace + `/worksheet" Target="worksheets/sheet1.xml"/>` +
			`<Relationship Id="rId2" Type="` + linkSpace + `/styles" Target="styles.xml"/></Relationships>`},
		{"xl/styles.xml", stylesPart(styles)},
	}
}

func stylesPart(styles []string) string {
	const firstCustom = 164
	ids, count := map[string]int{"General": 0, "0": 1, "0.00": 2, "@": 49}, 0
	var formats, cells strings.Builder
	for style, code := range styles {
		if _, known := ids[code]; !known {
			ids[code], count = firstCustom+count, count+1
			fmt.Fprintf(&formats, `<numFmt numFmtId="%d" formatCode="%s"/>`, ids[code], appendEscaped(nil, code))
		}
		font := 0
		if style == titleStyle {
			font = 1
		}
		fmt.Fprintf(&cells, `<xf numFmtId="%d" fontId="%d" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>`, ids[code], font)
	}
	const face = `<sz val="11"/><name val="Calibri"/></font>`
	return fmt.Sprintf(declaration+`<styleSheet xmlns="`+mainSpace+`"><numFmts count="%d">%s</numFmts>`+
		`<fonts count="2"><font>`+face+`<font><b/>`+face+`</fonts>`+
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>`+
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>`+
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs><cellXfs count="%d">%s</cellXfs>`+
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`, count, &formats, len(styles), &cells)
}

func (s *schema) sheetName() (string, error) {
	const longest = 31
	name := cmp.Or(s.Def.Sheet, "Sheet1")
	if len(utf16.Encode([]rune(name))) > longest || strings.ContainsAny(name, "\\/?*[]:\t\r\n") || strings.Trim(name, "'") != name {
		return "", fmt.Errorf(`a sheet can't be named "%s"; give the schema a `+"`sheet`"+` of up to %d characters, without \ / ? * [ ] : or an apostrophe at either end`,
			record.Show(name, false), longest)
	}
	return name, nil
}

// sheetHead is the sheet up to its first record. A header, if titleRow is not 0, stays in sight.
func sheetHead(columns []column, titleRow int64) ([]byte, error) {
	head := []byte(declaration + `<worksheet xmlns="` + mainSpace + `">`)
	if titleRow == 1 {
		head = append(head, `<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>`...)
	}
	if len(columns) == 0 {
		return append(head, `<sheetData>`...), nil
	}
	head = append(head, `<cols>`...)
	titles := []byte(rowStart)
	for i, c := range columns {
		head = fmt.Appendf(head, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, c.width())
		written, flaw := c.appendText(titles, c.Title, titleStyle)
		if titles = written; flaw != nil {
			return nil, fmt.Errorf("the title \"%s\" %s; change it", record.Show(c.Title, false), flaw.Problem)
		}
	}
	if head = append(head, `</cols><sheetData>`...); titleRow > 0 {
		head = appendNumbered(head, append(titles, rowEnd...), titleRow)
	}
	return head, nil
}

// width leaves room for the type's values, as a number or date that has none shows as ####.
func (c *column) width() int {
	const widest = 60
	width := 18
	if c.Field != nil {
		width = cmp.Or(map[record.Kind]int{record.Bool: 9, record.Date: 12, record.Time: 13, record.Timestamp: 24, record.Any: 24}[c.Field.Type.Kind], width)
		width = max(width, len(c.ownFormat())+len("September")*strings.Count(c.ownFormat(), "mmmm"))
	}
	return min(max(width, utf8.RuneCountInString(c.Title)+2), widest)
}
