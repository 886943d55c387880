package mapping

import (
	"context"
	"fmt"

	"github.com/chute/chute/record"
)

// Room is what all the deliveries of one file share for their state.
type Room struct {
	Ctx context.Context
	Dir string // for what does not fit in memory; empty is the system's temporary folder
	// Space, if not nil, is asked before each write there, and may refuse it.
	Space func() error

	kept    int64          // bytes that have to stay in memory
	spare   int            // bytes that could be spilled or forgotten
	holders map[holder]int // who has how many of those
	onDisk  scratch
}

// Close frees what is on disk.
func (r *Room) Close() { r.onDisk.close() }

// keep counts memory that a step needs to the end.
func (p *Progress) keep(bytes int, step string, origin record.Origin) error {
	if p.kept += int64(bytes); p.kept <= int64(p.plan.maxState) {
		return nil
	}
	return (&record.Error{
		Problem: fmt.Sprintf("%s has to remember more than %s", step, p.plan.maxState),
		Remedy:  "use fewer or shorter keys, or raise the mapping's max_state",
		Limit:   true,
	}).At(origin)
}

// mapEntryCost is about what a map spends on an entry, beside its key's bytes.
const mapEntryCost = 56

// holder is a step with memory that it can do without.
type holder interface {
	// giveUp frees it. The one that is being filled may keep its empty buffers.
	giveUp(filling bool) error
}

const maxSpare = 32 << 20

// hold counts such memory. Past the limit every holder gives its own up, or one
// that gets no more rows would leave the others ever less.
func (p *Progress) hold(h holder, bytes int) error {
	if p.holders == nil {
		p.holders = map[holder]int{}
	}
	p.holders[h] += bytes
	if p.spare += bytes; int64(p.spare) <= min(maxSpare, int64(p.plan.maxState)) {
		return nil
	}
	for each := range p.holders {
		if err := each.giveUp(each == h); err != nil {
			return err
		}
	}
	p.spare, p.holders = 0, map[holder]int{h: 0}
	return nil
}

// forget stops counting a holder's memory.
func (r *Room) forget(h holder) {
	r.spare -= r.holders[h]
	delete(r.holders, h)
}
