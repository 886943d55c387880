//go:build unix

package e2e

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// consumer takes each file away as soon as it has its name.
type consumer struct {
	*project
	mu    sync.Mutex
	files []string // their contents
}

func (c *consumer) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries, _ := os.ReadDir(c.path("outbox"))
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			err := os.Rename(c.path("outbox/"+entry.Name()), c.path("taken"))
			content, _ := os.ReadFile(c.path("taken"))
			if c.files = append(c.files, string(content)); err != nil {
				c.Error(err)
			}
		}
	}
}

func TestKillsWhileDeliveringToATableAndAFolder(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		seed := fnv.New64a()
		fmt.Fprint(seed, t.Name(), os.Getenv("CHUTE_SEED"))
		random := rand.New(rand.NewPCG(seed.Sum64(), 0))
		p := newProject(t, setup{nats: noNATS(t), top: fmt.Sprintf(`destinations: {books: "%s#paid", out: {to: outbox, name: pay.csv}}`, database)})
		p.write("mappings/short.yaml", "steps: [{map: {id: id}}]")
		p.route("A", "name, mapping, destination", "table", "short", "books")
		p.route("A", "name, mapping, destination", "file", "short", "out")
		next := &consumer{project: p}
		stop, stopped := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(stopped)
			for {
				select {
				case <-stop:
					return
				case <-time.After(200 * time.Microsecond):
					next.sweep()
				}
			}
		}()
		defer func() { close(stop); <-stopped }()

		// A kill has landed if the delivery that it was aimed at is still at that stage after it.
		aims := []string{"destination = 'books'", "destination = 'out' AND stage = ''", "stage = 'staged'", "stage = 'published'"}
		at := func(aim string) bool {
			return len(p.column("SELECT hash FROM chute_deliveries WHERE state = 'pending' AND "+aim)) > 0
		}
		const perAim = 6
		var ids, files []string
		landed := make([]int, len(aims))
		for round := 0; slices.Min(landed) < perAim; round++ {
			if round > 100*perAim {
				t.Fatalf("the kills keep missing: %v", landed)
			}
			aim := slices.Index(landed, slices.Min(landed))
			for _, size := range []int{1 + random.IntN(3000), 1 + random.IntN(9), 1 + random.IntN(9)} {
				own := series(fmt.Sprintf("A%04d-", len(files)), size)
				p.drop(fmt.Sprintf("%04d.csv", len(files)), payments(own...))
				ids, files = append(ids, own...), append(files, "id\n"+strings.Join(own, "\n")+"\n")
			}
			d := p.launch()
			for polls := 1; !d.hasEnded() && !at(aims[aim]) && (polls%16 != 0 || !p.atRest()); polls++ {
				time.Sleep(100 * time.Microsecond)
			}
			time.Sleep(time.Duration(random.Int64N(int64(16*time.Millisecond) >> random.IntN(10))))
			if d.kill(); at(aims[aim]) {
				landed[aim]++
			}
		}
		p.once(0)
		p.wantAllDone(len(files))
		next.sweep()
		wantList(t, "the outbox", p.list("outbox"), nil)
		slices.Sort(next.files) // one listing can show several
		wantList(t, "what the consumer took", next.files, files)
		wantList(t, "the table", warehouse(t, database).column("SELECT id FROM paid ORDER BY id"), ids)
	})
}
