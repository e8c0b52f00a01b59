package proc

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Prefix returns the directory that holds Tutti's bin, include and lib, wherever it has been moved to.
func Prefix() (string, error) {
	self, err := os.Executable()
	return filepath.Dir(filepath.Dir(self)), err
}

// FindProgram finds a program that is to run in dir, or here if dir is empty. It looks along
// searchPath for a bare name, then in dir, then here. The path that it returns is valid in dir.
func FindProgram(name, dir, searchPath string) (string, error) {
	var folders []string
	if !strings.Contains(name, "/") {
		folders = filepath.SplitList(searchPath)
	}
	var candidates []string
	for _, folder := range append(folders, "") {
		file := name
		if folder != "" {
			file = folder + "/" + name
		}
		if dir != "" && !filepath.IsAbs(file) {
			file = dir + "/" + file
		}
		candidates = append(candidates, file)
	}
	if here, err := os.Getwd(); err == nil && dir != "" && !filepath.IsAbs(name) {
		candidates = append(candidates, here+"/"+name)
	}
	var cause error = unix.ENOENT
	for _, file := range candidates {
		if info, err := os.Stat(file); err == nil && info.IsDir() {
			cause = unix.EISDIR
		} else if err == nil {
			cause = unix.Access(file, unix.X_OK)
			if cause == nil {
				return file, nil
			}
		}
	}
	return "", &StartError{name, cause}
}
