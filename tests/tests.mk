# The tests and the benchmark. docs/testing.md says what each target covers.

TESTED_OBJECTS := $(filter-out %/cli/main.o,$(OBJECTS)) $(call objects_of,tests/support/*.c)
TOOL_OBJECTS := $(call objects_of,tests/tools/*.c)
TOOLS := $(TOOL_OBJECTS:.o=)
PYTHON_TESTS = CCBENCH=$(abspath $(PROGRAM)) BUILD=$(abspath $(BUILD)) CC='$(CC)' PYTHONDONTWRITEBYTECODE=1 python3

$(BUILD)/tests/%.o: OUR_CPPFLAGS += -Itests

$(BUILD)/unit: $(call objects_of,tests/unit/*.c) $(TESTED_OBJECTS)
	$(LINK) $(OUR_LIBS) $(LDLIBS) $$($(PKG_CONFIG) --libs check)

$(TOOLS): %: %.o $(TESTED_OBJECTS)
	$(LINK) $(OUR_LIBS) $(LDLIBS)

$(BUILD)/contract: $(BUILD)/tests/ports/contract.o $(PORT_OBJECTS)
	$(LINK)

.PHONY: test test-programs test-packages test-sanitized test-generic bench
test-packages: | $(filter setup,$(MAKECMDGOALS))
	@CC='$(CC)' scripts/packages check test

$(call objects_of,tests/unit/*.c): | test-packages

test-programs: $(PROGRAM) $(BUILD)/unit $(BUILD)/contract $(TOOLS)

test: test-programs
	$(BUILD)/contract
	$(BUILD)/unit
	$(PYTHON_TESTS) tests/run.py cli

test-sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized PROGRAM=$(BUILD)/sanitized/ccbench test \
		CFLAGS='-O1 -g -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all'

test-generic:
	$(MAKE) BUILD=$(BUILD)/generic PROGRAM=$(BUILD)/generic/ccbench PORT=generic COUNTERS=no test

# These need more than `make setup test` installs: see scripts/packages.
SYSTEM_TESTS := test-documents test-guest test-ports test-install test-fresh test-slurm
.PHONY: $(SYSTEM_TESTS)
$(SYSTEM_TESTS): test-%: $(PROGRAM) $(TOOLS)
	@scripts/packages check $*
	$(PYTHON_TESTS) tests/run.py system $*

bench: $(PROGRAM) $(TOOLS)
	@scripts/packages check bench
	$(PYTHON_TESTS) tests/bench/run.py $(SECTIONS)
