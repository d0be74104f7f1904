# Short cuts over CMake, which packagers can use directly. On Debian, each goal first installs the packages that
# it lacks, and says which; INSTALL_PACKAGES=no turns that off.
#
#   make            build/coload and the library
#   make demo       compile a kernel, then load, launch and verify it from C
#   make test       all tests; TESTS=REGEX picks some, and SKIP=REGEX leaves some out
#   make dist       a tarball and a wheel in dist/, for any Linux with glibc 2.28
#   make test-dist  both of those, in bare Debian 11 and 13 roots and a fresh virtual environment
#   make test-stacks  Triton, CuPy, Numba, PyTorch and other frameworks under `coload exec`; installs 16 GB.
#                   test-stacks-quick is a sample of the first three
#   make oldest     the compiler against the oldest LLVM that it supports
#   make aarch64    a build for AArch64, and build-aarch64/run-coload, which runs it under qemu;
#                   test-aarch64 tries that
#   make bench      the benchmarks, beside their peers
#   make lint       clang-format, clang-tidy, ruff, mypy and shellcheck
#   make sanitize   the tests and a short fuzz pass, under ASan and UBSan
#   make races      the behaviour suite under ThreadSanitizer
#   make fuzz       each fuzz target for FUZZ_SECONDS, under those sanitizers
#   make clean

BUILD ?= build
TOOLS ?= .tools
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
INSTALL_PACKAGES ?= yes
export INSTALL_PACKAGES

# $(call build,FOLDER,CMAKE OPTIONS,TARGET). A folder that CMake has set up keeps its generator.
define build
	@cmake -S . -B "$(1)" $(if $(wildcard $(1)/CMakeCache.txt),,-G Ninja) --log-level=WARNING \
		-DCOLOAD_BITCODE="$(abspath $(TOOLS))/bitcode" -DCOLOAD_RANDOM_TABLES="$(abspath $(TOOLS))/random" \
		$(2) $(CMAKE_FLAGS)
	@cmake --build "$(1)" --parallel $(JOBS) --target $(3)
endef

# $(call run_tests,FOLDER)
run_tests = ctest --test-dir "$(1)" --parallel $(JOBS) --output-on-failure --no-tests=error \
	$(if $(TESTS),-R '$(value TESTS)') $(if $(SKIP),-E '$(value SKIP)')

TEST_OPTIONS = -DCOLOAD_TESTS=ON -DCOLOAD_PYTHON=ON -DCOLOAD_EXAMPLES=ON -DCOLOAD_TEST_TOOLS="$(abspath $(TOOLS))"
# $(call sanitize_with,SANITIZERS,OPTIMIZATION). A report needs lines, and no other debug information.
sanitize_with = -DCMAKE_C_COMPILER=clang-22 -DCOLOAD_SANITIZE=$(1) \
	-DCMAKE_C_FLAGS_RELWITHDEBINFO="$(2) -gline-tables-only -DNDEBUG"
SANITIZERS = address,undefined
SANITIZE_OPTIONS = $(call sanitize_with,$(SANITIZERS),-O1) -DCOLOAD_FUZZ=ON

.PHONY: all demo test test-stacks test-stacks-quick dist test-dist oldest aarch64 test-aarch64 bench lint sanitize races fuzz clean
.NOTPARALLEL:

all:
	@scripts/install-packages build kernels python
	@scripts/install-tools "$(TOOLS)" build || echo "Going on without the math libraries; run make again to get them"
	$(call build,$(BUILD),,all)

demo:
	@scripts/install-packages build kernels
	$(call build,$(BUILD),-DCOLOAD_EXAMPLES=ON,demo)

test:
	@scripts/install-packages build kernels python test
	@scripts/install-tools "$(TOOLS)" test
	$(call build,$(BUILD),$(TEST_OPTIONS),all)
	$(call run_tests,$(BUILD))

# $(call run_stacks,ENVIRONMENT,OPTIONS,NAMES): each file has a process, as if it were a project of its own.
run_stacks = failed=; for name in $(3); do \
		PATH="$(abspath $(TOOLS))/$(1)/bin:$$PATH" "$(BUILD)/coload" exec -- pytest -q $(2) "tests/stacks/test_$$name.py" \
		|| failed=1; \
	done; test -z "$$failed"

