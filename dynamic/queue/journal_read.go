package queue

import (
	"context"
	"time"

	"github.com/chute/chute/dynamic"
)

// StoredReceipt is a run's receipt as it was published.
type StoredReceipt struct {
	Ledger string
	At     dynamic.Mark
	Body   []byte
}

// LastReceipt is zero if the flow has none.
func (c *Client) LastReceipt(ctx context.Context, flow string) (StoredReceipt, error) {
	l, err := c.link(ctx)
	if err != nil {
		return StoredReceipt{}, err
	}
	home, err := c.findHome(ctx, l, ReceiptSubject(flow))
	if home == nil || err != nil {
		return StoredReceipt{}, err
	}
	last, err := l.message(ctx, home.stream.name, map[string]any{"last_by_subj": ReceiptSubject(flow)})
	if last.Sequence == 0 {
		return StoredReceipt{}, err
	}
	return StoredReceipt{last.headers().Get(HeaderLedger), dynamic.Mark{Store: home.store, Sequence: last.Sequence}, last.Data}, err
}

// ReceiptsSince visits, in order, a flow's receipts that were stored since a time.
func (c *Client) ReceiptsSince(ctx context.Context, flow string, since time.Time, visit func(StoredReceipt)) error {
	l, err := c.link(ctx)
	if err != nil {
		return err
	}
	homes, err := c.streamsWith(ctx, l, ReceiptSubject(flow))
	if len(homes) == 0 {
		return err
	}
	return homes[0].scanSince(ctx, l, scanRange{subject: ReceiptSubject(flow)}, since, func(m stored) {
		visit(StoredReceipt{m.Headers().Get(HeaderLedger), dynamic.Mark{Store: homes[0].store, Sequence: m.sequence}, m.Data()})
	})
}
