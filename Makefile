VERSION := 1.0.0

PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
COUNTERS ?= yes
BUILD ?= build
PROGRAM ?= ccbench

# The port follows the compiler's target. PORT=generic builds on compiler builtins instead.
TARGET := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
PORT ?= $(notdir $(firstword $(if $(TARGET),$(wildcard platforms/$(subst powerpc,ppc,$(TARGET)))) generic))

OUR_CPPFLAGS := -D_GNU_SOURCE -DCCBENCH_VERSION='"$(VERSION)"' -Iinclude -Iplatforms \
	$(shell $(PKG_CONFIG) --cflags hwloc jansson 2>/dev/null)
OUR_CFLAGS := -std=gnu11 -pthread -Wall -Wextra -Wconversion -Wshadow
OUR_LIBS := $(shell $(PKG_CONFIG) --libs-only-L hwloc jansson 2>/dev/null) -lhwloc -lnuma -ljansson -lcsv -lm -ldl

ifeq ($(COUNTERS),no)
LEFT_OUT := src/counters/% src/cli/counters.c tests/unit/counters.c tests/tools/workload.c tests/tools/feed_samples.c tests/tools/feed_sharing.c
OUR_CPPFLAGS += -DWITHOUT_COUNTERS
else
LEFT_OUT := src/cli/no_counters.c
DECODER := $(firstword $(wildcard platforms/$(PORT)/instructions.c) platforms/no_instructions.c)
OUR_LIBS += -ldw -lelf $(if $(filter x86_64,$(PORT)),-lZydis)
endif

# V=1 shows whole commands, and `make -s` nothing.
ifneq ($(V),1)
SAY = @$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo '  $(1) $(2)';)
endif

objects_of = $(patsubst %,$(BUILD)/%.o,$(basename $(filter-out $(LEFT_OUT),$(wildcard $(1)))))
PORT_OBJECTS := $(call objects_of,platforms/$(PORT)/port.c platforms/$(PORT)/*.S)
OBJECTS := $(call objects_of,src/*/*.c $(DECODER)) $(PORT_OBJECTS)
LINK = $(call SAY,LINK,$@) $(CC) $(OUR_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^)

.PHONY: all run setup examples clean FORCE
.DELETE_ON_ERROR:
all: $(PROGRAM)

run: $(PROGRAM)
	$(abspath $(PROGRAM)) -t LOAD_FROM_MODIFIED

setup:
	COUNTERS=$(COUNTERS) scripts/packages install build $(if $(filter test,$(MAKECMDGOALS)),test)

$(PROGRAM): $(OBJECTS)
	$(LINK) $(OUR_LIBS) $(LDLIBS)

# Everything is rebuilt when the compiler or a flag changes, and nothing is until the packages are there.
SETTINGS := $(subst ',,$(CC) $(PORT) $(OUR_CPPFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS))
$(BUILD)/settings: FORCE | $(filter setup,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	@echo '$(SETTINGS)' | cmp -s - $@ || { COUNTERS=$(COUNTERS) CC='$(CC)' CPPFLAGS='$(subst ',,$(OUR_CPPFLAGS) $(CPPFLAGS))' \
		scripts/packages check build && echo '$(SETTINGS)' > $@; }

$(BUILD)/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(call SAY,CC,$<) $(CC) $(OUR_CPPFLAGS) $(CPPFLAGS) $(OUR_CFLAGS) $(CFLAGS) $(LAST_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/%.o: %.S platforms/kernels.inc platforms/operations.def $(BUILD)/settings
	@mkdir -p $(@D)
	$(call SAY,AS,$<) $(CC) -Iplatforms $(CPPFLAGS) $(CFLAGS) -c $< -o $@

# This C is what gets timed or counted, so the user's flags must not reshape it.
$(BUILD)/platforms/generic/port.o $(BUILD)/src/engine/chain.o $(BUILD)/src/counters/workloads.o: LAST_CFLAGS := -O2 -fno-unroll-loops -fno-sanitize=all

examples: examples/matmul/matmul examples/lock/split.so examples/sharing/tally
examples/sharing/tally: examples/sharing/tally.c
	$(CC) -O2 -g -pthread -o $@ $<
examples/lock/split.so: examples/lock/split.c include/ccbench_lock.h
	$(CC) -O2 -shared -fPIC -Iinclude -o $@ $<
examples/matmul/matmul: examples/matmul/matmul.c
	$(CC) -O1 -g -fno-omit-frame-pointer -o $@ $<

clean:
	rm -rf $(BUILD) $(PROGRAM) examples/matmul/matmul examples/lock/split.so examples/sharing/tally

include packaging/install.mk
include tests/tests.mk
-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d)
