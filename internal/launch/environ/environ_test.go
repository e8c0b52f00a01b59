package environ

import (
	"strings"
	"testing"
)

func TestTheLastEntryWins(t *testing.T) {
	env := strings.Fields("A=1 B=x=y A=2 C=")
	if got := strings.Join(Merge(env, []string{"C=3"}), " "); got != "A=2 B=x=y C=3" {
		t.Errorf("merged to %q", got)
	}
	for name, want := range map[string]string{"A": "2", "B": "x=y", "C": "", "D": ""} {
		if got := Getenv(env)(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestAdaptToABatchSystem(t *testing.T) {
	mpirun, own := strings.Fields("SLINGSHOT_VNIS=1 CUDA_VISIBLE_DEVICES=1"), strings.Fields("SLINGSHOT_VNIS=2 SLINGSHOT_SVC_IDS=2")
	if got := strings.Join(Login{Batch: true}.Adapt(mpirun, own), " "); got != "CUDA_VISIBLE_DEVICES=1 SLINGSHOT_VNIS=2 SLINGSHOT_SVC_IDS=2" {
		t.Error(got)
	}
}

func TestAdapt(t *testing.T) {
	mpirun := strings.Fields("A=1 SSH_TTY=1 HOME=1 CUDA_VISIBLE_DEVICES=1 SLURM_PROCID=1")
	own := strings.Fields("A=2 B=2 HOSTNAME=2 HOME=2 CUDA_VISIBLE_DEVICES=2 SLURM_PROCID=2")
	for login, want := range map[Login]string{
		{}:                "A=1 HOME=1 CUDA_VISIBLE_DEVICES=1 HOSTNAME=2",
		{Batch: true}:     "A=1 HOME=1 HOSTNAME=2 CUDA_VISIBLE_DEVICES=2",
		{OtherUser: true}: "A=1 CUDA_VISIBLE_DEVICES=1 HOSTNAME=2 HOME=2",
	} {
		if got := strings.Join(login.Adapt(mpirun, own), " "); got != want {
			t.Errorf("%+v: got %q, want %q", login, got, want)
		}
	}
}
