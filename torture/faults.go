package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	pastALease = lease + 3*time.Second
	fullStream = "stream" // comes when the stream is full, not at a planned time
)

// kind is one sort of fault. To add one, add it to kinds.
type kind struct {
	name, title string
	share       int // of a thousand
	longest     time.Duration
	strike      func(*strike) error
}

var kinds = []kind{
	{"kill", "Daemon killed and restarted", 70, time.Second, kill(0)},
	{"long-kill", "Daemon killed for longer than a lease", 4, pastALease + 4*time.Second, absence(kill(pastALease))},
	{"stop", "Daemon stopped and restarted", 15, time.Second, stop},
	{"freeze", "Daemon frozen briefly", 110, 2 * time.Second, freeze(0)},
	{"long-freeze", "Daemon frozen for longer than a lease", 12, pastALease + 4*time.Second, absence(freeze(pastALease))},
	{"partition", "Daemon cut off for longer than a lease, its data arriving after", 5, pastALease + 4*time.Second, absence(partition)},
	{"leader", "Stream's leader killed", 16, 2 * time.Second, killServer(mainStream, false)},
	{"replica-tail", "Stream's leader killed, and its store's tail cut off", 12, 2 * time.Second, killServer(mainStream, true)},
	{"solo-tail", "Lone stream's server killed, and its store's tail cut off", 12, 2 * time.Second, killServer(soloStream, true)},
	{"postgres", "PostgreSQL crashed or restarted", 30, 2 * time.Second, restartPostgres},
	{"cut", "Connections cut", 179, time.Second, cut},
	{"lost-replies", "Connections cut, with the last replies lost", 120, 200 * time.Millisecond, loseReplies},
	{"late-data", "Connections cut, with their last data arriving late", 215, 3 * time.Second, sendLate},
	{"delay", "Connections delayed", 130, 500 * time.Millisecond, delay},
	{"disk", "Disk full", 35, 3 * time.Second, fillDisk},
	{fullStream, "Stream full", 35, 2 * time.Second, fillStream},
}

// chooseKinds takes names with commas between. None means all.
func chooseKinds(only string) (chosen []kind, err error) {
	if only == "" {
		return kinds, nil
	}
	var names []string
	for _, k := range kinds {
		names = append(names, k.name)
	}
	for name := range strings.SplitSeq(only, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no fault %q; choose from %s", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, kinds[i])
	}
	return chosen, nil
}

// absence keeps the long faults apart, so that some daemon is there to take the work over.
func absence(fault func(*strike) error) func(*strike) error {
	return func(s *strike) error {
		s.onLease.Lock()
		defer s.onLease.Unlock()
		return fault(s)
	}
}

func onDaemon(do func(*strike, *daemon) error) func(*strike) error {
	return func(s *strike) error {
		d, err := s.seize()
		if err != nil {
			return err
		}
		defer d.Unlock()
		return do(s, d)
	}
}

// kill lets some of what the daemon had sent arrive after its successor has started.
func kill(least time.Duration) func(*strike) error {
	return onDaemon(func(s *strike, d *daemon) error {
		if s.IntN(3) == 0 {
			for _, l := range d.lines {
				defer l.Hold()()
			}
			defer s.pause(0, 2*time.Second)
			s.pause(0, 20*time.Millisecond)
		}
		d.process.Kill()
		s.landed(d.name)
		s.last(least)
		return d.start()
	})
}

var stop = onDaemon(func(s *strike, d *daemon) error {
	s.landed(d.name)
	// One that is still starting dies of the signal, or says that it was interrupted.
	if err := d.process.Stop(patience); err != nil {
		s.journal.Print(err)
	}
	s.last(0)
	return d.start()
})

func freeze(least time.Duration) func(*strike) error {
	return onDaemon(func(s *strike, d *daemon) error {
		if d.process.Freeze() != nil {
			return nil //nolint:nilerr // it has just ended, which its supervisor will judge
		}
		s.landed(d.name)
		s.last(least)
		_ = d.process.Thaw() // likewise
		return nil
	})
}

// partition leaves the daemon running, and none of its connections closed.
var partition = onDaemon(func(s *strike, d *daemon) error {
	for _, l := range d.lines {
		defer l.Stall()()
	}
	s.landed(d.name)
	s.last(pastALease)
	return nil
})

func killServer(stream string, withTail bool) func(*strike) error {
	return func(s *strike) (err error) {
		s.onNATS.Lock()
		defer s.onNATS.Unlock()
		led, err := s.stream(s.ctx, stream)
		if err != nil {
			return err
		}
		server := s.nats.Named(led.CachedInfo().Cluster.Leader)
		s.aim(toNATS)
		if !server.Kill() {
			return server.Explain(errors.New("ended by itself"))
		}
		s.landed(server.Name)
		if withTail {
			err = cutTail(server, stream, s.Rand)
		}
		s.last(0)
		if err := errors.Join(err, server.Start()); err != nil {
			return err
		}
		return awaitHealth(s.ctx, server)
	}
}

func restartPostgres(s *strike) error {
	s.onPostgres.Lock()
	defer s.onPostgres.Unlock()
	crash := s.IntN(3) > 0
	s.aim(toDatabase)
	s.landed(fmt.Sprint("crash: ", crash))
	return s.postgres.Restart(crash)
}

func cut(s *strike) error {
	l := s.aim(s.anyTraffic())
	l.SetDown(true)
	defer l.SetDown(false)
	if s.landed(l); s.IntN(3) == 0 {
		s.last(0)
	}
	return nil
}

// loseReplies hides from the daemon whether its last requests were carried out.
func loseReplies(s *strike) error {
	l := s.aim(s.anyTraffic())
	defer l.Replies.Hold()()
	s.landed(l)
	s.last(0)
	l.cut()
	return nil
}

// sendLate is what sealing is for: the rest of a batch reaches the server after its writer has resumed.
func sendLate(s *strike) error {
	wanted := traffic(toNATS)
	if s.IntN(4) == 0 {
		wanted = toDatabase
	}
	l, release := s.catch(wanted)
	defer release()
	s.pause(10*time.Millisecond, 50*time.Millisecond)
	l.cut()
	s.landed(l)
	s.last(poll)
	return nil
}

// delay makes a line stutter, now one way and now the other.
func delay(s *strike) error {
	l := s.aim(s.anyTraffic())
	for i := range 1 + s.IntN(6) {
		hold := l.Hold
		if s.IntN(2) == 0 {
			hold = l.Replies.Hold
		}
		release := hold()
		if i == 0 {
			s.landed(l)
		}
		s.pause(0, s.kind.longest)
		release()
		s.pause(0, 20*time.Millisecond)
	}
	return nil
}

func fillDisk(s *strike) error {
	s.onDisk.Lock()
	defer s.onDisk.Unlock()
	s.aim(s.anyTraffic())
	left := max(0, s.Int64N(2*usualReserve)-usualReserve) // half the time, nothing at all
	empty, err := s.disk.fill(left)
	if err != nil {
		return err
	}
	s.landed(fmt.Sprint(left, " bytes left"))
	s.last(poll)
	return empty()
}
