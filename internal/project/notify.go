package project

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/expect"
	"github.com/chute/chute/internal/notify"
)

// Alerts is the alerts block of chute.yaml.
type Alerts struct {
	Name   string               `yaml:"name"`   // of the project in notifications; by default its folder's
	After  definition.Duration  `yaml:"after"`  // how long an outage lasts before it is an alert, and is over before that ends; by default 30s
	Unread *definition.Duration `yaml:"unread"` // how long a message may wait for a consumer; by default 15m, and 0s for ever
}

// Patience is `after`, or its default.
func (a Alerts) Patience() time.Duration { return cmp.Or(time.Duration(a.After), 30*time.Second) }

// UnreadFor is `unread`, or its default.
func (a Alerts) UnreadFor() time.Duration {
	return time.Duration(*cmp.Or(a.Unread, new(definition.Duration(15*time.Minute))))
}

// Name says in a notification which project it is from.
func (p *Project) Name() string { return cmp.Or(p.Alerts.Name, filepath.Base(p.Dir)) }

func (p *Project) resolveNotify() error {
	var errs []error
	for i := range p.Notify {
		err := p.Notify[i].Resolve(i + 1)
		if err == nil && slices.ContainsFunc(p.Notify[:i], func(earlier notify.Webhook) bool { return earlier.URL == p.Notify[i].URL }) {
			err = errors.New("an earlier item has the same webhook; join the two")
		}
		errs = append(errs, definition.At(err, i))
	}
	return errors.Join(errs...)
}

func (f *Flow) resolveExpect() error {
	var errs []error
	for i := range f.Expect {
		rule := &f.Expect[i]
		err := rule.Resolve()
		switch {
		case err != nil:
		case rule.Partner != "" && f.Lookup == nil && !slices.ContainsFunc(f.Triggers, func(t Trigger) bool { return t.Partner != "" }):
			err = definition.At(errors.New("the flow's files have no partners; give it a lookup or its trigger a partner, or use match instead"), "partner")
		case slices.ContainsFunc(f.Expect[:i], func(earlier expect.Rule) bool { return strings.EqualFold(earlier.String(), rule.String()) }):
			err = errors.New("an earlier item expects the same file at the same times; keep one")
		}
		errs = append(errs, definition.At(err, i))
	}
	return errors.Join(errs...)
}
