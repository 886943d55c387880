//go:build unix

package e2e

import (
	"encoding/binary"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/natstest"
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const clean = "partner,id,amount,day,note\nA,00042,12345678901234567890123.45,02/28/2026,5\" café\nA,2,-0.10,,\"a \"\"b\"\"; c, d\"\n"
	want := []string{
		`{"partner":"A","id":"00042","amount":12345678901234567890123.45,"day":"2026-02-28","note":"5\" café"}`,
		`{"partner":"A","id":"2","amount":-0.10,"day":null,"note":"a \"b\"; c, d"}`,
	}
	files := map[string]string{
		"clean":           clean,
		"byte order mark": "\ufeff" + clean,
		"UTF-16LE":        inUTF16(binary.LittleEndian, clean),
		"UTF-16BE":        inUTF16(binary.BigEndian, clean),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"no last newline": strings.TrimSuffix(clean, "\n"),
		"title rows":      "Daily payments\nExported by accounts,,,,\n\n" + clean,
		"semicolons":      "Partner;ID;Amount;Day;Note\nA;00042;12345678901234567890123,45;02/28/2026;5\" café\nA;2;-0,10;;\"a \"\"b\"\"; c, d\"\n",
	}
	p := newProject(t, setup{}, "A")
	for name, content := range files {
		p.drop(name, content)
	}
	p.once(0)
	got := map[string][]string{}
	for _, message := range p.queue("q.A") {
		file := message.Header.Get("Chute-File")
		got[file] = append(got[file], string(message.Data))
	}
	for name := range files {
		wantList(t, name, got[name], want)
	}
}

func TestBadFileSendsNothing(t *testing.T) {
	t.Parallel()
	const good = "partner,id,amount,day,note\nA,1,1,,\nB,2,1,,\n"
	files := map[string][]string{
		"date.csv":   {"A,3,1,02/30/2026,\n", "day", "02/30/2026"},
		"quote.csv":  {"A,3,1,,\"never closed\nA,4,1,,\n", "quote"},
		"digits.csv": {"A,3,1234567890123456789012345678901234567890,,\n", "amount", "38"},
		"comma.csv":  {"A,3,\"1,234\",,\n", "amount", "decimal_mark"},
	}
	p := newProject(t, setup{}, "A", "B")
	for name, c := range files {
		p.drop(name, good+c[0])
	}
	p.drop("many.csv", good+strings.Repeat("A,3,x,,\n", 1500))
	p.drop("sound.csv", payments("A1"))
	p.once(1)
	for name, c := range files {
		run := p.run(name)
		wantText(t, run.State+" "+run.Error, append(c[1:], "failed ", name, "line 4")...)
	}
	if faults := p.run("many.csv").Errors; len(faults) != 1000 || faults[999] != (fault{1003, "amount", "x"}) {
		t.Errorf("%d errors are reported, want the first thousand", len(faults))
	}
	p.wantIDs("q.A", "A1")
	p.wantIDs("q.B")
}

func TestMessageOverTheSizeLimitFailsItsWholeFile(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		streamLimit int32
		note        int
	}{
		"the server's":                 {-1, 1<<20 - 30},
		"the server's, by its headers": {-1, 1<<20 - 100},
		"the stream's":                 {5000, 6000},
		"the stream's, by its headers": {5000, 4900},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, setup{}, "A", "B")
			p.setStream(jetstream.StreamConfig{MaxMsgSize: c.streamLimit})
			p.drop("a.csv", "partner,id,amount,note\nA,A1,1,\nB,B1,1,\nB,B2,1,"+strings.Repeat("x", c.note)+"\n")
			p.once(1)
			failed := p.wantStates("failed")[0]
			wantText(t, failed.Error, "line 4", "too large", "q.B")
			p.wantIDs("q.*")
			if c.streamLimit > 0 {
				p.makeRoom()
				p.must("runs", "retry", failed.ID)
				p.wantIDs("q.A", "A1")
				p.wantIDs("q.B", "B1", "B2")
			}
		})
	}
}

func TestPartnersAndFileNamesStayText(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		const name = "a'; DROP TABLE chute_runs; --\r\nNats-Rollup: all\x1b[2J.csv"
		p, file := newProject(t, setup{database: database}, "*"), "partner,id,amount\n"
		subjects := map[string]string{"a.>": "q.a%2E%3E", "../x": "q.%2E%2E%2Fx", "a b": "q.a%20b", "o'; --": "q.o';%20--"}
		for partner := range subjects {
			file += partner + ",1,1\n"
		}
		p.drop(name, file)
		if said := p.once(0) + p.must("runs", "list"); strings.ContainsAny(said, "\x1b\r") {
			t.Errorf("a control character got out: %q", said)
		}
		messages := natstest.ReadAll(t, p.nats, "q.>")
		for _, message := range messages {
			partner, _ := url.PathUnescape(message.Header.Get("Chute-Partner"))
			file, _ := url.PathUnescape(message.Header.Get("Chute-File"))
			if message.Subject != subjects[partner] || file != name || message.Header.Get("Nats-Rollup") != "" {
				t.Errorf("%s has %v", message.Subject, message.Header)
			}
		}
		if len(messages) != len(subjects) {
			t.Errorf("%d messages, want %d", len(messages), len(subjects))
		}
	})
}

func TestSkippedRecordsAreAllAccountedFor(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database, flow: "on_error: skip"})
		p.write("mappings/m.yaml", "steps: [filter: amount != 5, map: {id: id, share: 1 / amount}]")
		p.route("A", "mapping", "m")
		p.drop("a.csv", "partner,id,amount\nA,A1,1\nA,A2,x\nA,A3,5\nA,A4,0\nN,N1,y\nN,N2,1\nA,A5,2\n,none,1\n")
		p.once(1)
		p.route("N", "")
		p.once(0)
		p.wantIDs("q.A", "A1", "A5")
		p.wantIDs("q.N", "N2")
		run := p.run("a.csv")
		want := []delivery{
			{State: "done", Partner: "A", Queue: "q.A", Read: 5, Filtered: 1, Rejected: 2, Written: 2, Messages: 2},
			{State: "done", Partner: "N", Queue: "q.N", Read: 2, Rejected: 1, Written: 1, Messages: 1},
		}
		var lines []int
		for _, fault := range run.Errors {
			lines = append(lines, fault.Line)
		}
		slices.Sort(lines)
		if run.Records != 8 || run.Rejected != 4 || !slices.Equal(run.Deliveries, want) || !slices.Equal(lines, []int{3, 5, 6, 9}) {
			t.Errorf("the run is %+v", run)
		}
	})
}
