# The ways in. Each installs the packages that it lacks, saying so first; CMake does the building.

BUILD := build/release
CMAKE_FLAGS ?=
BENCH_FLAGS ?=

.PHONY: build demo test bench package clean
.NOTPARALLEL:

build:
	@scripts/install-packages build
	cmake --preset release $(CMAKE_FLAGS)
	cmake --build $(BUILD)

demo:
	@scripts/install-packages build
	cmake --preset release $(CMAKE_FLAGS)
	cmake --build $(BUILD) --target token_store learned_ttl mayfly_cli
	@scripts/demo $(BUILD)

test:
	@scripts/install-packages build redis test
	cmake --preset test $(CMAKE_FLAGS)
	cmake --build $(BUILD)
	@scripts/run-tests $(BUILD)

bench:
	@scripts/install-packages build bench
	cmake --preset bench -DMAYFLY_ROCKSDB_PREFIX="$$(scripts/install-from-conda rocksdb)" $(CMAKE_FLAGS)
	cmake --build $(BUILD) --target bench/all
	@scripts/run-benchmarks $(BUILD) $(BENCH_FLAGS)

package:
	@scripts/install-packages build redis package
	cmake --preset release -DMAYFLY_BUILD_REDIS=ON -DMAYFLY_BUILD_EXAMPLES=OFF $(CMAKE_FLAGS)
	cmake --build $(BUILD) --target package

clean:
	rm -rf build
