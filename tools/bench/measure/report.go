// Package measure times a job's point-to-point and collective operations, checks the data that they
// move, and looks for times that are too slow. Start at Run. Package render presents the results.
package measure

import (
	"slices"
	"time"
)

// Version numbers the JSON form of a Report. New fields do not change it.
const Version = 1

// Report is everything that a run found.
type Report struct {
	Version  int       `json:"version"`
	Started  time.Time `json:"started"`
	Complete bool      `json:"complete"` // false if the job ended early
	Config   Config    `json:"config"`
	Hosts    []Host    `json:"hosts"`
	Rows     []Row     `json:"rows"`
	Omitted  []Case    `json:"omitted"` // there was too little memory for these
	Findings []Finding `json:"findings"`
	Wrong    []Wrong   `json:"wrong"`
}

// Host is a machine of the job.
type Host struct {
	Name  string `json:"name"`
	Ranks int    `json:"ranks"`
}

// Row is one operation at one size.
type Row struct {
	Op        string   `json:"op"`
	Bytes     int      `json:"bytes"`
	Peer      int      `json:"peer,omitempty"` // rank 0's partner, in point to point
	Figure             // the time with the algorithm that the tuner chooses
	Chosen    string   `json:"chosen,omitempty"`    // the tuner's algorithm
	Unsettled bool     `json:"unsettled,omitempty"` // there was no time for the tuner to settle
	Forced    []Figure `json:"forced,omitempty"`
	ByHand    []Figure `json:"by_hand,omitempty"` // the same result from other operations
}

// Figure is the time of one call, or of one message in point to point.
type Figure struct {
	Name    string    `json:"name,omitempty"`
	Micros  float64   `json:"us"` // the median of the samples
	Samples []float64 `json:"samples"`
}

// Case names something that can be timed. With neither Forced nor ByHand, the tuner chooses.
type Case struct {
	Op     string `json:"op"`
	Bytes  int    `json:"bytes"`
	Forced string `json:"forced,omitempty"`
	ByHand string `json:"by_hand,omitempty"`
}

// Timed is a case and its time.
type Timed struct {
	Case
	Micros float64 `json:"us"`
}

// Finding is a case that should be no slower than another, and is.
type Finding struct {
	Rule   Rule   `json:"rule"`
	Chosen string `json:"chosen,omitempty"` // the tuner's algorithm in the slow case
	Slow   Timed  `json:"slow"`
	Fast   Timed  `json:"fast"`
}

// Wrong is a case that delivered wrong data.
type Wrong struct {
	Case
	Chosen string `json:"chosen,omitempty"` // if the tuner chose
	Rank   int    `json:"rank"`             // the highest rank that saw it
}

// Event is a piece of a report, as rank 0 hands it over while the job runs.
type Event struct {
	Progress *Progress `json:",omitempty"`
	Hosts    []Host    `json:",omitempty"`
	Row      *Row      `json:",omitempty"`
	Omitted  *Case     `json:",omitempty"`
	Finding  *Finding  `json:",omitempty"`
	Wrong    *Wrong    `json:",omitempty"`
	Complete bool      `json:",omitempty"`
}

// Progress says that Done of the Total steps of a stage are over.
type Progress struct {
	Stage       string
	Done, Total int
}

// NewReport returns a report to add events to. Its lists are empty, not null, in JSON.
func NewReport(c Config, started time.Time) *Report {
	return &Report{Version: Version, Started: started, Config: c, Hosts: []Host{}, Rows: []Row{}, Omitted: []Case{}, Findings: []Finding{}, Wrong: []Wrong{}}
}

// Add adds an event to the report.
func (r *Report) Add(e Event) {
	r.Complete = r.Complete || e.Complete
	r.Hosts = append(r.Hosts, e.Hosts...)
	r.Rows = appendSet(r.Rows, e.Row)
	r.Omitted = appendSet(r.Omitted, e.Omitted)
	r.Findings = appendSet(r.Findings, e.Finding)
	r.Wrong = appendSet(r.Wrong, e.Wrong)
}

func appendSet[T any](list []T, item *T) []T {
	if item == nil {
		return list
	}
	return append(list, *item)
}

// ByOperation returns the rows of each operation that has any.
func (r *Report) ByOperation() (groups [][]Row) {
	for _, op := range operations {
		if rows := slices.DeleteFunc(slices.Clone(r.Rows), func(row Row) bool { return row.Op != op.name }); len(rows) > 0 {
			groups = append(groups, rows)
		}
	}
	return groups
}
