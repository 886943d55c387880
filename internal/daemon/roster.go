package daemon

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/chute/chute/internal/ledger"
)

// The kinds of duty. Each is spread evenly by itself.
const (
	flowDuty    = "flow"
	triggerDuty = "trigger"
	choreDuty   = "chore"
)

// duty is standing work. It is done until ctx ends, with writes that its lease fences.
type duty struct {
	ledger.Duty
	do func(ctx context.Context, book *ledger.Ledger)
}

// post is a duty that this daemon has the lease for.
type post struct {
	kind    string
	cancel  context.CancelFunc
	stopped chan struct{}
}

// roster does those of a shift's duties that fall to this daemon. One goroutine uses it at a time.
type roster struct {
	*membership
	duties map[string]duty
	posts  map[string]*post
}

// own lists the duties that fall to this daemon.
func (r *roster) own() []string {
	names := slices.Sorted(maps.Keys(r.duties))
	if r.id == "" {
		return names
	}
	holders := assign(*r.members.Load())
	return slices.DeleteFunc(names, func(name string) bool { return holders[name] != r.id })
}

// keep follows the members until ctx ends. A duty that falls to this daemon may be some time in coming free.
func (r *roster) keep(ctx, work context.Context) {
	for own := r.own(); r.settle(ctx, work, own) == nil; {
		var again <-chan time.Time
		if len(r.posts) < len(own) {
			again = time.After(ledgerPoll)
		}
		select {
		case <-ctx.Done():
			return
		case <-again:
		case <-r.changed:
			own = r.own()
		}
	}
}

// settle hands over the duties that are not among own, which is sorted, and
// begins those that are free. They go on until work ends. It fails only when ctx does.
func (r *roster) settle(ctx, work context.Context, own []string) error {
	isOthers := func(name string) bool {
		_, isOwn := slices.BinarySearch(own, name)
		return !isOwn
	}
	r.relieve(func(name string, _ *post) bool { return isOthers(name) })
	var handed []string
	for name := range r.dutyLeases {
		if isOthers(name) {
			handed = append(handed, name)
		}
	}
	if err := r.yield(ctx, handed); err != nil {
		return err
	}
	maps.DeleteFunc(r.dutyLeases, func(name string, _ bool) bool { return isOthers(name) })
	wanted := slices.DeleteFunc(slices.Clone(own), func(name string) bool { return r.posts[name] != nil })
	for _, name := range wanted {
		r.dutyLeases[name] = true // even if the answer is lost
	}
	return r.outages.retry(ctx, readingLedger, func() error {
		books, err := r.acquire(ctx, wanted)
		for name, book := range books {
			r.begin(work, r.duties[name], book)
		}
		return err
	})
}

func (r *roster) begin(ctx context.Context, d duty, book *ledger.Ledger) {
	p := &post{kind: d.Kind, stopped: make(chan struct{})}
	ctx, p.cancel = context.WithCancel(ctx)
	r.posts[d.Name] = p
	go func() {
		defer close(p.stopped)
		d.do(ctx, book)
	}()
}

// relieve stops the chosen duties.
func (r *roster) relieve(chosen func(name string, p *post) bool) {
	var stopping []*post
	for name, p := range r.posts {
		if chosen(name, p) {
			p.cancel()
			stopping = append(stopping, p)
			delete(r.posts, name)
		}
	}
	for _, p := range stopping {
		<-p.stopped
	}
}
