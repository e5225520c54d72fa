/* The same report from Valgrind's callgrind, for a machine with no counters. */

#include "base/memory.h"
#include "counters/hot_spots.h"
#include "counters/job.h"
#include "machine/topology.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct simulated_event {
    const char *name, *columns[2];
};

static const struct simulated_event simulated_events[] = {{"llc-miss", {"DLmr", "DLmw"}},
                                                          {"l1-miss", {"D1mr", "D1mw"}}};

/* Valgrind wants a power of two of sets, and its own detection can be far off in a guest. */
static struct label cache_shape(size_t bytes, size_t ways, size_t line_bytes) {
    size_t sets = 1;
    while (2 * sets * ways * line_bytes <= bytes)
        sets *= 2;
    ways = max_size(bytes / sets / line_bytes, 1);
    return label_of("%zu,%zu,%zu", sets * ways * line_bytes, ways, line_bytes);
}

struct simulated_caches {
    struct label l1, last;
};

static bool shape_caches(struct simulated_caches *caches, json_t *result, struct error *error) {

    AUTO(topology_free) struct topology topology = {0};
    if (!topology_discover(&topology, error))
        return false;
    const struct cpu *cpu = topology.cpus;
    if (!cpu->cache_bytes[LEVEL_L1] || !topology.line_bytes)
        return FAIL(error, STATUS_UNSUPPORTED,
                    "the OS reports no cache sizes here, so there is nothing to simulate");
    caches->l1 = cache_shape(cpu->cache_bytes[LEVEL_L1], cpu->l1_ways ? (size_t)cpu->l1_ways : 8,
                             topology.line_bytes);
    caches->last = cache_shape(cpu_last_cache_bytes(cpu), 16, topology.line_bytes);
    put_count(result, "simulated_l1_bytes", strtoull(caches->l1.text, NULL, 10));
    put_count(result, "simulated_last_bytes", strtoull(caches->last.text, NULL, 10));
    return true;
}

/* After "events:" names the columns, "fl=", "fi=", "fe=" and "fn=" set the place, and each line of
 * numbers is a line number and its counts. The one after "calls=" is the cost of a call, which is
 * counted elsewhere. */
static void read_counts(FILE *file, const struct simulated_event *event, struct hot_spots *spots) {
    enum { MOST_COLUMNS = 32 };
    bool wanted[MOST_COLUMNS] = {false};
    AUTO_FREE char *text = NULL;
    AUTO_FREE char *source = text_of("???");
    AUTO_FREE char *function = text_of("???");
    bool is_call = false;
    for (size_t capacity = 0; getline(&text, &capacity, file) > 0;) {
        char *rest = trim_end(text);
        char **place = text_starts_with(text, "fl=") || text_starts_with(text, "fi=") ||
                               text_starts_with(text, "fe=")
                           ? &source
                       : text_starts_with(text, "fn=") ? &function
                                                       : NULL;
        if (place) {
            free(*place);
            *place = text_of("%s", text + strlen("fl="));
        }
        for (size_t column = 0; text_starts_with(text, "events:") && rest && column < MOST_COLUMNS;
             column++) {
            const char *name = strsep(&rest, " ");
            wanted[column] =
                text_equal(name, event->columns[0]) || text_equal(name, event->columns[1]);
        }
        bool follows_call = is_call;
        is_call = text_starts_with(text, "calls=");
        if (text[0] < '0' || text[0] > '9' || follows_call)
            continue;
        int line = (int)strtol(text, &rest, 10);
        double weight = 0;
        for (size_t column = 1; *rest && column < MOST_COLUMNS; column++)
            weight += strtod(rest, &rest) * wanted[column];
        if (weight > 0)
            hot_spots_add(spots,
                          text_equal(function, "???") || text_starts_with(function, "0x")
                              ? "[unknown]"
                              : function,
                          "", line && !text_equal(source, "???") ? source : NULL, line, weight);
    }
}

#define UNKNOWN_INSTRUCTION "unhandled instruction"

/* The line about an instruction that Valgrind lacks, or else the last. */
static struct label complaint_in(const char *path) {
    struct label complaint = {""};
    AUTO_FREE char *text = NULL;
    FILE *file = fopen(path, "re");
    for (size_t capacity = 0; file && !strstr(complaint.text, UNKNOWN_INSTRUCTION) &&
                              getline(&text, &capacity, file) > 0;)
        complaint = label_of("%s", trim_end(text));
    if (file)
        fclose(file);
    return complaint;
}

/* After an exec, a process numbers its dumps from 1 again, so each is renamed before that. */
static void keep_dumps(const char *folder, size_t *kept) {
    AUTO_FREE char *pattern = text_of("%s/counts.*.*", folder);
    AUTO(globfree) glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_FREE char *name = text_of("%s/kept-%zu", folder, ++*kept);
        rename(found.gl_pathv[i], name);
    }
}

