package queue

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/dynamic"
)

// Lost reports whether the server has lost the tail of a finished delivery, as
// it can in a power cut. It is false if the tail is there, or was removed on
// purpose: by a purge, by limits, or with its stream.
func (q *Queue) Lost(ctx context.Context, r dynamic.Receipt) (bool, error) {
	l, err := q.client.link(ctx)
	if err != nil {
		return false, err
	}
	name := r.Store[:max(strings.LastIndexByte(r.Store, '@'), 0)]
	if name == "" {
		return false, nil
	}
	stream := q.client.stream(name)
	// Mostly the message is there, and seeing it takes no fresh look at the stream.
	if known := stream.latest.Load(); known != nil && known.store == r.Store {
		h := history{link: l, home: known}
		if e, _ := h.nextOn(ctx, q.subject, r.Last); e.ends(r) {
			q.goOnFrom(known, r)
			return false, nil
		}
	}
	home, err := stream.read(ctx, l)
	if err != nil || home.store != r.Store {
		return false, err
	}
	h := history{link: l, home: home, subject: q.subject}
	lost, err := h.lost(ctx, r)
	if err == nil && !lost {
		if lost, err = h.listsAsLost(ctx, r); lost {
			q.unsent[r.ID] = true // the gap is explained
		}
	}
	if lost {
		q.end, q.receipts = nil, nil
	} else if err == nil {
		q.goOnFrom(home, r)
	}
	return lost, err
}

// goOnFrom makes a writer that has sent nothing yet look for r again before it does.
func (q *Queue) goOnFrom(home *snapshot, r dynamic.Receipt) {
	if len(q.receipts) == 0 && home.isLone() {
		q.receipts = []dynamic.Receipt{r}
		home.watchTail(q.subject, r)
	}
}

func (e entry) ends(r dynamic.Receipt) bool {
	return e.sequence == r.Last && e.delivery == r.ID && e.n == r.Count
}

// listsAsLost reports whether the server itself says that it lost all of a
// delivery, which it does if a whole file of messages is gone.
func (h *history) listsAsLost(ctx context.Context, r dynamic.Receipt) (bool, error) {
	const maxListed = 100_000 // the answer has every deleted sequence too
	if h.home.State.NumDeleted > maxListed {
		return false, nil
	}
	var info jetstream.StreamInfo
	err := h.link.ask(ctx, "STREAM.INFO."+h.home.stream.name, map[string]bool{"deleted_details": true}, &info)
	lost := info.State.Lost
	return lost != nil && slices.Contains(lost.Msgs, r.First) && slices.Contains(lost.Msgs, r.Last), err
}

func (h *history) lost(ctx context.Context, r dynamic.Receipt) (bool, error) {
	if r.Last == 0 {
		return false, nil
	}
	next, err := h.nextOn(ctx, ">", r.Last)
	switch {
	case err != nil:
		return false, err
	case next.sequence == r.Last:
		// A server that lost its tail gives the same sequences to other messages.
		return !next.ends(r), nil
	case r.Last > h.home.State.LastSeq:
		return true, nil
	case r.Last < h.home.State.FirstSeq:
		return false, nil
	}
	return h.lostInGap(ctx, r, next)
}

// lostInGap decides for a sequence that the stream counts but does not have.
// That is how a removed message looks, and also a lost one if the server's
// index reached the disk before it did. next is the stream's first message after the gap.
func (h *history) lostInGap(ctx context.Context, r dynamic.Receipt, next entry) (bool, error) {
	if h.home.Config.Replicas > 1 {
		return false, nil // replicas forget the sequences along with the messages
	}
	// Purges and limits take a queue's oldest messages first.
	before, err := h.lastOwn(ctx, entry{sequence: r.Last})
	if errors.Is(err, errCrowded) {
		return false, nil
	}
	if err != nil || !before.exists() {
		return false, err
	}
	// Nothing is lost without a restart, so this was deleted by hand.
	life := h.link.life
	if next.exists() {
		life = next.batch[:min(lifeLength, len(next.batch))]
	}
	return h.home.clustered() || before.batch[:lifeLength] != life, nil
}
