// Command gen writes the manual page of settings to the file it is given.
package main

import (
	"log"
	"os"

	"github.com/tutti-mpi/tutti/internal/settings"
)

func main() {
	if err := os.WriteFile(os.Args[1], []byte(settings.Manual()), 0o644); err != nil {
		log.Fatal(err)
	}
}
