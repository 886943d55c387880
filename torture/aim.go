package main

import (
	"time"

	"github.com/chute/chute/wait"
)

const (
	glance     = 3 * time.Millisecond
	longestAim = 3 * time.Second
)

// busy is the bytes that a line must pass in one glance, which is more than idle polling does.
func (l *line) busy() int {
	if l.isToDatabase() {
		return 2 << 10
	}
	return 32 << 10
}

// traffic says which lines a fault waits for.
type traffic func(*line) bool

func toNATS(l *line) bool     { return !l.isToDatabase() }
func toDatabase(l *line) bool { return l.isToDatabase() }

func (s *strike) anyTraffic() traffic {
	if s.IntN(2) == 0 {
		return toDatabase
	}
	return toNATS
}

func (s *strike) lines(wanted traffic) (lines []*line) {
	for _, d := range s.crew {
		for _, l := range d.lines {
			if wanted(l) {
				lines = append(lines, l)
			}
		}
	}
	s.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return lines
}

// catch holds a line's data back from the middle of a large write. If none comes, it holds any line's.
func (s *strike) catch(wanted traffic) (caught *line, release func()) {
	lines := s.lines(wanted)
	first, releases := make(chan *line, len(lines)), map[*line]func(){}
	for _, l := range lines {
		releases[l] = l.HoldInside(l.busy()/4, func() { first <- l })
	}
	select {
	case caught = <-first:
		s.tally.midTransfer = 1
	case <-time.After(longestAim):
	case <-s.ctx.Done():
	}
	for l, release := range releases {
		if l != caught {
			release()
		}
	}
	if caught == nil {
		caught = s.aim(wanted)
		return caught, caught.Hold()
	}
	return caught, releases[caught]
}

// aim returns a line the moment that it is busy, or after a while the last that was in use.
func (s *strike) aim(wanted traffic) *line {
	lines := s.lines(wanted)
	before, used := make([]int64, len(lines)), lines[0]
	for giveUp := time.Now().Add(longestAim); time.Now().Before(giveUp) && s.ctx.Err() == nil; {
		for i, l := range lines {
			before[i] = l.Passed()
		}
		time.Sleep(glance)
		for i, l := range lines {
			passed := l.Passed() - before[i]
			if passed >= int64(l.busy()) {
				s.tally.midTransfer = 1
				return l
			}
			if passed > 0 {
				used = l
			}
		}
	}
	return used
}

// seize aims at a daemon that no other fault has, and locks it.
func (s *strike) seize() (*daemon, error) {
	for {
		d := s.aim(s.anyTraffic()).daemon
		if d.TryLock() {
			if err := d.revive(); err != nil {
				d.Unlock()
				return nil, err
			}
			return d, nil
		}
		s.tally.midTransfer = 0
		if err := wait.For(s.ctx, poll); err != nil {
			return nil, err
		}
	}
}
