package hosts

import "testing"

// The names and their order are those of "scontrol show hostnames" in Slurm 22.05.
var allocations = []struct{ nodes, tasks, want string }{
	{"n-[008-010,12],gpu7", "2(x3),1(x2)", "n-008/2 n-009/2 n-010/2 n-12/1 gpu7/1"},
	{"a", "4", "a/4"},
	{"r[1-2]n[09-10]", "", "r1n09 r1n10 r2n09 r2n10"},
	{"a[1-2]b[3-4]c[5-6]", "", "a1b3c5 a1b3c6 a2b3c5 a2b3c6 a1b4c5 a1b4c6 a2b4c5 a2b4c6"},
	{"a[9-10],b[1-002],c[01-2],d[099-100]", "", "a9 a10 b1 b2 c01 c02 d099 d100"},
	{"[1-2][3-4]", "", "13 14 23 24"},
	{"a,,b c", "1,2,3", "a/1 b/2 c/3"},
	{"a[1,1],a1", "2(x3)", "a1/6"},

	{"a[1-2].org", "", "a1.org a2.org"}, // which that version refuses
	{"a,b", "0,2", "b/2"},
	{"", "", "!names no host"},
	{"a[3-1]", "", "!runs backwards"},
	{"a[]", "", "!not a number or a range"},
	{"a[1-x]", "", "!not a number or a range"},
	{"a[1", "", "!not a host name"},
	{"a[[1]]", "", "!not a host name"},
	{"-o[1-2]", "", "!not a host name"},
	{"a[1-3]", "2(x2)", "!for 2 nodes, but the node list has 3"},
	{"a", "2(x4000000)", "!for 4000000 nodes, but the node list has 1"},
	{"a", "2(3)", "!not like 2 or 2(x3)"},
	{"a[1-2]", "4000000(x2)", "!limit of 4194304 ranks"},
	{"a[0-999999999999999999]", "", "!limit of 262144 hosts"},
	{"a[1-65536][1-65536][1-65536][1-65536]", "", "!limit of 262144 hosts"},
	{"a[1-262144],b", "", "!limit of 262144 hosts"},
}

func TestSlurm(t *testing.T) {
	for _, a := range allocations {
		hosts, err := Slurm(a.nodes, a.tasks)
		expect(t, a.nodes+" "+a.tasks, a.want, hosts, err)
	}
	if hosts, err := Slurm("n[1-262144]", "16(x262144)"); len(hosts) != MaxHosts {
		t.Errorf("the largest allocation has %d hosts: %v", len(hosts), err)
	}
}

func FuzzSlurm(f *testing.F) {
	for _, a := range allocations {
		f.Add(a.nodes, a.tasks)
	}
	f.Fuzz(func(t *testing.T, nodes, tasks string) {
		hosts, err := Slurm(nodes, tasks)
		sound(t, hosts, err)
	})
}
