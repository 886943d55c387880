package queue

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// HeaderLedger tells the receipts of projects apart, where they share a subject.
const HeaderLedger = "Chute-Ledger"

const (
	journalMessages = 1000 // in one batch; a server's default limit
	journalBytes    = 4 << 20
	journalHeaders  = 400 // at most, in bytes

	codeBatchTooLarge jetstream.ErrorCode = 10199
)

// ErrOvertaken means that a journal has changed since it was opened. It needs no waiting: open it again.
var ErrOvertaken = errors.New("someone else keeps publishing on the subject of the receipts")

// Place is a stored message of a journal. The zero Place is before the first.
type Place struct {
	Sequence uint64
	ID       string
}

// Journal is a flow's subject of receipts, as it was at one moment. Each batch
// is stored whole or not at all, and only if it directly follows the last
// message seen. So neither a rival nor data that is late can repeat a receipt.
type Journal struct {
	Ledger string // for HeaderLedger

	client  *Client
	link    *link
	home    *snapshot
	subject string
	end     Place
}

// OpenJournal finds where a flow's receipts end, and makes their stream if there is none.
// What is to be appended must be read after this, or it may have been stored already.
func (c *Client) OpenJournal(ctx context.Context, flow string) (j *Journal, err error) {
	j = &Journal{client: c, subject: ReceiptSubject(flow)}
	if j.link, err = c.link(ctx); err != nil {
		return nil, err
	}
	return j, j.unlessDenied(ctx, func(ctx context.Context) (err error) {
		if j.home, err = j.findHome(ctx); err == nil {
			j.end, err = j.get(ctx, map[string]any{"last_by_subj": j.subject})
		}
		return err
	})
}

// MaxBody is the size of the largest receipt that can be stored.
func (j *Journal) MaxBody() int {
	limit := int(j.link.conn.MaxPayload())
	if own := int(j.home.Config.MaxMsgSize); own > 0 {
		limit = min(limit, own)
	}
	return limit - journalHeaders
}

// Append stores, in order, those of the receipts that are not there yet, and
// returns the journal's end. None of them may be stored at or before since.
func (j *Journal) Append(ctx context.Context, since Place, ids []string, bodies [][]byte) (Place, error) {
	err := j.unlessDenied(ctx, func(ctx context.Context) error {
		unsent, err := j.unsent(ctx, since, ids, bodies)
		for most := journalMessages; err == nil && len(unsent) > 0; {
			n := j.batchOf(unsent, most)
			if err = j.publish(ctx, unsent[:n]); err == nil {
				unsent = unsent[n:]
			} else if n > 1 && hasCode(err, codeBatchTooLarge) {
				most, err = n/2, nil
			}
		}
		return j.explain(ctx, err)
	})
	if err == nil {
		err = j.client.sync(ctx, j.home)
	}
	return j.end, err
}

func (j *Journal) get(ctx context.Context, question map[string]any) (Place, error) {
	message, err := j.link.message(ctx, j.home.stream.name, question)
	return Place{message.Sequence, message.headers().Get(HeaderID)}, err
}

// unsent leaves out the receipts that were stored without their sender learning of it.
func (j *Journal) unsent(ctx context.Context, since Place, ids []string, bodies [][]byte) (unsent []*nats.Msg, err error) {
	wanted := make(map[string]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	if j.end != since && j.end.Sequence != 0 {
		if err := j.visitSince(ctx, since, func(id string) { delete(wanted, id) }); err != nil {
			return nil, err
		}
	}
	for i, id := range ids {
		if wanted[id] {
			header := nats.Header{HeaderID: {id}, HeaderCount: {"1"}, HeaderLedger: {j.Ledger}}
			unsent = append(unsent, &nats.Msg{Subject: j.subject, Header: header, Data: bodies[i]})
		}
	}
	return unsent, nil
}

func (j *Journal) visitSince(ctx context.Context, since Place, visit func(id string)) error {
	// A stream that was made again, or lost its tail, gives the same sequences to other messages.
	if there, err := j.get(ctx, map[string]any{"next_by_subj": j.subject, "seq": max(since.Sequence, 1)}); err != nil {
		return err
	} else if there != since {
		since = Place{}
	}
	reached := since.Sequence
	err := j.link.scan(ctx, j.home.stream.name, scanRange{subject: j.subject, after: since.Sequence, headersOnly: true}, func(m stored) (bool, error) {
		visit(m.Headers().Get(HeaderID))
		reached = m.sequence
		return reached < j.end.Sequence, nil
	})
	// The reading may be served by a replica that is behind.
	if err == nil && reached != j.end.Sequence {
		return ErrOvertaken
	}
	return err
}

// batchOf says how many of the messages go together.
func (j *Journal) batchOf(messages []*nats.Msg, most int) (n int) {
	if !j.home.Config.AllowAtomicPublish {
		return 1
	}
	for size := 0; n < min(most, len(messages)) && size < journalBytes; n++ {
		size += len(messages[n].Data)
	}
	return n
}

func (j *Journal) publish(ctx context.Context, batch []*nats.Msg) error {
	first, last, id := batch[0], batch[len(batch)-1], rand.Text()
	first.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(j.end.Sequence, 10))
	if j.end.Sequence == 0 { // a purge would make it 0 again
		first.Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(j.home.State.LastSeq, 10))
	}
	for i, message := range batch {
		message.Header.Del("Nats-Batch-Id") // of a batch that was too large
		message.Header.Del("Nats-Batch-Commit")
		if len(batch) > 1 {
			message.Header.Set("Nats-Batch-Id", id)
			message.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
		}
	}
	if len(batch) > 1 {
		last.Header.Set("Nats-Batch-Commit", "1")
	}
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer j.link.interruptible(ctx)()
	for _, message := range batch[:len(batch)-1] {
		if err := j.link.conn.PublishMsg(message); err != nil {
			return err
		}
	}
	reply, err := j.link.conn.RequestMsgWithContext(bounded, last)
	if err != nil {
		return err
	}
	var answer struct {
		Sequence uint64              `json:"seq"`
		Error    *jetstream.APIError `json:"error"`
	}
	switch err := json.Unmarshal(reply.Data, &answer); {
	case answer.Error != nil:
		return answer.Error
	case err != nil || answer.Sequence == 0:
		return fmt.Errorf("a subscriber to %s answered in the stream's place; it must not reply to receipts", j.subject)
	}
	j.end = Place{answer.Sequence, last.Header.Get(HeaderID)}
	return nil
}

func (j *Journal) explain(ctx context.Context, err error) error {
	_, rejected := errors.AsType[*jetstream.APIError](err)
	switch name := j.home.stream.name; {
	case err == nil:
		return nil
	case hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant):
		return ErrOvertaken
	case hasCode(err, codeStoreFailed, codeAccountFull, codeServerFull):
		return fmt.Errorf("the stream %s has no room for receipts (%w); raise its limit, or purge those that have been read", name, err)
	case rejected:
		return fmt.Errorf("the stream %s refused receipts (%w); check its configuration and the server's log", name, err)
	}
	return j.link.explain(ctx, err)
}
