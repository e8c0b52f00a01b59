# make                      builds a complete, movable tree in build/
# make install PREFIX=DIR   copies it to DIR (under DESTDIR, if that is set)
# make uninstall PREFIX=DIR removes it from there
# make example              runs an example on 4 ranks
# make dist                 packs it as a tarball and a .deb for glibc 2.28, in build/dist/
# make generate             rewrites the generated files
# make lint                 vets and lints both Go modules, and checks that they are tidy
# make test                 runs every test but test-verbs and test-gpu
# make test-race            runs the short Go suites under the race detector
# make test-arm64           runs them for arm64, under qemu-user
# make test-verbs           runs the libfabric transport over soft-RoCE, under qemu
# make test-gpu             runs the tests of GPU memory on this machine's GPU; PYTHON needs mpi4py, CuPy and PyTorch

PREFIX ?= /usr/local
BUILD ?= build
GO ?= go
GFORTRAN ?= gfortran
GOLANGCI_LINT ?= golangci-lint
OBJCOPY ?= objcopy
PYTHON ?= python3
CFLAGS ?= -O2 -g
VERSION := $(shell sed -n 's/^const Release = "\(.*\)"/\1/p' internal/release.go)

# Recipes read these from the environment, where any character is safe.
export PREFIX DESTDIR

# Every recipe uses a tested release of Go.
ifneq ($(filter-out clean uninstall,$(or $(MAKECMDGOALS),all)),)
CHOSEN_GO := $(shell UNTESTED_GO='$(UNTESTED_GO)' $(if $(GOTOOLCHAIN),GOTOOLCHAIN='$(GOTOOLCHAIN)') scripts/choose-go '$(GO)')
override GOTOOLCHAIN := $(or $(CHOSEN_GO),$(error found no tested release of Go))
export GOTOOLCHAIN
endif

