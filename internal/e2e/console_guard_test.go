//go:build unix

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/chute/chute/internal/testkit/porttest"
)

const noToken = "Bearer wrong"

func TestConsoleServesOnlyItsTokenItsOriginAndItsNames(t *testing.T) {
	t.Parallel()
	s := cardsConsole(t, setup{}, "console: {hosts: [chute.example.com]}\n")
	s.dropSamples("5-bad-date.csv")
	run := "/runs/" + s.run("5-bad-date.csv").ID
	for _, path := range []string{"/", "/runs", run, "/routes", "/api/v1/overview", "/api/v1" + run, "/api/v1" + run + "/file", "/nothing"} {
		for _, token := range []string{noToken, "", "Bearer ", s.token} {
			if text := s.wants(http.StatusUnauthorized, "GET", path, "", "Authorization", token, "Cookie", "token="+s.token); strings.Contains(text, "bad-date") {
				t.Errorf("%s tells of a file without the token", path)
			}
		}
		s.wants(http.StatusMisdirectedRequest, "GET", path, "", "Host", "rebound.example.org")
	}
	for _, path := range []string{run + "/dismiss", run + "/retry", run + "/replay", "/routes", "/reload", "/try"} {
		s.wants(http.StatusUnauthorized, "POST", "/api/v1"+path, "{}", "Authorization", noToken)
		s.wants(http.StatusForbidden, "POST", "/api/v1"+path, "{}", "Sec-Fetch-Site", "same-site")
		s.wants(http.StatusForbidden, "POST", "/api/v1"+path, "{}", "Origin", "http://other.example.org")
	}
	s.wants(http.StatusNotFound, "GET", "/api/v1"+run+"/dismiss", "")
	s.wantStates("failed")
	for _, host := range []string{"localhost:9", "[::1]:8420", "Chute.Example.com"} {
		s.wants(http.StatusOK, "GET", "/", "", "Host", host)
	}

	_, _, header := s.ask("GET", "/", "")
	wantText(t, header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	if header.Get("Set-Cookie") != "" || header.Get("Cache-Control") != "no-store" {
		t.Errorf("a page has the headers %v", header)
	}
	_, file, header := s.ask("GET", "/api/v1"+run+"/file", "")
	if file != s.contents("samples/5-bad-date.csv") || header.Get("Content-Disposition") != "attachment; filename=5-bad-date.csv" {
		t.Errorf("the download is %q, with the headers %v", file, header)
	}

	for _, path := range []string{"/healthz", "/readyz"} {
		s.wants(http.StatusOK, "GET", path, "", "Authorization", "", "Host", "pod.example.org")
	}
	s.wants(http.StatusOK, "GET", "/metrics", "", "Authorization", "")
	s.wants(http.StatusUnauthorized, "GET", "/metrics", "", "Authorization", "", "Host", "rebound.example.org")

	if info, err := os.Stat(s.path(".chute/console.token")); err != nil || info.Mode().Perm() != 0o600 || len(s.token) < 26 {
		t.Errorf("the token's file is %v (%v), with %d characters", info, err, len(s.token))
	}
	wantText(t, s.must("console"), s.url+"/#token="+s.token)
	s.running.stop()
	if said := s.running.out.String() + s.running.log.String(); strings.Contains(said, s.token) {
		t.Errorf("the token is in the log: %s", said)
	}
	wantText(t, s.fails("console"), "no daemon with a console is running")
}

func TestConsoleWithConfiguredTokensAndTLS(t *testing.T) {
	t.Parallel()
	const token, metricsToken = "the-console-s-own-token", "only-for-the-metrics"
	p := newProject(t, setup{top: `console: {metrics_token: ` + metricsToken + `, tls: {cert_file: cert.pem, key_file: key.pem}}`})
	lender := httptest.NewTLSServer(nil) // only for its certificate, and a client that trusts it
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	check(t, err)
	p.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	p.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))

	p.env = []string{"CHUTE_CONSOLE_LISTEN=0.0.0.0:0"}
	wantText(t, p.fails("run"), "other machines can reach 0.0.0.0:0", "console.token")
	p.env = []string{"CHUTE_CONSOLE_LISTEN=127.0.0.1:0", "CHUTE_CONSOLE_TOKEN=short"}
	wantText(t, p.fails("run"), "at least 16")

	p.env = []string{"CHUTE_CONSOLE_TOKEN=" + token}
	s := p.startConsole()
	if s.token != "" || !strings.HasPrefix(s.url, "https://") {
		t.Errorf("the console is at %s, and wrote the token %q", s.url, s.token)
	}
	s.token, s.client = token, lender.Client()
	s.get("/")
	s.get("/metrics")
	s.wants(http.StatusUnauthorized, "GET", "/metrics", "", "Authorization", "")
	s.wants(http.StatusOK, "GET", "/metrics", "", "Authorization", "Bearer "+metricsToken, "Host", "pod.example.org")
	s.wants(http.StatusUnauthorized, "GET", "/api/v1/runs", "", "Authorization", "Bearer "+metricsToken)
	wantText(t, s.must("console"), s.url+"/#token="+token)
}

func TestConsoleOnATakenPort(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	p := newProject(t, setup{})
	p.env = []string{"CHUTE_CONSOLE_LISTEN=" + taken.Addr().String()}
	wantText(t, p.fails("run"), "the console can't listen on "+taken.Addr().String(), "already in use", "CHUTE_CONSOLE_LISTEN")
	p.once(0)
}

func TestConsoleIsAliveButNotReadyWhileTheDatabaseIsAwaited(t *testing.T) {
	t.Parallel()
	const token = "the-console-s-own-token"
	p := emptyProject(t, setup{database: fmt.Sprintf("postgres://chute@127.0.0.1:%d/chute?sslmode=disable", porttest.Free(t))})
	p.write("schemas/payment.yaml", paymentSchema)
	p.configure()
	p.env = []string{"CHUTE_CONSOLE_LISTEN=127.0.0.1:0", "CHUTE_CONSOLE_TOKEN=" + token}
	s := &site{p, strings.TrimSuffix(p.launch().await("console")["url"].(string), "/"), token, http.DefaultClient}
	s.running.await("paused")
	s.wants(http.StatusOK, "GET", "/healthz", "", "Authorization", "")
	if text := s.wants(http.StatusServiceUnavailable, "GET", "/readyz", "", "Authorization", ""); text != "not ready\n" {
		t.Errorf("without the token, /readyz says %q", text)
	}
	wantText(t, s.wants(http.StatusServiceUnavailable, "GET", "/", ""), "waits for its database")
	s.running.stop()
}
