/* `forks plain`, `forks fork` and `forks exec` all miss three times as often in work as in setup.
 */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile char bytes[8 << 20];

__attribute__((noinline)) void setup(void) {
    for (size_t i = 0; i < sizeof bytes; i += 64)
        bytes[i]++;
}

__attribute__((noinline)) void work(void) {
    for (size_t i = 0; i < 3 * sizeof bytes; i += 64)
        bytes[i % sizeof bytes]++;
}

int main(int argc, char **argv) {
    const char *how = argc > 1 ? argv[1] : "plain";
    if (!strcmp(how, "exec")) {
        work();
        return execl(argv[0], argv[0], "setup-only", (char *)NULL);
    }
    setup();
    for (int child = 0; !strcmp(how, "fork") && child < 8; child++)
        if (!fork())
            _exit(0);
    while (wait(NULL) > 0) {
    }
    if (strcmp(how, "setup-only") != 0)
        work();
}
