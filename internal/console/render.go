package console

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"io/fs"
	"math/big"
	"net/http"
	"net/url"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

//go:embed web
var web embed.FS

var assets, _ = fs.Sub(web, "web") // the name is valid

// templates has each page with the frame around it. Commands that show no page don't pay for parsing them.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(functions).ParseFS(web, "web/shared/*.html"))
	pages := map[string]*template.Template{}
	files, _ := fs.Glob(web, "web/pages/*.html") // the pattern is valid
	for _, file := range files {
		pages[strings.TrimSuffix(filepath.Base(file), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(web, file))
	}
	return pages
})

var functions = template.FuncMap{
	"safe":    record.Safe,
	"lines":   record.SafeLines,
	"number":  func(n any) string { return humanize.Comma(whole(n)) },
	"count":   func(n any, noun string) string { return count(whole(n), noun) },
	"size":    size,
	"clock":   func(t time.Time) string { return t.Local().Format(time.DateTime) },
	"ago":     humanize.Time,
	"phrases": phrases,
	"same":    sameNumber,
	"link":    address,
	"context": settingsOf,
}

func whole(n any) int64 { return reflect.ValueOf(n).Convert(reflect.TypeFor[int64]()).Int() }

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func count(n int64, noun string) string {
	return humanize.Comma(n) + " " + plural(n, noun)
}

func plural(n int64, noun string) string {
	return english.PluralWord(int(n), noun, "")
}

// sameNumber compares two decimals exactly, whatever their scales.
func sameNumber(a, b string) bool {
	x, xOK := new(big.Rat).SetString(a)
	y, yOK := new(big.Rat).SetString(b)
	return xOK && yOK && x.Cmp(y) == 0
}

// address is a path with a query of names and values in turn. Empty values are left out.
func address(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// frame is what surrounds every page.
type frame struct {
	Title, Section   string
	Project, Version string
	Zone             string
	Attention        int64
	Changed          []string
	Data             any
}

// bareFrame is what needs no database.
func (v *visit) bareFrame(data view) frame {
	section, _, _ := strings.Cut(v.r.URL.Path[1:], "/")
	f := frame{Title: data.title(), Section: cmp.Or(section, "overview"), Version: daemon.Version, Zone: time.Now().Format("MST"), Data: data}
	if v.Project != nil {
		f.Project, f.Changed = v.Name(), v.ChangedFiles()
	}
	return f
}

func (v *visit) frame(data view) (frame, error) {
	f := v.bareFrame(data)
	t, err := v.findTrouble()
	f.Attention = t.Tally[ledger.Failed] + t.Tally[ledger.Held] + int64(len(t.Alerts))
	return f, err
}

func (v *visit) render(status int, name string, f frame) {
	var page bytes.Buffer
	if err := templates()[name].ExecuteTemplate(&page, "document", f); err != nil {
		v.console.log.Error("a page of the console is broken", "page", name, "err", record.Safe(err.Error()))
		http.Error(v.w, "this page is broken; the daemon's log says how", http.StatusInternalServerError)
		return
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = page.WriteTo(v.w) // only a client that has gone makes it fail
}
