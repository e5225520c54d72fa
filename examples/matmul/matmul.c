/* Multiplies two N x N matrices in two loop orders, to show where cache misses come from.
 *
 *   matmul [-n N] [-r ROWS] [ijk|ikj]...
 *
 * Only the first ROWS rows of the product are worked out, so that a large N stays quick. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct product {
    size_t n, rows;
    const double *a, *b;
    double *c;
};

/* The inner loop walks down a column of b: a new cache line at every step. */
__attribute__((noinline)) static void multiply_ijk(struct product p) {
    for (size_t i = 0; i < p.rows; i++) {
        for (size_t j = 0; j < p.n; j++) {
            double sum = 0;
            for (size_t k = 0; k < p.n; k++) {
                sum += p.a[i * p.n + k] * p.b[k * p.n + j];
            }
            p.c[i * p.n + j] = sum;
        }
    }
}

/* The inner loop walks along a row of b, and uses every word of each line. */
__attribute__((noinline)) static void multiply_ikj(struct product p) {
    memset(p.c, 0, p.rows * p.n * sizeof *p.c);
    for (size_t i = 0; i < p.rows; i++) {
        for (size_t k = 0; k < p.n; k++) {
            for (size_t j = 0; j < p.n; j++) {
                p.c[i * p.n + j] += p.a[i * p.n + k] * p.b[k * p.n + j];
            }
        }
    }
}

static void run(const char *order, struct product p) {
    clock_t start = clock();
    (strcmp(order, "ijk") == 0 ? multiply_ijk : multiply_ikj)(p);
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    double sum = 0;
    for (size_t i = 0; i < p.rows * p.n; i++)
        sum += p.c[i];
    printf("%s: %.3f s, sum %.0f\n", order, seconds, sum);
}

static int usage(void) {
    fputs("usage: matmul [-n N] [-r ROWS] [ijk|ikj]...   with 1 <= ROWS <= N <= 16384\n", stderr);
    return 2;
}

int main(int argc, char **argv) {
    size_t n = 2048;
    size_t rows = 0;
    for (int option; (option = getopt(argc, argv, "n:r:")) != -1;) {
        char *end = NULL;
        size_t value = option == '?' ? 0 : strtoul(optarg, &end, 10);
        if (!value || *end)
            return usage();
        *(option == 'n' ? &n : &rows) = value;
    }
    if (!rows)
        rows = n < 8 ? n : 8;
    if (n > 16384 || rows > n)
        return usage();
    for (int i = optind; i < argc; i++)
        if (strcmp(argv[i], "ijk") != 0 && strcmp(argv[i], "ikj") != 0)
            return usage();

    /* Pages that were never written all map to one, and would never miss. */
    double *memory = calloc((n + 2 * rows) * n, sizeof *memory);
    if (!memory) {
        perror("matmul");
        return 1;
    }
    for (size_t i = 0; i < (n + 2 * rows) * n; i++)
        memory[i] = (double)(i % 7);
    struct product p = {n, rows, memory, memory + rows * n, memory + (rows + n) * n};
    for (int i = optind; i < argc; i++)
        run(argv[i], p);
    if (optind == argc) {
        run("ijk", p);
        run("ikj", p);
    }
    free(memory);
    return 0;
}
