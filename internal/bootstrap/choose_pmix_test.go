package bootstrap

import (
	"strings"
	"testing"
)

func TestNeedsPMIx(t *testing.T) {
	const slurm, other = "PMIX_NAMESPACE=slurm.pmix.7.0 ", "PMIX_NAMESPACE=prterun-n1-9@1 "
	for entries, want := range map[string]bool{
		"":                       false,
		"SLURM_STEP_NUM_TASKS=4": false,
		slurm + "PMIX_RANK=0 SLURM_STEP_NUM_TASKS=4":                        true,
		slurm + "PMIX_RANK=0 SLURM_STEP_NUM_TASKS=1":                        false,
		slurm + "PMIX_RANK=2 SLURM_STEP_NUM_TASKS=1":                        true,
		slurm + "PMIX_RANK=0 SLURM_STEP_NUM_TASKS=4 PMI_FD=3":               false,
		slurm + "PMIX_RANK=0 SLURM_STEP_NUM_TASKS=4 OMPI_COMM_WORLD_SIZE=1": true,
		other + "PMIX_RANK=0":                                               true,
		other + "PMIX_RANK=0 SLURM_STEP_NUM_TASKS=1":                        true,
		other + "PMIX_RANK=0 OMPI_COMM_WORLD_SIZE=2":                        true,
		other + "PMIX_RANK=0 OMPI_COMM_WORLD_SIZE=1":                        false,
	} {
		environment := map[string]string{}
		for entry := range strings.FieldsSeq(entries) {
			name, value, _ := strings.Cut(entry, "=")
			environment[name] = value
		}
		if got := needsPMIx(func(name string) string { return environment[name] }); got != want {
			t.Errorf("%q: got %v", entries, got)
		}
	}
}
