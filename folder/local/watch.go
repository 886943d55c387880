package local

import (
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fsnotify/fsnotify"

	"github.com/chute/chute/folder"
)

// maxChanges bounds a watcher's memory. Past it, a listing is as cheap.
const maxChanges = 100_000

type watcher struct {
	root   string
	events *fsnotify.Watcher
	wake   chan struct{}
	done   chan struct{}

	mu      sync.Mutex
	dirs    map[string]bool
	changed map[string]struct{}
	lost    bool
}

// Watch implements folder.Notifier.
func (f *Folder) Watch() (folder.Watcher, error) {
	events, err := fsnotify.NewBufferedWatcher(256)
	if err != nil {
		return nil, err
	}
	w := &watcher{
		root: f.dir, events: events, wake: make(chan struct{}, 1), done: make(chan struct{}),
		dirs: map[string]bool{}, changed: map[string]struct{}{},
	}
	go w.gather()
	return w, nil
}

func (w *watcher) Add(dir string) error {
	full := filepath.Join(w.root, dir)
	w.mu.Lock()
	w.dirs[full] = true
	w.mu.Unlock()
	return w.events.Add(full)
}

// gather keeps the system's queue short while the trigger is busy.
func (w *watcher) gather() {
	defer close(w.done)
	for open := true; open; {
		var event fsnotify.Event
		var err error
		select {
		case event, open = <-w.events.Events:
		case err, open = <-w.events.Errors:
		}
		w.mu.Lock()
		// The watches below a folder that has moved would report under its old name.
		moved := event.Has(fsnotify.Remove|fsnotify.Rename) && w.dirs[event.Name]
		if w.lost = w.lost || !open || err != nil || moved || len(w.changed) >= maxChanges; !w.lost {
			w.changed[event.Name] = struct{}{}
		}
		w.mu.Unlock()
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}

func (w *watcher) Wake() <-chan struct{} { return w.wake }

func (w *watcher) Changes() (paths []string, lost bool) {
	w.mu.Lock()
	names, lost := slices.Collect(maps.Keys(w.changed)), w.lost
	w.changed = map[string]struct{}{}
	w.mu.Unlock()
	for _, name := range names {
		if below, err := filepath.Rel(w.root, name); err == nil {
			paths = append(paths, filepath.ToSlash(below))
		}
	}
	return paths, lost
}

func (w *watcher) Close() error {
	err := w.events.Close()
	<-w.done
	return err
}
