package console

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/chute/chute/record"
)

const api = "/api/v1"

func (c *Console) handler() http.Handler {
	site := http.NewServeMux()
	for path, p := range map[string]page{
		"/overview":          {"overview", "span skip_alerts", (*visit).overview},
		"/runs":              {"runs", "partner file queue state flow since until before", (*visit).runs},
		"/runs/{run}":        {"run", "skip_deliveries skip_holds skip_errors", (*visit).run},
		"/runs/{run}/replay": {"replay", "partner route all", (*visit).replayForm},
		"/routes":            {"routes", "flow partner skip", (*visit).routes},
		"/routes/history":    {"history", "flow partner before", (*visit).history},
		"/routes/new":        {"route", "flow partner run", (*visit).newRoute},
		"/routes/{route}":    {"route", "run", (*visit).route},
		"/try":               {"try", "", (*visit).tryForm},
		"/daemons":           {"daemons", "", (*visit).daemons},
	} {
		site.Handle("GET "+api+path, c.private(p.serve))
		site.Handle("GET "+strings.Replace(path, "/overview", "/{$}", 1), c.private(p.serve))
	}
	for path, a := range map[string]action{
		"/runs/{run}/retry":      {"retry", "start definitions", (*visit).retry},
		"/runs/{run}/dismiss":    {"dismiss", "zip", (*visit).dismiss},
		"/runs/{run}/replay":     {"replay", "partner route all id version", (*visit).replay},
		"/routes":                {"set route", routeKeys, (*visit).setRoute},
		"/routes/{route}":        {"set route", routeKeys + " version", (*visit).setRoute},
		"/routes/{route}/delete": {"delete route", "version", (*visit).deleteRoute},
		"/reload":                {"reload", "", (*visit).reload},
	} {
		site.Handle("POST "+api+path, c.private(a.serve))
	}
	site.Handle("POST /try", c.private((*visit).try))
	site.Handle("POST "+api+"/try", c.private((*visit).try))
	site.Handle("GET "+api+"/runs/{run}/file", c.private((*visit).download))
	site.Handle("GET /assets/{file}", http.FileServerFS(assets))
	site.Handle("/", c.private(func(*visit) error { return refuse(http.StatusNotFound, errors.New("there is nothing at this address")) }))

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", c.serveReadiness)
	mux.HandleFunc("GET /metrics", c.serveMetrics)
	mux.Handle("/", c.guard(site))
	return mux
}

var errStarting = refuse(http.StatusServiceUnavailable, errors.New("the daemon is starting, or waits for its database"))

func (c *Console) serveReadiness(w http.ResponseWriter, r *http.Request) {
	err := errStarting
	if s := c.served.Load(); s != nil {
		err = s.Readiness()
	}
	switch {
	case err == nil:
		fmt.Fprintln(w, "ok")
	case c.mayScrape(r):
		http.Error(w, "not ready: "+record.Safe(err.Error()), http.StatusServiceUnavailable)
	default:
		http.Error(w, "not ready", http.StatusServiceUnavailable)
	}
}

func (c *Console) serveMetrics(w http.ResponseWriter, r *http.Request) {
	switch s := c.served.Load(); {
	case !c.mayScrape(r):
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "send console.metrics_token as a bearer token", http.StatusUnauthorized)
	case s == nil:
		http.Error(w, errStarting.Error(), http.StatusServiceUnavailable)
	default:
		s.metrics.ServeHTTP(w, r)
	}
}
