package convert

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
)

// Validation reads a file with a schema, to find every error in it.
type Validation struct {
	Dir, From string // as in Options
	Report    string // the XML file that the errors are also written to, if any
	Watch     func(content io.Reader, size int64) io.Reader
	Found     func(*record.Error) error
}

// Verdict is what a Validation found.
type Verdict struct {
	File            string
	Records, Errors int64
}

// Run validates a file, or for - standard input.
func (v Validation) Run(ctx context.Context, path string) (Verdict, error) {
	in, err := OpenInput(v.Dir, path)
	if err != nil {
		return Verdict{}, err
	}
	defer in.Close()
	schema, err := sourceSchema(v.Dir, v.From, in.File.Name)
	if err != nil {
		return Verdict{}, err
	}
	report := &reportFile{}
	if v.Report != "" {
		if isSameFile(FindFile(v.Dir, path), v.Report) {
			return Verdict{}, usageError("the report would take the place of the file; give --report another name")
		}
		if report, err = openReport(v.Report); err != nil {
			return Verdict{}, err
		}
		defer report.target.discard()
	}
	verdict := Verdict{File: in.File.Name}
	verdict.Records, err = flow.Validate(ctx, schema, v.Watch(in.Reader, in.File.Size), in.File, func(fault *record.Error) error {
		verdict.Errors++
		return errors.Join(v.Found(fault), report.add(fault))
	})
	if err != nil {
		return verdict, err
	}
	return verdict, report.finish(verdict.Errors)
}

// reportFile is a Validation's Report. Its zero value writes none.
type reportFile struct {
	target *fileTarget
	*flow.ErrorReport
}

func openReport(path string) (r *reportFile, err error) {
	r = &reportFile{}
	if r.target, err = openFile(path, Replace); err != nil {
		return nil, err
	}
	if r.ErrorReport, err = flow.NewErrorReport(r.target.out); err != nil {
		r.target.discard()
	}
	return r, err
}

func (r *reportFile) add(fault *record.Error) error {
	if r.target == nil {
		return nil
	}
	return r.Add(fault)
}

// finish leaves a report only if there were errors, so that scripts can test for it.
func (r *reportFile) finish(faults int64) error {
	switch {
	case r.target == nil:
		return nil
	case faults > 0:
		if err := r.Close(); err != nil {
			return err
		}
		return r.target.commit()
	}
	if err := os.Remove(r.target.path); r.target.path != "" && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
