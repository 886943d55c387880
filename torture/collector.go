package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// collector is the next system: it takes each file from the folder destination
// as soon as it appears, so chute can't go by what is there.
type collector struct {
	from, to string
	names    []string // in the order of appearing; read it once stopped
	watcher  *fsnotify.Watcher
	running  sync.WaitGroup
}

func startCollector(from, to string, troubles *troubles) (c *collector, err error) {
	c = &collector{from: from, to: to}
	if err := errors.Join(os.Mkdir(from, 0o700), os.Mkdir(to, 0o700)); err != nil {
		return nil, err
	}
	if c.watcher, err = fsnotify.NewWatcher(); err != nil {
		return nil, err
	}
	c.running.Go(func() {
		for err := range c.watcher.Errors {
			troubles.add(fmt.Errorf("watching the folder: %w", err))
		}
	})
	c.running.Go(func() {
		for event := range c.watcher.Events {
			if name := filepath.Base(event.Name); event.Has(fsnotify.Create) && !strings.HasPrefix(name, ".") {
				troubles.add(os.Rename(event.Name, c.path(len(c.names))))
				c.names = append(c.names, name)
			}
		}
	})
	return c, c.watcher.Add(from)
}

// path is where the ith file is kept.
func (c *collector) path(i int) string { return filepath.Join(c.to, fmt.Sprint(i)) }

func (c *collector) stop() {
	c.watcher.Close()
	c.running.Wait()
}
