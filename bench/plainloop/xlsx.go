package main

import (
	"bufio"
	"strings"

	"github.com/xuri/excelize/v2"
)

// fromWorkbook loops over excelize's rows. It takes raw values, which is faster than formatted ones.
func fromWorkbook(path string, out *bufio.Writer) error {
	book, err := excelize.OpenFile(path)
	if err != nil {
		return err
	}
	defer book.Close()
	rows, err := book.Rows(book.GetSheetName(0))
	if err != nil {
		return err
	}
	defer rows.Close()
	var titles []string
	for card := map[string]string{}; rows.Next(); {
		cells, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return err
		}
		if titles == nil {
			titles = cells
			continue
		}
		for i, cell := range cells {
			card[titles[i]] = cell
		}
		whole, fraction, _ := strings.Cut(card["amount"], ".")
		card["amount"] = whole + "." + (fraction + "00")[:2]
		if err := write(out, card); err != nil {
			return err
		}
	}
	return rows.Error()
}
