package endtoend

import (
	"strings"
	"syscall"
	"testing"

	"github.com/tutti-mpi/tutti/internal/rig"
)

func TestDeathsWithSessions(t *testing.T) {
	program := compile(t, "ft_sessions.c", "-g")
	tests := concurrentTests{t: t}
	defer tests.Wait()
	for name, c := range map[string]deathCase{
		"sessions":                  {[]string{"-n", "4", program, "sessions", "1"}, 0, "0 2 3", []string{"rank 1" + wasKilled + goesOn}},
		"a later session":           {[]string{program, "later-session"}, 0, "0 1 2", nil},
		"a session after the world": {[]string{program, "later-than-world"}, 0, "0 1 2", nil},
		"fails after its session":   {[]string{program, "abandoned-session"}, 0, "0 2", []string{"rank 1 (*) exited with status 3" + goesOn}},
		"asked after its session":   {[]string{"-n", "4", program, "ended-session"}, 0, "0 2 3", []string{"rank 1" + wasKilled + goesOn}},
		"dies after the world":      {[]string{program, "after-world", "1"}, 0, "0 2", []string{"rank 1" + wasKilled + goesOn}},
		"likewise, with it off":     {[]string{"--with-ft", "no", program, "after-world", "1"}, 137, "", []string{"rank 1" + wasKilled}},
		"programs in turn":          {[]string{"sh", "-c", `"$0" sessions -1 && "$0" sessions -1`, program}, 0, "0 0 1 1 2 2", nil},
		"stuck beside an exit": {[]string{program, "deadlock"}, 1, "", []string{
			"the job is stuck, and was ended: *", "rank 0: finished with MPI", "rank 1: in MPI_Recv at @receive, *",
		}},
	} {
		tests.run(name, func(t *testing.T) { c.check(t, "ft_sessions.c") })
	}
}

func TestClusterKeepsWitnessesForASession(t *testing.T) {
	c := rig.New(t, rig.Config{Hosts: 3})
	job := c.Hosts[0].Start(overSSH.command(t, noSilenceLimit, "--with-ft", "ulfm", "-n", "4", compile(t, "ft_sessions.c", "-g"), "beside-world")...)
	await(t, job, 5, func() int { return strings.Count(job.SoFar().Stdout, "\n") })
	send(t, process(t, c.Hosts[2], isRank(0)).PID, syscall.SIGKILL)
	endsAfterDeaths(t, asResult(job.Wait(deadline)), "ft_sessions.c", 0, "0 1 2 3", "spawned job 1: rank 0 on n3"+wasKilled+goesOn)
	rig.Eventually(t, c.Idle)
}

func TestClusterOutlivesACutAfterFinalize(t *testing.T) {
	program, env := compile(t, "ft_sessions.c", "-g"), append([]string{"TUTTI_INTERFACES=data0"}, shortSilenceLimit...)
	tests := concurrentTests{t: t}
	defer tests.Wait()
	for _, name := range []string{"after-world", "late-after-world"} {
		tests.run(name, func(t *testing.T) {
			c := rig.New(t, rig.Config{Hosts: 3, Data: true})
			job := c.Hosts[0].Start(overSSH.command(t, env, "--with-ft", "ulfm", program, name, "-1")...)
			await(t, job, 6, func() int { return strings.Count(job.SoFar().Stdout, "ready\n") })
			c.Hosts[2].Cut(rig.Data)
			endsAfterDeaths(t, asResult(job.Wait(deadline)), "ft_sessions.c", 0, "0 1 2 3", "rank 4 on n3 (*) was killed, since rank * could not reach rank *"+goesOn)
			rig.Eventually(t, c.Idle)
		})
	}
}
