package trigger

import (
	"cmp"
	"errors"
	"log/slog"
	"path"
	"slices"
	"strings"
	"time"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/folder"
)

const (
	// A new file is listed a moment before its creator counts as a writer.
	emptySettle = time.Second
	// A kept file is read again only if its stamp changes, which a write within
	// the same tick of the system's clock would not do.
	keptSettle = 20 * time.Millisecond
	// Files that settle within this time of each other share a pack.
	longestGathering = 100 * time.Millisecond
)

// file is a listed file that has yet to be taken.
type file struct {
	path      string
	entry     folder.Entry // under the asideName, if it could not be put back
	since     time.Time    // when it was first seen as it is
	settledAt time.Time
	marker    folder.Stamp // of the marker that releases it
	differs   bool         // it was read, and is not the remembered file that it resembles
	warned    bool
	trouble   trouble
	failures  int  // of downloads of this version
	begun     bool // one of them had opened it
}

func (f *file) readyAt() time.Time { return later(f.settledAt, f.trouble.retryAt) }

func (f *file) describe() runctx.File {
	dir, name := path.Split(f.path)
	return runctx.File{Name: name, Folder: strings.TrimSuffix(dir, "/"), Size: f.entry.Size, Modified: f.entry.Modified}
}

func byAge(a, b folder.Entry) int {
	return cmp.Or(a.Modified.Compare(b.Modified), strings.Compare(a.Path, b.Path))
}

// queue says which files are ready, and in which order.
type queue struct {
	settings *Settings
	memory   *memory
	log      *slog.Logger
	settle   time.Duration
	onServer bool

	files    map[string]*file
	timed    map[string]*file        // those that wait only for their readyAt
	markers  map[string]folder.Entry // by markerKey
	awaiting map[string][]*file      // by markerKey
	readyAt  time.Time               // when to call ready
	arrivals int                     // since the last listing
	listedAt time.Time               // when that began
}

func newQueue(settings *Settings, memory *memory, log *slog.Logger) *queue {
	q := &queue{
		settings: settings, memory: memory, log: log, settle: time.Duration(*settings.Settle), onServer: settings.OnServer(),
		files: map[string]*file{}, timed: map[string]*file{}, markers: map[string]folder.Entry{}, awaiting: map[string][]*file{},
	}
	if settings.marker.isSet() {
		q.settle = 0
	} else if settings.After == Keep {
		q.settle = max(q.settle, keptSettle)
	}
	return q
}

// put adds a file, or starts its wait anew if it has changed.
func (q *queue) put(path string, entry folder.Entry, now time.Time) {
	f := q.files[path]
	switch {
	case f == nil:
		f = &file{path: path}
		q.files[path] = f
		if q.settings.marker.isSet() {
			key := q.settings.marker.of(path)
			q.awaiting[key] = append(q.awaiting[key], f)
		}
	case f.entry.Stamp() == entry.Stamp():
		return
	case q.onServer:
		f.trouble.fail(folder.ErrChanged) // so that Once does not wait for ever
		f.trouble.retryAt, f.failures, f.begun = time.Time{}, 0, false
	}
	// A change may have cured the trouble, unless it is the same writer going on.
	if entry.ID != f.entry.ID || !errors.Is(f.trouble.err, folder.ErrChanged) {
		f.trouble.retryAt = time.Time{}
	}
	f.entry, f.since, f.differs = entry, now, false
	q.schedule(f)
}

func (q *queue) drop(path string) {
	f := q.files[path]
	delete(q.files, path)
	if delete(q.timed, path); f != nil && len(q.timed) == 0 {
		q.timed = map[string]*file{} // a map keeps its largest size, which ready would pay for
	}
	if f != nil && q.settings.marker.isSet() {
		key := q.settings.marker.of(path)
		if q.awaiting[key] = slices.DeleteFunc(q.awaiting[key], func(other *file) bool { return other == f }); len(q.awaiting[key]) == 0 {
			delete(q.awaiting, key)
		}
	}
}

func (q *queue) putMarker(key string, marker folder.Entry) {
	q.markers[key] = marker
	for _, f := range q.awaiting[key] {
		q.schedule(f)
	}
}

func (q *queue) dropMarker(key, path string) {
	if q.markers[key].Path == path {
		delete(q.markers, key)
	}
	for _, f := range q.awaiting[key] {
		q.schedule(f)
	}
}

