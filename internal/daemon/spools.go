package daemon

import (
	"maps"
	"math"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/spool"
)

// While a queue is out of reach, prepared messages pile up. Past these limits
// they are dropped, and prepared again from the archive when their turn comes.
const (
	maxWaitingMemory = 16 << 20
	maxWaitingFiles  = 32
)

// spools keeps the messages of pending deliveries, as far as there is room.
type spools struct {
	dir      string
	newSpool func() *spool.Spool
	remaking singleflight.Group

	mu            sync.Mutex
	parts         map[string]*packed   // by delivery id
	placed        map[string]placement // deliveries that this process placed, by id
	memory, files int
}

func (s *spools) init(dir string, newSpool func() *spool.Spool) {
	s.dir, s.newSpool, s.parts, s.placed = dir, newSpool, map[string]*packed{}, map[string]placement{}
}

type placement struct {
	lane    ledger.Lane
	untried bool // nobody has begun to send it
}

// output is the spool of one pass over a file.
type output struct {
	spool      *spool.Spool
	maxPayload func() (int, error) // asked only for a queue, so that nothing else waits for NATS
	packed     map[*flow.Delivery]*packed

	users   int // its maker, and each offered part
	counted bool
}

// packed is one delivery's messages.
type packed struct {
	packer *flow.Packer // nil unless it is for a queue
	part   *spool.Part
	output *output
	lane   ledger.Lane
	id     string // empty unless it is to be sent
	hash   string
}

func (s *spools) newOutput(maxPayload func() (int, error)) *output {
	return &output{spool: s.newSpool(), maxPayload: maxPayload, packed: map[*flow.Delivery]*packed{}, users: 1}
}

func (o *output) open(delivery *flow.Delivery) (flow.Sink, error) {
	p := &packed{part: o.spool.NewPart(), output: o, lane: ledger.Lane{Queue: delivery.Queue.Subject, Destination: delivery.Context.Destination}}
	if o.packed[delivery] = p; delivery.FileName != "" {
		return flow.NewPieces(delivery, p.part.Add), nil
	}
	if delivery.TablePin() != "" {
		return flow.NewPacker(delivery, math.MaxInt, p.part.Add), nil
	}
	limit, err := o.maxPayload()
	p.packer = flow.NewPacker(delivery, limit, p.part.Add)
	return p.packer, err
}

// offer makes an output's parts available to writers, and returns their ids.
// New parts are dropped if there is no room; remade ones are wanted now.
func (s *spools) offer(o *output, isNew bool) (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	keep := !isNew || !s.full()
	for _, p := range o.packed {
		if p.id == "" || s.parts[p.id] != nil {
			continue
		}
		if ids = append(ids, p.id); isNew {
			s.placed[p.id] = placement{p.lane, true}
		}
		if keep {
			s.parts[p.id] = p
			o.users++
		}
	}
	o.counted, o.packed = true, nil
	s.count(o, 1)
	return ids
}

func (s *spools) full() bool { return s.memory > maxWaitingMemory || s.files > maxWaitingFiles }

func (s *spools) count(o *output, sign int) {
	s.memory += sign * o.spool.Memory()
	if o.spool.Spilled() {
		s.files += sign
	}
}

// release ends the maker's use of an output.
func (s *spools) release(o *output) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unuse(o)
}

func (s *spools) unuse(o *output) {
	if o.users--; o.users > 0 {
		return
	}
	if o.counted {
		s.count(o, -1)
	}
	o.spool.Close()
}

func (s *spools) isUntried(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.placed[id].untried
}

func (s *spools) wasPlacedHere(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ok := s.placed[id]
	return ok
}

// begin returns a delivery's part for sending, or nil if it has to be remade.
func (s *spools) begin(id, hash string) *spool.Part {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A pass that is about to prove stale has offered other messages under this id.
	if p := s.parts[id]; p == nil || p.hash != hash {
		s.drop(id)
		return nil
	}
	if placed, ok := s.placed[id]; ok {
		s.placed[id] = placement{lane: placed.lane}
	}
	return s.parts[id].part
}

// forget drops all that is kept for a delivery.
func (s *spools) forget(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.placed, id)
	s.drop(id)
}

// forgetLane forgets the deliveries that another daemon may now send.
func (s *spools) forgetLane(lane ledger.Lane) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.placed, func(_ string, p placement) bool { return p.lane == lane })
	for id, p := range s.parts {
		if p.lane == lane {
			s.drop(id)
		}
	}
}

// spare drops a part that has been read but not yet confirmed, if its room is needed.
func (s *spools) spare(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.full() {
		s.drop(id)
	}
}

func (s *spools) drop(id string) {
	if p := s.parts[id]; p != nil {
		delete(s.parts, id)
		s.unuse(p.output)
	}
}

// clear forgets every delivery. No preparer or writer may be running.
func (s *spools) clear() {
	for id := range s.parts {
		s.drop(id)
	}
	clear(s.placed)
}