test-stacks-quick:
	@scripts/install-packages build kernels python
	@scripts/install-tools "$(TOOLS)" stacks-quick
	$(call build,$(BUILD),,coload_cli coload_dropins)
	$(call run_stacks,frameworks,-m quick,triton cupy numba cuda_core)

test-stacks: test-stacks-quick
	@scripts/install-packages stacks
	@scripts/install-tools "$(TOOLS)" stacks
	$(call run_stacks,frameworks-pip,,triton cupy cupy_fft_random numba cuda_core taichi torch_wheel)
	export COLOAD_EXEC_TARGET=sm_90; $(call run_stacks,frameworks-pip,,triton)
	$(call run_stacks,frameworks-conda,,triton pycuda torch torch_fft torch_cudnn torch_training torch_compile transformers)
	python3 tests/stacks/compile_sample.py "$(BUILD)" "$(TOOLS)/frameworks-conda/lib/libtorch_cuda.so"

dist:
	@scripts/install-packages build python dist
	@scripts/install-tools "$(TOOLS)" dist
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) scripts/dist "$(BUILD)-dist" "$(TOOLS)" dist

test-dist: all dist
	@scripts/install-packages test roots
	@scripts/install-tools "$(TOOLS)" test
	PYTHONPATH=tests "$(TOOLS)/python/bin/python" tests/package/dist/test_dist.py dist "$(BUILD)" "$(TOOLS)"

oldest:
	@scripts/install-packages build oldest
	$(call build,$(BUILD)-oldest,-DCOLOAD_LLVM_CONFIG=llvm-config-19 -DCMAKE_BUILD_TYPE=None,coload-jit)

AARCH64_OPTIONS = $(if $(wildcard $(BUILD)-aarch64/CMakeCache.txt),,--toolchain cmake/AArch64.cmake) \
	-DCOLOAD_TOOLS="$(abspath $(TOOLS))" -DCOLOAD_STATIC_LLVM=OFF -DCOLOAD_INSTALL=OFF \
	-DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=-O1
aarch64:
	@scripts/install-packages build kernels
	@scripts/install-tools "$(TOOLS)" aarch64
	$(call build,$(BUILD)-aarch64,$(AARCH64_OPTIONS),all)

test-aarch64: aarch64
	@scripts/install-packages python test
	@scripts/install-tools "$(TOOLS)" test
	PYTHONPATH=tests COLOAD_TEST_TOOLS="$(TOOLS)" python3 -B tests/backend/cpu/aarch64/test_aarch64.py "$(BUILD)-aarch64" "$(TOOLS)"

bench:
	@scripts/install-packages build kernels python test bench
	@scripts/install-tools "$(TOOLS)" bench
	$(call build,$(BUILD),-DCOLOAD_BENCH=ON -DCOLOAD_TEST_TOOLS="$(abspath $(TOOLS))",bench)

lint:
	@scripts/install-packages build kernels python test bench lint
	@scripts/install-tools "$(TOOLS)" test
	$(call build,$(BUILD),$(TEST_OPTIONS) -DCOLOAD_BENCH=ON,all)
	scripts/lint "$(BUILD)" "$(TOOLS)" $(JOBS)

sanitize:
	@scripts/install-packages build kernels python test sanitize
	@scripts/install-tools "$(TOOLS)" test
	$(call build,$(BUILD)-sanitize,$(TEST_OPTIONS) $(SANITIZE_OPTIONS),all)
	$(call run_tests,$(BUILD)-sanitize)

FUZZ_SECONDS ?= 600
CAMPAIGNS ?= amd amdgpu_lowering containers cubin host ir link loader names npy ptx ptx_lowering
fuzz: TESTS = object.files
fuzz: sanitize
	printf '%s\n' $(CAMPAIGNS) | xargs -P $(JOBS) -I {} \
		"$(TOOLS)/python/bin/python" tests/fuzz/fuzz.py "$(BUILD)-sanitize" {} --seconds $(FUZZ_SECONDS)

races: TESTS = runtime.behaviour.cpu
races:
	@scripts/install-packages build kernels python test sanitize
	$(call build,$(BUILD)-races,-DCOLOAD_TESTS=ON $(call sanitize_with,thread,-O0),behaviour coload-jit)
	TSAN_OPTIONS=die_after_fork=0 $(call run_tests,$(BUILD)-races)

clean:
	rm -rf "$(BUILD)" "$(BUILD)-sanitize" "$(BUILD)-races" "$(BUILD)-oldest" "$(BUILD)-aarch64" "$(BUILD)-dist" dist
