#include "cli/options.h"
#include "engine/trial.h"
#include "machine/placement.h"
#include "render/render.h"
#include "studies/locks.h"

#include "base/memory.h"

#define IN(command) (1U << COMMAND_##command)
#define SWEEPING (IN(CONTEND) | IN(LOCKS))
#define MEASURING (IN(EVENT) | IN(TABLE) | IN(MATRIX) | IN(MEMORY) | SWEEPING | IN(SURVEY))
#define COUNTING (IN(STAT) | IN(PROFILE) | IN(L3) | IN(VALIDATE))
#define REPORTING (MEASURING | COUNTING | IN(SHARING) | IN(DOCTOR) | IN(REPORT) | IN(COMPARE))

#define ROW(where, key, word, value, kind, field, words, ...)                                      \
    {                                                                                              \
        .commands = (where), .letter = (key), .name = (word), .value_name = (value),               \
        .type = (kind), .offset = offsetof(struct options, field), .help = (words), __VA_ARGS__    \
    }
#define FLAG(where, key, word, field, words) ROW(where, key, word, NULL, VALUE_FLAG, field, words, )
#define INTEGER(where, key, word, value, field, least, most, words)                                \
    ROW(where, key, word, value, VALUE_INTEGER, field, words, .low = (least), .high = (most))
#define CHOICE(where, word, value, field, names, words)                                            \
    ROW(where, 0, word, value, VALUE_CHOICE, field, words, .choices = (names))

static struct name_table event_choices(void) {
    return NAMES_IN(events, event_count, name);
}
static struct name_table fence_choices(void) {
    return NAMES_IN(fences, FENCE_COUNT, name);
}
static struct name_table width_choices(void) {
    static const char *const names[] = {"1", "2", "4", "8", "16"};
    return NAMES(names, COUNT_OF(names));
}
static struct name_table poll_choices(void) {
    return NAMES_IN(polls, POLL_COUNT, name);
}
static struct name_table lock_choices(void) {
    return NAMES_IN(built_in_locks, BUILT_IN_LOCK_COUNT, name);
}
static struct name_table level_choices(void) {
    return NAMES(cache_level_names, LEVEL_COUNT);
}
static struct name_table spacing_choices(void) {
    return NAMES(spacing_names, SPACING_COUNT);
}
static struct name_table format_choices(void) {
    return NAMES_IN(formats, FORMAT_COUNT, name);
}
static struct name_table unit_choices(void) {
    return NAMES(unit_names, UNIT_COUNT);
}

