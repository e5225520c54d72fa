void library_store(volatile int *word, int times) {
    for (int i = 0; i < times; i++)
        *word = i;
}
