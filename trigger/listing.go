package trigger

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/record"
)

// After a listing, lost events bring another only after a rest of this many
// times its length, and at least shortestRest.
const (
	restFactor   = 4
	shortestRest = 100 * time.Millisecond
)

// listing is the files in a folder and in those of its subfolders that matter.
type listing struct {
	files  map[string]folder.Entry
	failed map[string]error // subfolders
	closed map[string]bool  // subfolders that were not entered, or failed
}

func (l listing) failure() error {
	if len(l.failed) == 0 {
		return nil
	}
	return l.failed[slices.Min(slices.Collect(maps.Keys(l.failed)))]
}

// lacks tells whether a file is absent, rather than out of sight.
func (l listing) lacks(file string) bool {
	if _, listed := l.files[file]; listed {
		return false
	}
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if l.closed[dir] {
			return false
		}
	}
	return true
}

func (s *session) walk(ctx context.Context, top string) (listing, error) {
	found := listing{map[string]folder.Entry{}, map[string]error{}, map[string]bool{}}
	for dirs := []string{top}; len(dirs) > 0 && ctx.Err() == nil; dirs = dirs[1:] {
		dir := dirs[0]
		s.watch(dir) // first, so that nothing falls between the listing and the events
		entries, err := s.source.List(ctx, dir)
		if err != nil && (dir == top || folder.IsOutage(err)) {
			return found, err
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			found.failed[dir], found.closed[dir] = err, true
		}
		for _, entry := range entries {
			switch {
			case !entry.IsDir:
				found.files[entry.Path] = entry
			case s.settings.enters(entry.Path):
				dirs = append(dirs, entry.Path)
			default:
				found.closed[entry.Path] = true
			}
		}
	}
	return found, ctx.Err()
}

// walkInOrder is walk without gaps. A listing made while files pour in may show
// one and miss an older one, so when there is news it lists again, and leaves
// whatever is newer still for later.
func (s *session) walkInOrder(ctx context.Context, top string) (listing, error) {
	isNews := func(entry folder.Entry) bool {
		_, known := s.memory.files[entry.Path]
		return !known && s.queue.files[entry.Path] == nil && s.settings.Matches(entry.Path)
	}
	found, err := s.walk(ctx, top)
	var newest *folder.Entry
	for _, entry := range found.files {
		if isNews(entry) && (newest == nil || byAge(entry, *newest) > 0) {
			newest = new(entry)
		}
	}
	if err != nil || newest == nil || s.ignoresListing() {
		return found, err
	}
	first := found
	found, err = s.walk(ctx, top)
	maps.DeleteFunc(found.files, func(path string, entry folder.Entry) bool {
		_, listed := first.files[path]
		return !listed && isNews(entry) && byAge(entry, *newest) > 0
	})
	return found, err
}

func (s *session) ignoresListing() bool {
	return s.settings.Existing == Ignore && !s.memory.listedBefore
}

// list brings the session in line with the whole folder.
func (s *session) list(ctx context.Context) error {
	began := time.Now()
	found, err := s.readFolder(ctx)
	if err != nil {
		if ctx.Err() == nil {
			s.folderFailed(err)
		}
		return ctx.Err()
	}
	s.folderOutage.end(s.log, "the folder can be read again")
	if !s.memory.listedBefore {
		if err := s.recordFirstListing(ctx, found); err != nil {
			return err
		}
	}
	if s.queue.listedAt = began; s.onServer && !s.polls && s.firstFiles == nil && len(found.failed) == 0 {
		s.firstFiles = found.files
	}
	s.dropAbsent(found)
	s.findAside(found)
	s.noticeAll(found)
	s.findSpentMarkers()

	now := time.Now()
	s.listAt, s.restUntil = time.Time{}, now.Add(max(shortestRest, restFactor*now.Sub(began)))
	if s.polls {
		s.listAt = now.Add(time.Duration(*s.settings.Every))
	}
	s.trackSubfolders(found)
	return nil
}

func (s *session) readFolder(ctx context.Context) (listing, error) {
	// A folder that goes later is not made again: it may be a mount that is away.
	if !s.made {
		if err := s.source.Make(ctx); err != nil {
			return listing{}, err
		}
		s.made = true
	}
	s.startWatching()
	found, err := s.walkInOrder(ctx, ".")
	if err == nil && s.ignoresListing() {
		err = found.failure() // or that subfolder's old files would be taken later
	}
	return found, err
}

func (s *session) folderFailed(err error) {
	s.stopWatching()
	if s.folderOutage.report(s.explain(err), s.log, "the folder can't be read; trying until it can"); s.onServer {
		s.folderOutage.slow()
	}
	s.listAt = s.folderOutage.retryAt
}

