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

// Arrivals returns the first arrival after a moment, if there is one.
type Arrivals func(after time.Time) (Arrival, bool, error)

// Verdict is what became of deadlines that were missed.
type Verdict struct {
	Outcome  Outcome
	Deadline time.Time // the last of them
	Missed   int64     // how many in a row
	Since    time.Time // for Missing, when a file would have begun to count
	Arrival            // unless Missing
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
	for arrivals = remembered(arrivals); ; {
		next := r.Next(s.Judged)
		if s.Missed > 0 {
			arrival, ok, err := arrivals(s.Opened)
			if err != nil {
				return s, nil, err
			}
			if ok && (next.IsZero() || !arrival.Taken.After(next)) {
				verdicts = append(verdicts, r.settle(&s, arrival, next))
			}
		}
		if next.IsZero() || next.After(now) {
			return s, verdicts, nil
		}
		opened := later(s.Opened, r.opens(s.Judged, next))
		arrival, ok, err := arrivals(opened)
		if err != nil {
			return s, nil, err
		}
		if ok && !arrival.Taken.After(next) {
			s = Standing{Judged: next, Opened: next}
			continue
		}
		s = Standing{Judged: next, Opened: opened, Missed: s.Missed + 1}
		if n := len(verdicts); n > 0 && verdicts[n-1].Outcome == Missing {
			verdicts = verdicts[:n-1]
		}
		verdicts = append(verdicts, Verdict{Outcome: Missing, Deadline: next, Missed: s.Missed, Since: opened})
	}
}

// settle decides whether the first file after a missed deadline is the late one or the next one. It is never both.
func (r *Rule) settle(s *Standing, arrival Arrival, next time.Time) Verdict {
	verdict := Verdict{Outcome: Came, Deadline: s.Judged, Missed: s.Missed, Arrival: arrival}
	parting := s.Judged.Add(next.Sub(s.Judged) / 2)
	if r.Within > 0 {
		parting = r.opens(s.Judged, next)
	}
	s.Missed, s.Opened = 0, later(s.Judged, arrival.Taken)
	if !next.IsZero() && arrival.Taken.After(parting) {
		verdict.Outcome, s.Opened = Skipped, s.Judged
	}
	return verdict
}

// opens is the moment after which files count for a deadline.
func (r *Rule) opens(previous, deadline time.Time) time.Time {
	if r.Within == 0 {
		return previous
	}
	return later(previous, deadline.Add(-time.Duration(r.Within)))
}

// remembered saves a question for each deadline of a long silence.
func remembered(arrivals Arrivals) Arrivals {
	var asked time.Time
	var last Arrival
	var found bool
	return func(after time.Time) (_ Arrival, _ bool, err error) {
		if asked.IsZero() || after.Before(asked) || found && !last.Taken.After(after) {
			asked = after
			last, found, err = arrivals(after)
		}
		return last, found, err
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
