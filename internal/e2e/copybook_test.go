//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

const dailyFlows = `flows:
  ebcdic: {trigger: {from: inbox, settle: 0s}, schema: daily, lookup: {key: DALYTRAN_SOURCE}, queue: "ebcdic.{partner}"}
  twin: {trigger: {from: twins, settle: 0s}, schema: daily_text, lookup: {key: DALYTRAN_SOURCE}, queue: "twin.{partner}"}`

func TestAMainframeFileReachesItsQueuesLikeItsTextTwin(t *testing.T) {
	t.Parallel()
	corpus := os.Getenv("CHUTE_CORPUS")
	if corpus == "" {
		t.Skip("CHUTE_CORPUS does not name the folder of public sample files")
	}
	sample := func(name string) string {
		content, err := os.ReadFile(filepath.Join(corpus, "carddemo/dailytran", name))
		check(t, err)
		return string(content)
	}
	const schema = "format: copybook\ncopybook: copybooks/daily.cpy\nfields: {DALYTRAN_CARD_NUM: {sensitive: true}}\n"
	p := emptyProject(t, setup{})
	p.write("copybooks/daily.cpy", sample("copybook.cpy"))
	p.write("schemas/daily.yaml", schema)
	p.write("schemas/daily_text.yaml", schema+"encoding: ascii\nframing: lines")
	p.write("chute.yaml", dailyFlows)
	p.write("routes.csv", "flow,partner_id,queue\n"+
		"ebcdic,POS TERM,ebcdic.purchases\nebcdic,OPERATOR,ebcdic.returns\ntwin,POS TERM,twin.purchases\ntwin,OPERATOR,twin.returns\n")
	p.must("routes", "import", "routes.csv")
	p.write("twins/dailytran.txt", sample("twin.txt"))
	p.drop("dailytran", sample("input.ebcdic"))
	p.must("run", "--once")
	p.wantStates("done", "done")
	for queue, count := range map[string]int{"purchases": 250, "returns": 50} {
		bodies := p.bodies("ebcdic." + queue)
		if wantList(t, queue, bodies, p.bodies("twin."+queue)); len(bodies) != count {
			t.Errorf("%s has %d messages", queue, len(bodies))
		}
	}
}
