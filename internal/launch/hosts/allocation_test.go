package hosts

import (
	"os"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/internal/launch/environ"
	"github.com/tutti-mpi/tutti/internal/settings"
)

func TestFindAllocation(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"queues": "a.org 2 x.q@a.org UNDEFINED\n\nb 1 x.q@b 0,0:0,1\na.org 1 y.q@a.org <NULL>\n", "nodes": "a\nb\na\n", "bad": "a 1\nb x.q@b\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const first = "SLURM_JOB_NODELIST=a;SLURM_TASKS_PER_NODE=1;SLURM_JOB_NODELIST_HET_GROUP_0=a;SLURM_TASKS_PER_NODE_HET_GROUP_0=1;"
	for _, c := range []struct {
		env     string
		starter settings.Starter
		want    string
	}{
		{"", "", ""},
		{"LSB_MCPU_HOSTS=a 1 b 4 a 2 ", settings.Blaunch, "a/3 b/4"},
		{"LSB_MCPU_HOSTS=a 1 b", settings.Blaunch, `!LSB_MCPU_HOSTS: "b" has no count`},
		{"LSB_MCPU_HOSTS=a b", settings.Blaunch, `!"b" is not a count`},
		{"LSB_MCPU_HOSTS=-z 1", settings.Blaunch, "!not a host name"},
		{"PE_HOSTFILE=queues", settings.Qrsh, "a.org/3 b/1"},
		{"PE_HOSTFILE=bad", settings.Qrsh, `!bad:2: "x.q@b" is not a count`},
		{"PE_HOSTFILE=absent", settings.Qrsh, "!PE_HOSTFILE: open absent"},
		{"PBS_NODEFILE=nodes", settings.Tmrsh, "a/2 b/1"},
		{first + "SLURM_JOB_NODELIST_HET_GROUP_1=b[1-2];SLURM_TASKS_PER_NODE_HET_GROUP_1=4,2", settings.Srun, "a/1 b1/4 b2/2"},
		{first + "SLURM_JOB_NODELIST_HET_GROUP_1=b[1-2];SLURM_TASKS_PER_NODE_HET_GROUP_1=4", settings.Srun, "!for 1 nodes"},
		{"SLURM_JOB_NODELIST=a,b;SLURM_TASKS_PER_NODE=1;SLURM_STEP_ID=0;SLURM_JOB_CPUS_PER_NODE=8,2;SLURM_CPUS_PER_TASK=4", settings.Srun, "a/2 b/1"},
	} {
		a, err := FindAllocation(environ.Getenv(strings.Split(c.env, ";")))
		expect(t, c.env, c.want, a.Hosts, err)
		if a.Starter != c.starter {
			t.Errorf("%s: the starter is %q, want %q", c.env, a.Starter, c.starter)
		}
	}
}
