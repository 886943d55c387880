package trigger

import (
	"maps"
	"slices"
	"time"

	"github.com/chute/chute/record"
)

// Health is how a running trigger is doing.
type Health struct {
	Listed  time.Time // when it last read its folder; zero until then
	Problem string    // the worst of what keeps failing, masked; empty if nothing does
}

// Observer is an Intake that wants to know a running trigger's health.
type Observer interface {
	// Observe is called when Run begins and after each step, and with nil when Run ends. It must not block.
	Observe(*Health)
}

func (t *Trigger) observe(health *Health) {
	if observer, ok := t.intake.(Observer); ok {
		observer.Observe(health)
	}
}

func (s *session) health() *Health {
	health := &Health{Listed: s.queue.listedAt}
	what, worst := s.worstTrouble()
	if worst != nil {
		health.Problem = record.Safe(what + ": " + worst.err.Error())
	}
	return health
}

// worstTrouble passes over what was not worth a line in the log, such as a file that is still being written.
func (s *session) worstTrouble() (what string, worst *trouble) {
	switch {
	case s.folderOutage.isOn():
		return "the folder can't be read", &s.folderOutage
	case s.archiveOutage.isOn() && len(s.queue.files) > 0:
		return "files can't be archived", &s.archiveOutage
	case len(s.unlisted) > 0:
		dir := slices.Min(slices.Collect(maps.Keys(s.unlisted)))
		return "the subfolder " + dir + " can't be read", s.unlisted[dir]
	}
	consider := func(t *trouble, path, fault string) {
		if t.reported && (worst == nil || t.since.Before(worst.since)) {
			what, worst = path+fault, t
		}
	}
	for path, f := range s.queue.timed {
		consider(&f.trouble, path, " can't be read")
	}
	if worst == nil {
		for path, chore := range s.chores {
			consider(chore, path, " was taken, but can't be cleaned up")
		}
	}
	return what, worst
}
