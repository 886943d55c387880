// Package notify tells webhooks of alerts. docs/alerts.md describes what they get.
package notify

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

const (
	patience     = 10 * time.Second
	longestPause = 5 * time.Minute
)

// Webhook is an item of `notify` in chute.yaml. Its URL and headers are secrets, so it prints as its place in the list.
type Webhook struct {
	URL     string                     `yaml:"webhook"` // gets a POST with JSON
	Headers definition.Ordered[string] `yaml:"headers"` // such as Authorization
	Only    []string                   `yaml:"only"`    // kinds of alert; by default all

	place int
	host  string
}

var headerName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// Resolve checks the webhook at the given place in the list, from 1.
func (w *Webhook) Resolve(place int) error {
	var errs []error
	// The parser's own error would quote the URL.
	w.URL = strings.TrimSpace(w.URL)
	if u, err := url.Parse(w.URL); err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		errs = append(errs, definition.At(errors.New("must be a URL that begins with https:// or http://"), "webhook"))
	} else {
		w.place, w.host = place, u.Hostname()
	}
	for _, header := range w.Headers {
		if !headerName.MatchString(header.Name) || record.Printable(header.Value) != header.Value {
			errs = append(errs, definition.At(errors.New("a header has a name of letters, digits, _ and -, and a value of one line"), "headers"))
		}
	}
	var kinds []string
	for _, kind := range ledger.AlertKinds {
		kinds = append(kinds, string(kind))
	}
	for _, kind := range w.Only {
		errs = append(errs, definition.At(definition.OneOf(kind, kinds...), "only"))
	}
	return errors.Join(errs...)
}

func (w Webhook) String() string { return "webhook " + strconv.Itoa(w.place) }

// Hash names the webhook in stores, wherever it is in the list.
func (w Webhook) Hash() string { return shortHash(w.URL) }

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base32.StdEncoding.EncodeToString(sum[:15])
}

// wants reports whether the webhook is told of a kind of alert.
func (w Webhook) wants(kind ledger.AlertKind) bool {
	return len(w.Only) == 0 || slices.Contains(w.Only, string(kind))
}

// A redirect could take the headers, and what happened to whose files, anywhere.
var client = &http.Client{Timeout: patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Post sends a notification once. Its error has no part of the URL, or of the answer's body, which may repeat it.
func (w Webhook) Post(ctx context.Context, n Notification) error {
	body, err := json.Marshal(n)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
	if err != nil {
		return w.unreachable(err)
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"chute"}, "Idempotency-Key": {n.ID}}
	for _, header := range w.Headers {
		request.Header.Set(header.Name, header.Value)
	}
	answer, err := client.Do(request)
	if err != nil {
		return w.unreachable(err)
	}
	answer.Body.Close()
	remedy := "look at its server"
	switch code := answer.StatusCode; {
	case code/100 == 2:
		return nil
	case code/100 == 3:
		remedy = "chute follows no redirect, so give the final URL"
	case code/100 == 4 && code != http.StatusTooManyRequests:
		remedy = "check its URL and headers"
	}
	seconds, _ := strconv.ParseUint(answer.Header.Get("Retry-After"), 10, 16)
	return &refusal{fmt.Sprintf("%s answered %d %s; %s", w, answer.StatusCode, http.StatusText(answer.StatusCode), remedy), time.Duration(seconds) * time.Second}
}

// refusal is an answer other than success.
type refusal struct {
	text  string
	pause time.Duration // that it asked for
}

func (r *refusal) Error() string { return r.text }

func (w Webhook) unreachable(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	// With some services, the host's name is the secret.
	cause, _, _ := strings.Cut(strings.ReplaceAll(err.Error(), w.host, "HOST"), `"`)
	return fmt.Errorf("%s can't be reached: %s", w, record.Safe(cause))
}

// Pauses says how long to wait after each failure in a row. The zero value is ready.
type Pauses struct{ backoff *backoff.ExponentialBackOff }

// After returns the pause that follows an error of Post.
func (p *Pauses) After(err error) time.Duration {
	if p.backoff == nil {
		p.backoff = &backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, RandomizationFactor: 0.2, Multiplier: 2, MaxInterval: longestPause}
	}
	pause := p.backoff.NextBackOff()
	if refused, ok := errors.AsType[*refusal](err); ok {
		pause = max(pause, refused.pause)
	}
	return min(pause, longestPause)
}
