// Xmlloop converts the benchmark's cards from XML to NDJSON with a plain loop
// over encoding/xml's tokens, which is faster than unmarshalling into structs.
package main

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: xmlloop FILE")
		os.Exit(2)
	}
	if err := convert(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "xmlloop:", err)
		os.Exit(1)
	}
}

func convert(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder, out := xml.NewDecoder(bufio.NewReaderSize(file, 64<<10)), bufio.NewWriterSize(os.Stdout, 64<<10)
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
	return out.Flush()
}

func write(out *bufio.Writer, card map[string]string) error {
	cents, err := strconv.Atoi(strings.Replace(card["amount"], ".", "", 1))
	if err != nil {
		return err
	}
	number, date := card["card_number"], card["txn_date"]
	for _, part := range [...]string{
		`{"id":"`, card["txn_id"], `","partner":"`, card["partner_id"], `","card":"************`, number[len(number)-4:],
		`","date":"`, date[6:], "-", date[:2], "-", date[3:5], `","amount_cents":`, strconv.Itoa(cents),
		`,"currency":"`, strings.ToUpper(card["currency"]), `","merchant":"`, strings.TrimSpace(card["merchant"]),
		`","mcc":`, card["mcc"], `,"high_value":`, strconv.FormatBool(cents >= 1000_00), "}\n",
	} {
		_, err = out.WriteString(part)
	}
	return err
}
