//go:build unix

package e2e

import (
	"encoding/json"
	"encoding/xml"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func exampleProject(t *testing.T, name string, s setup) *project {
	p := emptyProject(t, s)
	check(t, os.CopyFS(p.dir, os.DirFS("../../examples/"+name)))
	p.must("routes", "import", "routes.csv")
	return p
}

// element is an XML document's structure.
type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Text       string     `xml:",chardata"`
	Children   []element  `xml:",any"`
}

func sameXML(a, b string) bool {
	var one, other element
	return strings.HasPrefix(a, "<") && xml.Unmarshal([]byte(a), &one) == nil && xml.Unmarshal([]byte(b), &other) == nil && reflect.DeepEqual(one, other)
}

func TestCardsExample(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := exampleProject(t, "cards", setup{database: database, nats: embedded})
		var expected struct {
			Runs   map[string]string
			Queues map[string][]string
		}
		check(t, json.Unmarshal([]byte(p.contents("expected.json")), &expected))
		check(t, os.CopyFS(p.path("inbox"), os.DirFS(p.path("samples"))))
		p.once(1)
		states := map[string]string{}
		for _, run := range p.runs() {
			states[run.File] = run.State
		}
		if !reflect.DeepEqual(states, expected.Runs) {
			t.Errorf("the runs are %v, want %v", states, expected.Runs)
		}
		wantText(t, p.run("5-bad-date.csv").Error, "line 3", "txn_date", "02/30/2026")

		p.sql("INSERT INTO partner_routes (flow, partner_id) VALUES ('cards', 'INITECH')")
		p.once(0)
		p.start()
		p.wantIDs("cards.INITECH", "I-4001")
		for subject, want := range expected.Queues {
			got := p.bodies(subject)
			for i := range min(len(got), len(want)) {
				if sameXML(got[i], want[i]) {
					got[i] = want[i]
				}
			}
			wantList(t, subject, got, want)
		}
	})
}

func TestMainframeExample(t *testing.T) {
	t.Parallel()
	corpus := os.Getenv("CHUTE_CORPUS")
	if corpus == "" {
		t.Skip("CHUTE_CORPUS does not name the corpus")
	}
	daily, err := os.ReadFile(filepath.Join(corpus, "carddemo", "dailytran", "twin.txt"))
	check(t, err)
	p := exampleProject(t, "mainframe", setup{nats: embedded})
	d := p.start()
	p.drop("twin.txt", string(daily))
	d.await("run done")
	for subject, want := range map[string]struct {
		count int
		sum   string
	}{"postings.purchases": {250, "129200.83"}, "postings.returns": {50, "-24399.29"}} {
		bodies, sum := p.bodies(subject), new(big.Rat)
		for _, body := range bodies {
			var posting struct{ Amount json.Number }
			check(t, json.Unmarshal([]byte(body), &posting))
			amount, _ := new(big.Rat).SetString(posting.Amount.String())
			sum.Add(sum, amount)
		}
		if len(bodies) != want.count || sum.FloatString(2) != want.sum {
			t.Errorf("%s has %d messages that sum to %s, want %v", subject, len(bodies), sum.FloatString(2), want)
		}
	}
}
