package console

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/chute/chute/record"
)

var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'none'; base-uri 'none'; frame-ancestors 'none'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
}

// guard refuses what another site makes a browser send, by a form, a script or a name that it points here.
func (c *Console) guard(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		if !c.knowsHost(r) {
			http.Error(w, "chute's console does not go by this name; if it should, add it to console.hosts in chute.yaml", http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// knowsHost takes any address, as only a name can be pointed at this machine by someone else.
func (c *Console) knowsHost(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	listening, _, _ := net.SplitHostPort(c.Listen)
	_, notAddress := netip.ParseAddr(host)
	return notAddress == nil || host != "" && slices.ContainsFunc(append([]string{"localhost", listening}, c.Hosts...), func(name string) bool {
		return strings.EqualFold(name, host)
	})
}

// bears reports whether a request has the token. There is no cookie, as a browser
// would send that to every other program on this machine's ports too.
func bears(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return token != "" && strings.EqualFold(scheme, "Bearer") && hmac.Equal(a[:], b[:])
}

func (c *Console) mayScrape(r *http.Request) bool {
	return bears(r, c.token) || bears(r, c.MetricsToken) || c.OnLoopback() && c.Token+c.MetricsToken == "" && c.knowsHost(r)
}

// handle names values without showing them. A plain hash would give away a card number, by trying all.
func (c *Console) handle(values ...any) string {
	mac := hmac.New(sha256.New, []byte(c.token))
	fmt.Fprintf(mac, "%#v", values)
	return base32.StdEncoding.EncodeToString(mac.Sum(nil)[:10])
}

// actor is who made a request. The token is shared, so all but the address is what the request claims.
type actor struct{ address, user, forwardedFor string }

func actorOf(r *http.Request) actor {
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	typed, _ := url.QueryUnescape(r.Header.Get("Chute-User"))
	return actor{address, record.Show(cmp.Or(r.Header.Get("X-Forwarded-User"), typed), false), record.Show(r.Header.Get("X-Forwarded-For"), false)}
}

func (a actor) String() string {
	return strings.TrimPrefix(a.user+"@"+a.address, "@") + " (console)"
}

func (a actor) details() []any {
	details := []any{"from", a.address}
	if a.user != "" {
		details = append(details, "claimed_user", a.user)
	}
	if a.forwardedFor != "" {
		details = append(details, "forwarded_for", a.forwardedFor)
	}
	return details
}
