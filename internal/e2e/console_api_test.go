//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

type apiRoute struct {
	ID, Version, Name, Condition, Queue string
	Partner                             string `json:"partner_id"`
}

func (s *site) apiRoute(partner string) apiRoute {
	s.Helper()
	var list struct{ Routes []apiRoute }
	if s.decode("/routes?partner="+partner, &list); len(list.Routes) != 1 {
		s.Fatalf("%s has the routes %v", partner, list.Routes)
	}
	return list.Routes[0]
}

func (s *site) post(want int, path, body string, parts ...string) {
	s.Helper()
	wantText(s, s.wants(want, "POST", "/api/v1"+path, body), parts...)
}

func TestConsoleAPI(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		s := cardsConsole(t, setup{database: database}, "")
		s.dropSamples("1-acme.csv", "3-mixed.csv", "4-new-partner.csv", "5-bad-date.csv")
		mixed, failed := "/runs/"+s.run("3-mixed.csv").ID, "/runs/"+s.run("5-bad-date.csv").ID
		t.Run("search", func(t *testing.T) {
			for query, want := range map[string]string{
				"partner=globex": "3", "file=ACME": "1", "queue=cards.ACME": "31", "state=held": "4", "since=1h&flow=cards": "5431", "until=1h": "",
				"file=" + mixed[len("/runs/"):] + ".2.1": "3",
			} {
				var list struct{ Runs []run }
				got := ""
				s.decode("/runs?"+query, &list)
				for _, one := range list.Runs {
					got += one.File[:1]
				}
				if got != want {
					t.Errorf("%s finds the files %q, want %q", query, got, want)
				}
			}
		})
		wantText(t, s.get("/api/v1/runs?partner=globex"), `{"partner":"GLOBEX","to":"ledger.globex"}`)
		for _, bad := range []string{"/runs?state=lost", "/runs?since=soon", "/runs?before=x", "/runs?partnr=ACME", failed + "/file?orignal=true", "/overview?span=1y", failed + "?skip_errors=-1"} {
			s.wants(http.StatusBadRequest, "GET", "/api/v1"+bad, "")
		}
		s.wants(http.StatusNotFound, "GET", "/api/v1/runs/%00%ff", "")

		var shown struct{ Activities []struct{ Count int } }
		if s.decode(mixed, &shown); fmt.Sprint(shown.Activities) != "[{1} {4} {3} {2} {6} {5} {5} {4}]" {
			t.Errorf("the activities count %v", shown.Activities)
		}
		wantText(t, s.get("/?span=7d"), "<b>4</b> files in 7 days", "<b>10</b> records in 7 days")
		eventually(t, "the daemon's work", func() bool { return strings.Contains(s.get("/api/v1/daemons"), `"flow":["cards"]`) })
		wantText(t, s.get("/daemons"), "serves this console")
		s.post(http.StatusOK, "/try?name=x.csv", s.contents("samples/2-xyz.csv"), `"state":"done"`, "settlement.xyz")

		s.editRoutes()
		s.replayOnce(mixed)
		s.post(http.StatusConflict, mixed+"/retry", "", "only a held, failed or duplicate run")
		s.post(http.StatusBadRequest, failed+"/retry", `{"start": 0}`, "from 1")
		s.post(http.StatusBadRequest, failed+"/retry", `{"starrt": 3}`, "did you mean")
		s.post(http.StatusBadRequest, failed+"/retry", `{} {"start": 3}`, "must be a JSON object")
		s.post(http.StatusBadRequest, failed+"/dismiss", `{"zip": "yes"}`, "true or false")
		s.write("schemas/new.yaml", "format: csv")
		s.post(http.StatusConflict, failed+"/retry", "{}", "schemas/new.yaml changed on disk")
		s.post(http.StatusOK, "/reload", "")
		s.post(http.StatusOK, failed+"/retry", `{"start": 2}`)
		s.awaitRest()
		s.post(http.StatusOK, failed+"/dismiss", "")
		s.wantStates("done", "done", "held", "dismissed", "done")
	})
}

