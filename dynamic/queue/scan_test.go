package queue

import "testing"

// A replica that is catching up says that there is no more, as a consumer does here before each next message.
func TestAScanEndsOnlyWhereTheLeaderDoes(t *testing.T) {
	r := newRig(t)
	r.admit(subject)
	js := r.js()
	must(js.Publish(t.Context(), subject, nil))
	var last uint64
	check(t, must(r.client.link(t.Context())).scan(t.Context(), "CHUTE", scanRange{subject: subject}, func(m stored) (_ bool, err error) {
		if last = m.sequence; last < 3 {
			_, err = js.Publish(t.Context(), subject, nil)
		}
		return true, err
	}))
	if last != 3 {
		t.Errorf("it ended at message %d of 3", last)
	}
}
