package queue

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// maxForeign bounds the messages of other publishers that one search steps over.
const maxForeign = 10_000

var errCrowded = errors.New("too many messages from other publishers are on this queue for chute to find its own; give them another subject")

// history searches one queue's stored messages, by asking the stream's leader
// for single ones. The queue's deliveries follow each other, but other queues
// take up sequences in between, and nothing can be read backwards.
type history struct {
	link    *link
	home    *snapshot
	subject string
	foreign int
}

// stretch is the part of one delivery that is stored in a row.
type stretch struct {
	first, last entry
}

// rawMessage is a stored message. Its sequence is 0 if there is none.
type rawMessage struct {
	Sequence uint64    `json:"seq"`
	Header   []byte    `json:"hdrs"`
	Data     []byte    `json:"data"`
	Time     time.Time `json:"time"`
}

func (m rawMessage) headers() nats.Header {
	header, _ := nats.DecodeHeadersMsg(m.Header) // what has none is not chute's
	return header
}

// message asks a stream's leader for one message.
func (l *link) message(ctx context.Context, stream string, question map[string]any) (rawMessage, error) {
	var answer struct {
		Message rawMessage `json:"message"`
	}
	err := l.ask(ctx, "STREAM.MSG.GET."+stream, question, &answer)
	if hasCode(err, jetstream.JSErrCodeMessageNotFound) {
		return rawMessage{}, nil
	}
	return answer.Message, err
}

func (h *history) get(ctx context.Context, question map[string]any) (entry, error) {
	message, err := h.link.message(ctx, h.home.stream.name, question)
	return parseEntry(message.Sequence, message.headers()), err
}

// last returns the queue's last message, whoever wrote it.
func (h *history) last(ctx context.Context) (entry, error) {
	return h.get(ctx, map[string]any{"last_by_subj": h.subject})
}

// nextOn returns the first message on a subject or wildcard at sequence from or later.
func (h *history) nextOn(ctx context.Context, subject string, from uint64) (entry, error) {
	return h.get(ctx, map[string]any{"next_by_subj": subject, "seq": max(from, 1)})
}

// next returns chute's first message between two sequences, both included.
func (h *history) next(ctx context.Context, from, to uint64) (entry, error) {
	for from <= to {
		e, err := h.nextOn(ctx, h.subject, from)
		switch {
		case err != nil || e.sequence > to:
			return entry{}, err
		case !e.foreign():
			return e, nil
		}
		if h.foreign++; h.foreign > maxForeign {
			return entry{}, errCrowded
		}
		from = e.sequence + 1
	}
	return entry{}, nil
}

// endOf returns the last message of e's delivery, up to sequence to. The
// count in the headers says how far away that is at least, if it is all there.
func (h *history) endOf(ctx context.Context, e entry, to uint64) (entry, error) {
	for overshot := false; e.n < e.count && e.sequence < to; {
		step := min(uint64(e.count-e.n), to-e.sequence)
		if overshot {
			step = (step + 1) / 2
		}
		found, err := h.next(ctx, e.sequence+step, to)
		switch {
		case err != nil:
			return entry{}, err
		case found.delivery == e.delivery:
			e = found
		default:
			to, overshot = e.sequence+step-1, true
		}
	}
	return e, nil
}

// walk visits the deliveries between two sequences in order, until visit returns false.
func (h *history) walk(ctx context.Context, from, to uint64, visit func(stretch) bool) error {
	for {
		first, err := h.next(ctx, from, to)
		if err != nil || !first.exists() {
			return err
		}
		last, err := h.endOf(ctx, first, to)
		if err != nil || !visit(stretch{first, last}) {
			return err
		}
		from = last.sequence + 1
	}
}

// lastOwn returns chute's last message, given the queue's last. It looks past
// foreign ones, in ever longer spans.
func (h *history) lastOwn(ctx context.Context, last entry) (own entry, err error) {
	if !last.foreign() {
		return last, nil
	}
	for to, span := last.sequence-1, uint64(16); to > 0 && !own.exists() && err == nil; span *= 2 {
		before := to - min(span, to)
		err = h.walk(ctx, before+1, to, func(s stretch) bool {
			own = s.last
			return true
		})
		to = before
	}
	return own, err
}

// earliest goes back from e to the first of the messages in a row that are wanted.
func (h *history) earliest(ctx context.Context, e entry, wanted func(entry) bool) (entry, error) {
	for from, to := uint64(1), e.sequence-1; from <= to; {
		middle := from + (to-from)/2
		found, err := h.next(ctx, middle, to)
		switch {
		case err != nil:
			return entry{}, err
		case !found.exists():
			to = middle - 1
		case wanted(found):
			e, to = found, middle-1
		default:
			from = found.sequence + 1
		}
	}
	return e, nil
}

// keepsAllAfter reports whether the stream still has every message, of any
// queue, that it stored after a sequence.
func (h *history) keepsAllAfter(ctx context.Context, sequence uint64) (bool, error) {
	state := &h.home.State
	switch {
	case sequence >= state.LastSeq:
		return true, nil
	case state.FirstSeq > sequence+1:
		return false, nil
	case state.NumDeleted == 0:
		return true, nil
	}
	err := h.link.scan(ctx, h.home.stream.name, scanRange{after: sequence, headersOnly: true}, func(m stored) (bool, error) {
		if m.sequence != sequence+1 {
			return false, nil
		}
		sequence++
		return sequence < state.LastSeq, nil
	})
	return sequence >= state.LastSeq, err
}

// unbroken reads every header of a stretch, and reports whether no message is missing.
func (h *history) unbroken(ctx context.Context, s stretch) (bool, error) {
	at := s.first
	follows := func(e entry) bool { return e.delivery == at.delivery && e.n == at.n+1 }
	for at.n < s.last.n {
		span := scanRange{subject: h.subject, after: at.sequence, headersOnly: true}
		err := h.link.scan(ctx, h.home.stream.name, span, func(m stored) (bool, error) {
			e := parseEntry(m.sequence, m.Headers())
			if !follows(e) {
				return e.foreign(), nil
			}
			at = e
			return at.n < s.last.n, nil
		})
		if err != nil || at.n == s.last.n {
			return err == nil, err
		}
		// The hole may be only in the replica that was read.
		e, err := h.next(ctx, at.sequence+1, s.last.sequence)
		if err != nil || !follows(e) {
			return false, err
		}
		at = e
	}
	return true, nil
}
