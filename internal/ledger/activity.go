package ledger

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Slot is the shortest period of activity. Midnight is at the start of one in every zone.
const Slot = 15 * time.Minute

const (
	allTime    = -1 // the slot that counts every run
	maxPeriods = 10_000
)

// outcomes are the states that chute_activity has columns for.
var outcomes = [...]State{Done, Held, Failed, Duplicate, Dismissed}

// counts is a row of chute_activity: the files and the records of each outcome, in turn.
type counts [2 * len(outcomes)]int64

var sumActivity, addActivity = activityQueries()

func activityQueries() (sum, add string) {
	var columns, sums, additions []string
	for _, outcome := range outcomes {
		for _, column := range []string{string(outcome) + "_files", string(outcome) + "_records"} {
			columns, sums = append(columns, column), append(sums, "sum("+column+")")
			additions = append(additions, fmt.Sprintf("%s = chute_activity.%[1]s + excluded.%[1]s", column))
		}
	}
	values := "(?" + strings.Repeat(", ?", len(columns)) + ")"
	sum = "SELECT (slot - ?) / ?, " + strings.Join(sums, ", ") + " FROM chute_activity WHERE slot >= ? AND slot < ? GROUP BY 1"
	add = "INSERT INTO chute_activity (slot, " + strings.Join(columns, ", ") + ") VALUES " + values + ", " + values +
		" ON CONFLICT (slot) DO UPDATE SET " + strings.Join(additions, ", ")
	return sum, add
}

func slotOf(t time.Time) int64 { return max(t.Unix()/int64(Slot.Seconds()), 0) }

// Period counts the runs that were taken in a span of time, by their state now. Working runs are left out.
type Period struct {
	Start   time.Time       `json:"start"`
	Files   map[State]int64 `json:"files"`
	Records map[State]int64 `json:"records"`
}

// Activity returns every period from since until now, oldest first. step is a
// multiple of Slot, and since is rounded down to one.
func (l *Ledger) Activity(ctx context.Context, since time.Time, step time.Duration) ([]Period, error) {
	if since = since.Truncate(Slot); step <= 0 || step%Slot != 0 || time.Since(since)/step >= maxPeriods {
		return nil, fmt.Errorf("activity is counted in steps that are a multiple of %v, and in %d at most", Slot, maxPeriods)
	}
	periods := make([]Period, max(time.Since(since), 0)/step+1)
	for i := range periods {
		periods[i] = newPeriod(since.Add(time.Duration(i) * step))
	}
	return periods, l.fill(ctx, periods, slotOf(since), int64(step/Slot))
}

func newPeriod(start time.Time) Period { return Period{start, map[State]int64{}, map[State]int64{}} }

// fill adds up the slots from first on, so many for each period.
func (l *Ledger) fill(ctx context.Context, periods []Period, first, slots int64) error {
	rows, err := l.db.Pool().QueryContext(ctx, l.db.Pool().Rebind(sumActivity), first, slots, first, first+slots*int64(len(periods)))
	if err != nil {
		return err
	}
	defer rows.Close()
	var period int
	var sums counts
	into := []any{&period}
	for i := range sums {
		into = append(into, &sums[i])
	}
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		for i, outcome := range outcomes {
			periods[period].Files[outcome], periods[period].Records[outcome] = sums[2*i], sums[2*i+1]
		}
	}
	return rows.Err()
}

// Tally counts the runs in each state.
func (l *Ledger) Tally(ctx context.Context) (map[State]int64, error) {
	all := newPeriod(time.Time{})
	err := l.fill(ctx, []Period{all}, allTime, 1)
	if err == nil {
		all.Files[Working], err = l.Unfinished(ctx, Working)
	}
	return all.Files, err
}

// count keeps chute_activity in step with runs that have changed.
func (s *script) count(changes []change) {
	slots := map[int64]counts{}
	for _, c := range changes {
		// Only a working run's records change, so they are what was counted before.
		slot := slotOf(c.Started.Time)
		for i, outcome := range outcomes {
			if (c.State == outcome) == (c.was == outcome) {
				continue
			}
			sign, sums := int64(1), slots[slot]
			if c.was == outcome {
				sign = -1
			}
			sums[2*i], sums[2*i+1] = sums[2*i]+sign, sums[2*i+1]+sign*c.Records
			slots[slot] = sums
		}
	}
	for slot, sums := range slots {
		var args []any
		for _, row := range []int64{allTime, slot} {
			args = append(args, row)
			for _, sum := range sums {
				args = append(args, sum)
			}
		}
		s.exec(addActivity, args...)
	}
}

// noteRestart comes before a statement that, unlike save, makes the runs with some condition working.
func (s *script) noteRestart(condition string, args ...any) {
	var runs []Run
	s.list(&runs, "SELECT * FROM chute_runs WHERE state <> 'working' AND "+condition, args...)
	for _, run := range runs {
		was := run.State
		run.State, run.Finished = Working, Time{}
		s.saved = append(s.saved, change{Run: &run, was: was})
	}
}
