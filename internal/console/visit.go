package console

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

const patience = 30 * time.Second // a database that hangs is then reported

// visit is one request that has the token.
type visit struct {
	desk.Desk
	console *Console
	daemon  *served
	ctx     context.Context
	cancel  context.CancelFunc
	w       http.ResponseWriter
	r       *http.Request
	trouble *trouble // once it has been read
	about   []any    // what an action is done to, for the log
}

var errNoToken = refuse(http.StatusUnauthorized, errors.New("send the console's token as: Authorization: Bearer TOKEN"))

func (c *Console) private(do func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{console: c, daemon: c.served.Load(), w: w, r: r, cancel: func() {}}
		v.renewPatience()
		defer func() { v.cancel() }()
		switch {
		case !bears(r, c.token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			if v.wantsJSON() {
				v.fail(errNoToken)
			} else {
				v.render(http.StatusUnauthorized, "signin", frame{Title: "Sign in"}) // its script asks again, with the token
			}
		case v.daemon == nil:
			v.fail(errStarting)
		default:
			v.Desk = desk.Desk{Project: v.daemon.Project(), DB: v.daemon.Database()}
			if err := do(v); err != nil {
				v.fail(err)
			}
		}
	})
}

// renewPatience begins the request's time, or begins it again after work that takes as long as a file is large.
func (v *visit) renewPatience() {
	parent := v.r.Context()
	if v.r.Method != http.MethodGet {
		parent = context.WithoutCancel(parent) // an action is seen through, so that the log is right even if the browser has gone
	}
	v.cancel()
	v.ctx, v.cancel = context.WithTimeout(parent, patience)
}

func (v *visit) wantsJSON() bool { return strings.HasPrefix(v.r.URL.Path, api+"/") }

func (v *visit) query(name string) string { return v.r.URL.Query().Get(name) }

// checkQuery refuses a program's misspelt parameter, which would pass for a search that finds everything.
func (v *visit) checkQuery(parameters string) error {
	for name := range v.r.URL.Query() {
		if known := strings.Fields(parameters); v.wantsJSON() && !slices.Contains(known, name) {
			return refuse(http.StatusBadRequest, definition.Unknown("parameter", name, known))
		}
	}
	return nil
}

// page is a view of some data, as HTML and as JSON.
type page struct {
	template   string
	parameters string // that its query may have, with spaces between
	gather     func(*visit) (view, error)
}

type view interface{ title() string }

func (p page) serve(v *visit) error {
	if err := v.checkQuery(p.parameters); err != nil {
		return err
	}
	data, err := p.gather(v)
	if err != nil {
		return err
	}
	return v.show(p.template, data)
}

func (v *visit) show(template string, data view) error {
	if v.wantsJSON() {
		v.writeJSON(http.StatusOK, data)
		return nil
	}
	f, err := v.frame(data)
	if err == nil {
		v.render(http.StatusOK, template, f)
	}
	return err
}

func (v *visit) writeJSON(status int, data any) {
	v.w.Header().Set("Content-Type", "application/json")
	v.w.WriteHeader(status)
	_ = json.NewEncoder(v.w).Encode(data) // only a client that has gone makes it fail
}

// refusal is an error with its HTTP status.
type refusal struct {
	error
	status int
}

func (r *refusal) Unwrap() error { return r.error }

// refuse gives an error its status, unless it has one or is nil.
func refuse(status int, err error) error {
	if _, has := errors.AsType[*refusal](err); has || err == nil {
		return err
	}
	return &refusal{err, status}
}

type failure struct {
	Heading string `json:"-"`
	Error   string `json:"error"`
}

func (f failure) title() string { return f.Heading }

func (v *visit) fail(err error) {
	status, text := http.StatusInternalServerError, record.SafeLines(err.Error())
	switch known, isKnown := errors.AsType[*refusal](err); {
	case sqldb.Unreachable(err) || errors.Is(err, context.DeadlineExceeded):
		status, text = http.StatusServiceUnavailable, "the database does not answer: "+text
	case isKnown:
		status = known.status
	}
	said := failure{http.StatusText(status), text}
	if v.wantsJSON() || v.r.Method != http.MethodGet {
		v.writeJSON(status, said)
	} else {
		v.render(status, "failure", v.bareFrame(said))
	}
}
