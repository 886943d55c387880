package trigger

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/record"
)

const (
	// rememberGone outlasts a share that was unmounted and so looked empty.
	rememberGone = 30 * 24 * time.Hour
	// saveAfter lets changes that a crash may lose share a commit, away from any arrival.
	saveAfter = 250 * time.Millisecond

	stateFormat = "v1 %s file %d %d %d %d marker %d %d %d %d gone %d left %q recheck %d"
	ignored     = "ignored"
)

// memo is what is remembered of a path. Its zero value is nothing.
type memo struct {
	sha256  string // or ignored: there at the first listing, and never read
	stamp   folder.Stamp
	marker  folder.Stamp // of the marker that released the file
	gone    int64        // when it was first missed, in Unix seconds
	left    string       // the memory's fingerprint, if the intake said ErrLeave
	recheck int64        // see recheckAt

	// These two are not saved.
	seen    bool // the file was there in this session
	doubted bool // whatever its stamp says, the file must be read again
}

// isTaken tells whether the original may go.
func (m memo) isTaken() bool { return m.sha256 != "" && m.sha256 != ignored && m.left == "" }

// resembles compares only what survives a rename, a copy or a new mount.
func (m memo) resembles(entry folder.Entry) bool {
	// A server may give a coarser time as a file grows old.
	modified := time.Unix(0, m.stamp.Modified)
	return m.sha256 != "" && m.stamp.Size == entry.Size && (m.stamp.Modified == entry.Stamp().Modified || modified.Truncate(entry.Tick).Equal(entry.Modified))
}

// describes tells whether a file is the remembered one, with no need to read it.
func (m memo) describes(entry folder.Entry) bool {
	return m.resembles(entry) && (m.sha256 == ignored || !m.doubted && m.stamp.ID == entry.ID && m.stamp.Changed == entry.Changed)
}

func (m memo) state() string {
	f, k := m.stamp, m.marker
	return fmt.Sprintf(stateFormat, m.sha256, f.Size, f.Modified, f.Changed, f.ID, k.Size, k.Modified, k.Changed, k.ID, m.gone, m.left, m.recheck)
}

func parseMemo(state string) (m memo, err error) {
	f, k := &m.stamp, &m.marker
	_, err = fmt.Sscanf(state, stateFormat, &m.sha256, &f.Size, &f.Modified, &f.Changed, &f.ID, &k.Size, &k.Modified, &k.Changed, &k.ID, &m.gone, &m.left, &m.recheck)
	return m, err
}

// memory is a trigger's copy of what the intake keeps for it.
type memory struct {
	files        map[string]memo
	listedBefore bool
	fingerprint  string // never empty
	unsaved      map[string]bool
	saveAt       time.Time
}

func recall(ctx context.Context, intake Intake) (*memory, error) {
	known, listedBefore, err := intake.Recall(ctx)
	if err != nil {
		return nil, err
	}
	m := &memory{files: make(map[string]memo, len(known)), listedBefore: listedBefore, unsaved: map[string]bool{}}
	var fingerprint string
	if intake, ok := intake.(Fingerprinter); ok {
		fingerprint = intake.Fingerprint()
	}
	m.fingerprint = fmt.Sprintf("%.12x", sha256.Sum256([]byte(fingerprint)))
	for _, one := range known {
		if m.files[one.Path], err = parseMemo(one.State); err != nil {
			return nil, fmt.Errorf("the ledger's note on %s is damaged, or from a newer version of chute: %w", record.Safe(one.Path), err)
		}
		if left := m.files[one.Path].left; left != "" && left != m.fingerprint {
			m.forget(one.Path)
		}
	}
	return m, nil
}

// set changes a memo now, and in the intake soon.
func (m *memory) set(path string, to memo) {
	m.files[path] = to
	m.touch(path)
}

func (m *memory) forget(path string) {
	delete(m.files, path)
	m.touch(path)
}

func (m *memory) touch(path string) {
	if m.unsaved[path] = true; m.saveAt.IsZero() {
		m.saveAt = time.Now().Add(saveAfter)
	}
}

// found notes that the remembered file is there.
func (m *memory) found(path string) {
	known := m.files[path]
	if known.gone != 0 {
		m.touch(path)
	}
	known.gone, known.seen = 0, true
	m.files[path] = known
}

// missed notes that nothing is at a path.
func (m *memory) missed(path string) {
	if known, ok := m.files[path]; ok && known.gone == 0 {
		known.gone = time.Now().Unix()
		m.set(path, known)
	}
}

func (s *session) saveIfDue(ctx context.Context) error {
	if isDue(s.memory.saveAt, time.Now()) {
		return s.save(ctx)
	}
	return ctx.Err()
}

// save commits the unsaved changes.
func (s *session) save(ctx context.Context) error {
	m := s.memory
	var change Change
	for path := range m.unsaved {
		if known, ok := m.files[path]; ok {
			change.Remember = append(change.Remember, Known{path, known.state()})
		} else {
			change.Forget = append(change.Forget, path)
		}
	}
	if err := s.syncRemovals(ctx, change.Forget); err != nil {
		s.syncOutage.report(err, s.log, "the folder can't be synced; removed files are remembered until it can")
		m.saveAt = s.syncOutage.retryAt
		return ctx.Err()
	}
	s.syncOutage.end(s.log, "the folder can be synced again")
	if len(m.unsaved) > 0 {
		if err := s.intake.Commit(ctx, change); err != nil {
			return err
		}
	}
	m.unsaved, m.saveAt = map[string]bool{}, time.Time{}
	return nil
}

// syncRemovals keeps a power cut from bringing back a file that is forgotten.
func (s *session) syncRemovals(ctx context.Context, paths []string) error {
	syncer, ok := s.source.(folder.Syncer)
	synced := map[string]bool{}
	for _, removed := range paths {
		if dir := path.Dir(removed); ok && !synced[dir] {
			synced[dir] = true
			if err := syncer.Sync(ctx, dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}
