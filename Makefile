# Each target first installs what it lacks (tools/setup.sh). CMake does the building.

PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/motoric
JUDGES := "$(CACHE)/venv-judges/bin/python"
BENCHMARK := PYTHONPATH=tests:build/python $(JUDGES) benchmarks/
BENCH_CHECKPOINTS := $(BENCHMARK)checkpoints.py --cache "$(CACHE)/bench"
PYTEST := $(JUDGES) -m pytest --numprocesses $(JOBS) --maxprocesses 8 --dist loadfile
CTEST := ctest --output-on-failure --no-tests=error --parallel $(JOBS) --test-dir

# So that a clone in another folder finds this one's objects in ccache.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := true

# The presets `release` and `test` share build/, which keeps its tests once it has had them.
PRESET = $(if $(shell grep -si '^MOTORIC_BUILD_TESTS:.*=\(true\|on\)' build/CMakeCache.txt),test,release)
configure = cmake --preset $(1) >/dev/null
INSTALLED := motoric_library motoric_help_files
pack = cpack --config $(1)/CPackConfig.cmake -G '$(2)' && rm -r build/package/_CPack_Packages
sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))

.PHONY: build mpi demo test lint format sanitize coverage bench bench-tools bench-checkpoints bench-serve bench-pi05 bench-delay bench-loop bench-trace install package wheel package-aarch64 test-aarch64 cartpole-policy help
.NOTPARALLEL:

build: ## Build build/motoric (the default)
	@tools/setup.sh build
	@$(call configure,$(PRESET))
	ninja -C build -j$(JOBS) motoric

mpi: ## Install Open MPI unless there is an MPI, and build with it, for training under mpirun
	@tools/setup.sh mpi
	@$(MAKE) --no-print-directory build

demo: build ## Run the cart-pole's and the quadruped's policies in MuJoCo, and film them
	build/motoric sim examples/cartpole/policy --task examples/cartpole/robot.yaml --video build/cartpole.gif
	build/motoric sim examples/quadruped/policy --set 'command=[0.8,0,0.25]' --steps 200 --video build/quadruped.gif

test: ## Run the C++ and Python tests
	@tools/setup.sh build test mpi
	@$(call configure,test)
	ninja -C build -j$(JOBS)
	$(CTEST) build
	$(PYTEST)

lint: ## Check format, clang-tidy, ruff and mypy
	@tools/setup.sh build test mpi lint
	@$(call configure,test)
	@clang-format-19 --dry-run --Werror $(call sources,'*.c' '*.cc' '*.h' '*.inc')
	$(JUDGES) -m ruff format --check
	$(JUDGES) -m ruff check
	$(JUDGES) -m mypy --cache-dir "$(CACHE)/mypy"
	@$(JUDGES) tools/tidy.py --jobs $(JOBS) --cache "$(CACHE)/tidy" $(call sources,'*.cc')

format: ## Format the C++ and the Python
	@tools/setup.sh test lint
	@clang-format-19 -i $(call sources,'*.c' '*.cc' '*.h' '*.inc')
	$(JUDGES) -m ruff check --select I --fix
	$(JUDGES) -m ruff format

sanitize: ## Run the C++ tests under the address, undefined-behaviour and thread sanitizers
	@tools/setup.sh build test sanitize
	@$(call configure,asan)
	ninja -C build/asan -j$(JOBS) tests
	$(CTEST) build/asan
	@$(call configure,tsan)
	ninja -C build/tsan -j$(JOBS) threaded_tests
	$(CTEST) build/tsan --label-regex threaded

coverage: ## Run all the tests with counters, and list the lines of src/ that they miss
	@tools/setup.sh build test mpi
	@$(call configure,coverage)
	ninja -C build/coverage -j$(JOBS)
	@find build/coverage -name '*.gcda' -delete
	$(CTEST) build/coverage
	MOTORIC=build/coverage/motoric $(PYTEST) -o 'pythonpath=build/coverage/python tests benchmarks'
	$(JUDGES) tools/missed_lines.py --least 90 build/coverage

bench-tools:
	@tools/setup.sh build test bench
	@$(call configure,test)
	@ninja -C build -j$(JOBS) motoric motoric_python limits checkpoint_io training_step request_rate muscle_environment >&2

bench: bench-tools ## Time motoric beside JAX, ONNX Runtime and the machine's limit; see ARGS=--help
	@$(if $(ARGS),,build/benchmarks/muscle_environment examples/myofullbody/recurrent.yaml)
	@$(BENCHMARK)compare.py --cache "$(CACHE)/bench" $(ARGS); \
	  status=$$?; $(if $(ARGS),,$(BENCH_CHECKPOINTS) &&) exit $$status

bench-checkpoints: bench-tools ## Time restoring, saving and listing beside Orbax; part of a plain `make bench`
	@$(BENCH_CHECKPOINTS) $(ARGS)

bench-serve: bench-tools ## Time the server beside one in Python, and give it 200 clients for a minute
	@$(BENCHMARK)serving.py --cache "$(CACHE)/bench" $(ARGS)

bench-pi05: bench-tools ## Time π0.5 at its released size beside JAX; needs 22 GB of memory
	@$(BENCHMARK)pi05.py --cache "$(CACHE)/bench" $(ARGS)

bench-loop: bench-tools ## Time a step within a loop at 50 Hz beside ONNX Runtime, and the tail at 1 kHz
	@$(BENCHMARK)loop.py --cache "$(CACHE)/bench" $(ARGS)

bench-trace: bench-tools ## Time traced networks beside JAX and jax2onnx, and beside the built-in actors
	@tools/setup.sh jax2onnx
	@PYTHONPATH=tests:build/python "$(CACHE)/venv-jax2onnx/bin/python" benchmarks/tracing.py --cache "$(CACHE)/bench" $(ARGS)

bench-delay: bench-tools ## Measure success against delay for each schedule; see ARGS=--help
	@$(BENCHMARK)delay.py $(ARGS)

install: build ## Install the command, the library and its CMake package under PREFIX
	ninja -C build -j$(JOBS) $(INSTALLED)
	cmake --install build --prefix $(PREFIX)

package: build wheel ## Leave a .deb, a tarball and a wheel in build/package/
	ninja -C build -j$(JOBS) $(INSTALLED)
	$(call pack,build,DEB;TGZ)

wheel: ## Leave only the Python package's wheel there
	@tools/setup.sh build package
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) tools/wheel.sh "$(CACHE)/venv-wheel" build/package

package-aarch64: ## Leave a tarball of the core for 64-bit Arm in build/package/
	@tools/setup.sh aarch64
	@$(call configure,aarch64)
	ninja -C build/aarch64 -j$(JOBS) $(INSTALLED)
	$(call pack,build/aarch64,TGZ)

test-aarch64: ## Run the kernels' tests on NEON, under qemu
	@tools/setup.sh aarch64
	@$(call configure,aarch64)
	ninja -C build/aarch64 -j$(JOBS) test_kernels test_team
	$(CTEST) build/aarch64 --tests-regex '^(kernels|kernels_dot|team)$$'

cartpole-policy: ## Train the cart-pole's policy again with Brax, into build/cartpole
	@tools/setup.sh brax
	"$(CACHE)/venv-brax/bin/python" examples/cartpole/train_brax.py build/cartpole

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-18s %s\n", $$1, $$2 }' Makefile
