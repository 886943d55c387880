package queue

import (
	"context"
	"strings"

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
	home, err := q.client.stream(name).read(ctx, l)
	if err != nil || home.store != r.Store {
		return false, err
	}
	h := history{link: l, home: home, subject: q.subject}
	lost, err := h.lost(ctx, r)
	if lost {
		q.end, q.receipts = nil, nil
	}
	return lost, err
}

func (h *history) lost(ctx context.Context, r dynamic.Receipt) (bool, error) {
	if r.Last == 0 || r.Last < h.home.State.FirstSeq {
		return false, nil
	}
	next, err := h.nextOn(ctx, ">", r.Last)
	switch {
	case err != nil:
		return false, err
	case next.sequence == r.Last:
		// A server that lost its tail gives the same sequences to other messages.
		return next.delivery != r.ID || next.n != r.Count, nil
	case r.Last > h.home.State.LastSeq:
		return true, nil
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
	if err != nil || !before.exists() {
		return false, err
	}
	// Nothing is lost without a restart, so this was deleted by hand.
	life := h.link.life
	if next.exists() {
		life = next.batch[:min(lifeLength, len(next.batch))]
	}
	clustered := h.home.Cluster != nil && h.home.Cluster.Name != ""
	return clustered || before.batch[:lifeLength] != life, nil
}
