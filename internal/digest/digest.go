// Package digest derives a version from source files, so that nobody has to remember to change it.
package digest

import (
	"hash/crc32"
	"io"
	"io/fs"
	"strings"
)

// Of returns a non-negative hash of the names and contents of the files. It leaves out tests.
func Of(sources fs.FS) int32 {
	sum, buffer := crc32.NewIEEE(), make([]byte, 16<<10)
	err := fs.WalkDir(sources, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := sources.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		sum.Write([]byte(path + "\x00"))
		_, err = io.CopyBuffer(sum, file, buffer)
		return err
	})
	if err != nil {
		panic(err) // the files are embedded
	}
	return int32(sum.Sum32() >> 1)
}
