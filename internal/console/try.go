package console

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/record"
)

const (
	maxUpload      = 256 << 20
	previewRecords = 10
)

type tryView struct {
	Trials []trial  `json:"trials"`
	Flows  []string `json:"flows"`
}

type trial struct {
	*desk.Trial
	Errors []fault `json:"errors"`
}

func (tryView) title() string { return "Try a file" }

// Limit is the size of the largest file, in bytes.
func (tryView) Limit() int64 { return maxUpload }

func (v *visit) tryForm() (view, error) { return tryView{[]trial{}, v.flowNames()}, nil }

var errTooLarge = refuse(http.StatusRequestEntityTooLarge,
	fmt.Errorf("the console tries files of up to %s; for a larger one use: chute try FILE", definition.Size(maxUpload)))

// try takes the request's body for the file. It is kept only while it is being read.
func (v *visit) try() error {
	if err := v.checkQuery("name flow folder partner plain"); err != nil {
		return err
	}
	if v.r.ContentLength > maxUpload {
		return errTooLarge
	}
	files, err := v.OpenArchive()
	if err != nil {
		return err
	}
	scratch := files.NewScratch()
	defer scratch.Close()
	size, err := io.Copy(scratch, http.MaxBytesReader(v.w, v.r.Body, maxUpload))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return errTooLarge
	} else if err != nil {
		return err
	}
	file := runctx.File{Name: cmp.Or(v.query("name"), "upload"), Size: size, Modified: time.Now()}
	trials, err := v.Try(v.r.Context(), file, io.NewSectionReader(scratch, 0, size), desk.TryOptions{
		Flow: v.query("flow"), Folder: v.query("folder"), Partner: v.query("partner"), Plain: v.query("plain") == "true", Records: previewRecords,
	})
	v.renewPatience()
	// A trial decrypts with the project's keys, and shows records.
	v.about = append(v.about, "file", record.Safe(file.Name))
	if v.audit("try", err); err != nil {
		return refuse(http.StatusUnprocessableEntity, err)
	}
	t := tryView{Flows: v.flowNames()}
	for _, one := range trials {
		t.Trials = append(t.Trials, trial{one, faultsOf(one.Errors)})
	}
	return v.show("try", t)
}
