//go:build unix

package e2e

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// runPage returns once the page has its errors' lines.
func (s *site) runPage(file string) (page string) {
	s.Helper()
	id := s.run(file).ID
	eventually(s, "the lines", func() bool {
		page = s.get("/runs/" + id)
		return !strings.Contains(page, "Reading their lines")
	})
	return page
}

func TestConsoleShowsRunsOfEveryKind(t *testing.T) {
	t.Parallel()
	p := emptyProject(t, setup{})
	p.write("schemas/payment.yaml", paymentSchema)
	p.write("schemas/packed.yaml", "{format: copybook, copybook: packed.cpy}")
	p.write("packed.cpy", "       01 R.\n           05 ID PIC X(2).\n           05 N PIC S9(3) COMP-3.\n")
	p.write("chute.yaml", `{destinations: {out: {to: outbox, name: "{stem}.json"}}, flows: {
		pay: {trigger: {from: inbox, match: ["*.csv", "*.zip"], unpack: "*.csv", settle: 0s}, schema: payment, destination: out},
		host: {trigger: {from: inbox, match: "*.dat", settle: 0s}, schema: packed, queue: host}}}`)
	var zipped bytes.Buffer
	members := zip.NewWriter(&zipped)
	member, err := members.Create("day/member.csv")
	check(t, err)
	fmt.Fprint(member, payments("A1"))
	check(t, members.Close())
	s := p.startConsole()
	p.drop("a.zip", zipped.String())
	p.drop("broken.zip", zipped.String()[:60])
	p.drop("host.dat", "\xc1\xc2\x12\x3c\xc1\xc3\xaa\xaa")
	p.drop("log.csv", payments("B1"))
	p.drop("far.csv", payments(series("C", 200_000)...)+"C,last,many\n")
	for _, file := range []string{"member.csv", "broken.zip", "host.dat", "log.csv", "far.csv"} {
		p.running.await("run ", file)
	}
	p.drop("log.csv", payments("B1", "B2"))
	p.running.await("run held")

	wantText(t, s.runPage("member.csv"), "Arrived as", "a.zip", "day/member.csv", "File <code>member.json</code>", "As it arrived")
	if got := s.get("/api/v1/runs/" + p.run("member.csv").ID + "/file?original=true"); got != zipped.String() {
		t.Errorf("the original is %q", got)
	}
	if page := s.runPage("broken.zip"); !strings.Contains(page, "not unwrapped") || strings.Contains(page, "retry-button") {
		t.Errorf("a file that could not be unwrapped has the page %s", page)
	}
	wantText(t, s.runPage("host.dat"), "Record 2, offset 6", "<dt>ID</dt><dd>AC</dd>", "<mark>AA AA</mark>")
	wantText(t, s.runPage("far.csv"), "Line 200,002", `title="amount">many</mark>`)
	wantText(t, s.runPage("log.csv"), "may have been sent already")
	s.post(http.StatusOK, "/runs/"+p.run("log.csv").ID+"/dismiss", "")
}
