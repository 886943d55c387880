package xlsx

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

// entrySize is about what an entry of a list takes in memory, beside its text.
const entrySize = 128

// workbook is what a sheet's cells need to be understood. Elements are known by
// their local names alone, which are the same in strict and transitional files.
type workbook struct {
	*container
	sheets  []sheet
	shared  []string
	formats []numberFormat // by a cell's style
	dates   dateSystem
	// uncalculated says that the program which wrote the file left its formulas to whoever opens it.
	uncalculated bool
}

// link is a part's relationship to another.
type link struct{ id, kind, part string }

type links []link

func (l links) to(kind string) string {
	for _, one := range l {
		if one.kind == kind {
			return one.part
		}
	}
	return ""
}

func (c *container) linksOf(from string) (all links, err error) {
	folder, base := path.Split(from)
	err = c.read(folder+"_rels/"+base+".rels", func(p part) error {
		id, kind, target := p.attr("Id"), p.attr("Type"), p.attr("Target")
		if !strings.HasPrefix(target, "/") {
			target = folder + target
		}
		all = append(all, link{id, path.Base(kind), path.Clean(partKey(target))})
		return c.hold(entrySize+len(id)+len(kind)+len(target), "the list of parts")
	})
	return all, err
}

// mainPart finds the part that lists the sheets.
func (c *container) mainPart() (name string, err error) {
	if c.parts["_rels/.rels"] != nil {
		root, err := c.linksOf("")
		if err != nil {
			return "", err
		}
		name = root.to("officeDocument")
	}
	switch name = cmp.Or(name, c.ifPresent("xl/workbook.xml"), c.ifPresent("xl/workbook.bin")); {
	case path.Ext(name) == ".bin":
		return "", &record.Error{Problem: "the file is a binary .xlsb workbook, which chute does not read", Remedy: saveAsXLSX}
	case name == "" && c.parts["content.xml"] != nil:
		return "", &record.Error{Problem: "the file is an OpenDocument one, such as .ods, which chute does not read", Remedy: saveAsXLSX}
	case name == "":
		return "", &record.Error{Problem: "the file is a zip file, but not an .xlsx workbook", Remedy: "if it holds one, unpack it first"}
	}
	return name, nil
}

func (c *container) ifPresent(name string) string {
	if c.parts[name] == nil {
		return ""
	}
	return name
}

func (c *container) openWorkbook() (*workbook, error) {
	main, err := c.mainPart()
	if err != nil {
		return nil, err
	}
	linked, err := c.linksOf(main)
	if err != nil {
		return nil, err
	}
	b := &workbook{container: c}
	if err := b.readSheetList(main, linked); err != nil {
		return nil, err
	}
	folder := path.Dir(main)
	if name := cmp.Or(linked.to("styles"), c.ifPresent(path.Join(folder, "styles.xml"))); name != "" {
		err = b.readStyles(name)
	}
	// Some programs link to shared text although they have none. A cell that needs it will tell.
	if name := cmp.Or(linked.to("sharedStrings"), path.Join(folder, "sharedstrings.xml")); err == nil && c.parts[name] != nil {
		err = b.readShared(name)
	}
	return b, err
}

func isTrue(attr string) bool { return attr == "1" || strings.EqualFold(attr, "true") }

func (b *workbook) readSheetList(main string, linked links) error {
	byID := make(map[string]link, len(linked))
	for _, one := range linked {
		byID[one.id] = one
	}
	err := b.read(main, func(p part) error {
		switch p.Name {
		case "fileVersion":
			if p.attr("appName") == "Calc" {
				b.dates = max(b.dates, calc1900)
			}
		case "workbookPr":
			if isTrue(p.attr("date1904")) {
				b.dates = from1904
			}
		case "calcPr":
			b.uncalculated = isTrue(p.attr("fullCalcOnLoad"))
		case "sheets":
			return p.children(func() error {
				name, state := p.attr("name"), p.attr("state")
				to, linked := byID[p.attr("id")]
				if !linked && state != "veryHidden" { // as modules of macros are
					return damaged("the sheet %s has no part", sheet{name: name})
				}
				b.sheets = append(b.sheets, sheet{string(appendUnescaped(nil, name)), to.part, state == "hidden" || state == "veryHidden", to.kind == "worksheet"})
				return b.hold(entrySize+len(name), "the list of sheets")
			})
		}
		return nil
	})
	if err == nil && len(b.sheets) == 0 {
		return &record.Error{Problem: "the file has no sheets, so it is no workbook", Remedy: saveAsXLSX}
	}
	return err
}

func (b *workbook) readStyles(name string) error {
	custom := map[int]numberFormat{}
	var ids []int
	err := b.read(name, func(p part) error {
		list := p.Name
		if list != "numFmts" && list != "cellXfs" {
			return nil
		}
		isFormat := list == "numFmts"
		return p.children(func() error {
			id, err := strconv.Atoi(cmp.Or(p.attr("numFmtId"), "0"))
			switch {
			case err != nil:
				return damaged("a style has no proper number format")
			case isFormat:
				custom[id] = parseFormat(p.attr("formatCode"))
				return b.hold(entrySize+len(custom[id].mask), "the styles")
			}
			ids = append(ids, id)
			return b.hold(entrySize, "the styles")
		})
	})
	b.formats = make([]numberFormat, len(ids))
	for i, id := range ids {
		var isCustom bool
		if b.formats[i], isCustom = custom[id]; !isCustom {
			b.formats[i] = builtInFormat(id)
		}
	}
	return err
}

func (b *workbook) readShared(name string) error {
	const stringHeader = 16
	var kept record.Arena
	var content []byte
	return b.read(name, func(p part) (err error) {
		if p.Name != "si" {
			return nil
		}
		if content, err = b.appendRich(content[:0], p); err != nil {
			return err
		}
		b.shared = append(b.shared, kept.Keep(content).Text())
		return b.hold(stringHeader+len(content), "its shared text")
	})
}

// appendRich reads the open element's text, which is plain or in runs. Phonetic hints are no part of it.
func (b *workbook) appendRich(dst []byte, p part) ([]byte, error) {
	for depth := p.Depth(); p.Depth() >= depth; {
		found, err := p.child()
		switch {
		case !found, p.Name == "r":
		case p.Name == "t":
			var run string
			run, err = p.Content()
			if dst = appendUnescaped(dst, run); len(dst) > b.MaxRecord {
				err = text.TooLong(0, b.MaxRecord)
			}
		default:
			err = p.Skip()
		}
		if err != nil {
			return dst, err
		}
	}
	return dst, nil
}
