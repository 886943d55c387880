package diff

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"slices"

	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
	"github.com/chute/chute/trigger/unwrap"
)

// retake gives the file to today's triggers, as it arrived, and returns the partner that they would name.
func (c *comparison) retake(f *project.Flow, past *past) (partner string, err error) {
	file := c.run.AsArrived().Context().File
	takers := slices.DeleteFunc(slices.Clone(f.Triggers), func(t project.Trigger) bool { return !t.Matches(file.Path()) })
	if len(takers) == 0 {
		c.find(Finding{Kind: NoTrigger})
		return c.run.Partner, nil
	}
	t := takers[max(0, slices.IndexFunc(takers, func(t project.Trigger) bool { return t.PartnerOf(file) == c.run.Partner }))]
	opened, err := c.unwrap(t)
	switch {
	case err != nil || past.failed || slices.Contains(opened.hashes, c.run.SHA256):
	case opened.refusal == "":
		c.find(Finding{Kind: Unwrapping})
	case t.Decrypt != nil && c.run.Original.File != "":
		// Keys are replaced in the course of time, so this alone is no change.
		c.note("today's trigger would refuse it: %s", opened.refusal)
	default:
		c.find(Finding{Kind: Fails, New: opened.refusal})
	}
	return t.PartnerOf(file), err
}

// unwrapped is what today's trigger makes of an archived original.
type unwrapped struct {
	location string
	hashes   []string // of its plain files
	refusal  string
}

// unwrap remembers its last answer, as the runs of a zip come together.
func (c *comparison) unwrap(t project.Trigger) (unwrapped, error) {
	original := c.run.AsArrived()
	if c.lastOriginal.location == original.Location {
		return c.lastOriginal, nil
	}
	content, err := c.archive.Open(original.Location, original.Size)
	if err != nil {
		return unwrapped{}, err
	}
	defer content.Close()
	whole, head := io.NewSectionReader(content.(io.ReaderAt), 0, original.Size), make([]byte, min(original.Size, unwrap.HeadSize))
	if _, err := io.ReadFull(content, head); err != nil {
		return unwrapped{}, err
	}
	if !t.IsWrapped(original.File, head) {
		return unwrapped{hashes: []string{original.SHA256}}, nil
	}
	scratch := c.archive.NewScratch()
	defer scratch.Close()
	opened := unwrapped{location: original.Location}
	plain, err := t.Unwrap(c.ctx, original.File, whole, scratch)
	if refusal, ok := errors.AsType[*record.Error](err); ok {
		opened.refusal = record.SafeLines(refusal.Error())
	} else if err != nil {
		return unwrapped{}, err
	}
	for _, one := range plain {
		hash := sha256.New()
		if _, err := io.Copy(hash, one.Content); err != nil {
			return unwrapped{}, err
		}
		opened.hashes = append(opened.hashes, hex.EncodeToString(hash.Sum(nil)))
	}
	c.lastOriginal = opened
	return opened, nil
}
