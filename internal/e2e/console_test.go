//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chute/chute/internal/testkit/browsertest"
	"github.com/chute/chute/internal/testkit/porttest"
)

// site is a running daemon's console.
type site struct {
	*project
	url, token string
	client     *http.Client
}

// startConsole starts the daemon with its console on a free port, or else on the one that it had before.
func (p *project) startConsole() *site {
	p.Helper()
	p.env = append([]string{fmt.Sprint("CHUTE_CONSOLE_LISTEN=127.0.0.1:", porttest.Free(p.T))}, p.env...)
	d := p.start()
	token, _ := os.ReadFile(p.path(".chute/console.token")) // a test that configures one knows it
	return &site{p, strings.TrimSuffix(d.await("console", `"url"`)["url"].(string), "/"), strings.TrimSpace(string(token)), http.DefaultClient}
}

// ask sends a request with the token, and with headers as names and values in turn.
func (s *site) ask(method, path, body string, headers ...string) (status int, text string, header http.Header) {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body))
	check(s, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.client.Do(request)
	check(s, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	check(s, err)
	return response.StatusCode, string(content), response.Header
}

// wants is ask, where the answer must have a status.
func (s *site) wants(want int, method, path, body string, headers ...string) string {
	s.Helper()
	status, text, _ := s.ask(method, path, body, headers...)
	if status != want {
		s.Fatalf("%s %s %q gave %d, want %d: %s", method, path, headers, status, want, text)
	}
	return text
}

func (s *site) get(path string) string {
	s.Helper()
	return s.wants(http.StatusOK, "GET", path, "")
}

func (s *site) decode(path string, into any) {
	s.Helper()
	check(s, json.Unmarshal([]byte(s.get("/api/v1"+path)), into))
}

// browse opens the console by the link that the command prints.
func (s *site) browse(b *browsertest.Browser) *browsertest.Browser {
	s.Helper()
	b.Open(strings.TrimSpace(s.must("console")))
	b.See("h1", "Overview")
	return b
}

const cardHeader = "partner_id,txn_id,card_number,txn_date,amount,currency,merchant,mcc,status\n"

// cardsConsole is the cards example, with totals and with no wait for a file to settle.
func cardsConsole(t *testing.T, s setup, more string) *site {
	p := exampleProject(t, "cards", s)
	p.write("chute.yaml", strings.Replace(p.contents("chute.yaml"), "      match:", "      settle: 0s\n      match:", 1)+"    totals: [amount]\n"+more)
	return p.startConsole()
}

func (s *site) dropSamples(names ...string) {
	s.Helper()
	for _, name := range names {
		s.drop(name, s.contents("samples/"+name))
	}
	s.awaitRest()
}

func TestConsoleMendsAFailedFile(t *testing.T) {
	t.Parallel()
	b, s := browsertest.Start(t), cardsConsole(t, setup{}, "")
	s.browse(b).See("#attention", "All clear")
	if address := browsertest.Eval[string](b, "location.href"); address != s.url+"/" {
		t.Errorf("the address is still %s", address)
	}

	const name, markup = `<img src=x onerror="document.title=1">.csv`, `<script>document.title=1</script>`
	const file = cardHeader + "ACME,A-1,4111111111111111,03/16/2026,12.00,usd,Cafe,5812,approved\n" +
		"ACME,A-2,4111111111111111,16.03.2026,13.00,usd," + markup + ",5812,approved\n"
	s.dropSamples("1-acme.csv")
	s.drop(name, file)
	b.See("#attention", "Failed", name) // by itself, with no reload

	// By keys alone, from the search to the run.
	b.Press("/")
	b.Await(`document.activeElement.name == "partner"`)
	b.Press("\b\tonerror\r") // the driver sends a key's character apart from its press, so the slash may have been typed here
	b.Await(`location.search == "?file=onerror" && document.querySelectorAll("a.row").length == 1`)
	b.Press("j\r")
	b.See("h1", name, "Failed")
	b.See("#errors", "Line 3", "ACME,A-2,****************,16.03.2026,13.00,usd,"+markup+",5812,approved")
	b.See("#errors mark", "16.03.2026")
	b.See("#activities .failed", "Source schema", "1 error")
	b.Await(`!document.querySelector("main img, main script")`)

	b.Click("button", "Download")
	b.Click("dialog .primary", "Download")
	eventually(t, "the download", func() bool {
		saved, _ := filepath.Glob(filepath.Join(b.Downloads, "*.csv"))
		content, _ := os.ReadFile(append(saved, "")[0])
		return string(content) == file
	})

	schema := s.contents("schemas/card_transactions.yaml")
	s.write("schemas/card_transactions.yaml", strings.Replace(schema, "type: date", "type: dtae", 1))
	b.See("#changed", "schemas/card_transactions.yaml")
	b.Click("button", "Retry")
	b.Click("dialog button", "Reload and retry")
	b.See("dialog output", "not reloaded", "dtae")
	s.write("schemas/card_transactions.yaml", strings.Replace(schema, `"%m/%d/%Y"`, `["%m/%d/%Y", "%d.%m.%Y"]`, 1))
	b.Click("dialog button", "Reload and retry")
	b.See("h1", "Done")
	b.See("#delivery-1", "cards.ACME", "25.00", "stream sequences")
	b.Await(`!document.querySelector("#changed, #errors, dialog[open]")`)
	s.wantIDs("cards.ACME", "A-1001", "A-1002", "A-1003", "A-1", "A-2")
	s.running.await("console action", `"action":"download"`, `"from":"127.0.0.1"`)
	s.running.await("console action refused", `"action":"retry"`, "dtae")
	s.running.await("console action", `"action":"retry"`, `"reload":true`, `"claimed_user"`)
}

func TestConsoleRoutesAHeldPartnerAndReplaysOneRoute(t *testing.T) {
	t.Parallel()
	b, s := browsertest.Start(t), cardsConsole(t, setup{}, "")
	s.dropSamples("3-mixed.csv", "4-new-partner.csv", "5-bad-date.csv")
	s.browse(b).Click("#attention a", "4-new-partner.csv")
	b.See("#activities .held", "Lookup")
	b.Click("#holds a", "Add a route")
	b.Type("[name=mapping]", "standrad")
	b.Click("button", "Save")
	b.See("#route output", `did you mean "standard"`)
	b.Type("[name=mapping]", "")
	b.Type("[name=queue]", "new.{partner}")
	b.Click("button", "Save")
	b.See("h1", "4-new-partner.csv")
	b.See("h1", "Done") // by itself
	b.See("#delivery-1 tr", "queue", "new.INITECH", "route INITECH/main")
	s.wantIDs("new.INITECH", "I-4001")
	b.Press("gp")
	b.Click("a", "History")
	b.See("tr", "INITECH/main", "added", "new.{partner}", "@127.0.0.1 (console)")

	b.Press("gr")
	b.Click("a", "3-mixed.csv")
	b.Click(`a[href*="partner=ACME&route=review"]`, "Replay this")
	b.See("#confirm", "1 record again, in 1 delivery")
	s.wantStates("done", "done", "failed") // a preview sends nothing
	b.Click("button", "Send again")
	b.See("#heading", "Done", "a replay of")
	s.wantStates("done", "done", "failed", "done")
	if review := s.bodies("risk.review"); len(review) != 2 || review[0] != review[1] {
		t.Errorf("risk.review has %q, want one message twice", review)
	}
	s.wantIDs("cards.ACME", "A-1004")
	s.running.await("console action", `"action":"replay"`, `"route":"review"`)

	b.Press("go")
	b.Click("#attention a", "5-bad-date.csv")
	b.Click("button", "Dismiss")
	b.Click("dialog .danger", "Dismiss")
	b.See("h1", "Dismissed")

	// A daemon that has gone is said to have, and its successor has another token.
	s.running.stop()
	b.See(".notice", "does not answer")
	next := s.startConsole()
	b.Type("[name=token]", s.token+"\r")
	b.See("output", "not the console's token")
	b.Type("[name=token]", next.token+"\r")
	b.See("h1", "Dismissed")
}
