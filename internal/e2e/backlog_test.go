//go:build unix

package e2e

import (
	"fmt"
	"testing"
)

// A backlog goes out in overlapping halves of a window, and the writers of several queues share their commits.
func TestABacklogOfSmallFilesOutlastsKills(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{}, "A", "B")
	as, bs := series("A", 2000), series("B", 2000)
	for i, id := range as {
		p.drop(id, payments(id, bs[i]))
	}
	for _, done := range []int{1, 500, 1000} {
		d := p.start()
		eventually(t, fmt.Sprint(done, " runs to be done"), func() bool {
			return len(p.column("SELECT id FROM chute_runs WHERE state = 'done' LIMIT ?", done)) == done
		})
		d.kill()
	}
	p.start()
	p.awaitRest()
	p.wantIDs("q.A", as...)
	p.wantIDs("q.B", bs...)
}
