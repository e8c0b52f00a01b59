package machine

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// QuotaCPUs returns the tightest CPU quota on the process's cgroup and its
// parents, in CPUs and rounded up, or 0 if there is none.
func QuotaCPUs() int { return quotaCPUs(os.DirFS("/")) }

func quotaCPUs(root fs.FS) (cpus int) {
	top, dir := cpuCgroup(root)
	if top == "" {
		return 0
	}
	for ; ; dir = path.Dir(dir) {
		if n := quotaOf(root, path.Join(top, dir)); n > 0 && (cpus == 0 || n < cpus) {
			cpus = n
		}
		if dir == "/" {
			return cpus
		}
	}
}

// cpuCgroup returns where the CPU controller is mounted, and the process's group below that.
func cpuCgroup(root fs.FS) (top, dir string) {
	group, kind := "", "cgroup2"
	for line := range strings.SplitSeq(read(root, "proc/self/cgroup"), "\n") {
		fields := strings.SplitN(line, ":", 3) // number, controllers, path
		if len(fields) == 3 && listsCPU(fields[1]) {
			group, kind = fields[2], "cgroup"
			break
		} else if len(fields) == 3 && fields[1] == "" {
			group = fields[2]
		}
	}
	for line := range strings.SplitSeq(read(root, "proc/self/mountinfo"), "\n") {
		before, after, found := strings.Cut(line, " - "+kind+" ")
		if !found || kind == "cgroup" && !listsCPU(after[strings.LastIndexByte(after, ' ')+1:]) {
			continue
		}
		// A container often mounts only its own part of the hierarchy. The last mount hides earlier ones.
		if fields := strings.Fields(before); len(fields) > 4 {
			if below, ok := strings.CutPrefix(group+"/", strings.TrimSuffix(fields[3], "/")+"/"); ok {
				top, dir = path.Join(".", fields[4]), path.Join("/", below)
			}
		}
	}
	return top, dir
}

func listsCPU(list string) bool { return slices.Contains(strings.Split(list, ","), "cpu") }

func quotaOf(root fs.FS, dir string) int {
	quotaText, periodText, v2 := strings.Cut(read(root, dir+"/cpu.max"), " ")
	if !v2 {
		quotaText, periodText = read(root, dir+"/cpu.cfs_quota_us"), read(root, dir+"/cpu.cfs_period_us")
	}
	quota, _ := strconv.Atoi(quotaText) // "max" and -1 mean none
	period, _ := strconv.Atoi(periodText)
	if quota <= 0 || period <= 0 {
		return 0
	}
	return (quota + period - 1) / period
}

// read returns the text of a kernel file, or "" if this kernel has no such file.
func read(root fs.FS, name string) string {
	text, _ := fs.ReadFile(root, name)
	return strings.TrimSpace(string(text))
}
