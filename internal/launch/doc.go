// Package launch starts a job's ranks and sees the job to its end. On one machine:
//
//	mpirun            the guard: what the user sees, signals and kills
//	  | lifeline      a pipe that carries signals, and closes when the guard dies
//	tutti-agent       the supervisor (PMI's store, exit status) and this machine's node
//	  | | |           a PMI socket and output pipes for each
//	ranks             in the guard's process group, so the terminal works for them
//
// There are two processes because SIGKILL cannot be caught: whichever survives
// ends the ranks. Both adopt orphans, so nothing that a rank starts can slip away.
// Beside the ranks, each agent has an idle child: see signalmonitor.go.
//
// A node knows processes and descriptors. It takes plain orders and gives back plain
// events, so it can be on another host. Each host then has two processes as well:
//
//	mpirun -- ssh or srun -- relay -- ssh or srun -- relay ...
//	  |                        |                       |
//	tutti-agent              tutti-agent             tutti-agent
//	  | | |                    | | |                   | | |
//
// Here mpirun is the supervisor. Each line above the agents is a link, which carries
// letters and heartbeats over a child's standard input and output, so it needs no port.
// Whatever is below a link that closes or falls silent ends itself.
package launch
