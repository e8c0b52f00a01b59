package endtoend

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/internal"
	"github.com/tutti-mpi/tutti/internal/launch/cli"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// manPage returns a page as plain text. mandoc must have no complaint about it.
func manPage(t *testing.T, file string) string {
	need(t, "mandoc")
	text := output(t, "mandoc", "-W", "warning", "-T", "ascii", "-O", "width=1000", tree+"/share/man/"+file)
	return regexp.MustCompile(".\b").ReplaceAllString(text, "") // bold is a letter, a backspace and the letter
}

func TestManPages(t *testing.T) {
	options, values := manPage(t, "man1/mpirun.1"), manPage(t, "man5/tutti.conf.5")
	for _, o := range cli.Options() {
		if o.Kind != cli.Internal && (!strings.Contains(options, cli.Dashed(o.Names[0])) || !strings.Contains(options, o.Help)) {
			t.Errorf("mpirun(1) lacks %s: %s", o.Names[0], o.Help)
		}
	}
	for _, s := range settings.Table {
		if !strings.Contains(values, s.Variable()) || !strings.Contains(values, s.Help) {
			t.Errorf("tutti.conf(5) lacks %s: %s", s.Variable(), s.Help)
		}
	}
	for program := range strings.FieldsSeq(output(t, "ls", tree+"/bin")) {
		if page := manPage(t, "man1/"+program+".1"); !strings.Contains(page, program) || !strings.Contains(page, "Tutti "+internal.Release) {
			t.Errorf("the page for %s is:\n%s", program, page)
		}
	}
}

// completeInBash returns the words that bash offers at the end of a line.
func completeInBash(t *testing.T, line string) string {
	command, _, _ := strings.Cut(line, " ")
	word := line[strings.LastIndexAny(line, " =")+1:]
	return strings.TrimSpace(output(t, "bash", "-c", `. "$0" && complete -p "$1" >/dev/null && COMP_LINE=$3 COMP_POINT=${#3} && _tutti "$1" "$2"; echo "${COMPREPLY[@]}"`,
		tree+"/share/bash-completion/completions/"+command, command, word, line))
}

func completeInZsh(t *testing.T, line string) string {
	need(t, "zsh")
	return strings.TrimSpace(output(t, "zsh", "-f", "testdata/complete.zsh", tree+"/share/zsh/site-functions", line))
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"mpirun -machinef":                  "-machinefile",
		"mpirun --hostf":                    "--hostfile",
		"mpiexec -n 2 --bind-to pa":         "package",
		"mpirun --bind-to=pa":               "package",
		"mpirun --mca btl_tcp_if_i":         "btl_tcp_if_include",
		"mpirun -env A B --dry":             "--dry-run",
		"mpirun -n 2 ./app --dry":           "",
		"mpirun -n 2 ./app -v : --dry":      "--dry-run",
		"mpirun --tag-output -n 2 sha256su": "sha256sum",
		"tutti run --hangs r":               "report",
		"tutti rep":                         "report",
	} {
		if got := completeInBash(t, line); got != want {
			t.Errorf("bash completes %q with %q", line, got)
		}
		whole := line
		if want != "" {
			whole = line[:strings.LastIndexAny(line, " =")+1] + want
		}
		if got := strings.TrimSuffix(completeInZsh(t, line), "="); got != whole {
			t.Errorf("zsh completes %q to %q", line, got)
		}
	}
}

// The templates list the commands themselves.
func TestEveryCommandHasManPageAndCompletion(t *testing.T) {
	commands := regexp.MustCompile(`(?m)^  ([a-z]+)  `).FindAllStringSubmatch(output(t, tree+"/bin/tutti", "--help"), -1)
	if len(commands) < 2 {
		t.Fatalf("tutti --help lists %q", commands)
	}
	page := manPage(t, "man1/tutti.1")
	for _, c := range commands {
		name := c[1]
		start := "tutti " + name[:len(name)-1]
		if !regexp.MustCompile(`(?m)^ +`+name+`\s`).MatchString(page) || completeInBash(t, start) != name || completeInZsh(t, start) != "tutti "+name {
			t.Errorf("tutti %s is missing from the man page or a completion", name)
		}
	}
}

func TestModulefile(t *testing.T) {
	const modules = "/usr/share/modules/init/bash"
	if _, err := os.Stat(modules); err != nil {
		missing(t, "Environment Modules is missing: %v", err)
	}
	site := t.TempDir()
	output(t, "ln", "-s", tree+"/share/modulefiles/tutti/"+internal.Release, site+"/tutti")
	for _, folder := range []string{tree + "/share/modulefiles", site} {
		allFinish(1)(t, isolated(t, []string{"MODULEPATH=" + folder}, "bash", "-c", `
			. "$0" && module load tutti && [ "$(command -v mpirun)" = "$1" ] && "$2" &&
			module unload tutti && [ -z "$LD_AUDIT" ] && [ "$(command -v mpirun)" != "$1" ]`, modules, mpirun, openMPI5(t).build(t, "hello.c")))
	}
}

func TestUninstall(t *testing.T) {
	stage := t.TempDir()
	output(t, "cp", "-a", tree, stage+"/a prefix")
	output(t, "sh", "-ec", `cd "$0" && mkdir -p etc lib/tutti/python/__pycache__ && touch etc/tutti.conf bin/other lib/tutti/python/__pycache__/a.pyc`, stage+"/a prefix")
	uninstall := []string{"make", "-C", "../../..", "uninstall", "DESTDIR=" + stage, "PREFIX=/a prefix"}
	left := func() string { return output(t, "sh", "-c", `cd "$0" && find . ! -type d | sort`, stage+"/a prefix") }
	output(t, uninstall...)
	if left() != "./bin/other\n./etc/tutti.conf\n" {
		t.Errorf("these are left:\n%s", left())
	}

	output(t, "touch", stage+"/a prefix/bin/mpirun")
	if r := execute(deadline, nil, uninstall...); r.status == 0 || !strings.Contains(r.stderr, "Tutti is not installed") || !strings.Contains(left(), "mpirun") {
		t.Errorf("where another MPI is installed: %v", r)
	}
}
