package supervisor

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/profile"
	"github.com/tutti-mpi/tutti/internal/profile/record"
	"github.com/tutti-mpi/tutti/internal/report"
)

// recordLimit is added to the limit on a profiled job's end, for reading the counters and the programs' debug information.
const recordLimit = 30 * time.Second

// CheckRecordFiles finds out before the job starts, rather than at its end, whether its profile and trace can be written.
func CheckRecordFiles(job *cli.Job) error {
	profile, trace := job.Settings.Profile, job.Settings.Trace
	if profile != "" && filepath.Clean(profile) == filepath.Clean(trace) {
		return fault.New(fault.Arg, "--profile and --trace both name %s", profile)
	}
	for _, path := range []string{profile, trace} {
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

// writeRecords writes the profile and the trace, and prints the summary. It reports whether all went well.
func (s *Supervisor) writeRecords(o outcome) bool {
	if !s.Job.Recorded() || s.store == nil {
		return true
	}
	job := record.Job{Ranks: make([]record.Rank, len(s.ranks.Hosts)), HostOf: s.ranks.Hosts}
	for _, r := range s.records {
		job.Ranks[r.Rank] = r
	}
	var problems []string
	if path := s.Job.Settings.Trace; path != "" {
		text, err := job.Trace()
		if err == nil {
			err = os.WriteFile(path, text, 0o666) //nolint:gosec // the umask decides
		}
		if err != nil {
			problems = append(problems, "cannot write the trace: "+err.Error())
		}
	}
	if path := s.Job.Settings.Profile; path != "" {
		p := &profile.Profile{
			Version: profile.Version, Command: s.Job.Programs[0].Argv,
			Started: proc.StartTime.Round(0), Elapsed: int64(time.Since(proc.StartTime)),
		}
		if o.status != 0 {
			p.Ending = "it failed"
			if len(o.reasons) > 0 {
				p.Ending, _, _ = strings.Cut(o.reasons[0], "\n")
			}
		}
		job.Fill(p)
		var summary bytes.Buffer
		if err := errors.Join(p.Write(path), report.Summary(&summary, p, path)); err != nil {
			problems = append(problems, "cannot write the profile: "+err.Error())
		}
		s.Console.PrintRaw(summary.Bytes())
	}
	s.Console.Print(problems...)
	return problems == nil
}
