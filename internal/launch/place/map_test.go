package place

import (
	"os"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/internal/launch/cli"
)

func TestRankMap(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"two": "a slots=2\nb slots=2\nc slots=2\n", "uneven": "a:3\nb:1\n", "bare": "a\nb\n", "capped": "a slots=1 max_slots=2\nb slots=1 max_slots=4\n",
		"ranks": "rank 1=a slot=0\r\nrank 0=b\r\nrank 2=A slots=1, 2\r\n", "relative": "rank 0=+n1\nrank 1=+n0\n", "seq": "b\na slots=4\nb 0-1\n",
		"gap": "rank 1=a\n", "twice": "rank 0=a\nrank 0=b\n", "cores": "rank 0=a slot=1:x\n", "option": "rank 0=-oX\n", "full": "rank 0=a\nrank 1=a\nrank 2=a\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const slurm = "SLURM_JOB_NODELIST=s,t SLURM_TASKS_PER_NODE=2,1 "
	for line, want := range map[string]string{ // each rank's host, where 3 ranks fill one
		"-np 8 -host a,b,c,d x":                       "aabbccdd",
		"-np 5 -host a,b,c x":                         "aabbc",
		"-host a:2,b,A x":                             "aaab",
		"-H a -H b,a x":                               "aab",
		"-f two x":                                    "aabbcc",
		"-f two -n 3 x":                               "aab",
		"-f uneven -n 7 x":                            "aaaaabb",
		"-f bare x":                                   "aaabbb",
		"-f bare -n 4 x":                              "aaab",
		"--machinefile two -npernode 3 x":             "aaabbbccc",
		"-f bare -ppn 2 -n 7 x":                       "aabbaab",
		"-f uneven --map-by ppr:2:node x":             "aabb",
		"-f uneven --map-by ppr:1:socket x":           "aaabbb",
		"-f uneven --map-by node x":                   "abaa",
		"-f uneven --map-by node -n 7 x":              "abaaaba",
		"-f bare --map-by node -npernode 2 x":         "abab",
		"-f capped -n 6 x":                            "aabbbb",
		"-f capped -n 7 x":                            "7 ranks of x do not fit: there is room for 6",
		"-f capped -n 4 x : -n 3 y":                   "3 ranks of y do not fit: there is room for 2",
		"-host a,b -n 8193 x":                         "the limit of 4096 ranks a host",
		"-f two -host c,A:1 x":                        "cca",
		"-f two -host d x":                            "-host names d, which is not in the host file",
		"-f two x : -n 4 y":                           "aabbc",
		"-f two --map-by node x : -n 3 y":             "abca",
		"-host a:2 x : -host b,a y":                   "aaba",
		"-hosts a,b -n 1 x : -n 1 y":                  "ab",
		"-f uneven -n 1 x : -f two -n 3 y":            "aabb",
		"-f uneven --rank-by node x":                  "abaa",
		"-f two -n 3 --rank-by node x":                "aba",
		"-f two -n 4 --map-by node --rank-by slot x":  "aabc",
		"-f two --map-by ppr:3:numa --rank-by span x": "abcabcabc",
		"-f two --map-by numa --rank-by span x":       "give --map-by ppr:N:numa",
		"-host localhost,a --nolocal -n 2 x":          "aa",
		"-f two --nooversubscribe -n 7 x":             "do not fit in 6 free slots",
		"--rankfile ranks x":                          "baa",
		"--rankfile ranks -n 2 x":                     "ba",
		"--rankfile ranks -n 2 x : y":                 "baa",
		"--rankfile ranks -n 4 x":                     "no line for rank 3",
		"--rankfile relative -f two x":                "ba",
		"--rankfile relative -host a x":               "hosts end at +n0",
		"--map-by seq -f bare x":                      "ab",
		"--map-by seq:file=seq x":                     "bab",
		"--rankfile gap x":                            "gap has no line for rank 0",
		"--rankfile twice x":                          "twice:2: rank 0 has a line already",
		"--rankfile cores x":                          `cores:1: "1:x" is not a list of cores`,
		"--rankfile option x":                         "not a host name",
		"--rankfile two x":                            `two:1: "a slots=2" is not like`,
		"--rankfile full -f capped x":                 "on a than its limit of 2",
		"-f absent x":                                 "absent",
		slurm + "x":                                   "sst",
		slurm + "-host t,s x":                         "tss",
		slurm + "-f uneven x":                         "aaab",
		slurm + "PBS_NODEFILE=bare x":                 "sst",
		slurm + "HYDRA_HOST_FILE=uneven x":            "aaab",
		"PBS_NODEFILE=bare x":                         "ab",
		"I_MPI_HYDRA_HOST_FILE=two -n 3 x":            "aab",
		"OMPI_MCA_orte_default_hostfile=uneven x":     "aaab",
		"SLURM_JOB_NODELIST=s,t SLURM_TASKS_PER_NODE=1 SLURM_STEP_ID=0 SLURM_JOB_CPUS_PER_NODE=2(x2) x": "sstt",
	} {
		got, err := hostsOfRanks(strings.Fields(line))
		if err != nil && !strings.Contains(err.Error(), " "+want) || err == nil && got != want {
			t.Errorf("%s: got %q, %v; want %q", line, got, err, want)
		}
	}
}

// hostsOfRanks takes variables and then mpirun's arguments.
func hostsOfRanks(words []string) (names string, err error) {
	n := 0
	for strings.Contains(words[n], "=") {
		n++
	}
	job, err := cli.Parse(words[n:], words[:n])
	if err != nil {
		return "", err
	}
	c, err := NewCluster(job)
	if err != nil {
		return "", err
	}
	m, err := c.Map(func(int) int { return 3 })
	for _, host := range m.Hosts {
		names += strings.ToLower(c.Nodes[host].Name)
	}
	return names, err
}
