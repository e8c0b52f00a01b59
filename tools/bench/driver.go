package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/tutti-mpi/tutti/internal/launch"
	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/tools/bench/measure"
	"github.com/tutti-mpi/tutti/tools/bench/render"
)

const statusWrongData = 3

// drive runs on the user's host. It starts the job, collects its results, and returns the exit status.
func drive(launcher string, args []string) int {
	o, err := parse(args)
	if errors.Is(err, cli.ErrHelp) {
		fmt.Print(help())
		return 0
	}
	err = cmp.Or(err, writable(o.json), writable(o.html))
	if err != nil {
		return launch.Report(err)
	}
	report := measure.NewReport(o.Config, time.Now().Truncate(time.Second))
	status, err := runJob(launcher, o, report)
	if len(report.Hosts) > 0 { // what was measured is of use even if the job then failed
		err = errors.Join(err, present(report, o))
	}
	if err != nil {
		status = cmp.Or(status, launch.Report(err))
	}
	if len(report.Wrong) > 0 {
		return statusWrongData
	}
	return status
}

// runJob adds the job's events to the report, and returns the launcher's status.
func runJob(launcher string, o options, report *measure.Report) (int, error) {
	self, err := os.Executable()
	config, jsonErr := json.Marshal(o.Config)
	if err := cmp.Or(err, jsonErr); err != nil {
		return 0, err
	}
	args := slices.Concat(o.mpirun, []string{self, rankFlag, string(config)})
	// The default is at least 2 ranks. A dry run prints one line per rank. The user's own -n comes later, and so wins.
	if ranks, _ := exec.Command(launcher, append([]string{"run", "--dry-run"}, args...)...).Output(); bytes.Count(ranks, []byte("\n")) == 1 {
		args = append([]string{"-n", "2"}, args...)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	job := exec.CommandContext(ctx, launcher, append([]string{"run"}, args...)...)
	job.Stderr = os.Stderr
	job.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	job.Cancel = func() error { return job.Process.Signal(syscall.SIGTERM) }
	output, err := job.StdoutPipe()
	if err == nil {
		err = job.Start()
	}
	if err != nil {
		return 0, err
	}
	progress := &render.ProgressPrinter{To: os.Stderr, Terminal: term.IsTerminal(syscall.Stderr)}
	err = follow(output, report, progress)
	if err != nil {
		stop()
	}
	progress.Clear()
	waitErr := job.Wait()
	if job.ProcessState.ExitCode() <= 0 {
		return 0, cmp.Or(err, waitErr)
	}
	return job.ProcessState.ExitCode(), err // the launcher has said why
}

// follow reads the job's output to its end, and passes on what is not an event.
func follow(output io.Reader, report *measure.Report, progress *render.ProgressPrinter) error {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, 1<<30)
	for lines.Scan() {
		_, text, found := bytes.Cut(lines.Bytes(), []byte(eventMark))
		if !found {
			fmt.Println(lines.Text())
			continue
		}
		var e measure.Event
		if err := json.Unmarshal(text, &e); err != nil {
			return fmt.Errorf("read rank 0's figures: %w", err)
		}
		report.Add(e)
		if e.Progress != nil {
			progress.Show(*e.Progress)
		}
		if e.Wrong != nil {
			progress.Clear()
			fmt.Fprintln(os.Stderr, "tutti:", render.Wrong(*e.Wrong))
		}
	}
	return lines.Err()
}

// writable checks an output file before the run, without truncating it.
func writable(name string) error {
	if name == "" {
		return nil
	}
	if _, err := os.Lstat(name); errors.Is(err, os.ErrNotExist) {
		defer os.Remove(name)
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	return f.Close()
}

// present writes the files first, in case the reader of the table has gone.
func present(report *measure.Report, o options) error {
	save := func(name string, encode func(*measure.Report) ([]byte, error)) error {
		if name == "" {
			return nil
		}
		content, err := encode(report)
		if err != nil {
			return err
		}
		return os.WriteFile(name, content, 0o666)
	}
	err := errors.Join(save(o.json, render.JSON), save(o.html, render.Page))
	_, tableErr := fmt.Print(render.Table(report))
	return errors.Join(err, tableErr)
}
