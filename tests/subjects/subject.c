/* subject pages|stores|spin N: a program with known behaviour, for stat and profile to watch. */

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

void library_store(volatile int *word, int times);

static char *map(void *where, size_t bytes) {
    char *memory = mmap(where, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | (where ? MAP_FIXED_NOREPLACE : 0), -1, 0);
    if (memory == MAP_FAILED)
        exit(1);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    return memory;
}

__attribute__((noinline)) static void *store_in_thread(void *word) {
    for (int i = 0; i < 600; i++)
        *(volatile int *)word = i;
    return NULL;
}

__attribute__((noinline)) static void store_in_child(volatile int *word) {
    for (int i = 0; i < 100; i++)
        *word = i;
}

/* 1000 stores to the word at a fixed address: from a thread, a library and a child. */
static void store_from_everywhere(void) {
    int *word = (int *)map((void *)0x20000000, sizeof(int));
    pthread_t thread;
    pthread_create(&thread, NULL, store_in_thread, word);
    pthread_join(thread, NULL);
    library_store(word, 300);
    if (fork() == 0)
        store_in_child(word);
    wait(NULL);
}

__attribute__((noinline)) static void spin(size_t turns) {
    // clang-format off
    for (volatile size_t i = 0; i < turns; i = i * i / (i + 1) + 2) {} /* the hot line */
    // clang-format on
}

__attribute__((noinline)) static int run_spin(size_t millions) {
    spin(millions * 1000000);
    return getpid() < 0;
}

int main(int argc, char **argv) {
    size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    if (!count)
        return 2;
    if (strcmp(argv[1], "spin") == 0)
        exit(run_spin(count));
    if (strcmp(argv[1], "stores") == 0)
        store_from_everywhere();
    volatile char *pages = map(NULL, count * page_bytes);
    for (size_t i = 0; i < count; i++)
        pages[i * page_bytes] = 1;
    return 0;
}
