package main

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/xuri/excelize/v2"
)

// cardWorkbook has excelize write the cards, so that chute does not read its own work.
func cardWorkbook(out *bufio.Writer, _, rows int) error {
	book := excelize.NewFile()
	defer book.Close()
	sheet, err := book.NewStreamWriter(book.GetSheetName(0))
	cells := make([]any, len(cardNames))
	for i, name := range cardNames {
		cells[i] = name
	}
	for n := 0; n <= rows && err == nil; n++ {
		if n > 0 {
			c := variedCard(n)
			for i, value := range c.values() {
				cells[i] = value
			}
			cells[amountColumn], cells[mccColumn] = float64(c.cents)/100, c.merchant.mcc
		}
		var first string
		if first, err = excelize.CoordinatesToCellName(1, n+1); err == nil {
			err = sheet.SetRow(first, cells)
		}
	}
	if err == nil {
		err = sheet.Flush()
	}
	if err != nil {
		return err
	}
	return book.Write(out)
}

// workbookText has excelize read a workbook, as a line of its cells' shown text for each row.
func workbookText(file io.Reader) (io.Reader, error) {
	book, err := excelize.OpenReader(file)
	if err != nil {
		return nil, err
	}
	defer book.Close()
	rows, err := book.Rows(book.GetSheetName(0))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var text bytes.Buffer
	for rows.Next() {
		cells, err := rows.Columns()
		if err != nil {
			return nil, err
		}
		text.WriteString(strings.Join(cells, ",") + "\n")
	}
	return &text, rows.Error()
}

// appendCells writes the line that workbookText must give.
func (c card) appendCells(text []byte) []byte {
	values := c.values()
	return appendAll(text, strings.Join(values[:], ","), "\n")
}