# These build tags let Go code use libfabric, PMIx and CUDA's driver, which are loaded at run time.
LIBRARY_TAGS := ofi,pmix,cuda
ALIASES := mpirun mpiexec mpicc mpicxx mpic++ mpifort mpif90 mpif77 mpicc_abi mpicxx_abi
LIBRARIES := libmpi libmpifort libmpicxx
FRONT := $(filter-out %/entries.c,$(wildcard abi/front/*.c))
FRONT_HEADERS := $(wildcard abi/front/*.h) abi/core/hooks.h
FORTRAN := $(wildcard abi/fortran/*)
STANDARD := $(filter-out %/symbols.c,$(FRONT)) $(wildcard abi/standard/*.c)
OPENMPI := $(filter-out %/codes.c,$(STANDARD)) $(wildcard abi/openmpi/*.c)
HEADERS := abi/include
# An error handler may throw through the libraries. For the frame pointer, see call_direct.
COMPILE = mkdir -p $(@D) && $(CC) -std=gnu11 -Wall -Wextra -D_GNU_SOURCE -I$(HEADERS) $(CPPFLAGS) $(CFLAGS) -fPIC -fexceptions -fomit-frame-pointer -o $@
SHARED = $(COMPILE) -shared -Wl,-z,defs $(LDFLAGS)

CORES := lib/tutti/core.so lib/tutti/core-tls.so
PROGRAMS := bin/tutti $(LIBRARIES:%=lib/%.so.12) $(CORES) lib/tutti/swap.so lib/tutti/bench lib/tutti/report
FILES := include/mpi.h include/mpif.h include/mpif-ext.h lib/tutti/modules.f90 lib/tutti/valgrind.supp lib/pkgconfig/tutti.pc lib/pkgconfig/tutti-fort.pc
LINKS := $(ALIASES:%=bin/%) $(LIBRARIES:%=lib/%.so) $(patsubst %,lib/pkgconfig/%.pc,mpi mpi-c mpi-cxx mpi-fort mpich)
OTHER_ABIS := libmpi_abi.so.1 $(patsubst %,tutti/%.so.40,libmpi libmpi_mpifh libmpi_cxx)
PROGRAMS += $(OTHER_ABIS:%=lib/%) $(addprefix lib/tutti/via/,$(LIBRARIES:%=%.so.12) $(OTHER_ABIS))
FILES += share/doc/tutti/LICENSE lib/tutti/python/sitecustomize.py include/mpi_abi/mpi.h lib/pkgconfig/tutti-abi.pc
EXTENSIONS := include/mpi-ext.h include/mpi_abi/mpi-ext.h
FILES += $(EXTENSIONS)
LINKS += lib/libmpi_abi.so lib/pkgconfig/mpi_abi.pc
MAN := share/man/man1
WRAPPER_PAGES := $(patsubst %,$(MAN)/%.1,$(filter-out mpirun mpiexec mpicc,$(ALIASES)))
BASH_COMPLETIONS := share/bash-completion/completions
FILES += $(MAN)/mpirun.1 $(MAN)/mpicc.1 $(MAN)/tutti.1 share/man/man5/tutti.conf.5
FILES += $(BASH_COMPLETIONS)/tutti share/zsh/site-functions/_tutti share/modulefiles/tutti/$(VERSION)
LINKS += $(MAN)/mpiexec.1 $(WRAPPER_PAGES) $(BASH_COMPLETIONS)/mpirun $(BASH_COMPLETIONS)/mpiexec
ALL_MODULES := $(patsubst %,include/%.mod,mpi mpi_f08 mpi_f08_types mpi_ext mpi_f08_ext)
# Without gfortran, mpifort makes the modules when it is first used.
ifneq ($(shell command -v $(GFORTRAN)),)
FILES += lib/tutti/gfortran-version
MODULES := $(ALL_MODULES)
endif

.PHONY: all install uninstall example sysroot dist generate lint test test-end-to-end test-others test-race test-arm64 test-tools test-verbs test-gpu clean FORCE

all: $(addprefix $(BUILD)/,$(PROGRAMS) $(FILES) $(LINKS))

# Ranks compare a digest of the source (see internal/version.go). Linking it in spares each process from computing it.
DIGEST := $(BUILD)/source-digest
SET_VERSION = -X github.com/tutti-mpi/tutti/internal.linked=$$(cat $(DIGEST))

# The go command knows when its outputs are current, so these rules always run.
$(DIGEST): FORCE
	@mkdir -p $(@D)
	$(GO) run -trimpath ./internal/printversion >$@

$(BUILD)/launcher/tutti: $(DIGEST) FORCE
	CGO_ENABLED=0 $(GO) build -trimpath -ldflags="$(SET_VERSION)" -o $@ ./cmd/tutti

# Parallel debuggers need C's types for the MPIR variables. Those take the place of Go's debug information, apart from its unwind rules.
# With the symbol main.main, gdb would read a tool's expressions as Go.
MPIR_SECTIONS := .debug_info .debug_abbrev .debug_str .debug_line
$(BUILD)/bin/tutti: $(BUILD)/launcher/tutti internal/launch/mpir/dwarf/types.c
	@mkdir -p $(@D)
	$(CC) -g -gdwarf-4 -nostdlib -static -Wl,--just-symbols=$<,--entry=0,--compress-debug-sections=none,-z,noexecstack -o $<-types $(word 2,$^)
	$(OBJCOPY) $(foreach s,$(MPIR_SECTIONS),--dump-section $s=$<$s) $<-types
	$(OBJCOPY) --strip-symbol=main.main --remove-section='.debug_*' --remove-section='!.debug_frame' \
		$(foreach s,$(MPIR_SECTIONS),--add-section $s=$<$s) $< $@

$(BUILD)/lib/tutti/bench: FORCE
	CGO_ENABLED=1 $(GO) build -C tools -trimpath -tags $(LIBRARY_TAGS) -o "$(abspath $@)" ./bench

$(BUILD)/lib/tutti/report: FORCE
	CGO_ENABLED=0 $(GO) build -C tools -trimpath -o "$(abspath $@)" ./report

$(BUILD)/inline/flags: FORCE
	@rm -rf $(@D) && mkdir -p $(@D)
	$(GO) run -trimpath ./internal/toolchain/inlineflags $(@D) >$@

# Package goruntime explains the entry point. Of the debug information only the unwind rules are kept:
# Debian 12's valgrind cannot read the rest, and it slows the start of every debugger.
# A heap that starts at a random place would make one process in sixteen reserve 64 MB more.
# Each function starts a cache line. Otherwise an edit to any one moves the others within their lines, and changes a short call's time by up to 7%.
$(CORES:%=$(BUILD)/%): $(DIGEST) $(BUILD)/inline/flags FORCE
	$(if $(UNTESTED_GO),,GOEXPERIMENT=norandomizedheapbase64) CGO_ENABLED=1 $(GO) build -trimpath -tags library,$(LIBRARY_TAGS),$(if $(findstring tls,$(@F)),,notls) -buildmode=c-shared -gcflags="$$(cat $(BUILD)/inline/flags)" \
		-ldflags="$(SET_VERSION) -E tutti_start -checklinkname=0 -funcalign=64 -extldflags '\"-T$$PWD/abi/core/runtime.ld\"'" -o $@ ./abi/core
	$(OBJCOPY) --remove-section='.debug_*' --remove-section='!.debug_frame' $@
	@rm -f $(@:.so=.h)

$(ALIASES:%=$(BUILD)/bin/%): | $(BUILD)/bin/tutti
	ln -sf tutti $@

$(BUILD)/include/mpi.h: abi/include/mpi.h
	install -D -m 644 $< $@

$(EXTENSIONS:%=$(BUILD)/%): abi/include/mpi-ext.h
	install -D -m 644 $< $@

# The C libraries report the version without loading the core.
$(BUILD)/front/version.h: FORCE
	@mkdir -p $(@D)
	@echo "#define VERSION \"Tutti $(VERSION), $$($(GO) env GOVERSION)\"" >$@.new
	@cmp -s $@.new $@ || cp $@.new $@

$(BUILD)/front/entries.o: abi/front/entries.c $(FRONT_HEADERS) abi/include/mpi.h
	$(COMPILE) -c $<

# The core stays loaded after a dlclose and calls back into the library, so that must stay too (nodelete).
LINK_FRONT = $(SHARED) -I$(BUILD)/front -pthread -Wl,-soname,$(@F),-z,nodelete $(filter-out %.h,$^) -ldl

$(BUILD)/lib/libmpi.so.12: $(BUILD)/front/entries.o $(FRONT) $(FRONT_HEADERS) $(BUILD)/front/version.h
	$(LINK_FRONT)

$(BUILD)/standard/standard.c $(BUILD)/openmpi/standard.c: $(wildcard abi/internal/api/* abi/internal/gen/*)
	@mkdir -p $(@D)
	$(GO) run -trimpath ./abi/internal/gen $(@D)

$(BUILD)/include/mpi_abi/mpi.h: $(BUILD)/standard/standard.c
	install -D -m 644 $(<:.c=.h) $@

$(BUILD)/lib/libmpi_abi.so.1 $(BUILD)/standard/standard.o: HEADERS := $(BUILD)/include/mpi_abi -Iabi/front -Iabi/standard -I$(BUILD)/standard

$(BUILD)/standard/standard.o: $(BUILD)/standard/standard.c $(FRONT_HEADERS) $(wildcard abi/standard/*.h) $(BUILD)/include/mpi_abi/mpi.h
	$(COMPILE) -c $<

$(BUILD)/lib/libmpi_abi.so.1: $(BUILD)/standard/standard.o $(STANDARD) $(BUILD)/front/version.h
	$(LINK_FRONT)

# The front for programs that were built for Open MPI. Its header is not installed, and it lies
# outside lib, where it could take the place of a system's Open MPI for that one's own jobs.
$(BUILD)/openmpi/mpi.h: $(BUILD)/openmpi/standard.c
	cp $(<:.c=.h) $@

$(BUILD)/lib/tutti/libmpi.so.40 $(BUILD)/openmpi/standard.o: HEADERS := $(BUILD)/openmpi -Iabi/front -Iabi/standard -Iabi/openmpi

$(BUILD)/openmpi/standard.o: $(BUILD)/openmpi/standard.c $(FRONT_HEADERS) $(wildcard abi/standard/*.h abi/openmpi/*.h) $(BUILD)/openmpi/mpi.h
	$(COMPILE) -c $<

$(BUILD)/lib/tutti/libmpi.so.40: $(BUILD)/openmpi/standard.o $(OPENMPI) $(BUILD)/front/version.h
	$(LINK_FRONT)

$(BUILD)/lib/libmpi_abi.so: | $(BUILD)/lib/libmpi_abi.so.1
	ln -sf $(@F).1 $@

$(BUILD)/lib/pkgconfig/mpi_abi.pc: | $(BUILD)/lib/pkgconfig/tutti-abi.pc
	ln -sf tutti-abi.pc $@

$(BUILD)/fortran/routines.c $(BUILD)/openmpi/openmpi.c: $(wildcard abi/internal/api/* abi/internal/genfortran/*)
	@mkdir -p $(@D)
	$(GO) run -trimpath ./abi/internal/genfortran $(@D)

$(BUILD)/include/mpif.h $(BUILD)/include/mpif-ext.h $(BUILD)/lib/tutti/modules.f90: $(BUILD)/fortran/routines.c
	install -D -m 644 $(BUILD)/fortran/$(@F) $@

$(BUILD)/lib/tutti/gfortran-version: $(BUILD)/lib/tutti/modules.f90 $(BUILD)/include/mpif.h
	$(GFORTRAN) -w -fsyntax-only -J $(BUILD)/include $<
	$(GFORTRAN) -dumpfullversion >$@

LINK_FORTRAN = $(SHARED) -O1 -g0 -Wno-unused-parameter -Iabi/fortran -Wl,-soname,$(@F),-rpath,'$$ORIGIN' $(filter-out %.h,$^) $|

$(BUILD)/lib/libmpifort.so.12: $(BUILD)/fortran/routines.c $(filter-out %/openmpi.c,$(FORTRAN)) abi/include/mpi.h | $(BUILD)/lib/libmpi.so.12
	$(LINK_FORTRAN)

# One library serves all three of Open MPI's Fortran bindings.
$(BUILD)/lib/tutti/libmpi_mpifh.so.40: private HEADERS := $(BUILD)/openmpi
$(BUILD)/lib/tutti/libmpi_mpifh.so.40: $(BUILD)/openmpi/openmpi.c $(filter-out %/mpich.c,$(FORTRAN)) $(BUILD)/openmpi/mpi.h | $(BUILD)/lib/tutti/libmpi.so.40
	$(LINK_FORTRAN) -fno-plt

$(BUILD)/lib/tutti/libmpi_cxx.so.40: private HEADERS := $(BUILD)/openmpi
$(BUILD)/lib/tutti/libmpi_cxx.so.40: abi/openmpi/cxx/bindings.c $(BUILD)/openmpi/mpi.h | $(BUILD)/lib/tutti/libmpi.so.40
	$(SHARED) -Wl,-soname,$(@F),-rpath,'$$ORIGIN' $< $|

# This library is empty. It serves programs that link the C++ bindings, which MPI has removed, and never call them.
$(BUILD)/lib/libmpicxx.so.12: $(BUILD)/lib/libmpi.so.12
	$(SHARED) -Wl,-soname,$(@F),-rpath,'$$ORIGIN',--no-as-needed $<

$(BUILD)/lib/tutti/swap.so: $(wildcard abi/swap/*) abi/front/valgrind.h
	$(SHARED) -Wno-unused-parameter -ffreestanding -fno-stack-protector -fno-exceptions -nostdlib $(filter %.c,$^)

# An empty library that needs the one of the same name; see la_objsearch in abi/swap.
$(BUILD)/lib/tutti/via/%: | $(BUILD)/lib/%
	$(SHARED) -nostdlib -Wl,--no-as-needed $|

$(BUILD)/lib/%.so: | $(BUILD)/lib/%.so.12
	ln -sf $(@F).12 $@

$(BUILD)/lib/tutti/valgrind.supp: packaging/valgrind.supp
	install -D -m 644 $< $@

$(BUILD)/share/doc/tutti/LICENSE: LICENSE
	install -D -m 644 $< $@

$(BUILD)/lib/tutti/python/%: packaging/%
	install -D -m 644 $< $@

$(BUILD)/lib/pkgconfig/%: packaging/%
	install -D -m 644 $< $@

$(BUILD)/lib/pkgconfig/mp%.pc: | $(BUILD)/lib/pkgconfig/tutti.pc
	ln -sf tutti$(findstring -fort,$*).pc $@

$(BUILD)/gen/mpirun.1: $(wildcard packaging/gen/* internal/launch/cli/*.go internal/settings/*.go) internal/release.go
	@mkdir -p $(@D)
	$(GO) run -trimpath ./packaging/gen $(@D)

$(addprefix $(BUILD)/,$(filter share/man/%,$(FILES))): $(BUILD)/gen/mpirun.1
	install -D -m 644 $(<D)/$(@F) $@

$(BUILD)/$(MAN)/mpiexec.1: | $(BUILD)/$(MAN)/mpirun.1
	ln -sf mpirun.1 $@

$(WRAPPER_PAGES:%=$(BUILD)/%): | $(BUILD)/$(MAN)/mpicc.1
	ln -sf mpicc.1 $@

$(BUILD)/$(BASH_COMPLETIONS)/tutti: $(BUILD)/gen/mpirun.1
	install -D -m 644 $(<D)/completion.bash $@

$(BUILD)/$(BASH_COMPLETIONS)/mpi%: | $(BUILD)/$(BASH_COMPLETIONS)/tutti
	ln -sf tutti $@

$(BUILD)/share/zsh/site-functions/_tutti: $(BUILD)/gen/mpirun.1
	install -D -m 644 $(<D)/completion.zsh $@

$(BUILD)/share/modulefiles/tutti/$(VERSION): packaging/modulefile
	install -D -m 644 $< $@

# install replaces files rather than writing into them, so running jobs go on.
install: all
	@set -e; to="$$DESTDIR$$PREFIX"; \
	for file in $(PROGRAMS); do install -D "$(BUILD)/$$file" "$$to/$$file"; done; \
	for file in $(FILES) $(MODULES); do install -D -m 644 "$(BUILD)/$$file" "$$to/$$file"; done; \
	for file in $(LINKS); do cp -Pf "$(BUILD)/$$file" "$$to/$$file"; done; \
	echo "installed in $$to"

# Another MPI has files of the same names, so the folder must hold Tutti. A site's etc/tutti.conf stays.
uninstall:
	@set -e; to="$$DESTDIR$$PREFIX"; \
	[ -e "$$to/bin/tutti" ] || { echo "Tutti is not installed in $$to: give the PREFIX that make install had" >&2; exit 1; }; \
	cd "$$to"; \
	rm -rf lib/tutti include/mpi_abi share/doc/tutti share/modulefiles/tutti; \
	rm -f $(LINKS) $(FILES) $(ALL_MODULES) $(PROGRAMS); \
	echo "removed from $$to"

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tutti
ARCH = $(shell $(GO) env GOARCH)
DIST := $(BUILD)/dist

# The packages run on the glibc that they are built against, and any later one. By default that is this one, from conda-forge.
OLD_GLIBC := 2.28
SYSROOT ?= $(CACHE)/glibc-$(OLD_GLIBC)/$(shell uname -m)-conda-linux-gnu/sysroot

$(CACHE)/glibc-$(OLD_GLIBC)/%/sysroot:
	@command -v micromamba >/dev/null || { echo "make dist needs micromamba to fetch glibc $(OLD_GLIBC); SYSROOT=/ builds for this machine's" >&2; exit 1; }
	micromamba create --quiet --yes --prefix "$(CACHE)/glibc-$(OLD_GLIBC)" --override-channels -c conda-forge \
		sysroot_linux-$(if $(filter arm64,$(ARCH)),aarch64,64)=$(OLD_GLIBC)

sysroot: | $(SYSROOT)
	@echo $(SYSROOT)

# Without -B, Debian's gcc would still find the machine's own glibc first.
DIST_CC = $(CC) --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib64
GLIBC = $(shell echo __GLIBC__ __GLIBC_MINOR__ | $(DIST_CC) -E -P -include features.h - | tr ' ' .)

dist: sysroot
	rm -rf $(DIST)
	$(MAKE) install BUILD=$(BUILD)/glibc-$(GLIBC) CC="$(DIST_CC)" DESTDIR=$(DIST)/root PREFIX=/opt/tutti
	tar -C $(DIST)/root/opt --owner=0 --group=0 -czf $(DIST)/tutti-$(VERSION)-linux-$(ARCH).tar.gz tutti
	install -D -m 644 LICENSE $(DIST)/root/usr/share/doc/tutti/copyright
	install -D -m 755 packaging/prerm $(DIST)/root/DEBIAN/prerm
	sed "s/@VERSION@/$(VERSION)/; s/@ARCH@/$(ARCH)/; s/@GLIBC@/$(GLIBC)/" packaging/control >$(DIST)/root/DEBIAN/control
	dpkg-deb --root-owner-group -Zgzip --build $(DIST)/root $(DIST)
	rm -r $(DIST)/root

example: all
	$(GO) build -o $(BUILD)/heat ./examples/heat
	$(BUILD)/bin/mpirun -n 4 $(BUILD)/heat

generate:
	$(GO) generate ./...

lint:
	set -e; for module in . tools; do (cd $$module; \
		$(GO) mod tidy -diff; \
		$(GO) vet -tags $(LIBRARY_TAGS) ./...; \
		GOARCH=arm64 $(GO) vet ./...; \
		"$(GOLANGCI_LINT)" run ./...); done

TEST_TOOLS ?= $(CACHE)/test-tools
export TEST_TOOLS

# make lint vets the source, so the tests need not.
TEST_FLAGS := -vet=off -count=1 -timeout 30m
# These packages' tests need only Go.
GO_SUITES := ./internal/... ./mpi/... ./examples/...
QEMU := $$TEST_TOOLS/debian/usr/bin/qemu-aarch64-static

test-tools:
	scripts/fetch-test-tools "$$TEST_TOOLS"

# The end-to-end tests run one at a time and leave much of a second CPU idle, so all the others run beside them, a package at a time.
test: test-tools
	$(MAKE) -j2 --keep-going test-end-to-end test-others

END_TO_END := ./abi/internal/endtoend

# They run make themselves, which must not inherit these options.
test-end-to-end: test-tools
	MAKEFLAGS= $(GO) test $(TEST_FLAGS) -tags $(LIBRARY_TAGS) $(END_TO_END)

test-others: TEST_FLAGS += -p 1
test-others: test-tools
	$(GO) test $(TEST_FLAGS) -tags $(LIBRARY_TAGS) $$($(GO) list ./... | grep -v $(END_TO_END))
	$(GO) test -C tools $(TEST_FLAGS) -tags $(LIBRARY_TAGS) ./...
	$(GO) test $(TEST_FLAGS) -tags untestedgo -short ./internal/rt/cpu ./internal/rt/reduce
	$(MAKE) -j1 TEST_FLAGS="$(TEST_FLAGS)" test-race test-arm64

# By default each test program sleeps for a second before it exits.
test-race:
	GORACE=atexit_sleep_ms=0 $(GO) test $(TEST_FLAGS) -tags $(LIBRARY_TAGS) -short -race $(GO_SUITES)
	$(GO) test $(TEST_FLAGS) -tags $(LIBRARY_TAGS) -race -run Stress ./internal/core

# qemu-user has no process_vm_readv, without which a large send does need its sender. Nor can it make the namespaces of package rig.
test-arm64: test-tools
	if [ -x "$(QEMU)" ] || [ "$$CI" = true ]; then \
		GOARCH=arm64 CGO_ENABLED=0 $(GO) test $(TEST_FLAGS) -short -skip NeedsNoHelpFromItsSender -exec "'$(QEMU)'" $$($(GO) list $(GO_SUITES) | grep -v /rig$$); \
	else echo "skipping the arm64 tests: qemu-user is missing"; fi

test-verbs: all
	GO="$(GO)" scripts/test-verbs "$(BUILD)" "$(CACHE)/verbs"

test-gpu:
	$(GO) test $(TEST_FLAGS) -tags $(LIBRARY_TAGS) -run GPU $(END_TO_END) -gpu -python "$(PYTHON)"

clean:
	rm -rf $(BUILD)
