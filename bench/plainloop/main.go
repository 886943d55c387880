// Plainloop converts the benchmark's cards to NDJSON on standard output, as one
// would without chute: with a plain loop over what a library reads.
//
//	plainloop xml|xlsx FILE
package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
)

var converters = map[string]func(path string, out *bufio.Writer) error{"xml": fromXML, "xlsx": fromWorkbook}

func main() {
	if len(os.Args) != 3 || converters[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: plainloop xml|xlsx FILE")
		os.Exit(2)
	}
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	err := converters[os.Args[1]](os.Args[2], out)
	if err == nil {
		err = out.Flush()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "plainloop:", err)
		os.Exit(1)
	}
}

// write maps a card, whose amount has two places, to a line of JSON.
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
