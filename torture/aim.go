package main

import (
	"time"

	"github.com/chute/chute/internal/testkit/rig"
)

const (
	// A line is busy if it passes this much in one glance, which is more than idle polling does.
	busyToNATS, busyToDatabase = 32 << 10, 2 << 10
	glance                     = 3 * time.Millisecond
)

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

// aim returns a line the moment that it is busy, or after a while the last that was in use.
func (s *strike) aim(wanted traffic) *line {
	var lines []*line
	for _, d := range s.crew {
		for _, l := range d.lines {
			if wanted(l) {
				lines = append(lines, l)
			}
		}
	}
	s.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	before, used := make([]int64, len(lines)), lines[0]
	for giveUp := time.Now().Add(max(3*time.Second, s.length/60)); time.Now().Before(giveUp) && s.ctx.Err() == nil; {
		for i, l := range lines {
			before[i] = l.Passed()
		}
		time.Sleep(glance)
		for i, l := range lines {
			passed := l.Passed() - before[i]
			if passed >= busyToNATS || passed >= busyToDatabase && l.isToDatabase() {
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
		if err := rig.Sleep(s.ctx, poll); err != nil {
			return nil, err
		}
	}
}
