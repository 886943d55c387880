package expect

import "time"

// Standing is how far a rule has been judged.
type Standing struct {
	Judged time.Time // the last deadline that has passed
	Opened time.Time // only files taken after this are yet to be counted
	Missed int64     // deadlines in a row, up to Judged, that are without a file
}

// Begin is the standing of a new rule, which owes nothing for the past.
func (r *Rule) Begin(now time.Time) Standing {
	last := r.previous(now)
	return Standing{Judged: last, Opened: last}
}

// Arrival is a file that a rule waits for.
type Arrival struct {
	Taken     time.Time
	Run, File string
}

// Arrivals returns the last arrival that is after one moment and not after another, if there is one.
type Arrivals func(after, until time.Time) (Arrival, bool, error)

// Verdict is what became of deadlines that were missed.
type Verdict struct {
	Outcome Outcome
	Standing
	Arrival // unless Missing
}

// Outcome is a kind of verdict.
type Outcome int

// The outcomes.
const (
	Missing Outcome = iota + 1
	Came            // its file came after all
	Skipped         // no file came for it, but one has come for the next deadline
)

// Judge brings a standing up to now. Deadlines that were missed in a row share one verdict.
func (r *Rule) Judge(s Standing, now time.Time, arrivals Arrivals) (Standing, []Verdict, error) {
	var verdicts []Verdict
	for {
		next := r.Next(s.Judged)
		if next.IsZero() {
			next = now.AddDate(10, 0, 0)
		}
		if s.Missed > 0 {
			verdict, err := r.settle(&s, next, arrivals)
			if err != nil {
				return s, nil, err
			} else if verdict.Outcome != 0 {
				verdicts = append(verdicts, verdict)
			}
		}
		if next.After(now) {
			return s, verdicts, nil
		}
		opened := later(s.Opened, r.opens(s.Judged, next))
		if _, came, err := arrivals(opened, next); err != nil {
			return s, nil, err
		} else if came {
			s = Standing{Judged: next, Opened: next}
			continue
		}
		s = Standing{Judged: next, Opened: opened, Missed: s.Missed + 1}
		if n := len(verdicts); n > 0 && verdicts[n-1].Outcome == Missing {
			verdicts = verdicts[:n-1]
		}
		verdicts = append(verdicts, Verdict{Outcome: Missing, Standing: s})
	}
}

// settle looks for a file after a missed deadline. It is the late one or the next one, and never both.
func (r *Rule) settle(s *Standing, next time.Time, arrivals Arrivals) (Verdict, error) {
	was, parting := *s, s.Judged.Add(next.Sub(s.Judged)/2)
	if r.Within > 0 {
		parting = r.opens(s.Judged, next)
	}
	arrival, came, err := arrivals(s.Opened, parting)
	if came {
		s.Missed, s.Opened = 0, later(s.Judged, arrival.Taken)
		return Verdict{Came, was, arrival}, nil
	}
	if err == nil {
		arrival, came, err = arrivals(parting, next)
	}
	if came {
		s.Missed, s.Opened = 0, s.Judged
		return Verdict{Skipped, was, arrival}, nil
	}
	return Verdict{}, err
}

// opens is the moment after which files count for a deadline.
func (r *Rule) opens(previous, deadline time.Time) time.Time {
	if r.Within == 0 {
		return previous
	}
	return later(previous, deadline.Add(-time.Duration(r.Within)))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
