package place

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/launch/environ"
	"github.com/tutti-mpi/tutti/internal/machine"
)

func TestOpenMPRanks(t *testing.T) {
	whole := twoPackages(0, 1, 2, 3, 4, 5, 6, 7)
	for _, c := range []struct {
		ranks      int
		flags, env string
		want       string // each rank's bound CPUs, any new list of places, and "z" if its idle threads sleep
	}{
		{1, "", "", "/"},
		{2, "", "", "/z /z"},
		{2, "", "OMP_NUM_THREADS=4", "/ /"},
		{2, "", "OMP_NUM_THREADS=4,2", "/z /z"},
		{9, "", "OMP_NUM_THREADS=1", "/ / / / / / / / /"},
		{2, "", "OMP_WAIT_POLICY=active", "/ /"},
		{2, "", "GOMP_SPINCOUNT=10", "/ /"},
		{2, "--bind-to core", "", "0-1/ 2-3/"},
		{3, "--bind-to package", "", "0-3/z 4-7/ 0-3/z"},
		{1, "", "OMP_PROC_BIND=true", "/"},
		{2, "", "OMP_PROC_BIND=close", "0-3/ 4-7/"},
		{2, "", "OMP_PROC_BIND=FALSE OMP_PLACES=cores", "/z /z"},
		{3, "", "OMP_PLACES=cores(4)", "0-1/ 2-3/ 4-7/"},
		{5, "", "OMP_PLACES=threads", "0/ 3/ 4-5/ 6-7/ 1-2/"},
		{4, "--map-by package", "KMP_AFFINITY=verbose,compact", "0-1/ 4-5/ 2-3/ 6-7/"},
		{2, "", "KMP_AFFINITY=verbose,none", "/z /z"},
		{4, "--bind-to package", "OMP_PROC_BIND=true", "0-1/ 4-5/ 2-3/ 6-7/"},
		{2, "", "OMP_PROC_BIND=true OMP_NUM_THREADS=8", "0-3/z 4-7/z"},
		{2, "", "OMP_PLACES={0:2}:3:2", "0-1/{0,1} 2-5/{2,3},{4,5}"},
		{2, "", "OMP_PLACES={7:4:-1,!6},1,{2},!{2},{99}", "4-5,7/{7,5,4} 1/{1}"},
		{2, "", "GOMP_CPU_AFFINITY=1,2-6:2", "1-2/1,2 4,6/4,6"},
		{3, "", "GOMP_CPU_AFFINITY=4-5", "4/4 4/4 5/5"},
		{2, "", "OMP_PLACES={99}", "/z /z"},
		{2, "", "OMP_PLACES={0", "0-3/ 4-7/"},
	} {
		j, err := cli.Parse(append(strings.Fields(c.flags), "app"), nil)
		if err != nil {
			t.Fatal(err)
		}
		all, _, _ := allBindings(whole, &j.Settings)
		ranks := make([]Rank, c.ranks)
		for i := range ranks {
			s := all[i%len(all)]
			ranks[i] = Rank{Binding: s, Env: strings.Fields(c.env)}
		}
		divideCPUs(whole, ranks)
		sleepWhenIdle(whole.CPUs, ranks, false)
		var got []string
		for _, rank := range ranks {
			text := machine.List(rank.CPUs) + "/"
			for _, name := range []string{placesVariable, affinityVariable} {
				if list := environ.Getenv(rank.Env)(name); list != environ.Getenv(strings.Fields(c.env))(name) {
					text += list
				}
			}
			if environ.Getenv(rank.ExtraEnv)("OMP_WAIT_POLICY") == "passive" {
				text += "z"
			}
			got = append(got, text)
		}
		if text := strings.Join(got, " "); text != c.want {
			t.Errorf("%s: got %q, want %q", fmt.Sprint(c.env, " -n ", c.ranks, " ", c.flags), text, c.want)
		}
	}
}