func (s *session) trackSubfolders(found listing) {
	for dir, outage := range s.unlisted {
		if found.failed[dir] == nil {
			outage.end(s.log, "a subfolder can be read again", "folder", record.Safe(dir))
			delete(s.unlisted, dir)
		}
	}
	for dir, err := range found.failed {
		if s.unlisted[dir] == nil {
			s.unlisted[dir] = &trouble{}
		}
		s.unlisted[dir].report(err, s.log, "a subfolder can't be read; trying until it can", "folder", record.Safe(dir))
		if !s.polls && s.onServer {
			s.unlisted[dir].slow()
			s.listAt = earliest(s.listAt, s.unlisted[dir].retryAt)
		} else if !s.polls {
			s.listSoon()
		}
	}
}

func (s *session) listSoon() { s.listAt = earliest(s.listAt, s.restUntil) }

// recordFirstListing also ignores files that do not match, as `match` may widen later.
func (s *session) recordFirstListing(ctx context.Context, found listing) error {
	var change Change
	for path, entry := range found.files {
		if s.ignoresListing() && !isPassedOver(strings.ToLower(path)) {
			s.memory.files[path] = memo{sha256: ignored, stamp: entry.Stamp()}
			change.Remember = append(change.Remember, Known{path, s.memory.files[path].state()})
		}
	}
	if len(change.Remember) > 0 {
		s.log.Info("ignoring the files that were already there", "files", len(change.Remember))
	}
	s.memory.listedBefore = true
	return s.intake.Commit(ctx, change)
}

func (s *session) dropAbsent(found listing) {
	for path, f := range s.queue.files {
		if found.lacks(f.entry.Path) {
			s.noteVanished(f)
			s.queue.drop(path)
		}
	}
	for key, marker := range s.queue.markers {
		if found.lacks(marker.Path) {
			s.queue.dropMarker(key, marker.Path)
		}
	}
	// A folder that shows no sign of life may be the bare place of a mount.
	alive := len(found.files) > 0 || s.queue.arrivals > 0
	s.queue.arrivals = 0
	for path, known := range s.memory.files {
		switch {
		case !found.lacks(path):
		case alive && known.gone != 0 && time.Since(time.Unix(known.gone, 0)) > rememberGone && found.lacks(asideName(path)):
			s.memory.forget(path)
		default:
			s.memory.missed(path)
		}
	}
}

// findAside resumes the clean-ups that were interrupted under a hidden name.
func (s *session) findAside(found listing) {
	hidden := map[string]bool{}
	for file := range found.files {
		if strings.HasPrefix(path.Base(file), asidePrefix) {
			hidden[file] = true
		}
	}
	if len(hidden) == 0 && len(s.aside) == 0 {
		return
	}
	for file := range s.memory.files {
		switch name := asideName(file); {
		case found.lacks(name):
			delete(s.aside, file)
		case hidden[name] && !s.aside[file]:
			s.aside[file] = true
			s.queue.drop(file)
			s.addChore(file)
		}
	}
}

// findSpentMarkers resumes the clean-ups that were interrupted before the marker.
func (s *session) findSpentMarkers() {
	if s.settings.After == Keep || len(s.queue.markers) == 0 {
		return
	}
	for path, known := range s.memory.files {
		if marker, ok := s.queue.markers[s.settings.marker.of(path)]; ok && known.isTaken() && marker.Stamp() == known.marker {
			s.addChore(path)
		}
	}
}

func (s *session) noticeAll(found listing) {
	now := time.Now()
	for path, entry := range found.files {
		if key, ok := s.settings.marker.markerKey(path); ok {
			s.queue.putMarker(key, entry)
		}
	}
	for _, entry := range found.files {
		s.notice(entry, now)
	}
}

// notice decides what a listed file needs: to be taken, to be cleaned up, or nothing.
func (s *session) notice(entry folder.Entry, now time.Time) {
	if s.onServer {
		s.doubt(entry.Path)
	}
	known := s.memory.files[entry.Path]
	_, wasFirst := s.firstFiles[entry.Path]
	switch {
	case s.aside[entry.Path]: // its forerunner goes first
	case known.describes(entry):
		s.memory.found(entry.Path)
		s.queue.drop(entry.Path)
		if known.isTaken() && s.settings.After != Keep && s.settings.Matches(entry.Path) {
			s.addChore(entry.Path)
		}
	case s.settings.Matches(entry.Path) && (wasFirst || s.firstFiles == nil):
		s.queue.put(entry.Path, entry, now)
	}
}