func (s *site) editRoutes() {
	const added = `{"flow": "cards", "partner_id": "NEW", "vars": {"rate": 0.10}, "enabled": false`
	s.post(http.StatusUnprocessableEntity, "/routes", `{"flow": "cards", "partner_id": "NEW", "condition": "amonut > 1"}`, "amonut")
	s.post(http.StatusOK, "/routes", added+`, "dry_run": true}`, "Nothing was saved")
	s.post(http.StatusOK, "/routes", added+`, "create": true}`, "was added", `{\"rate\": 0.10}`)
	s.post(http.StatusUnprocessableEntity, "/routes", added+`, "create": true}`, "has a route NEW/main already")
	s.post(http.StatusBadRequest, "/routes", added+`, "version": "1"}`, "unknown key")
	opened := s.apiRoute("new")
	s.must("routes", "set", "cards", "NEW", "--queue", "theirs")
	s.post(http.StatusConflict, "/routes/"+opened.ID, `{"queue": "mine", "version": "`+opened.Version+`"}`, "changed since you opened it")
	s.post(http.StatusConflict, "/routes/"+opened.ID, `{"name": "other"}`, "can't be changed")
	s.post(http.StatusOK, "/routes/"+opened.ID, `{"queue": "mine", "version": "`+s.apiRoute("new").Version+`"}`, `"old":"theirs","new":"mine"`)
	s.wants(http.StatusOK, "POST", "/api/v1/routes/"+opened.ID+"/delete", "", "X-Forwarded-User", "operator")
	s.post(http.StatusNotFound, "/routes/"+opened.ID+"/delete", "")
	wantText(s, s.get("/api/v1/routes/history?partner=new"), `"author":"operator@127.0.0.1 (console)"`, "(command line)")
	s.running.await("console action", `"action":"delete route"`, `"route":"NEW/main"`, `"claimed_user":"operator"`)
}

func (s *site) replayOnce(run string) {
	var plan struct{ ID, Version string }
	s.decode(run+"/replay?partner=GLOBEX", &plan)
	confirmed := fmt.Sprintf(`{"partner": "GLOBEX", "id": %q, "version": %q}`, plan.ID, plan.Version)
	s.post(http.StatusBadRequest, run+"/replay", `{"partner": "GLOBEX"}`, "the id that its preview gave")
	s.post(http.StatusBadRequest, run+"/replay", `{"all": true, "id": "7ZZZZZZZZZZZZZZZZZZZZZZZZZ"}`, "the id that its preview gave")
	s.post(http.StatusBadRequest, run+"/replay", `{"id": "`+plan.ID+`"}`, "a partner, a route, or all")
	s.must("routes", "set", "cards", "GLOBEX", "--queue", "elsewhere")
	s.post(http.StatusConflict, run+"/replay", confirmed, "changed since the preview")
	s.must("routes", "set", "cards", "GLOBEX", "--queue", "ledger.globex")
	mapping := s.contents("mappings/standard.yaml")
	s.write("mappings/standard.yaml", strings.Replace(mapping, "upper(", "lower(", 1))
	s.post(http.StatusOK, "/reload", "")
	s.post(http.StatusConflict, run+"/replay", confirmed, "changed since the preview")
	s.write("mappings/standard.yaml", mapping)
	s.post(http.StatusOK, "/reload", "")
	s.post(http.StatusOK, run+"/replay", confirmed, plan.ID)
	s.post(http.StatusOK, run+"/replay", confirmed, plan.ID) // a second click
	s.awaitRest()
	if got := len(s.bodies("ledger.globex")); got != 4 {
		s.Errorf("ledger.globex has %d messages, want two twice", got)
	}
}