const struct option_row option_rows[] = {
    ROW(IN(EVENT), 't', "test", "EVENT", VALUE_TEXTS, events,
        "event by name or number, a comma list, or all (default 0)", .choices = event_choices),
    ROW(IN(MATRIX), 't', "test", "EVENT", VALUE_TEXTS, events,
        "a two-CPU event (default LOAD_FROM_MODIFIED)", .choices = event_choices),
    ROW(IN(EVENT) | IN(MATRIX), 0, "steps", "STEPS", VALUE_TEXT, steps,
        "your own scenario, such as 'x:store (y:load) z:cas'", ),
    FLAG(IN(EVENT), 0, "list", list, "say what each event does, and whether it can run here"),
    INTEGER(IN(EVENT), 'x', "core1", "CPU", cpu[0], 0, MAX_CPU_ID,
            "CPU of thread x (default 0, or the next usable one)"),
    INTEGER(IN(EVENT), 'y', "core2", "CPU", cpu[1], 0, MAX_CPU_ID,
            "CPU of thread y (default 1, or the next free one)"),
    INTEGER(IN(EVENT), 'z', "core3", "CPU", cpu[2], 0, MAX_CPU_ID,
            "CPU of thread z (default 2, or the next free one)"),
    INTEGER(IN(EVENT), 'c', "cores", "N", threads, 1, MAX_CPUS,
            "threads; those beyond what the event needs are sharers"),
    INTEGER(IN(EVENT), 'o', "core-others", "N", others_offset, -MAX_CPU_ID, MAX_CPU_ID,
            "thread r, from 3 up, runs on CPU r - N"),
    ROW(IN(EVENT), 0, "cpus", "LIST", VALUE_TEXT, cpus,
        "the CPUs of x, y, z and the rest, in that order", ),
    ROW(IN(MATRIX), 0, "cpus", "LIST", VALUE_TEXT, cpus,
        "a list of CPUs, or all (default: one for each core)", ),
    ROW(SWEEPING, 0, "cpus", "LIST", VALUE_TEXT, cpus,
        "the CPUs to add threads on, in that order", ),
    INTEGER(IN(MEMORY), 'x', "cpu", "CPU", cpu[0], 0, MAX_CPU_ID,
            "the CPU that chases (default: the first of the fastest kind)"),
    CHOICE(IN(EVENT) | IN(TABLE) | IN(MATRIX), "level", "LEVEL", level, level_choices,
           "where the holder has the line: l1 (default), l2 or l3"),
    CHOICE(IN(EVENT) | IN(TABLE) | IN(MATRIX), "width", "BYTES", width, width_choices,
           "the operand's size: 1, 2, 4, 8, or 16 for CAS (default 4; 1 for TAS)"),
    CHOICE(IN(EVENT) | IN(TABLE) | IN(MATRIX), "poll", "HOW", poll, poll_choices,
           "how a waiter polls: pause (default), tight, rmw or prefetchw"),
    INTEGER(IN(EVENT) | IN(MEMORY) | SWEEPING, 0, "home", "NODE", home, 0, MAX_CPU_ID,
            "the memory's NUMA node (default: that of the first CPU)"),
    ROW(IN(TABLE), 0, "home", "WHERE", VALUE_TEXT, homes,
        "a table for each of holder (default), requester, third; or all", ),
    INTEGER(IN(EVENT), 'r', "repetitions", "N", samples, 1, 100000000, "samples (default 10000)"),
    ROW(IN(EVENT), 0, "precision", "PERCENT", VALUE_PERCENTAGE, precision,
        "sample until the 95% interval is this tight, such as 1%", ),
    ROW(IN(TABLE), 0, "precision", "PERCENT", VALUE_PERCENTAGE, precision,
        "sample each cell until its interval is this tight (default 1%)", ),
    ROW(IN(EVENT), 0, "time-limit", "TIME", VALUE_DURATION, limit_s,
        "stop sampling after this long (default 10s; 2s with --precision)", ),
    INTEGER(IN(EVENT) | IN(TABLE) | IN(MEMORY) | SWEEPING, 0, "runs", "N", runs, 1, 10000,
            "repeat on fresh memory, and give the spread between runs"),
    INTEGER(IN(VALIDATE), 0, "runs", "N", runs, 1, 10000,
            "runs of each workload for the counters (default 100)"),
    INTEGER(IN(EVENT), 0, "batch", "K", batch, 1, LIVE_LINES,
            "operations in one timed window (default: fitted to the timer)"),
    INTEGER(IN(EVENT), 's', "stride", "LINES", stride, 1, 1 << 30,
            "lines to spread the accesses over; 1 is one fixed line (at most 1024 are used)"),
    ROW(IN(EVENT), 'e', "fence", "FENCE", VALUE_TEXT, fence,
        "fences inside the window: auto (default, the true latency) or 0 to 9",
        .choices = fence_choices),
    FLAG(IN(EVENT), 'f', "flush", flush, "flush the line before each repetition"),
    FLAG(IN(EVENT) | IN(TABLE) | IN(MATRIX), 'u', "success", success, "make CAS and TAS succeed"),
    ROW(IN(EVENT), 'm', "mem-size", "SIZE", VALUE_SIZE, memory_bytes,
        "bytes to chase in LOAD_FROM_MEM_SIZE (default 64M)", .low = 64, .high = (int64_t)1 << 37),
    FLAG(IN(EVENT), 'v', "verbose", verbose, "print the first samples"),
    INTEGER(IN(EVENT), 'p', "print", "N", printed, 0, 100000000,
            "how many samples to print (default 100); implies -v"),
    FLAG(IN(EVENT), 0, "verify", verify, "check with hardware counters where the data came from"),
    INTEGER(IN(TABLE), 0, "pairs", "N", pairs, 1, 64,
            "pairs of CPUs for each distance (default 3)"),
    INTEGER(IN(MATRIX), 0, "passes", "N", passes, 1, 1000,
            "passes over all pairs, each in a new order (default 3)"),
    INTEGER(IN(MATRIX), 0, "tightest", "N", set_size, 2, MAX_CPUS,
            "name the tightest set of N CPUs (default 4)"),
    ROW(IN(MEMORY), 0, "max", "SIZE", VALUE_SIZE, memory_bytes,
        "the largest working set (default: 8 times the last cache, at least 256M)", .low = 16384,
        .high = (int64_t)1 << 37),
    FLAG(IN(MEMORY), 0, "loaded", loaded,
         "also measure latency as the other cores raise the traffic"),
    FLAG(IN(MEMORY), 0, "small-pages", small_pages,
         "use base pages, so that TLB misses are included"),
    ROW(IN(CONTEND), 0, "operations", "LIST", VALUE_TEXT, operations,
        "any of load, store, cas, fai, tas and swap (default: all)", ),
    INTEGER(IN(CONTEND), 0, "writers", "N", writers, 0, MAX_CPUS,
            "threads that increment the word while the rest load it (default 1)"),
    ROW(IN(LOCKS), 0, "locks", "LIST", VALUE_TEXT, locks,
        "built-in locks, such as ticket,mcs, and paths of your own (default: all built-in)",
        .choices = lock_choices),
    INTEGER(IN(LOCKS), 0, "critical-lines", "N", critical_lines, 0, MOST_CRITICAL_LINES,
            "lines that are written while the lock is held (default 1)"),
    ROW(SWEEPING, 0, "threads", "LIST", VALUE_TEXT, threads_list,
        "numbers of threads, such as 1-4,8 (default: 1 to all, in steps)", ),
    CHOICE(SWEEPING, "placement", "HOW", placement, spacing_choices, "compact (default) or spread"),
    ROW(SWEEPING, 0, "think", "LIST", VALUE_TEXT, think_list,
        "nanoseconds of other work between operations, such as 0,200 (default 0)", ),
    ROW(SWEEPING, 0, "duration", "TIME", VALUE_DURATION, duration_s,
        "time for each point (default 20ms)", ),
    ROW(IN(SURVEY), 0, "budget", "TIME", VALUE_DURATION, budget_s,
        "the most time to take (default 60s)", ),
    ROW(IN(COMPARE), 0, "fail-above", "PERCENT", VALUE_PERCENTAGE, fail_above,
        "exit 4 if a figure is missing, or worse by more than this and its noise", ),
    ROW(IN(SHARING), 0, "fail-above", "PERCENT", VALUE_PERCENTAGE, fail_above,
        "exit 4 if shared lines take more than this share of the run", ),
    FLAG(IN(SHARING), 0, "no-watchpoints", no_watchpoints,
         "go by samples alone, as for a program that uses the debug registers"),
    ROW(IN(STAT) | IN(PROFILE), 0, "event-file", "PATH", VALUE_TEXT, event_file,
        "also take names from the vendor's JSON event list, a file or a folder", ),
    ROW(IN(COMPARE), 0, "least-effect", "PERCENT", VALUE_PERCENTAGE, least_effect,
        "the smallest change to call a difference (default 5%)", ),
    ROW(IN(STAT), 'e', "event", "EVENTS", VALUE_TEXTS, events,
        "events to count, separated by commas", ),
    ROW(IN(PROFILE), 'e', "event", "EVENT", VALUE_TEXTS, events,
        "llc-miss (default), l1-miss, remote-modified, or any event of stat", ),
    ROW(IN(VALIDATE), 'e', "event", "CHECKS", VALUE_TEXTS, events,
        "only these checks, such as timing, timing-load, PAPI_L2_DCW or page-faults", ),
    FLAG(IN(STAT), 0, "ports", ports, "count the work on each execution port"),
    FLAG(IN(STAT), 0, "cache", cache, "give the miss rate at each cache level"),
    FLAG(IN(STAT), 0, "list", list, "show the events"),
    INTEGER(IN(STAT) | IN(L3), 'I', "interval", "MS", interval_ms, 10, 86400000,
            "print counts every MS milliseconds"),
    ROW(IN(L3), 0, "duration", "TIME", VALUE_DURATION, duration_s,
        "stop after this long (default: at Ctrl-C, or when the command ends)", ),
    INTEGER(IN(PROFILE), 0, "period", "N", period, 1, (int64_t)1 << 40,
            "take a sample every N events (default: about 4000 a second)"),
    INTEGER(IN(PROFILE), 0, "top", "N", top, 1, 100000,
            "how many functions and lines to keep (default 20)"),
    FLAG(IN(PROFILE), 0, "simulate", simulate,
         "simulate the caches with Valgrind, for a machine with no counters"),
    ROW(COUNTING, 0, "cpu-model", "NAME", VALUE_TEXT, cpu_model,
        "with --dry-run, answer for this processor, such as zen4", ),
    FLAG(COUNTING, 0, "dry-run", dry_run, "show what would be programmed, and count nothing"),
    ROW(MEASURING & ~(IN(MEMORY) | IN(LOCKS)), 0, "atomics", "KIND", VALUE_TEXT, atomics,
        "on AArch64, lse or llsc (default: lse where there is one)", ),
    INTEGER(MEASURING, 0, "seed", "N", seed, 0, ((int64_t)1 << 53) - 1,
            "repeat the random choices of an earlier run"),
    FLAG(MEASURING | IN(VALIDATE), 0, "trust-flush", trust_flush,
         "use the flush even if timing shows no effect of it, as in an emulator"),
    FLAG(MEASURING, 0, "dry-run", dry_run, "show the plan, and measure nothing"),
    ROW(MEASURING, 0, "topology", "FILE", VALUE_TEXT, topology,
        "with --dry-run, plan for the machine in this hwloc XML file", ),
    CHOICE(REPORTING, "format", "FORMAT", format, format_choices,
           "text, json, csv, markdown, latex, svg or html; folded for a profile"),
    ROW(REPORTING, 0, "output", "FILE", VALUE_TEXTS, outputs,
        "write here, in the suffix's format; %h is the host name; may be repeated", ),
    FLAG(REPORTING, 0, "force", force, "let --output replace a file"),
    ROW(REPORTING, 0, "select", "NAMES", VALUE_TEXT, select,
        "show only these results or figures, such as matrix or memory-curve", ),
    ROW(IN(TABLE) | IN(REPORT), 0, "operations", "LIST", VALUE_TEXT, shown_operations,
        "the table's operations, such as load,cas,handover", ),
    ROW(IN(TABLE) | IN(REPORT), 0, "states", "LIST", VALUE_TEXT, states,
        "the table's states, such as modified,shared", ),
    ROW(IN(TABLE) | IN(REPORT), 0, "distances", "LIST", VALUE_TEXT, distances,
        "the table's distances, such as same_l3,other_socket,local_memory", ),
    FLAG(IN(TABLE) | IN(REPORT), 0, "transpose", transpose,
         "give the table a row for each distance"),
    CHOICE(MEASURING | IN(REPORT), "unit", "UNIT", unit, unit_choices,
           "ns (default), cycles or ticks"),
    FLAG(REPORTING, 0, "anonymous", anonymous, "leave host names out"),
    FLAG(~0U, 'h', "help", help, "show this help"),
    FLAG(IN(EVENT), 0, "version", version, "show the version"),
};
const size_t option_row_count = COUNT_OF(option_rows);
