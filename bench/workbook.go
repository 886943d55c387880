package main

import (
	"bufio"
	"context"

	"github.com/xuri/excelize/v2"
)

// cardWorkbook has excelize write the cards, so that chute does not read its own work.
func cardWorkbook(out *bufio.Writer, rows int) error {
	book := excelize.NewFile()
	defer book.Close()
	sheet, err := book.NewStreamWriter(book.GetSheetName(0))
	cells := make([]any, len(cardNames))
	for i, name := range cardNames {
		cells[i] = name
	}
	for n := 0; n <= rows && err == nil; n++ {
		if n > 0 {
			c := cardAt(n)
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

func xlsxLoop(_ context.Context, t *trial, _ string) (command, error) {
	return command{program: "xlsxloop", args: []string{t.input()}, stdout: t.output()}, nil
}
