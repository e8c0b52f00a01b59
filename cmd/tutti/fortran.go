package main

import (
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// fortranFlags returns what gfortran needs beyond a C compiler's flags.
func fortranFlags(compiler []string, prefix string) ([]string, error) {
	version, err := exec.Command(compiler[0], slices.Concat(compiler[1:], []string{"-dumpfullversion"})...).Output()
	major, _, _ := strings.Cut(string(version), ".")
	release, _ := strconv.Atoi(major)
	if err != nil || release < 9 {
		return nil, fmt.Errorf("%s is not gfortran 9 or later: install that, or set TUTTI_FC to it", compiler[0])
	}
	var flags []string
	if built, _ := os.ReadFile(prefix + "/lib/tutti/gfortran-version"); !strings.HasPrefix(string(built), major+".") {
		folder, err := modulesFor(compiler, major, prefix+"/lib/tutti/modules.f90")
		if err != nil {
			return nil, fmt.Errorf("making the Fortran modules for gfortran %s: %w", major, err)
		}
		flags = append(flags, "-I"+folder)
	}
	if release >= 10 { // with mpif.h, one routine takes buffers of any type
		flags = append(flags, "-fallow-argument-mismatch")
	}
	return flags, nil
}

// modulesFor returns a folder of module files that suit the compiler, which makes them the first time.
func modulesFor(compiler []string, major, source string) (string, error) {
	text, err := os.ReadFile(source)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder := fmt.Sprintf("%s/tutti/modules-gfortran-%s-%08x", cache, major, crc32.ChecksumIEEE(text))
	if _, err := os.Stat(folder + "/mpi_f08.mod"); err == nil {
		return folder, nil
	}
	if err := os.MkdirAll(filepath.Dir(folder), 0o777); err != nil {
		return "", err
	}
	// A parallel make may be doing the same, so the folder appears whole or not at all.
	draft, err := os.MkdirTemp(filepath.Dir(folder), "draft")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	build := exec.Command(compiler[0], slices.Concat(compiler[1:], []string{"-w", "-fsyntax-only", "-J", draft, source})...)
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	if err := os.Rename(draft, folder); err != nil && !os.IsExist(err) {
		return "", err
	}
	return folder, nil
}