func TestConsoleShowsNoCardNumberAnywhere(t *testing.T) {
	t.Parallel()
	const card, other = "4111111111111111", "5555555555554444"
	var notified capture
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&notified, r.Body) }))
	defer hook.Close()
	s := cardsConsole(t, setup{}, "notify: [{webhook: \""+hook.URL+"\"}]\n")
	condition := `card_number == "` + card + `"`
	s.post(http.StatusOK, "/routes", fmt.Sprintf(`{"flow": "cards", "partner_id": "ACME", "name": "watch", "condition": %q, "vars": {"card": %q}}`, condition, card))
	s.post(http.StatusOK, "/routes", fmt.Sprintf(`{"flow": "cards", "partner_id": %q, "condition": %q}`, other, condition))
	row := func(partner, date string) string {
		return fmt.Sprintf("%s,%s,%[2]s,%s,1.00,usd,paid by %[2]s,5812,approved\n", partner, card, date)
	}
	files := map[string]string{
		"done": row("ACME", "03/14/2026") + row(other, "03/14/2026"), "held": row(card, "03/14/2026"),
		"failed": row("ACME", card) + row("ACME", "02/30/2026") + "ACME," + card + "\n",
	}
	said := map[string]string{}
	for state, rows := range files {
		s.drop(state+" "+card+".csv", cardHeader+rows)
		for _, path := range []string{"/try", "/api/v1/try"} {
			said[path+state] = s.wants(http.StatusOK, "POST", path+"?name="+card, cardHeader+rows)
		}
	}
	s.awaitRest()

	// A form that is saved as it was shown keeps the numbers, and one that is half edited is refused.
	route := s.apiRoute("4444")
	form, _ := json.Marshal(map[string]string{"partner_id": route.Partner, "condition": route.Condition, "queue": "kept"})
	s.post(http.StatusOK, "/routes/"+route.ID, string(form), "was changed")
	s.post(http.StatusConflict, "/routes/"+route.ID, fmt.Sprintf(`{"condition": %q}`, route.Condition+" and amount > 1"), "type the number in full")
	s.post(http.StatusOK, "/routes", fmt.Sprintf(`{"flow": "cards", "partner_id": "acme", "name": "watch", "condition": %q, "queue": "kept"}`, route.Condition))
	s.post(http.StatusConflict, "/routes", fmt.Sprintf(`{"flow": "cards", "partner_id": %q}`, route.Partner), "type it in full")
	wantList(t, "the routes", s.column("SELECT partner_id || condition FROM partner_routes WHERE queue = 'kept' ORDER BY 1"), []string{other + condition, "ACME" + condition})

	href := regexp.MustCompile(`href="(/[^"]*)"`)
	todo := []string{"/", "/metrics", "/runs/" + card, "/runs?file=" + card + "&partner=" + card, "/runs?since=" + card, "/routes?partner=" + card, "/routes/new?partner=" + card}
	for ; len(todo) > 0; todo = todo[1:] {
		if path := todo[0]; said[path] == "" {
			eventually(t, "the lines", func() bool {
				_, said[path], _ = s.ask("GET", path, "")
				return !strings.Contains(said[path], "Reading their lines")
			})
			_, said["API "+path], _ = s.ask("GET", "/api/v1"+strings.Replace(path, "/?", "/overview?", 1), "")
			for _, link := range href.FindAllStringSubmatch(said[path], -1) {
				todo = append(todo, html.UnescapeString(link[1]))
			}
		}
	}
	for _, one := range s.runs() {
		_, _, header := s.ask("GET", "/api/v1/runs/"+one.ID+"/file", "")
		if said["download "+one.ID] = fmt.Sprint(header); one.State == "failed" {
			wantText(t, said["/runs/"+one.ID], "paid by ", "xxxx,################")
		}
	}
	eventually(t, "two notifications", func() bool {
		return strings.Contains(notified.String(), "held *") && strings.Contains(notified.String(), "failed *")
	})
	wantText(t, said["/metrics"], "chute_")
	said["the notifications"], said["the log"] = notified.String(), s.running.log.String()
	for where, text := range said {
		for _, number := range []string{card[:12], other[:12]} {
			if at := strings.Index(text, number); at >= 0 {
				t.Errorf("%s has a card number: %s", where, text[max(at-80, 0):at+12])
			}
		}
	}
}
