package endtoend

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPackages(t *testing.T) {
	need(t, "gfortran", "dpkg-deb", "pkg-config")
	cmake, dir := testTool(t, "conda/bin/cmake"), t.TempDir()
	copyBuild(t, dir+"/build")
	succeed(t, nil, "make", "-C", "../../..", "dist", "BUILD="+dir+"/build", "VERSION=1.2")
	output(t, "sh", "-c", `cd "$0" && tar xf build/dist/tutti-1.2-linux-*.tar.gz && dpkg-deb -x build/dist/tutti_1.2_*.deb root && rm -r build`, dir)
	for _, license := range []string{"tutti/share/doc/tutti/LICENSE", "root/usr/share/doc/tutti/copyright"} {
		output(t, "cmp", "../../../LICENSE", filepath.Join(dir, license))
	}

	t.Run("CMake finds the tarball", func(t *testing.T) {
		env := []string{"PATH=" + dir + "/tutti/bin:" + os.Getenv("PATH")}
		succeed(t, env, cmake, "-S", "testdata/cmake", "-B", dir+"/user")
		succeed(t, env, cmake, "--build", dir+"/user")
		for _, name := range []string{"in_c", "in_cxx", "in_f77", "in_f08"} {
			allFinish(3)(t, execute(deadline, nil, dir+"/tutti/bin/mpirun", "--no-swap", "-n", "3", dir+"/user/"+name))
			if loads := output(t, "ldd", dir+"/user/"+name); !strings.Contains(loads, dir+"/tutti/lib/libmpi.so.12") {
				t.Errorf("%s loads:\n%s", name, loads)
			}
		}
	})
	t.Run("CMake finds the standard ABI", func(t *testing.T) {
		env, user := []string{"PATH=" + dir + "/tutti/bin:" + os.Getenv("PATH")}, dir+"/standard"
		succeed(t, env, cmake, "-S", "testdata/cmake", "-B", user, "-DMPI_C_COMPILER=mpicc_abi", "-DMPI_CXX_COMPILER=mpicxx_abi")
		for _, name := range []string{"in_c", "in_cxx"} {
			succeed(t, env, cmake, "--build", user, "--target", name)
			allFinish(2)(t, execute(deadline, nil, dir+"/tutti/bin/mpirun", "--no-swap", "-n", "2", user+"/"+name))
			if loads := output(t, "ldd", user+"/"+name); !strings.Contains(loads, dir+"/tutti/lib/libmpi_abi.so.1") {
				t.Errorf("%s loads:\n%s", name, loads)
			}
		}
	})
	t.Run("pkg-config finds the deb", func(t *testing.T) {
		prefix := dir + "/root/opt/tutti"
		for _, line := range []string{
			`cc testdata/hello.c -o "$0" $(pkg-config --cflags --libs mpi)`,
			`cc testdata/standard.c -o "$0" $(pkg-config --cflags --libs mpi_abi)`,
			`gfortran testdata/fortran/f08.f90 -o "$0" $(pkg-config --cflags --libs mpi-fort)`,
		} {
			succeed(t, []string{"PKG_CONFIG_PATH=" + prefix + "/lib/pkgconfig"}, "sh", "-c", line, dir+"/program")
			allFinish(2)(t, execute(deadline, nil, prefix+"/bin/mpirun", "--no-swap", "-n", "2", dir+"/program"))
		}
	})
}

// Go fetches the module with git, from a copy of this tree.
func TestGoModuleFromAGitURL(t *testing.T) {
	need(t, "git")
	root, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	dir, cache := t.TempDir(), strings.TrimSpace(output(t, "go", "env", "GOMODCACHE"))
	succeed(t, []string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + dir + "/origin.insteadOf", "GIT_CONFIG_VALUE_0=https://github.com/tutti-mpi/tutti",
		"GOPRIVATE=github.com/tutti-mpi", "GOSUMDB=off", "GOPROXY=file://" + cache + "/cache/download",
		"GOMODCACHE=" + dir + "/modules", "GOFLAGS=-modcacherw -mod=mod -trimpath", "CGO_ENABLED=0",
	}, "sh", "-ec", `
		mkdir "$0/origin" "$0/user"
		cp -r "$1/go.mod" "$1/go.sum" "$1/internal" "$1/mpi" "$0/origin"
		cp "$1/examples/pi/main.go" "$0/user"
		cd "$0/origin"
		git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm copy && git tag v0.1.0
		cd ../user
		go mod init example.com/pi && go mod edit -require github.com/tutti-mpi/tutti@v0.1.0 && go build`, dir, root)
	if got := output(t, mpirun, "-n", "3", dir+"/user/pi"); !strings.Contains(got, "3.1415926536, by 3 ranks") {
		t.Error(got)
	}
}
