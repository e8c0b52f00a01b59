# make                      builds a complete, movable tree in build/
# make install PREFIX=DIR   copies it to DIR (under DESTDIR, if that is set)
# make example              runs an example on 4 ranks
# make generate             rewrites the generated files
# make test                 runs every test

PREFIX ?= /usr/local
BUILD ?= build
GO ?= go
CFLAGS ?= -O2 -g

# Recipes read these from the environment, where any character is safe.
export PREFIX DESTDIR

ALIASES := mpirun mpiexec mpicc mpicxx
FRONT := $(wildcard abi/front/*.c)

.PHONY: all install example generate test clean FORCE

all: $(BUILD)/bin/tutti $(ALIASES:%=$(BUILD)/bin/%) $(BUILD)/include/mpi.h \
	$(BUILD)/lib/libmpi.so $(BUILD)/lib/tutti/core.so

# Go knows when its outputs are current.
$(BUILD)/bin/tutti: FORCE
	CGO_ENABLED=0 $(GO) build -trimpath -o $@ ./cmd/tutti

$(BUILD)/lib/tutti/core.so: FORCE
	CGO_ENABLED=1 $(GO) build -trimpath -buildmode=c-shared \
		-ldflags="-extldflags '\"-T$$PWD/abi/core/runtime.ld\"'" -o $@ ./abi/core
	@rm -f $(@:.so=.h)

$(ALIASES:%=$(BUILD)/bin/%): | $(BUILD)/bin/tutti
	ln -sf tutti $@

$(BUILD)/include/mpi.h: abi/include/mpi.h
	install -D -m 644 $< $@

# An error handler may throw through the front, and the core outlives any dlclose.
$(BUILD)/lib/libmpi.so.12: $(FRONT) $(wildcard abi/front/*.h) abi/include/mpi.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -Wall -Wextra -D_GNU_SOURCE -Iabi/include $(CPPFLAGS) $(CFLAGS) -fPIC -fexceptions -pthread \
		-shared -Wl,-soname,$(@F),-z,nodelete,-z,defs $(LDFLAGS) -o $@ $(FRONT) -ldl

$(BUILD)/lib/libmpi.so: | $(BUILD)/lib/libmpi.so.12
	ln -sf libmpi.so.12 $@

# install replaces files rather than writing into them, so running jobs go on.
install: all
	@set -e; to="$$DESTDIR$$PREFIX"; \
	for file in bin/tutti lib/libmpi.so.12 lib/tutti/core.so; do install -D "$(BUILD)/$$file" "$$to/$$file"; done; \
	install -D -m 644 $(BUILD)/include/mpi.h "$$to/include/mpi.h"; \
	cp -Pf $(ALIASES:%=$(BUILD)/bin/%) "$$to/bin"; \
	cp -Pf $(BUILD)/lib/libmpi.so "$$to/lib"; \
	echo "installed in $$to"

example: all
	$(GO) build -o $(BUILD)/heat ./examples/heat
	$(BUILD)/bin/mpirun -n 4 $(BUILD)/heat

generate:
	$(GO) generate ./...

# One test compares mpi.h with MPICH's. Without those headers it is skipped, or fails under CI=true.
MPICH_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tutti/mpich-5
export MPICH_DIR

test:
	@if [ -f "$$MPICH_DIR/include/mpi.h" ]; then :; \
	elif command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --no-deps --prefix "$$MPICH_DIR" --override-channels -c conda-forge 'mpich=5.*=h*' || \
		echo "could not fetch MPICH's headers: mpi.h will not be compared with them"; \
	else echo "no micromamba to fetch MPICH's headers with: mpi.h will not be compared with them"; fi
	$(GO) test -count=1 -timeout 30m ./...

clean:
	rm -rf $(BUILD)