// schedule works out when a file will be ready, if only time stands in its way.
func (q *queue) schedule(f *file) {
	delete(q.timed, f.path)
	if q.settings.Partner != "" && q.settings.PartnerOf(f.describe()) == "" {
		q.warn(f, "a file is left, as `partner` is empty for it; move it to its partner's subfolder")
		return
	}
	wait := q.settle
	if q.settings.marker.isSet() {
		if !q.isReleased(f) && (!q.needsComparing(f) || q.onServer && q.memory.files[f.path].gone != 0) {
			return
		}
	} else if f.entry.Size == 0 {
		wait = max(wait, emptySettle)
	}
	if f.settledAt = f.since.Add(outlasts(wait, f.entry)); q.onServer && f.settledAt.Equal(f.since) {
		f.settledAt = earliest(f.since, q.listedAt) // it needs no second listing
	}
	q.timed[f.path], q.readyAt = f, earliest(q.readyAt, f.readyAt())
}

func (q *queue) warn(f *file, message string) {
	if !f.warned {
		f.warned = true
		q.log.Warn(message, fileAttr(f.path))
	}
}

// isReleased tells whether a file has a marker that speaks of this version of it.
func (q *queue) isReleased(f *file) bool {
	marker, ok := q.markers[q.settings.marker.of(f.path)]
	if !ok {
		return false
	}
	if marker.Stamp() == q.memory.files[f.path].marker {
		if marker.Tick > 0 && !marker.Modified.Before(f.entry.Modified) && !q.needsComparing(f) {
			q.warn(f, "a file waits, as the server's times are too coarse to tell its marker from the last one; have the marker written again")
		}
		return false
	}
	// A sender can set either time to anything, but not Changed.
	if marker.Modified.Before(f.entry.Modified) && (marker.Changed == 0 || marker.Changed < f.entry.Changed) {
		if !q.needsComparing(f) {
			q.warn(f, "a file waits, as its marker is older than it; have the marker written after the file")
		}
		return false
	}
	f.marker = marker.Stamp()
	return true
}

// needsComparing tells whether a file is the remembered one if it has the same bytes.
func (q *queue) needsComparing(f *file) bool {
	known, entry := q.memory.files[f.path], f.entry
	if f.differs || !known.resembles(entry) {
		return false
	}
	if q.settings.After == Keep || known.stamp.Changed == entry.Changed {
		return true
	}
	// Where files are removed, the same file sent again is a new arrival. New
	// rights change a file's Changed, and a new mount its ID, but neither both.
	return known.gone == 0 && known.stamp.ID == entry.ID
}

// ready returns the files to take now, oldest first. They stay in the queue.
func (q *queue) ready(now time.Time) []*file {
	var due, settling, busy []*file
	q.readyAt = time.Time{}
	for _, f := range q.timed {
		switch {
		case isDue(f.readyAt(), now):
			due = append(due, f)
			continue
		case now.Sub(f.since) < q.settle, q.onServer && f.entry.Size > 0 && now.Before(f.settledAt):
			settling = append(settling, f)
		case !q.onServer && isDue(f.settledAt, now) && errors.Is(f.trouble.err, folder.ErrChanged):
			busy = append(busy, f)
		}
		q.readyAt = earliest(q.readyAt, f.readyAt())
	}
	if !q.readyAt.IsZero() {
		q.readyAt = later(q.readyAt, now.Add(min(q.settle/10, longestGathering)))
	}
	if len(due) == 0 {
		return nil
	}
	oldestFirst := func(a, b *file) int { return byAge(a.entry, b.entry) }
	newest := slices.MaxFunc(due, oldestFirst)
	isNewer := func(f *file) bool { return oldestFirst(f, newest) > 0 }
	// An older file's writer may have closed it by now.
	due, settling = append(due, slices.DeleteFunc(busy, isNewer)...), slices.DeleteFunc(settling, isNewer)
	slices.SortFunc(due, oldestFirst)
	slices.SortFunc(settling, oldestFirst)

	// Files that are dropped together are noticed in any order. So a file waits
	// for an older one that came while it was settling, which takes at most as long again.
	var firstCame time.Time
	return slices.DeleteFunc(due, func(f *file) bool {
		for ; len(settling) > 0 && oldestFirst(settling[0], f) < 0; settling = settling[1:] {
			firstCame = earliest(firstCame, settling[0].since)
		}
		return isDue(firstCame, f.since.Add(q.settle))
	})
}
