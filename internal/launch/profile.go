package launch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/bootstrap/pmi"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/profile"
	"github.com/tutti-mpi/tutti/internal/profile/record"
	"github.com/tutti-mpi/tutti/internal/report"
	"github.com/tutti-mpi/tutti/internal/rt/counters"
)

// recordTime is added to the limits on a job's end, for reading the ledgers and the programs' debug information.
const recordTime = 30 * time.Second

// born is when this process started. In the supervisor, it is the start of the job's time.
var born = time.Now()

func (j *Job) recorded() bool { return j.values.Profile != "" || j.values.Trace != "" }

// checkRecords finds out now, rather than after a week, whether the files can be written.
func (j *Job) checkRecords() error {
	if j.values.Profile != "" && filepath.Clean(j.values.Profile) == filepath.Clean(j.values.Trace) {
		return fault.New(fault.Arg, "--profile and --trace both name %s", j.values.Profile)
	}
	for _, path := range []string{j.values.Profile, j.values.Trace} {
		if path == "" {
			continue
		}
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = unix.Access(filepath.Dir(path), unix.W_OK)
		case err != nil:
		case info.IsDir():
			err = unix.EISDIR
		case info.Mode().IsRegular() && info.Mode()&0o100 != 0: // as in "mpirun --profile ./app input"
			err = errors.New("it is a program; the option takes the name of a file to write")
		default:
			err = unix.Access(path, unix.W_OK)
		}
		if err != nil {
			return fault.New(fault.Arg, "cannot write %s: %v", path, err)
		}
	}
	return nil
}

// giveLedgers makes the ranks' ledgers, if the job is recorded.
func (n *node) giveLedgers(j *Job, share pmi.Share, ranks []process) (err error) {
	if !j.recorded() {
		return nil
	}
	n.ledgers, err = record.NewNode(share.Ranks, share.Size, j.values.Trace != "")
	if err != nil {
		return err
	}
	slot := len(n.files) - 1
	n.files, n.indexes = childFiles(len(n.files)), map[int]int{}
	for i := range ranks {
		n.indexes[ranks[i].rank] = i
		fd, place := n.ledgers.Locate(i)
		ranks[i].ownFiles = map[int]int{slot: fd}
		ranks[i].ownEnv = append(slices.Clip(ranks[i].ownEnv), fmt.Sprintf("%s=%d:%d", counters.Variable, slot, place))
	}
	return nil
}

// recordEnd returns how much longer the job's end may take for being recorded.
func (s *supervisor) recordEnd() time.Duration {
	if s.job.recorded() {
		return recordTime
	}
	return 0
}

// writeRecords writes the profile and the trace, and prints the summary. It reports whether all went well.
func (s *supervisor) writeRecords(reasons []string) bool {
	if !s.job.recorded() || s.store == nil {
		return true
	}
	job, values := record.Job{Ranks: make([]record.Rank, len(s.ranks.hosts)), HostOf: s.ranks.hosts}, s.job.values
	for _, r := range s.records {
		job.Ranks[r.Rank] = r
	}
	var problems []string
	if values.Trace != "" {
		text, err := job.Trace()
		if err == nil {
			err = os.WriteFile(values.Trace, text, 0o666) //nolint:gosec // the umask decides
		}
		if err != nil {
			problems = append(problems, "cannot write the trace: "+err.Error())
		}
	}
	if values.Profile != "" {
		p := &profile.Profile{Version: profile.Version, Command: s.job.programs[0].argv, Started: born.Round(0), Elapsed: int64(time.Since(born))}
		if s.status != 0 {
			p.Ending, _, _ = strings.Cut(cmp.Or(append(slices.Clip(reasons), "it failed")...), "\n")
		}
		job.Fill(p)
		var summary bytes.Buffer
		if err := errors.Join(p.Write(values.Profile), report.Summary(&summary, p, values.Profile)); err != nil {
			problems = append(problems, "cannot write the profile: "+err.Error())
		}
		(&writer{sink: s.console.stderr}).write(summary.Bytes())
	}
	s.console.say(problems)
	return problems == nil
}
