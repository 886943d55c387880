// Package plainloop is what the baselines that loop over a library's rows have in common.
package plainloop

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Main converts the file that the command line names, to standard output.
func Main(convert func(path string, out *bufio.Writer) error) {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage:", os.Args[0], "FILE")
		os.Exit(2)
	}
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	err := convert(os.Args[1], out)
	if err == nil {
		err = out.Flush()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, os.Args[0]+":", err)
		os.Exit(1)
	}
}

// Write maps a card, whose amount has two places, to a line of JSON.
func Write(out *bufio.Writer, card map[string]string) error {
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
