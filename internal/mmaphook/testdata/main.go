// This program allocates as many MiB as its argument says.
package main

import (
	"os"
	"strconv"

	_ "github.com/tutti-mpi/tutti/internal/mmaphook"
)

func main() {
	n, _ := strconv.Atoi(os.Args[1])
	os.Stdout.WriteString(strconv.Itoa(len(make([]byte, n<<20))>>20) + " MiB\n")
}
