package main

import (
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	cardsHeader = "partner_id,txn_id,card_number,txn_date,amount,currency,merchant,mcc,status\n"
	partner     = "ACME"
	seed        = 1
	quotedShare = 0.05
	idDigits    = 9
)

// spelling is a value as the input has it, and as the output must.
type spelling struct{ in, out string }

type merchant struct {
	spelling
	mcc int64
}

var (
	// These are the card networks' published test numbers.
	cardNumbers = []spelling{
		{"4111111111111111", "************1111"}, {"4012888888881881", "************1881"},
		{"4242424242424242", "************4242"}, {"5555555555554444", "************4444"},
		{"5105105105105100", "************5100"}, {"6011111111111117", "************1117"},
	}
	currencies = []spelling{{"usd", "USD"}, {"usd", "USD"}, {"usd", "USD"}, {"eur", "EUR"}, {"gbp", "GBP"}, {"cad", "CAD"}}
	statuses   = []string{
		"approved", "approved", "approved", "approved", "approved", "approved", "approved", "approved", "declined", "reversed",
	}
	merchants = []merchant{
		{spelling{"  Corner Cafe ", "Corner Cafe"}, 5812},
		{spelling{"Harbor Books", "Harbor Books"}, 5942},
		{spelling{"Northside Fuel", "Northside Fuel"}, 5541},
		{spelling{" Maple Grocery", "Maple Grocery"}, 5411},
		{spelling{"City Pharmacy", "City Pharmacy"}, 5912},
		{spelling{"Lakeview Hotel", "Lakeview Hotel"}, 7011},
		{spelling{"Metro Transit  ", "Metro Transit"}, 4111},
		{spelling{"Summit Hardware", "Summit Hardware"}, 5251},
		{spelling{"Blue Sky Air", "Blue Sky Air"}, 4511},
	}
	quotedMerchants = []merchant{
		{spelling{`"Smith, Jones and Co"`, "Smith, Jones and Co"}, 8111},
		{spelling{`" Bits, Inc. "`, "Bits, Inc."}, 5734},
	}
	dates = daysOf(2026, 2026)
)

func daysOf(firstYear, lastYear int) (days []spelling) {
	for day := time.Date(firstYear, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() <= lastYear; day = day.AddDate(0, 0, 1) {
		days = append(days, spelling{day.Format("01/02/2006"), day.Format(time.DateOnly)})
	}
	return days
}

// card is one transaction. Its row and its result are both written from it, so
// what is expected owes nothing to any parser or mapping.
type card struct {
	partner, id, status    string
	number, date, currency spelling
	merchant               merchant
	cents                  int64
}

// cardAt returns the nth transaction, from 1, which is the same in every run.
func cardAt(n int) card {
	random := draws(n)
	shops := merchants
	if random.Float64() < quotedShare {
		shops = quotedMerchants
	}
	return card{
		partner:  partner,
		id:       cardID(n),
		status:   pick(random, statuses),
		number:   pick(random, cardNumbers),
		date:     pick(random, dates),
		currency: pick(random, currencies),
		merchant: pick(random, shops),
		cents:    1 + random.Int64N(149_999),
	}
}

// draws are the random numbers of the nth row.
func draws(n int) *rand.Rand {
	const scatter = 0x9e3779b97f4a7c15 // neighbouring seeds would give related draws
	return rand.New(rand.NewPCG(seed, uint64(n)*scatter))
}

func cardID(n int) string {
	digits := strconv.Itoa(n)
	return "T000000000"[:1+idDigits-len(digits)] + digits
}

func inUnits(cents int64) string {
	return strconv.FormatInt(cents/100, 10) + "." + strconv.FormatInt(100+cents%100, 10)[1:]
}

func (c card) approved() bool { return c.status == "approved" }

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (c card) appendRow(row []byte) []byte {
	row = appendAll(row, c.partner, ",", c.id, ",", c.number.in, ",", c.date.in, ",")
	row = append(strconv.AppendInt(row, c.cents/100, 10), '.', byte('0'+c.cents/10%10), byte('0'+c.cents%10))
	row = appendAll(row, ",", c.currency.in, ",", c.merchant.in, ",")
	return appendAll(strconv.AppendInt(row, c.merchant.mcc, 10), ",", c.status, "\n")
}

// result is what the mapping `standard` makes of a card.
type result struct {
	ID          string `json:"id"`
	Partner     string `json:"partner"`
	Card        string `json:"card"`
	Date        string `json:"date"`
	AmountCents int64  `json:"amount_cents"`
	Currency    string `json:"currency"`
	Merchant    string `json:"merchant"`
	MCC         int64  `json:"mcc"`
	HighValue   any    `json:"high_value"` // a bool, but absent must differ from false
}

func (c card) result() result {
	return result{c.id, c.partner, c.number.out, c.date.out, c.cents, c.currency.out, c.merchant.out, c.merchant.mcc, c.cents >= 1000_00}
}

func (r result) appendJSON(text []byte) []byte {
	text = appendAll(text, `{"id":"`, r.ID, `","partner":"`, r.Partner, `","card":"`, r.Card, `","date":"`, r.Date, `","amount_cents":`)
	text = appendAll(strconv.AppendInt(text, r.AmountCents, 10), `,"currency":"`, r.Currency, `","merchant":"`, r.Merchant, `","mcc":`)
	return appendAll(strconv.AppendInt(text, r.MCC, 10), `,"high_value":`, strconv.FormatBool(r.HighValue == true), "}")
}

func appendAll(text []byte, parts ...string) []byte {
	for _, part := range parts {
		text = append(text, part...)
	}
	return text
}

func (c card) appendResult(text []byte) []byte { return append(c.result().appendJSON(text), '\n') }

func asCSV(deck func(n int) card) document {
	return framing{head: cardsHeader}.cards(deck, card.appendRow)
}
func asResults(deck func(n int) card) document { return framing{}.cards(deck, card.appendResult) }
