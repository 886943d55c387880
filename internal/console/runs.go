package console

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

const (
	pageRows = 50
	newest   = math.MaxInt64 // the place before which all runs and edits are
)

type runsView struct {
	Runs []listedRun `json:"runs"`
	Next string      `json:"next,omitempty"` // the address of the older ones

	Search  desk.Search `json:"-"`
	Problem string      `json:"-"` // with the search
	Newest  string      `json:"-"`
	Flows   []string    `json:"-"`
	States  []string    `json:"-"`
}

func (runsView) title() string { return "Runs" }

// Searched reports whether any run could have been left out.
func (r runsView) Searched() bool { return r.Search != desk.Search{} }

func (v *visit) runs() (view, error) {
	r := runsView{Flows: v.flowNames(), States: ledger.RunStates, Search: desk.Search{
		State: v.query("state"), Flow: v.query("flow"), Partner: v.query("partner"), Queue: v.query("queue"),
		File: v.query("file"), Since: v.query("since"), Until: v.query("until"),
	}}
	before, err := v.before()
	if err != nil {
		return nil, err
	}
	filter, err := r.Search.Filter(time.Now())
	if err != nil && v.wantsJSON() {
		return nil, refuse(http.StatusBadRequest, err)
	} else if err != nil {
		r.Problem = record.Safe(err.Error())
		return r, nil
	}
	// A message's Chute-Id begins with its run's.
	if id, _, _ := strings.Cut(filter.File, "."); len(id) == ulid.EncodedSize {
		if run, err := v.DB.Ledger.Run(v.ctx, id); err == nil {
			r.Runs, err = v.listed([]ledger.Run{run})
			return r, err
		}
	}
	if r.Runs, err = v.listRuns(filter, before, pageRows+1); len(r.Runs) > pageRows {
		r.Runs = r.Runs[:pageRows]
		r.Next = v.here("before", r.Runs[pageRows-1].Seq)
	}
	if before < newest {
		r.Newest = v.here("before", 0)
	}
	return r, err
}

// listedRun is a masked run, with where its first deliveries went.
type listedRun struct {
	ledger.Run
	Went     []ledger.Whereabouts `json:"went,omitempty"`
	WentMore bool                 `json:"went_further,omitempty"`
}

// Gist is the run's note in a list, which has its file's name already.
func (r listedRun) Gist() string {
	switch {
	case r.Error != "":
		line, _, _ := strings.Cut(r.Error, "\n")
		return record.Safe(strings.TrimLeft(strings.TrimPrefix(line, r.Path()), ",: "))
	case r.Rejected > 0:
		return count(r.Rejected, "record") + " rejected"
	case r.Replay.Of != "":
		return "a replay"
	}
	return ""
}

func (v *visit) listRuns(filter ledger.Filter, before int64, limit int) ([]listedRun, error) {
	runs, err := v.DB.Ledger.Runs(v.ctx, filter, before, limit)
	if err != nil {
		return nil, err
	}
	return v.listed(runs)
}

func (v *visit) listed(runs []ledger.Run) ([]listedRun, error) {
	const shown = 3
	went, err := v.DB.Ledger.Whereabouts(v.ctx, runs, shown+1)
	list := make([]listedRun, len(runs))
	for i, run := range runs {
		list[i] = listedRun{Run: desk.Masked(run), WentMore: len(went[run.Seq]) > shown}
		for _, w := range went[run.Seq][:min(shown, len(went[run.Seq]))] {
			list[i].Went = append(list[i].Went, ledger.Whereabouts{Partner: record.MaskCards(w.Partner), To: record.MaskCards(w.To)})
		}
	}
	return list, err
}

func (v *visit) flowNames() (names []string) {
	for _, f := range v.Flows {
		names = append(names, f.Name)
	}
	return names
}

// before is where a list that is newest first goes on.
func (v *visit) before() (int64, error) { return v.place("before", newest) }

func (v *visit) place(name string, otherwise int64) (int64, error) {
	if v.query(name) == "" {
		return otherwise, nil
	}
	place, err := strconv.ParseInt(v.query(name), 10, 64)
	if err != nil || place < 0 {
		return 0, refuse(http.StatusBadRequest, errors.New(name+" must be a whole number"))
	}
	return place, nil
}

// here is the request's address with another place in a list, or with none for 0.
func (v *visit) here(name string, place int64) string {
	var pairs []string
	for key := range v.r.URL.Query() {
		if key != name {
			pairs = append(pairs, record.MaskCards(key), record.MaskCards(v.query(key)))
		}
	}
	if place > 0 {
		pairs = append(pairs, name, strconv.FormatInt(place, 10))
	}
	return address(v.r.URL.Path, pairs...)
}

// window is the part of a long list that one page has.
type window struct {
	First    int    `json:"first"` // from 1
	Last     int    `json:"last"`
	Total    int    `json:"total"`
	Previous string `json:"previous,omitempty"`
	Next     string `json:"next,omitempty"`
}

// cut leaves so many of a list's items, after as many as the named parameter skips.
func cut[T any](v *visit, list *[]T, name string, size int) (window, error) {
	skip, err := v.place(name, 0)
	w := window{Total: len(*list)}
	start := int(min(skip, int64(max(w.Total-1, 0))))
	w.First, w.Last = min(start+1, w.Total), min(start+size, w.Total)
	if *list = (*list)[start:w.Last]; start > 0 {
		w.Previous = v.here(name, int64(max(start-size, 0)))
	}
	if w.Last < w.Total {
		w.Next = v.here(name, int64(w.Last))
	}
	return w, err
}
