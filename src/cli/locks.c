/* Locks are measured in a child process, so that one that hangs or crashes can be named. The run
 * then starts again without it. */

#include "studies/locks.h"

#include "base/memory.h"
#include "base/stop.h"
#include "cli/sweep.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* In memory that the child shares. */
struct lock_run {
    struct chosen_lock locks[MOST_LOCKS];
    size_t lock_count;
    struct lock_watch watch;
    bool has_ended, is_done;
    struct error error;
};

static bool choose_lock(const char *word, struct lock_run *run, struct error *error) {
    if (run->lock_count == MOST_LOCKS)
        return FAIL(error, STATUS_BAD_INPUT, "a run has at most %d locks", MOST_LOCKS);
    struct chosen_lock *lock = &run->locks[run->lock_count];
    size_t index = 0;
    if (strpbrk(word, "/.")) {
        const char *file = strrchr(word, '/') ? strrchr(word, '/') + 1 : word;
        size_t length = strlen(file);
        bool has_suffix = length > 3 && text_equal(file + length - 3, ".so");
        *lock = (struct chosen_lock){
            .name = label_of("%.*s", (int)min_size(length - (has_suffix ? 3 : 0), 64), file),
            .path = word};
    } else if (parse_name(word, NAMES_IN(built_in_locks, BUILT_IN_LOCK_COUNT, name), "lock", &index,
                          error)) {
        *lock = (struct chosen_lock){
            built_in_locks[index], label_of("%s", built_in_locks[index].name), NULL, {""}};
    } else {
        return FAIL(error, STATUS_BAD_INPUT, "%s\nA lock of your own is a path, such as ./mine.so.",
                    error->message);
    }
    for (size_t i = 0; i < run->lock_count; i++)
        if (text_equal(run->locks[i].name.text, lock->name.text))
            return FAIL(error, STATUS_BAD_INPUT,
                        "two locks are called '%s'. A lock of your own is named after its file.",
                        lock->name.text);
    run->lock_count++;
    return true;
}

/* The paths point into `words`. */
static bool choose_locks(char *words, struct lock_run *run, struct error *error) {
    for (char *rest = words; rest;) {
        char *word = trim_end(strsep(&rest, ","));
        word += strspn(word, " ");
        bool is_all = names_match(word, "all");
        for (size_t i = 0; i < (is_all ? BUILT_IN_LOCK_COUNT : 1); i++)
            if (!choose_lock(is_all ? built_in_locks[i].name : word, run, error))
                return FAIL(error, STATUS_BAD_INPUT, "--locks: %s", error->message);
    }
    return true;
}

static char *lock_words(const struct options *options) {
    return text_of("%s", options->locks ? options->locks : "all");
}

bool command_locks_here(struct invocation *invocation, struct session *session,
                        struct error *error) {
    const struct options *options = invocation->options;
    AUTO_FREE char *words = lock_words(options);
    AUTO_FREE struct lock_run *own = allocate(1, sizeof *own);
    struct lock_run *run = invocation->lock_run ? invocation->lock_run : own;
    AUTO(sweep_options_free) struct sweep_options sweep = {0};
    if ((run == own && !choose_locks(words, run, error)) ||
        !sweep_options_read(options, session->topology, &sweep, error))
        return false;
    struct locks_request request = {sweep.request, run->locks, run->lock_count,
                                    count_or(options->critical_lines, 1), &run->watch};
    if (!study_carry_out(locks_study(session, &request, error), session, count_or(options->runs, 1),
                         error))
        return false;
    struct label failures = {""};
    for (const struct chosen_lock *lock = run->locks; lock < run->locks + run->lock_count; lock++)
        if (lock->failure.text[0])
            label_add(&failures, "; ", "the lock '%s' %s", lock->name.text, lock->failure.text);
    return !failures.text[0] || FAIL(error, STATUS_CHECK_FAILED, "%s", failures.text);
}

_Noreturn static void measure_as_child(struct invocation *invocation, FILE *results) {
    struct lock_run *run = invocation->lock_run;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* What a lock prints must not land among the results. */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    run->is_done = run_on_machine(invocation, &run->error);
    document_write(invocation->document, results);
    run->has_ended = fflush(results) == 0;
    fflush(stdout);
    _exit(0);
}

/* Returns how the child ended, in words. Waits are counted, not timed, so Ctrl-Z is no hang. A
 * queue of threads on busy CPUs needs a time slice for each. */
static struct label await_child(pid_t child, const struct lock_watch *watch) {
    enum { LOOK_MS = 50, PATIENCE_MS = 3000, MS_PER_THREAD = 10 };
    sigset_t ends;
    sigemptyset(&ends);
    sigaddset(&ends, SIGCHLD);
    int status = 0;
    bool has_passed_on = false;
    for (size_t beats = 0, still_ms = 0; waitpid(child, &status, WNOHANG) == 0;
         still_ms += LOOK_MS) {
        if (stop_signal() && !has_passed_on)
            has_passed_on = kill(child, SIGTERM) == 0;
        if (atomic_load(&watch->beats) != beats || !atomic_load(&watch->lock_number))
            still_ms = 0;
        beats = atomic_load(&watch->beats);
        if (still_ms > PATIENCE_MS + MS_PER_THREAD * atomic_load(&watch->threads)) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            return label_of("hung for %zu s", still_ms / 1000);
        }
        sigtimedwait(&ends, NULL, &(struct timespec){.tv_nsec = LOOK_MS * 1000000L});
    }
    return WIFSIGNALED(status) ? label_of("crashed (%s)", strsignal(WTERMSIG(status)))
                               : label_of("ended the program");
}

static bool measure_in_children(struct invocation *invocation, FILE *results, struct error *error) {
    struct lock_run *run = invocation->lock_run;
    while (!run->has_ended) {
        atomic_store(&run->watch.lock_number, 0);
        pid_t child = keep_going(error) ? fork() : -1;
        if (child < 0)
            return !stop_signal() &&
                   FAIL(error, STATUS_FAILED, "cannot start a process: %s", strerror(errno));
        if (!child)
            measure_as_child(invocation, results);
        struct label end = await_child(child, &run->watch);
        size_t number = atomic_load(&run->watch.lock_number);
        if (!run->has_ended && !number)
            return FAIL(error, STATUS_FAILED,
                        "the measuring process %s, outside any lock's code. A lock may have "
                        "written beyond its memory.",
                        end.text);
        if (!run->has_ended)
            run->locks[number - 1].failure = end;
    }
    rewind(results);
    AUTO_JSON json_t *document = json_loadf(results, 0, NULL);
    json_object_update(invocation->document, document);
    *error = run->error;
    return run->is_done;
}

bool command_locks(struct invocation *invocation, struct error *error) {
    AUTO_FREE char *words = lock_words(invocation->options);
    struct lock_run *run =
        mmap(NULL, sizeof *run, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    invocation->lock_run = allocated(run == MAP_FAILED ? NULL : run);
    FILE *results = allocated(fdopen(memfd_create("results", MFD_CLOEXEC), "w+"));
    sigset_t ends;
    sigemptyset(&ends);
    sigaddset(&ends, SIGCHLD);
    sigprocmask(SIG_BLOCK, &ends, NULL);
    signal(SIGCHLD, SIG_DFL);
    bool done = choose_locks(words, run, error) && measure_in_children(invocation, results, error);
    fclose(results);
    munmap(run, sizeof *run);
    return done;
}
