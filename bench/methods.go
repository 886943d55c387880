package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"
)

const (
	// poll is slow, since it costs the contestant CPU time and adds nothing to precision.
	poll = 50 * time.Millisecond
	// pause is the least time between paced files. As much again is random, so
	// that they don't fall into step with a contestant that polls.
	pause = 8 * time.Millisecond
)

// setup prepares a contestant in a trial's folder, to publish to the server at url if there is one.
type setup func(ctx context.Context, t *trial, url string) (command, error)

// converting times a program that writes t.output, from its start to its end.
func converting(prepare setup) method {
	return func(ctx context.Context, t *trial) (measurement, error) {
		u, err := t.runOnInput(ctx, prepare, "")
		if err != nil {
			return measurement{}, err
		}
		c := newChecker(t.records())
		if err := c.addFile(t.output()); err != nil {
			return measurement{}, err
		}
		return measurement{usage: u, disordered: c.disordered}, c.verdict(t.mustBeInOrder)
	}
}

// publishing times a program that reads the staged files and ends, from its first message to its last. A daemon
// is ready before its clock starts, so this must not pay for its own start either.
func publishing(prepare setup) method {
	return func(ctx context.Context, t *trial) (measurement, error) {
		s, err := t.startStream(ctx)
		if err != nil {
			return measurement{}, err
		}
		u, err := t.runOnInput(ctx, prepare, s.url)
		if err != nil {
			return measurement{}, err
		}
		if err := s.check(ctx); err != nil {
			return measurement{}, err
		}
		return t.conclude(ctx, s, u, slices.MinFunc(s.arrivals, time.Time.Compare))
	}
}

func (t *trial) runOnInput(ctx context.Context, prepare setup, url string) (usage, error) {
	if err := t.stage(); err != nil {
		return usage{}, err
	}
	c, err := prepare(ctx, t, url)
	if err != nil {
		return usage{}, err
	}
	return t.run(ctx, c)
}

// watching times a daemon that is ready, from the first rename into its inbox to its last message.
func watching(prepare setup) method {
	return func(ctx context.Context, t *trial) (m measurement, err error) {
		w, err := t.startWatcher(ctx, prepare)
		if err != nil {
			return m, err
		}
		renamed, err := w.feed(ctx)
		if err != nil {
			return m, err
		}
		if err := w.awaitRecords(ctx); err != nil {
			return m, err
		}
		u, err := w.daemon.stop()
		if err != nil {
			return m, err
		}
		if m, err = t.conclude(ctx, w.stream, u, renamed[0]); err != nil {
			return m, err
		}
		for i, arrival := range w.stream.arrivals {
			m.delays = append(m.delays, arrival.Sub(renamed[i]))
		}
		return m, nil
	}
}

// watcher is a daemon between an inbox and a stream.
type watcher struct {
	*trial
	daemon *process
	stream *stream
}

func (t *trial) startWatcher(ctx context.Context, prepare setup) (w watcher, err error) {
	w.trial = t
	if err := t.stage(); err != nil {
		return w, err
	}
	if w.stream, err = t.startStream(ctx); err != nil {
		return w, err
	}
	c, err := prepare(ctx, t, w.stream.url)
	if err != nil {
		return w, err
	}
	if w.daemon, err = t.start(c); err != nil {
		return w, err
	}
	return w, w.warmUp(ctx)
}

// warmUp proves that the daemon is ready, by a file of one row that gets through.
// It may take several, as some daemons never see what came before they were ready.
func (w watcher) warmUp(ctx context.Context) error {
	for attempt, patience := 1, 250*time.Millisecond; ; attempt, patience = attempt+1, 2*patience {
		name, n := fmt.Sprintf("a-warm-up-%02d.csv", attempt), w.records()+attempt
		if _, err := asCSV(cardAt).save(filepath.Join(w.staging(), name), n, 1); err != nil {
			return err
		}
		if err := w.renameIn(name); err != nil {
			return err
		}
		through, giveUp := false, time.Now().Add(patience)
		err := w.daemon.Until(ctx, poll, func() (_ bool, err error) {
			through, err = w.stream.skipThrough(ctx, cardAt(n).id)
			return through || time.Now().After(giveUp), err
		})
		if err != nil || through {
			return err
		}
	}
}

// feed renames the files in, and returns the time just before each.
func (w watcher) feed(ctx context.Context) ([]time.Time, error) {
	renamed := make([]time.Time, w.files)
	for i := range renamed {
		name := fileName(i)
		renamed[i] = time.Now()
		if err := w.renameIn(name); err != nil {
			return nil, err
		}
		if w.paced {
			time.Sleep(pause + rand.N(pause))
			if err := w.awaitMessages(ctx, (i+1)*w.messagesPerFile(), pause); err != nil {
				return nil, err
			}
		}
	}
	return renamed, nil
}

func (w watcher) awaitMessages(ctx context.Context, count int, every time.Duration) error {
	return w.daemon.Until(ctx, every, func() (bool, error) {
		length, err := w.stream.length(ctx)
		return length >= count, err
	})
}

// awaitRecords checks the stream only when it has enough messages and stands
// still, since a daemon that sends part-full ones may have more to do.
func (w watcher) awaitRecords(ctx context.Context) error {
	before := -1
	return w.daemon.Until(ctx, poll, func() (bool, error) {
		length, err := w.stream.length(ctx)
		still := length == before
		if before = length; err != nil || !still || length < w.messages() {
			return false, err
		}
		err = w.stream.check(ctx)
		return w.stream.checker.complete(), err
	})
}
