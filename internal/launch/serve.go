package launch

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// linked stands in an agent's arguments for a job that is to come through its channel.
const linked = "linked"

// startLocal starts this host's agent. Its ranks get this process's standard input if home is set.
func startLocal(home bool) (*peer, error) {
	return startPeer("its agent", func(channel, stderr uintptr) (int, error) {
		files := childFiles(0)
		files[1], files[2], files[len(files)-1] = stderr, stderr, channel
		if !home {
			files[0] = ^uintptr(0) // Go opens /dev/null in its place
		}
		return forkAgent(files, os.Environ(), linked)
	})
}

// serve runs one host's share of a job that spans several, until its channel ends.
func serve(channel *os.File) int {
	above, err := greet(channel, channel)
	if err != nil {
		return Report(err)
	}
	unix.Umask(above.setup.Umask)
	room, programs, report := above.job.prepare(above.setup.Dir)

	out := newForwarder(above.tell)
	n, err := newNode(above.tell, &pipes{merged: above.setup.Merged, open: out.open}, above.setup.Home, above.job.values.Grace)
	if err != nil {
		return Report(err)
	}
	above.tell(report)
	defer n.abandon()
	defer out.discard()
	var in *feeder
	for {
		select {
		case <-above.orders.filled:
		case <-above.broken:
			return 0
		case <-above.silent:
			return 0
		}
		for _, l := range above.orders.take() {
			switch order := l.Body.(type) {
			case begin:
				ranks, lines, err := above.job.layout(room, programs, order.Share)
				if err == nil {
					err = n.giveLedgers(above.job, order.Share, ranks)
				}
				if err == nil && !above.setup.Home && len(ranks) > 0 && ranks[0].rank == 0 {
					n.stdin, in, err = newFeeder(above.tell)
				}
				if err != nil {
					above.tell(failed{nobody, problemOf(err)})
					ranks = nil
				} else if lines != nil {
					above.tell(remarked{lines})
				}
				n.run(order.Share, ranks)
			case input:
				if in != nil { // else the ranks could not be started
					in.feed(order.Data)
				}
			case written:
				out.confirm(order)
			default:
				n.obey(order)
			}
		}
	}
}

// prepare finds what this host has for the job. A program that it lacks matters only if it gets ranks of it.
func (j *Job) prepare(dir string) (r room, programs []process, report ready) {
	r, unfit := j.survey()
	astray := unix.Chdir(dir)
	for _, p := range j.programs {
		common, err := j.resolve(p)
		if unfit != nil {
			err = unfit
		} else if astray != nil && !filepath.IsAbs(p.dir) {
			err = fmt.Errorf("cannot enter the working directory %s: %w; -wdir names another", dir, astray)
		}
		programs, report.Problems = append(programs, common), append(report.Problems, problemOf(err))
	}
	report.Full = j.defaultRanks(r)
	return r, programs, report
}
