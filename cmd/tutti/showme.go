package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/report"
)

// isQuestion reports whether an argument asks a wrapper about its command line, in MPICH's way or Open MPI's.
func isQuestion(arg string) bool {
	name, _, _ := strings.Cut(arg, ":")
	return name == "-showme" || name == "--showme" ||
		slices.Contains([]string{"-show", "--show", "-compile-info", "-compile_info", "-link-info", "-link_info"}, arg)
}

const showmeParts = "command, compile, link, incdirs, libdirs, libs, version or help"

// answer prints the whole command line, or the part of it that follows a colon in the question.
func (w *wrapping) answer(name, question string, args []string) error {
	link := slices.Concat(w.search, w.link)
	var words []string
	switch _, part, _ := strings.Cut(question, ":"); part {
	case "":
		words = w.command(args, true)
	case "command":
		words = w.compiler
	case "compile":
		words = w.compile
	case "link":
		words = link
	case "incdirs":
		words = valuesOf("-I", w.compile)
	case "libdirs":
		words = valuesOf("-L", link)
	case "libs":
		words = valuesOf("-l", link)
	case "version":
		fmt.Printf("%s: %s\n", name, version())
		return nil
	case "help":
		fmt.Printf("%s --showme prints the compiler's command line, and --showme:PART one of %s.\n", name, showmeParts)
		return nil
	default:
		return fault.New(fault.Arg, "%s %s: after the colon, want %s", name, question, showmeParts)
	}
	fmt.Println(report.ShellLine(words...))
	return nil
}

func valuesOf(flag string, words []string) (values []string) {
	for _, word := range words {
		if value, found := strings.CutPrefix(word, flag); found {
			values = append(values, value)
		}
	}
	return values
}
