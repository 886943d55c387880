package queue

import "context"

// committed is a batch that is stored whole, somewhere above one sequence and up to last.
type committed struct {
	start       item
	count       uint64
	above, last uint64
}

// record moves the queue's end past a batch, and finds the sequences that
// receipts need. The server tells only the last. If the batch fills the span
// that it must be in, or the span from its first message, the rest follow by counting.
func (s *sender) record(ctx context.Context, c committed) error {
	home, items := s.end.home, s.burst.items
	home.newest().reach(c.last)
	h := history{link: s.link, home: home, subject: s.subject}
	first, oneParcel := c.last-c.count+1, c.start.parcel == s.burst.last().parcel
	together := c.count == 1 || first == c.above+1
	if !together && (c.start.n == 1 || !oneParcel) {
		found, err := h.next(ctx, s.end.after+1, c.last)
		if err != nil {
			return err
		}
		if found.delivery == c.start.parcel.ID && found.n == c.start.n {
			together = found.sequence == first
			c.start.parcel.locate(stretch{first: found})
		}
	}
	switch {
	case together:
		c.start.mark(first)
		for i, it := range items {
			it.mark(c.last - uint64(len(items)-1-i))
		}
	case !oneParcel:
		byID := map[string]*parcel{}
		for _, it := range items {
			byID[it.parcel.ID] = it.parcel
		}
		err := h.walk(ctx, s.end.after+1, c.last, func(found stretch) bool {
			if p := byID[found.first.delivery]; p != nil {
				p.locate(found)
			}
			return true
		})
		if err != nil {
			return err
		}
	}
	s.burst.last().mark(c.last)
	for _, it := range items {
		it.parcel.stored = it.n
	}
	s.end.after, s.end.unsealed = c.last, ""
	return nil
}

func (it item) mark(sequence uint64) {
	e := entry{sequence: sequence, n: it.n}
	it.parcel.locate(stretch{e, e})
}

// locate notes the sequences of p's first and last message, if the stretch has them.
func (p *parcel) locate(found stretch) {
	if found.first.n == 1 {
		p.first = found.first.sequence
	}
	if found.last.n == p.Count {
		p.last = found.last.sequence
	}
}
