# Short cuts over CMake, which packagers can use directly. On Debian, each goal first installs the packages that
# it lacks, and says which; INSTALL_PACKAGES=no turns that off.
#
#   make            build/coload and the library
#   make demo       compile a kernel, then load, launch and verify it from C
#   make test       all tests; TESTS=REGEX picks some, and SKIP=REGEX leaves some out
#   make bench      the benchmarks, beside their peers
#   make lint       clang-format, clang-tidy, ruff, mypy and shellcheck
#   make sanitize   the tests and a short fuzz pass, under ASan and UBSan
#   make races      the behaviour suite under ThreadSanitizer
#   make clean

BUILD ?= build
TOOLS ?= .tools
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
INSTALL_PACKAGES ?= yes
export INSTALL_PACKAGES

# $(call build,FOLDER,CMAKE OPTIONS,TARGET). A folder that CMake has set up keeps its generator.
define build
	@cmake -S . -B "$(1)" $(if $(wildcard $(1)/CMakeCache.txt),,-G Ninja) --log-level=WARNING $(2) $(CMAKE_FLAGS)
	@cmake --build "$(1)" --parallel $(JOBS) --target $(3)
endef

# $(call run_tests,FOLDER)
run_tests = ctest --test-dir "$(1)" --parallel $(JOBS) --output-on-failure --no-tests=error \
	$(if $(TESTS),-R '$(value TESTS)') $(if $(SKIP),-E '$(value SKIP)')

TEST_OPTIONS = -DCOLOAD_TESTS=ON -DCOLOAD_PYTHON=ON -DCOLOAD_EXAMPLES=ON -DCOLOAD_TEST_TOOLS="$(abspath $(TOOLS))"
SANITIZE_OPTIONS = -DCMAKE_C_COMPILER=clang-22 -DCOLOAD_SANITIZE=address,undefined -DCOLOAD_FUZZ=ON

.PHONY: all demo test bench lint sanitize races clean
.NOTPARALLEL:

all:
	@scripts/install-packages build
	$(call build,$(BUILD),,all)

demo:
	@scripts/install-packages build kernels
	$(call build,$(BUILD),-DCOLOAD_EXAMPLES=ON,demo)

test:
	@scripts/install-packages build kernels python test
	@scripts/install-test-tools "$(TOOLS)"
	$(call build,$(BUILD),$(TEST_OPTIONS),all)
	$(call run_tests,$(BUILD))

bench:
	@scripts/install-packages build kernels bench
	$(call build,$(BUILD),-DCOLOAD_BENCH=ON,bench)

lint:
	@scripts/install-packages build kernels python test bench lint
	@scripts/install-test-tools "$(TOOLS)"
	$(call build,$(BUILD),$(TEST_OPTIONS) -DCOLOAD_BENCH=ON,all)
	scripts/lint "$(BUILD)" "$(TOOLS)" $(JOBS)

sanitize:
	@scripts/install-packages build kernels python test sanitize
	@scripts/install-test-tools "$(TOOLS)"
	$(call build,$(BUILD)-sanitize,$(TEST_OPTIONS) $(SANITIZE_OPTIONS),all)
	$(call run_tests,$(BUILD)-sanitize)

races: TESTS = behaviour_cpu
races:
	@scripts/install-packages build kernels python test sanitize
	$(call build,$(BUILD)-races,-DCOLOAD_TESTS=ON -DCMAKE_C_COMPILER=clang-22 -DCOLOAD_SANITIZE=thread,behaviour coload-jit)
	TSAN_OPTIONS=die_after_fork=0 $(call run_tests,$(BUILD)-races)

clean:
	rm -rf "$(BUILD)" "$(BUILD)-sanitize" "$(BUILD)-races"
