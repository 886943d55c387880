package local

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/chute/chute/folder"
)

// maxChanges bounds a watcher's memory. Past it, a listing is as cheap.
const maxChanges = 100_000

type watcher struct {
	link  string // the folder as it was named
	root  string // without links, as the system has one watch for a directory however it is named
	wake  chan struct{}
	added map[string]bool

	mu      sync.Mutex
	changed map[string]struct{}
	lost    bool
}

// Watch implements folder.Notifier.
func (f *Folder) Watch() (folder.Watcher, error) {
	if err := events.join(); err != nil {
		return nil, err
	}
	return &watcher{link: f.dir, wake: make(chan struct{}, 1), added: map[string]bool{}, changed: map[string]struct{}{}}, nil
}

func (w *watcher) Add(dir string) error {
	if dir == "." || w.root == "" {
		root, err := filepath.EvalSymlinks(w.link)
		if err != nil {
			return err
		}
		if w.root = cmp.Or(w.root, root); root != w.root {
			w.note("", true)
		}
	}
	full := filepath.Join(w.root, dir)
	w.added[full] = true
	return events.add(w, full)
}

// note records a change, or that some were missed.
func (w *watcher) note(name string, lost bool) {
	w.mu.Lock()
	if w.lost = w.lost || lost || len(w.changed) >= maxChanges; !w.lost {
		w.changed[name] = struct{}{}
	}
	w.mu.Unlock()
	select {
	case w.wake <- struct{}{}:
	default:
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

func (w *watcher) Close() error { return events.leave(w) }
