package queue

import (
	"context"
	"errors"
	"fmt"

	"github.com/chute/chute/dynamic"
)

// survey asks the stream how much it has of each parcel, and where the queue ends.
func (q *Queue) survey(ctx context.Context, l *link, home *snapshot, parcels []parcel) error {
	s := surveyor{
		history: history{link: l, home: home, subject: q.subject},
		parcels: parcels,
		listed:  make(map[string]bool, len(parcels)),
		audit:   q.suspect || home.State.NumDeleted > 0,
	}
	for _, p := range parcels {
		s.listed[p.ID] = true
	}
	if floor := parcels[0].Floor; floor.Store == home.store {
		s.after = floor.Sequence
	}
	if n := len(q.receipts); n > 0 && q.receipts[n-1].Store == home.store {
		latest := q.receipts[n-1]
		s.after = max(s.after, latest.Last)
		// In a cluster, the stream's server can restart while our connection lasts.
		if lost, err := s.lost(ctx, latest); err != nil {
			return err
		} else if lost {
			q.receipts = nil
			l.cut()
			return ErrUnverified
		}
	}
	last, err := s.last(ctx)
	if err != nil {
		return err
	}
	if s.latest, err = s.lastOwn(ctx, last); err == nil {
		err = s.place(ctx)
	}
	if errors.Is(err, errCrowded) {
		if err = nil; !parcels[0].unsent {
			return doubt(&parcels[0], "%v", errCrowded)
		}
	}
	if err != nil {
		return err
	}
	q.end, q.suspect = &position{home: home, after: last.sequence}, false
	if s.latest.batch != q.mute {
		q.end.unsealed = s.latest.batch
	}
	if len(unfinished(parcels)) == 0 && s.latest.delivery != parcels[len(parcels)-1].ID {
		q.end = nil // the queue goes on, with what the next call will bring
	}
	return nil
}

// surveyor holds the facts of one survey.
type surveyor struct {
	history
	parcels []parcel
	listed  map[string]bool
	after   uint64 // no parcel was begun up to this sequence
	latest  entry  // chute's last message on the queue
	audit   bool   // holes are possible, so every header must be read
}

func doubt(p *parcel, format string, args ...any) error {
	return &dynamic.DoubtError{ID: p.ID, Reason: "chute can't tell how much of this delivery was sent: " + fmt.Sprintf(format, args...)}
}

// place sets what is stored of each parcel, up to the first that is in doubt.
func (s *surveyor) place(ctx context.Context) error {
	stretches, err := s.findStretches(ctx)
	if err != nil {
		return err
	}
	if len(stretches) == 0 {
		if err := s.proveUnsent(ctx, &s.parcels[0]); err != nil {
			return err
		}
	}
	for i := range s.parcels {
		p := &s.parcels[i]
		if len(stretches) == 0 {
			// Deliveries go in order, so none after the last one found was begun.
			p.stored, p.unsent = 0, true
			continue
		}
		if p.unsent = false; stretches[0].first.delivery != p.ID {
			if err := s.proveTrimmed(ctx, p, stretches[0].first); err != nil {
				return err
			}
			p.stored = p.Count
			continue
		}
		if err := s.accept(ctx, p, stretches[0]); err != nil {
			return err
		}
		stretches = stretches[1:]
	}
	return nil
}

// findStretches returns what the queue has of the parcels.
func (s *surveyor) findStretches(ctx context.Context) (found []stretch, err error) {
	wanted := func(e entry) bool { return s.listed[e.delivery] }
	anchor := s.latest
	if !wanted(anchor) {
		// It is mostly an older delivery, but may be a later one that we were not told of.
		err := s.walk(ctx, s.after+1, s.latest.sequence, func(one stretch) bool {
			anchor = one.first
			return !wanted(anchor)
		})
		if err != nil || !wanted(anchor) {
			return nil, err
		}
	}
	// The floor is no help here: a server that lost its tail uses sequences again.
	start, err := s.earliest(ctx, anchor, wanted)
	if err != nil {
		return nil, err
	}
	err = s.walk(ctx, start.sequence, s.latest.sequence, func(one stretch) bool {
		if wanted(one.first) {
			found = append(found, one)
		}
		return one.first.delivery != s.parcels[len(s.parcels)-1].ID
	})
	if err == nil && len(found) == 0 {
		err = errors.New("messages were removed from the queue while chute was reading it")
	}
	return found, err
}

// proveUnsent shows that a parcel that the queue has nothing of was never in it.
func (s *surveyor) proveUnsent(ctx context.Context, p *parcel) error {
	switch {
	case p.unsent:
		return nil
	case p.Floor.Store != s.home.store:
		return doubt(p, "the stream %s is not the one that it was first meant for, which was deleted or replaced", s.home.stream.name)
	case s.latest.exists():
		return nil // purges and limits take the oldest first, so they would have taken this one too
	}
	// What was removed since the snapshot counts too.
	now, err := s.home.stream.read(ctx, s.link)
	if err != nil {
		return err
	}
	since := history{link: s.link, home: now}
	if kept, err := since.keepsAllAfter(ctx, p.Floor.Sequence); err != nil || kept && now.store == s.home.store {
		return err
	}
	return doubt(p, "the queue is empty, and messages were purged or dropped from the stream %s since it could have begun", s.home.stream.name)
}

// proveTrimmed shows that p's messages before next were sent, and have gone
// the way of all old messages. A message is only ever stored after those before it.
func (s *surveyor) proveTrimmed(ctx context.Context, p *parcel, next entry) error {
	older, err := s.next(ctx, 1, next.sequence-1)
	if err != nil {
		return err
	}
	if older.exists() || s.home.State.FirstSeq <= 1 && s.home.State.NumDeleted == 0 {
		return doubt(p, "the stream %s lacks its messages before sequence %d", s.home.stream.name, next.sequence)
	}
	return nil
}

// accept takes a stretch as all that was sent of p, if it is sound.
func (s *surveyor) accept(ctx context.Context, p *parcel, found stretch) (err error) {
	first, last, name := found.first, found.last, s.home.stream.name
	if last.count != p.Count {
		return doubt(p, "it has %d messages, but those in the stream %s say %d", p.Count, name, last.count)
	}
	if last.n < p.Count && last.sequence != s.latest.sequence {
		return doubt(p, "the stream %s has it up to message %d of %d, and then another delivery", name, last.n, p.Count)
	}
	if first.n > 1 {
		if err := s.proveTrimmed(ctx, p, first); err != nil {
			return err
		}
	}
	sound := last.sequence-first.sequence >= uint64(last.n-first.n)
	if sound && s.audit {
		if sound, err = s.unbroken(ctx, found); err != nil {
			return err
		}
	}
	if !sound {
		return doubt(p, "some of its messages are missing from the stream %s, between sequences %d and %d", name, first.sequence, last.sequence)
	}
	p.stored = last.n
	p.locate(found)
	return nil
}
