package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/internal/launch/hosts"
)

// Only mpirun reads app files and rank files: they may be pipes, or missing on other
// hosts. It puts what they say into Job.Args, with these options, for the agents to parse.
const (
	lineOption  = "tutti-line"  // starts a line of an app file, and names it
	placeOption = "tutti-place" // gives the next rank's host and cores
)

func startsLine(word string) bool { return strings.HasPrefix(word, "--"+lineOption+"=") }

// noteAppFile takes --app out of the arguments. The file's lines go after the options that follow it.
func (p *parser) noteAppFile() {
	if p.appFile != "" || p.line != "" {
		p.mistake("%s: a job has only one app file", p.flag)
	}
	p.appFile = p.fileName()
	p.Args = slices.Concat(p.Args[:p.flagAt], p.rest)
}

// readAppFile appends the file's words to the arguments. As in the other MPIs, quotes are ordinary characters.
func (p *parser) readAppFile() {
	path := p.appFile
	p.appFile = ""
	if len(p.rest) > 0 {
		p.mistake("%s has the programs to run, so %q cannot follow the options", path, p.rest[0])
	}
	if p.err != nil {
		return
	}
	var all []string
	continued := false
	p.fail(hosts.ReadLines(path, "app file", func(number int, line string) error {
		if strings.Contains(line, "\x00") {
			return errors.New("this is not text: save the file as UTF-8")
		}
		words := strings.Fields(line)
		if i := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' || word == "//" }); i >= 0 {
			words = words[:i]
		}
		if len(words) > 0 && !continued {
			all = append(all, fmt.Sprintf("--%s=%s:%d", lineOption, path, number))
		}
		text, more := strings.CutSuffix(strings.Join(words, " "), `\`)
		all, continued = append(all, strings.Fields(text)...), more
		return nil
	}))
	for i, word := range all { // the end of a line separates programs already
		if word == ":" && (i+1 == len(all) || startsLine(all[i+1]) || startsLine(all[i-1])) {
			continue
		}
		p.rest = append(p.rest, word)
	}
	if len(p.rest) == 0 {
		p.mistake("%s names no program to run", path)
	}
	p.Args = slices.Concat(p.Args, p.rest)
}

// startLine reads lineOption. The command line's -wdir holds for every line that has none.
func (p *parser) startLine() {
	if p.line == "" {
		p.dir = p.current.Dir
	}
	p.line = p.value()
}

// addPlace reads placeOption.
func (p *parser) addPlace() {
	host, cores, _ := strings.Cut(p.value(), " ")
	p.Places = append(p.Places, hosts.Place{Host: host, Cores: cores})
}

// readRankFile reads the file that the mapping names, if any.
func (p *parser) readRankFile() (err error) {
	mapBy := p.Settings.MapBy
	if p.Places != nil || mapBy.File == "" && !mapBy.Sequential {
		return nil
	}
	path := cmp.Or(mapBy.File, p.Programs[0].HostFile)
	if path == "" {
		p.mistake("--map-by seq needs a file with a host for each rank: give --hostfile FILE")
		return p.err
	}
	p.Places, err = hosts.ReadRankFile(path, mapBy.Sequential)
	var args []string
	for _, place := range p.Places {
		args = append(args, "--"+placeOption+"="+place.Host+" "+place.Cores)
	}
	p.Args = append(args, p.Args...)
	return err
}
