// Package launch starts a job's ranks and sees the job to its end.
//
//	mpirun            the guard: what the user sees, signals and kills
//	  | lifeline      a pipe that carries signals, and closes when the guard dies
//	tutti-agent       the supervisor (PMI, exit status) and this machine's node
//	  | | |           a PMI socket and output pipes for each
//	ranks             in the guard's process group, so the terminal works for them
//
// There are two processes because SIGKILL cannot be caught: whichever survives
// ends the ranks. Both adopt orphans, so nothing that a rank starts can slip away.
//
// A node knows processes and descriptors but nothing of the job. It takes plain
// descriptions and gives back plain events, so it could as well be on another machine.
package launch
