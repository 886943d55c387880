package local

import (
	"path/filepath"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// events serves the whole process, since Linux gives a user only 128 inotify instances.
var events = hub{byDir: map[string]map[*watcher]bool{}}

// hub shares one of the system's watchers, which it keeps only while it has members.
type hub struct {
	// changing is held during calls to system, which may wait for dispatch, and so for routing.
	changing sync.Mutex
	system   *fsnotify.Watcher
	done     chan struct{}
	members  int

	routing sync.Mutex
	byDir   map[string]map[*watcher]bool
}

func (h *hub) join() error {
	h.changing.Lock()
	defer h.changing.Unlock()
	if h.members == 0 {
		system, err := fsnotify.NewBufferedWatcher(256)
		if err != nil {
			return err
		}
		h.system, h.done = system, make(chan struct{})
		go h.dispatch(system, h.done)
	}
	h.members++
	return nil
}

func (h *hub) add(w *watcher, dir string) error {
	h.changing.Lock()
	defer h.changing.Unlock()
	h.routing.Lock()
	if h.byDir[dir] == nil {
		h.byDir[dir] = map[*watcher]bool{}
	}
	h.byDir[dir][w] = true
	h.routing.Unlock()
	return h.system.Add(dir) // every time, as it may be a new directory of that name
}

func (h *hub) leave(w *watcher) error {
	h.changing.Lock()
	defer h.changing.Unlock()
	for dir := range w.added {
		h.routing.Lock()
		delete(h.byDir[dir], w)
		unused := len(h.byDir[dir]) == 0
		if unused {
			delete(h.byDir, dir)
		}
		if h.routing.Unlock(); unused {
			_ = h.system.Remove(dir) // it may have gone with its directory
		}
	}
	if h.members--; h.members > 0 {
		return nil
	}
	err := h.system.Close()
	<-h.done
	return err
}

// dispatch keeps the system's queue short while the triggers are busy.
func (h *hub) dispatch(system *fsnotify.Watcher, done chan<- struct{}) {
	defer close(done)
	for open := true; open; {
		var event fsnotify.Event
		var err error
		select {
		case event, open = <-system.Events:
		case err, open = <-system.Errors:
		}
		h.route(event, err != nil || !open)
	}
}

func (h *hub) route(event fsnotify.Event, lost bool) {
	h.routing.Lock()
	defer h.routing.Unlock()
	if lost {
		for _, watchers := range h.byDir {
			for w := range watchers {
				w.note("", true)
			}
		}
		return
	}
	for w := range h.byDir[filepath.Dir(event.Name)] {
		w.note(event.Name, false)
	}
	for w := range h.byDir[event.Name] {
		// The watches below a folder that has moved would report under its old name.
		w.note(event.Name, event.Has(fsnotify.Remove|fsnotify.Rename))
	}
}
