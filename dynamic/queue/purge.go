package queue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/chute/chute/dynamic"
)

// Expiry says which messages of chute's own streams may go once they have been read.
type Expiry struct {
	Before    time.Time                  // they were stored earlier
	Ends      map[string]dynamic.Receipt // each queue's last finished delivery; other subjects are left alone
	Flows     []string                   // whose receipts may go
	Floors    []dynamic.Mark             // of unfinished deliveries
	Preparing time.Time                  // deliveries that have no floor yet were begun since, unless it is zero
}

// Purge is what can go of one subject.
type Purge struct {
	Subject string
	// UnreadBy names who keeps old messages back, if anyone does.
	UnreadBy string

	home  *snapshot
	below uint64 // the first sequence that stays; 0 if all stay
}

// NoReader is Purge.UnreadBy where nobody reads a subject from its first message on.
const NoReader = "any consumer"

// PlanPurges finds the subjects that have old messages, and what can go of each.
func (c *Client) PlanPurges(ctx context.Context, expiry Expiry) (purges []Purge, err error) {
	l, err := c.link(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range []*stream{c.own, c.stream(c.settings.ReceiptStream())} {
		home, err := s.read(ctx, l)
		if err != nil {
			return nil, err
		} else if !home.exists() || home.State.Msgs == 0 || !home.State.FirstTime.Before(expiry.Before) {
			continue
		}
		p := purger{history: history{link: l, home: home}, Expiry: expiry, ofQueues: s == c.own}
		more, err := p.plan(ctx)
		if err != nil {
			return nil, err
		}
		purges = append(purges, more...)
	}
	return purges, nil
}

// purger plans for one stream.
type purger struct {
	history
	Expiry
	ofQueues  bool // and not of receipts
	followers []follower
	due       uint64 // only sequences below this may go
}

// firstSince finds a subject's first message at a time or later.
func (p *purger) firstSince(ctx context.Context, subject string, since time.Time) (rawMessage, error) {
	return p.link.message(ctx, p.home.stream.name, map[string]any{"next_by_subj": subject, "start_time": since})
}

func (p *purger) plan(ctx context.Context) (purges []Purge, err error) {
	// An unfinished delivery to an empty queue is in doubt if anything after its floor has gone, of whichever queue.
	if floored := p.Preparing.Add(-trustFor); !p.Preparing.IsZero() && floored.Before(p.Before) {
		p.Before = floored
	}
	young, err := p.firstSince(ctx, ">", p.Before)
	if err != nil {
		return nil, err
	}
	if p.due = p.home.State.LastSeq + 1; young.Sequence > 0 {
		p.due = min(p.due, young.Sequence)
	}
	for _, floor := range p.Floors {
		if floor.Store == p.home.store {
			p.due = min(p.due, floor.Sequence+1)
		}
	}
	subjects := p.subjects()
	p.followers, err = p.link.followersOf(ctx, p.home.stream.name)
	for i := 0; i < len(subjects) && err == nil; i++ {
		var purge Purge
		if purge, err = p.planSubject(ctx, subjects[i]); purge.below > 0 || purge.UnreadBy != "" {
			purges = append(purges, purge)
		}
	}
	return purges, err
}

func (p *purger) subjects() (subjects []string) {
	if p.ofQueues {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Ends)), func(queue string) bool { return p.Ends[queue].Store != p.home.store })
	}
	for _, flow := range p.Flows {
		subjects = append(subjects, ReceiptSubject(flow))
	}
	return subjects
}

func (p *purger) planSubject(ctx context.Context, subject string) (Purge, error) {
	purge := Purge{Subject: subject, home: p.home}
	first, err := p.firstSince(ctx, subject, time.Unix(0, 0))
	if err != nil || first.Sequence == 0 || first.Sequence >= p.due {
		return purge, err
	}
	below, slowest := p.firstUnread(subject, first)
	if below < p.due {
		unread, err := p.nextOn(ctx, subject, below)
		if err != nil {
			return purge, err
		} else if unread.exists() && unread.sequence < p.due {
			purge.UnreadBy = slowest
		}
	}
	if below = min(below, p.due); below > first.Sequence {
		below, err = p.anchor(ctx, subject, below)
	}
	if below > first.Sequence && err == nil {
		purge.below = below
	}
	return purge, err
}

// firstUnread is the sequence that the slowest follower of a subject has yet to pass, and who that is.
func (p *purger) firstUnread(subject string, first rawMessage) (sequence uint64, slowest string) {
	sequence, confirmed := p.due, false
	for _, r := range p.followers {
		if !r.covers(subject) {
			continue
		}
		confirmed = confirmed || r.confirms && r.firstSequence <= first.Sequence && !r.firstTime.After(first.Time)
		if r.through < sequence {
			sequence, slowest = r.through+1, r.label
		}
	}
	if !confirmed {
		return 0, NoReader
	}
	return sequence, slowest
}

// anchor finds chute's last message below a sequence, which stays. Resuming needs a
// subject's last, and if a power cut takes the newer ones, an older shows that they were not purged.
func (p *purger) anchor(ctx context.Context, subject string, below uint64) (uint64, error) {
	h, end := history{link: p.link, home: p.home, subject: subject}, p.Ends[subject]
	if !p.ofQueues {
		last, err := h.last(ctx)
		return min(below, last.sequence), err
	}
	// If the stream has lost the end that the ledger knows, that is for the queue's writer to settle first.
	if last, err := h.nextOn(ctx, subject, end.Last); err != nil || !last.ends(end) {
		return 0, err
	}
	own, err := h.lastOwn(ctx, entry{sequence: min(below, end.Last+1)})
	if errors.Is(err, errCrowded) {
		return 0, nil
	}
	return own.sequence, err
}

// Purge removes the messages, or with dryRun only counts them.
func (c *Client) Purge(ctx context.Context, purge Purge, dryRun bool) (messages uint64, err error) {
	l, err := c.link(ctx)
	if err != nil || purge.below == 0 {
		return 0, err
	}
	name := purge.home.stream.name
	if dryRun {
		all, allErr := l.count(ctx, name, scanRange{subject: purge.Subject})
		staying, err := l.count(ctx, name, scanRange{subject: purge.Subject, after: purge.below - 1})
		return all - min(all, staying), errors.Join(allErr, err)
	}
	// In a stream that was made again, the sequences are those of other messages.
	if now, err := purge.home.stream.read(ctx, l); err != nil || now.store != purge.home.store {
		return 0, err
	}
	var answer struct{ Purged uint64 }
	if err := l.ask(ctx, "STREAM.PURGE."+name, map[string]any{"filter": purge.Subject, "seq": purge.below}, &answer); err != nil {
		return 0, fmt.Errorf("purging the stream %s: %w", name, err)
	}
	return answer.Purged, nil
}
