package main

import (
	"bufio"
	"encoding/xml"
	"errors"
	"io"
	"os"
)

// fromXML loops over encoding/xml's tokens, which is faster than unmarshalling into structs.
func fromXML(path string, out *bufio.Writer) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := xml.NewDecoder(bufio.NewReaderSize(file, 64<<10))
	card, text := map[string]string{}, ""
	for err == nil {
		var token xml.Token
		token, err = decoder.Token()
		switch token := token.(type) {
		case xml.CharData:
			text = string(token)
		case xml.EndElement:
			if card[token.Name.Local] = text; token.Name.Local == "card" {
				err = write(out, card)
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
