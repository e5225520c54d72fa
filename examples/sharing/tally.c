/* Two threads each count in a place of their own, and still slow each other down. docs/lab.md finds
 * out why. */

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

struct tally {
    atomic_long heads;
};

static struct tally tallies[2] __attribute__((aligned(64)));

static void *toss_coins(void *argument) {
    struct tally *own = argument;
    unsigned long number = 1;
    for (long toss = 0; toss < 50000000; toss++) {
        number = number * 6364136223846793005U + 1;
        atomic_fetch_add(&own->heads, (long)(number >> 63));
    }
    return NULL;
}

int main(void) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, toss_coins, &tallies[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return printf("%ld\n", tallies[0].heads + tallies[1].heads) < 0;
}
