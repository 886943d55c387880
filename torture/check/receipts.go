package check

import (
	"encoding/json"
	"slices"

	"github.com/chute/chute/torture/input"
)

// receipt is what chute tells others of a finished run.
type receipt struct {
	Run
	Number     int `json:"receipt"`
	Deliveries []delivered
}

type delivered struct {
	ID, Partner, Queue, Destination string
	Read, Written                   int
	Totals                          struct{ Amount total }
	First                           uint64 `json:"first_sequence"`
	Last                            uint64 `json:"last_sequence"`
}

type total struct{ Read, Written string }

// Receipt checks one against the file, the run and what arrived.
func (c *Checker) Receipt(subject string, body []byte) {
	c.report.Receipts++
	var got receipt
	err := json.Unmarshal(body, &got)
	r := c.runs[got.ID]
	if err != nil || r == nil {
		c.found(WrongReceipt, 1, "%s has %.300s, which is of no run (%v)", subject, body, err)
		return
	}
	want := c.deliveriesOf(r.file)
	// A run finishes again only if a lone server lost its messages, which then get other sequences.
	mayRepeat := slices.ContainsFunc(want, func(d *delivery) bool { return input.IsSolo(d.place) })
	if r.receipts++; got.Number != r.receipts || got.Number > 1 && !mayRepeat {
		c.found(WrongReceipt, 1, "receipt %d of run %s of %s came in place %d", got.Number, r.ID, r.File, r.receipts)
	}
	if got.Number > 1 {
		c.report.Resent++
	}
	if got.Error, got.Receipts = r.Error, r.Receipts; got.Run != r.Run || subject != "chute.runs."+r.Flow || len(got.Deliveries) != len(want) {
		c.found(WrongReceipt, 1, "the run %+v has %d deliveries, but %s has %s", r.Run, len(want), subject, body)
		return
	}
	for _, d := range want {
		if !slices.ContainsFunc(got.Deliveries, func(line delivered) bool { return d.is(line, got.Number == r.Receipts) }) {
			c.found(WrongReceipt, 1, "the receipt of %s lacks %s of %s to %s, with %+v at %d to %d: %+v",
				r.File, d.id, d.partner.Name, d.place, d.share, d.first, d.last, got.Deliveries)
		}
	}
}

func (d *delivery) is(line delivered, final bool) bool {
	sum := string(input.AppendAmount(nil, d.share.Cents))
	return line.Partner == d.partner.Name && line.Queue+line.Destination == d.place &&
		line.Read == d.share.Records && line.Written == d.share.Records &&
		line.Totals.Amount == total{sum, sum} &&
		(d.messages == 0 || line.ID == d.id && (!final || line.First == d.first && line.Last == d.last))
}
