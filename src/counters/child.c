#include "counters/child.h"

#include "base/cpu_list.h"
#include "base/memory.h"
#include "base/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

double monotonic_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

_Noreturn static void become(char *const *arguments, int gate, int report, const sigset_t *mask) {
    char go = 0;
    sigprocmask(SIG_SETMASK, mask, NULL);
    if (read(gate, &go, 1) == 1)
        execvp(arguments[0], arguments);
    int fault = errno;
    _exit(write(report, &fault, sizeof fault) < 0 ? 126 : 127);
}

bool child_fork(struct child *child, const char *const *words, size_t word_count,
                struct error *error) {
    AUTO_FREE char **arguments = allocate(word_count + 1, sizeof(char *));
    memcpy(arguments, words, word_count * sizeof(char *));
    int gate[2];
    int report[2];
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGCHLD);
    /* Were it ignored, as a parent may have left it, the exit status would be lost. */
    signal(SIGCHLD, SIG_DFL);
    /* Its orphans become ours, which is how we learn of them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    *child = (struct child){.program = words[0]};
    sigprocmask(SIG_BLOCK, &ending, &child->first_mask);
    if (pipe2(gate, O_CLOEXEC) || pipe2(report, O_CLOEXEC) ||
        (child->ended = signalfd(-1, &ending, SFD_CLOEXEC | SFD_NONBLOCK)) < 0 ||
        (child->pid = fork()) < 0)
        return FAIL(error, STATUS_FAILED, "cannot start %s: %s", words[0], strerror(errno));
    if (child->pid == 0) {
        close(gate[1]);
        become(arguments, gate[0], report[1], &child->first_mask);
    }
    close(gate[0]);
    close(report[1]);
    child->gate = gate[1];
    child->exec_report = report[0];
    child->is_forked = true;
    return true;
}

bool child_confine(const struct child *child, const char *cpu_list, struct error *error) {
    AUTO(cpu_list_free) struct cpu_list cpus = {0};
    if (!cpu_list[0])
        return true;
    if (!cpu_list_parse(cpu_list, &cpus, error))
        return false;
    cpu_set_t allowed[(MAX_CPU_ID + 1) / CPU_SETSIZE] = {0};
    cpu_set_t wanted[COUNT_OF(allowed)] = {0};
    sched_getaffinity(child->pid, sizeof allowed, allowed);
    for (size_t i = 0; i < cpus.count; i++)
        CPU_SET_S((size_t)cpus.ids[i], sizeof wanted, wanted);
    CPU_AND_S(sizeof wanted, wanted, wanted, allowed);
    return sched_setaffinity(child->pid, sizeof wanted, wanted) == 0 ||
           FAIL(error, STATUS_UNSUPPORTED,
                "an event exists only on CPUs %s, and the command may use none of them. Count the "
                "events of each kind of core in a run of their own.",
                cpu_list);
}

bool child_release(struct child *child, struct error *error) {
    int fault = 0;
    if (!keep_going(error))
        return false;
    bool started =
        write(child->gate, "", 1) == 1 && read(child->exec_report, &fault, sizeof fault) <= 0;
    return started || FAIL(error, STATUS_BAD_INPUT, "cannot run %s: %s", child->program,
                           strerror(fault ? fault : errno));
}

static void reap(struct child *child, int options) {
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(-1, &status, options)) != child->pid)
        if (ended <= 0)
            return;
    child->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    child->fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    child->has_ended = true;
    pid_t orphan = 0;
    while ((orphan = waitpid(-1, NULL, WNOHANG)) > 0) {
    }
    child->left_processes = orphan == 0;
}

bool child_wait(struct child *child, double limit_s, struct pollfd *others, size_t other_count) {
    struct pollfd alone;
    struct pollfd *waited = others ? others : &alone;
    waited[other_count] =
        (struct pollfd){.fd = child->is_forked ? child->ended : -1, .events = POLLIN};
    /* A signal that comes just before the wait is noticed when the wait ends, so waits are short.
     */
    poll(waited, other_count + 1, (int)ceil(1000 * fmin(fmax(limit_s, 0), 0.25)));
    if (!child->is_forked)
        return !stop_signal();
    /* Ctrl-C reaches the command too, and a second signal might cut short its clean-up. */
    if (stop_signal() && !child->was_told_to_stop &&
        (stop_signal() != SIGINT || !isatty(STDIN_FILENO)))
        kill(child->pid, stop_signal());
    child->was_told_to_stop = stop_signal();
    struct signalfd_siginfo ending;
    if (read(child->ended, &ending, sizeof ending) > 0)
        reap(child, WNOHANG);
    return !child->has_ended;
}

void child_close(struct child *child) {
    if (!child->is_forked)
        return;
    close(child->gate);
    if (!child->has_ended)
        reap(child, 0);
    close(child->exec_report);
    close(child->ended);
    sigprocmask(SIG_SETMASK, &child->first_mask, NULL);
    child->is_forked = false;
}
