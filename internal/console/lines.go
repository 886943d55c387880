package console

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
	"github.com/chute/chute/repeater"
	"github.com/chute/chute/schemas/excerpt"
)

const (
	linePatience = 30 * time.Millisecond // then the page goes without, and its next refresh has them
	keptReadings = 16
	// A reading that failed is tried again after this, as the archive may be back.
	failureLife = 10 * time.Second
)

// lineCache reads errors' lines from the archive. A line may be gigabytes into its file, so no page waits for that.
type lineCache struct {
	ctx context.Context

	mu       sync.Mutex
	readings []*reading // oldest first
}

type reading struct {
	key    readingKey
	cancel context.CancelFunc
	done   chan struct{}
	found  map[excerpt.Place]excerpt.Excerpt
	err    error
}

type readingKey struct {
	definitions      *project.Project // they say what is sensitive
	location, schema string
	places           string
}

// fill gives the faults their lines, and reports false if those are still being read.
func (c *lineCache) fill(d desk.Desk, run ledger.Run, faults []fault) bool {
	var places []excerpt.Place
	for _, f := range faults {
		if f.Line > 0 {
			places = append(places, excerpt.PlaceOf(f.Error))
		}
	}
	if len(places) == 0 {
		return true
	}
	r := c.reading(d, run, places)
	select {
	case <-r.done:
	case <-time.After(linePatience):
		return false
	}
	for i, f := range faults {
		if found, ok := r.found[excerpt.PlaceOf(f.Error)]; ok {
			faults[i].Excerpt = &found
		} else if r.err != nil && f.Line > 0 {
			faults[i].Excerpt = &excerpt.Excerpt{Note: "The line is not shown: " + record.Safe(r.err.Error()) + "."}
		}
	}
	return true
}

func (c *lineCache) reading(d desk.Desk, run ledger.Run, places []excerpt.Place) *reading {
	key := readingKey{d.Project, run.Location, run.Schema, fmt.Sprint(places)}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.readings {
		if r.key == key {
			return r
		}
	}
	if len(c.readings) == keptReadings {
		c.readings[0].cancel()
		c.readings = c.readings[1:]
	}
	ctx, cancel := context.WithCancel(c.ctx)
	r := &reading{key: key, cancel: cancel, done: make(chan struct{})}
	c.readings = append(c.readings, r)
	go func() {
		defer close(r.done)
		r.err = repeater.Guarded(func() (err error) {
			r.found, err = d.Excerpts(ctx, run, places)
			return err
		})
		if r.err != nil {
			time.AfterFunc(failureLife, func() { c.forget(r) })
		}
	}()
	return r
}

func (c *lineCache) forget(r *reading) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r.key = readingKey{}
}
