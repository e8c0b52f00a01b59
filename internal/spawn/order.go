// Package spawn starts a job for a rank. It runs Tutti's launcher as the rank's child, which
// gets the programs in its arguments, and two sockets that carry pmi's messages:
//
//	the rank's agent, or else the rank ---- tie ---- launcher ---- line ---- the rank
//
// The line is for the start:
//
//	port far=0|1    -->    the launcher knows where the ranks will be
//	                <--    name=...
//	failed why=...  -->    if the job ends before it has heard the next
//	                <--    joined, or abandoned
//
// Whoever holds the tie answers for a job that has joined, and is asked:
//
//	number                      for the job's, in messages
//	adopt job= pid=             for the launcher's settings, and whether its output goes through pipes
//	output fd=                  with such a pipe
//	place want=, vacate seat=   for hosts, and to give them back
//	reason text=, ended status= cut=
//
// and all that a rank asks about names and the size of the universe. The job ends if the tie closes.
package spawn

import (
	"errors"
	"strconv"
)

// LauncherName is the name under which the launcher is run.
const LauncherName = "tutti-spawn"

// The launcher's descriptors.
const (
	TieFD  = 3
	LineFD = 4
)

// Program is one command of a spawn.
type Program struct {
	Command string
	Args    []string
	Count   int

	// The hints, or "".
	Dir, Host, HostFile, Path, Env string
}

func (p *Program) texts() []*string {
	return []*string{&p.Command, &p.Dir, &p.Host, &p.HostFile, &p.Path, &p.Env}
}

func encode(programs []Program) (words []string) {
	for _, p := range programs {
		words = append(words, strconv.Itoa(p.Count), strconv.Itoa(len(p.Args)))
		for _, text := range p.texts() {
			words = append(words, *text)
		}
		words = append(words, p.Args...)
	}
	return words
}

// Decode reads the launcher's arguments.
func Decode(words []string) (programs []Program, err error) {
	for len(words) > 0 || programs == nil {
		var p Program
		texts, args := p.texts(), -1
		head := 2 + len(texts)
		if len(words) >= head {
			p.Count, _ = strconv.Atoi(words[0])
			args, _ = strconv.Atoi(words[1])
		}
		if p.Count < 1 || args < 0 || args > len(words)-head {
			return nil, errors.New(LauncherName + " is started by MPI_Comm_spawn, not by hand")
		}
		for i, text := range texts {
			*text = words[2+i]
		}
		p.Args, words = words[head:head+args], words[head+args:]
		programs = append(programs, p)
	}
	return programs, nil
}
