package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

const maxActionBytes = 1 << 20

// action changes something, and is logged.
type action struct {
	name string
	keys string // that its body may have, with spaces between
	do   func(*visit, input) (outcome, error)
}

// input is an action's JSON object. A value that is no string is there as its JSON.
type input map[string]string

// outcome is what an action has done, and the page that shows it.
type outcome struct {
	Message  string `json:"message"`
	Location string `json:"location,omitempty"`
	Run      string `json:"run,omitempty"`
	Changes  []edit `json:"changes,omitempty"`
}

func (a action) serve(v *visit) error {
	in, err := readInput(http.MaxBytesReader(v.w, v.r.Body, maxActionBytes), strings.Fields(a.keys))
	if err != nil {
		return refuse(http.StatusBadRequest, err)
	}
	done, err := a.do(v, in)
	if !in.isSet("dry_run") {
		v.audit(a.name, err)
	}
	if err == nil {
		v.writeJSON(http.StatusOK, done)
	}
	return refuse(http.StatusConflict, err)
}

// switches are the keys that are true or false.
var switches = []string{"zip", "create", "force", "dry_run", "all"}

func readInput(body io.Reader, keys []string) (input, error) {
	var given map[string]json.RawMessage
	content, err := io.ReadAll(body)
	if err == nil && len(bytes.TrimSpace(content)) > 0 {
		err = json.Unmarshal(content, &given)
	}
	if err != nil {
		return nil, fmt.Errorf("the body must be a JSON object of at most %s: %w", definition.Size(maxActionBytes), err)
	}
	in := input{}
	for key, value := range given {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		switch in[key] = text; {
		case !slices.Contains(keys, key):
			return nil, definition.Unknown("key", key, keys)
		case slices.Contains(switches, key) && text != "true" && text != "false":
			return nil, fmt.Errorf("%s is true or false", key)
		}
	}
	return in, nil
}

func (in input) isSet(key string) bool { return in[key] == "true" }

// audit logs who did what, whatever the log's level.
func (v *visit) audit(action string, err error) {
	entry := slog.NewRecord(time.Now(), slog.LevelInfo, "console action", 0)
	entry.Add(slices.Concat([]any{"action", action}, v.about, actorOf(v.r).details())...)
	if err != nil {
		entry.Message += " refused"
		entry.Add("err", record.Safe(err.Error()))
	}
	_ = v.console.log.Handler().Handle(v.ctx, entry) // as slog does, it has nowhere to report that
}

// findRun returns the run that the path names.
func (v *visit) findRun() (ledger.Run, error) {
	run, err := v.DB.Ledger.Run(v.ctx, record.Printable(v.r.PathValue("run")))
	if errors.Is(err, ledger.ErrNoRun) {
		err = refuse(http.StatusNotFound, fmt.Errorf("%w with that id; it may have been pruned", ledger.ErrNoRun))
	} else if err == nil {
		v.about = append(v.about, "run", run.ID, "file", run.Path())
	}
	return run, err
}

func (v *visit) retry(in input) (outcome, error) {
	run, err := v.findRun()
	if err != nil {
		return outcome{}, err
	}
	var start int64
	if in["start"] != "" {
		if start, err = strconv.ParseInt(in["start"], 10, 64); err != nil || start < 1 {
			return outcome{}, refuse(http.StatusBadRequest, errors.New("start is a record's number, from 1"))
		}
		v.about = append(v.about, "start", start)
	}
	if err := v.chooseDefinitions(in["definitions"]); err != nil {
		return outcome{}, err
	}
	f, err := v.FlowToRetry(run)
	if err == nil {
		err = v.CheckPeers(v.ctx, f)
	}
	if err == nil {
		err = v.DB.Ledger.Retry(v.ctx, run, start)
	}
	return outcome{Message: "The file is being read again.", Run: run.ID, Location: "/runs/" + run.ID}, err
}

// chooseDefinitions keeps someone who has mended a file on disk from going on with the old one unawares.
func (v *visit) chooseDefinitions(choice string) error {
	switch changed := v.ChangedFiles(); {
	case choice == "reload":
		v.about = append(v.about, "reload", true)
		_, err := v.reload(nil)
		return err
	case choice == "" && len(changed) > 0:
		return fmt.Errorf("%s changed on disk since the daemon loaded it; reload first, or set definitions to reload or loaded", strings.Join(changed, ", "))
	case choice == "":
		return nil
	}
	return refuse(http.StatusBadRequest, definition.At(definition.OneOf(choice, "reload", "loaded"), "definitions"))
}

func (v *visit) reload(input) (outcome, error) {
	if err := v.daemon.Reload(v.ctx); err != nil {
		return outcome{}, fmt.Errorf("the definitions were not reloaded, and the old ones stay in use:\n%w", err)
	}
	v.Project = v.daemon.Project()
	return outcome{Message: "The definitions passed the check, and are in use."}, nil
}

func (v *visit) dismiss(in input) (outcome, error) {
	run, err := v.findRun()
	if err == nil {
		v.about = append(v.about, "zip", in.isSet("zip"))
		err = v.Dismiss(v.ctx, run, in.isSet("zip"))
	}
	return outcome{Message: "The run is dismissed.", Run: run.ID, Location: "/runs/" + run.ID}, err
}

// download sends a run's file unmasked, so only ever as an attachment.
func (v *visit) download() error {
	if err := v.checkQuery("original"); err != nil {
		return err
	}
	run, err := v.findRun()
	if err != nil {
		return err
	}
	if v.query("original") == "true" {
		run, v.about = run.AsArrived(), append(v.about, "original", true)
	}
	// The first reading proves the copy sound while an error can still be told.
	err = v.CopyFile(io.Discard, run)
	if v.audit("download", err); err != nil {
		return err
	}
	header := v.w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": record.Printable(desk.Masked(run).File)}))
	header.Set("Content-Length", strconv.FormatInt(run.Size, 10))
	if v.CopyFile(v.w, run) != nil {
		panic(http.ErrAbortHandler) // so that a part never passes for the whole
	}
	return nil
}
