package notify

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/ledger"
)

func serve(t *testing.T, handle http.HandlerFunc) (Webhook, *httptest.Server) {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	w := Webhook{URL: server.URL + "/SECRET?key=SECRET", Headers: definition.Ordered[string]{{Name: "Authorization", Value: "Bearer SECRET"}}}
	if err := w.Resolve(2); err != nil {
		t.Fatal(err)
	}
	return w, server
}

func wantSafeError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "SECRET") || strings.Contains(err.Error(), "127.0.0.1") {
		t.Errorf("got %v, want %q and no secret", err, part)
	}
}

func TestPostGivesHeadersAndAnIDForRepeats(t *testing.T) {
	sent := Test("pay")
	w, _ := serve(t, func(answer http.ResponseWriter, r *http.Request) {
		var got Notification
		if err := json.NewDecoder(r.Body).Decode(&got); err != nil || got.ID != sent.ID || got.Text != sent.Text ||
			r.Header.Get("Idempotency-Key") != sent.ID || r.Header.Get("Authorization") != "Bearer SECRET" {
			t.Errorf("got %+v, %v, with %v", got, err, r.Header)
		}
		answer.WriteHeader(http.StatusAccepted)
	})
	if err := w.Post(t.Context(), sent); err != nil {
		t.Error(err)
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	var reached atomic.Bool
	elsewhere, _ := serve(t, func(http.ResponseWriter, *http.Request) { reached.Store(true) })
	for _, code := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
		w, _ := serve(t, func(answer http.ResponseWriter, r *http.Request) { http.Redirect(answer, r, elsewhere.URL, code) })
		wantSafeError(t, w.Post(t.Context(), Test("pay")), "follows no redirect")
	}
	if reached.Load() {
		t.Error("the redirect was followed")
	}
}

func TestErrorsKeepTheURLSecret(t *testing.T) {
	w, server := serve(t, func(answer http.ResponseWriter, r *http.Request) {
		http.Error(answer, "no "+r.URL.String(), http.StatusNotFound)
	})
	wantSafeError(t, w.Post(t.Context(), Test("pay")), "webhook 2 answered 404 Not Found; check its URL")
	garbled, _ := serve(t, func(answer http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(answer).Hijack()
		fmt.Fprintln(conn, r.URL)
		conn.Close()
	})
	wantSafeError(t, garbled.Post(t.Context(), Test("pay")), "malformed")
	server.Close()
	wantSafeError(t, w.Post(t.Context(), Test("pay")), "webhook 2 can't be reached")
	for want, w := range map[string]Webhook{
		"begins with https://":     {URL: "hooks.invalid/SECRET"},
		"must be a URL":            {URL: "https://hooks.invalid/%SECRET"},
		"a value of one line":      {URL: w.URL, Headers: definition.Ordered[string]{{Name: "A", Value: "SECRET\r\nB: c"}}},
		`did you mean "database"?`: {URL: w.URL, Only: []string{"databse"}},
	} {
		wantSafeError(t, w.Resolve(1), want)
	}
}

func TestPausesGrowAndObeyRetryAfter(t *testing.T) {
	w, _ := serve(t, func(answer http.ResponseWriter, _ *http.Request) {
		answer.Header().Set("Retry-After", "90")
		answer.WriteHeader(http.StatusTooManyRequests)
	})
	var pauses Pauses
	if pause := pauses.After(w.Post(t.Context(), Test("pay"))); pause != 90*time.Second {
		t.Errorf("it waits %s", pause)
	}
	early, last := pauses.After(nil), time.Duration(0)
	for range 30 {
		last = pauses.After(nil)
	}
	if early > time.Second || last < longestPause/2 || last > longestPause {
		t.Errorf("pauses go from %s to %s", early, last)
	}
}

func failure(file, message string) ledger.Event {
	return ledger.Alert{Kind: ledger.AlertFailed, Subject: "RUN", Flow: "pay", File: file, Message: message}.Begun().Opened()
}

func TestAStormIsOneSmallNotificationThatHidesNoOtherKind(t *testing.T) {
	all, again, some := Digest{}, Digest{}, Digest{For: Webhook{Only: []string{"late"}}}
	for i := range 5001 {
		event := failure(fmt.Sprint(i, ".csv"), strings.Repeat("bad ", 500))
		if i == 4000 {
			event = ledger.Alert{Kind: ledger.AlertNATS, Subject: "NATS", Message: "it is down"}.Begun().Opened()
		}
		all.Add(event)
		again.Add(event)
		some.Add(event)
	}
	n, _ := all.Notification()
	body, _ := json.Marshal(n)
	if fmt.Sprint(n.Counts) != "[{failed open 5000} {nats open 1}]" || len(n.Events) != listedOfAKind+1 || len(body) > 28_000 ||
		!strings.Contains(n.Text, "NATS outage: `NATS`: `it is down`") || !strings.HasSuffix(n.Text, "Failed file: and 4995 more") {
		t.Errorf("got %d bytes, with %v and the text %s", len(body), n.Counts, n.Text)
	}
	if repeat, _ := again.Notification(); repeat.ID != n.ID {
		t.Errorf("a repeat of %s is %s", n.ID, repeat.ID)
	}
	if n, ok := some.Notification(); ok {
		t.Errorf("a webhook for late files gets %v", n)
	}
}

func TestEveryKindHasAHeading(t *testing.T) {
	for _, kind := range ledger.AlertKinds {
		if headings[kind] == "" {
			t.Errorf("%s has none", kind)
		}
	}
}

func FuzzPartnersTextStaysText(f *testing.F) {
	f.Add("<!channel> @everyone <@U1> &lt;b&gt;.csv", "`*pay* [here](https://evil.invalid) www.evil.invalid <at>Bo</at>\n# big")
	f.Add("4111 1111 1111 1111.csv", strings.Repeat("x", 585)+" 4111111111111111")
	f.Fuzz(func(t *testing.T, file, message string) {
		var d Digest
		d.Add(failure(file, message))
		n, _ := d.Notification()
		var outside string
		for i, part := range strings.Split(n.Text, "`") {
			if i%2 == 0 {
				outside += part + "|"
			} else if strings.ContainsAny(part, "<>&@\r\n") || strings.Contains(part, "://") || part == "" {
				t.Errorf("a chat would act on %q", part)
			}
		}
		if outside != "chute |\n\nFailed file: |: ||" {
			t.Errorf("outside of code spans is %q", outside)
		}
		for _, card := range []string{"4111 1111 1111 1111.csv", " 4111111111111111"} {
			if body, _ := json.Marshal(n); (file == card || strings.HasSuffix(message, "x"+card)) && strings.Contains(string(body), card[:12]) {
				t.Errorf("a card number is in %s", body)
			}
		}
	})
}
