package rig

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const slurmConf = `ClusterName=rig
SlurmctldHost=n1
AuthInfo=socket=%[1]s/munge.socket
StateSaveLocation=%[1]s/slurm
SlurmctldLogFile=%[1]s/slurmctld.log
SlurmdLogFile=%[1]s/slurmd-%%n.log
SlurmdSpoolDir=/run/slurmd
TmpFS=/run
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
KillWait=20
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
CommunicationParameters=EnableIPv6
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1
GresTypes=gpu
NodeName=n[1-%[2]d] CPUs=16 Gres=gpu:4
PartitionName=all Nodes=ALL Default=YES
`

// StartSlurm makes every host a node with 16 CPUs and 4 made-up GPUs, and the first the controller too.
// As with Slurm's defaults, tasks get no PMI unless srun is asked for it.
func (c *Cluster) StartSlurm() {
	c.t.Helper()
	c.need("munged", "slurmctld", "slurmd", "srun")
	c.write("slurm.conf", slurmConf, c.dir, len(c.Hosts))
	c.write("gres.conf", "Name=gpu File=/run/gpu[0-3]\n")
	c.write("cgroup.conf", "CgroupPlugin=cgroup/v1\n") // or slurmd looks for cgroups, which hosts do not have
	defer func() {
		logs, _ := filepath.Glob(c.dir + "/slurm*.log")
		for _, log := range logs {
			if data, err := os.ReadFile(log); err == nil && c.t.Failed() {
				c.t.Logf("the end of %s:\n%s", filepath.Base(log), data[max(0, len(data)-1000):])
			}
		}
	}()
	// One munged serves all, through the folder that they share.
	c.Hosts[0].Output("munged", "--force", "--key-file", c.write("munge.key", "%s%s", rand.Text(), rand.Text()), "--socket", c.dir+"/munge.socket",
		"--pid-file", "/run/munged.pid", "--log-file", "/run/munged.log", "--seed-file", "/run/munged.seed")
	c.Hosts[0].Output("slurmctld")
	Eventually(c.t, func() error {
		if len(c.Hosts[0].Listeners()) == 0 { // a slurmd that came first would wait before it tried again
			return fmt.Errorf("slurmctld does not listen")
		}
		return nil
	})
	for _, h := range c.Hosts {
		h.Output("sh", "-c", "mkdir /run/slurmd && for n in 0 1 2 3; do ln -s /dev/null /run/gpu$n; done && slurmd")
	}
	Eventually(c.t, func() error {
		if r := c.Hosts[0].Run("sinfo", "--noheader", "--Node", "--format=%t"); r.Stdout != strings.Repeat("idle\n", len(c.Hosts)) {
			return fmt.Errorf("not every node is idle: %v", r)
		}
		return nil
	})
}