/* Reads what each process wrote, and leaves no file behind. Returns how many there were. */
static size_t gather(const char *folder, const struct simulated_event *event,
                     struct hot_spots *spots, struct label *complaint) {
    AUTO_FREE char *pattern = text_of("%s/*", folder);
    AUTO(globfree) glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        bool is_log = text_starts_with(basename(found.gl_pathv[i]), "log");
        FILE *file = is_log ? NULL : fopen(found.gl_pathv[i], "re");
        if (is_log && !strstr(complaint->text, UNKNOWN_INSTRUCTION))
            *complaint = complaint_in(found.gl_pathv[i]);
        if (file) {
            count += fgetc(file) != EOF;
            rewind(file);
            read_counts(file, event, spots);
            fclose(file);
        }
        unlink(found.gl_pathv[i]);
    }
    rmdir(folder);
    return count;
}

/* The counts are written out and cleared before each fork and exec. Otherwise a child would start
 * with its parent's, and an exec would lose them. */
static bool run_valgrind(struct counting_job *job, json_t *result,
                         const struct simulated_caches *caches, const char *folder,
                         struct error *error) {
    AUTO_FREE char *counts = text_of("--callgrind-out-file=%s/counts.%%p", folder);
    AUTO_FREE char *log = text_of("--log-file=%s/log.%%p", folder);
    struct label shapes[] = {label_of("--I1=%s", caches->l1.text),
                             label_of("--D1=%s", caches->l1.text),
                             label_of("--LL=%s", caches->last.text)};
    const char *own[] = {"valgrind",
                         "--tool=callgrind",
                         "--compress-strings=no",
                         "--compress-pos=no",
                         "--separate-recs=1",
                         "--dump-before=fork",
                         "--dump-before=_Fork",
                         "--dump-before=vfork",
                         "--dump-before=__spawni",
                         "--dump-before=posix_spawn@*",
                         "--dump-before=posix_spawnp@*",
                         "--dump-before=execve",
                         "--dump-before=execveat",
                         "--quiet",
                         "--vgdb=no",
                         "--cache-sim=yes",
                         "--trace-children=yes",
                         shapes[0].text,
                         shapes[1].text,
                         shapes[2].text,
                         counts,
                         log,
                         "--"};
    AUTO_FREE const char **words = allocate(COUNT_OF(own) + job->word_count, sizeof(char *));
    memcpy(words, own, sizeof own);
    memcpy(words + COUNT_OF(own), job->words, job->word_count * sizeof(char *));
    AUTO(child_close) struct child child = {0};
    if (!child_fork(&child, words, COUNT_OF(own) + job->word_count, error))
        return false;
    if (!child_release(&child, error))
        return FAIL(error, STATUS_UNSUPPORTED,
                    "--simulate needs Valgrind: %s. Install the valgrind package.", error->message);
    for (size_t kept = 0; child_wait(&child, 0.01, NULL, 0);)
        keep_dumps(folder, &kept);
    job_end(job, &child, result);
    return true;
}

bool simulate_command(struct counting_job *job, const struct profile_request *request,
                      struct error *error) {
    size_t index = 0;
    if (!parse_name(request->event, NAMES_IN(simulated_events, COUNT_OF(simulated_events), name),
                    "simulated event", &index, error))
        return false;
    AUTO_JSON json_t *result = job_new_result(job, "profile");
    struct simulated_caches caches;
    if (!shape_caches(&caches, result, error))
        return false;
    AUTO(hot_spots_free) struct hot_spots spots = hot_spots_new();
    if (!job->dry_run) {
        const char *temporary = getenv("TMPDIR");
        AUTO_FREE char *folder =
            text_of("%s/ccbench-XXXXXX", temporary && temporary[0] == '/' ? temporary : "/tmp");
        if (!mkdtemp(folder))
            return FAIL(error, STATUS_FAILED, "cannot make %s: %s", folder, strerror(errno));
        bool ran = run_valgrind(job, result, &caches, folder, error);
        struct label complaint = {""};
        size_t file_count = gather(folder, &simulated_events[index], &spots, &complaint);
        if (!ran)
            return false;
        if (strstr(complaint.text, UNKNOWN_INSTRUCTION))
            return FAIL(error, STATUS_UNSUPPORTED,
                        "Valgrind met an instruction that it does not know, so %s did not run to "
                        "its end. Build it without AVX-512, SVE or -march=native.",
                        job->words[0]);
        if (!file_count)
            return FAIL(error, job->exit_status >= 126 ? STATUS_BAD_INPUT : STATUS_FAILED,
                        "Valgrind could not run %s to its end. %s", job->words[0], complaint.text);
    }
    put_text(result, "event", simulated_events[index].name);
    put_flag(result, "simulated", true);
    hot_spots_record(&spots, request->top, result);
    job_add_result(job, result);
    return true;
}
