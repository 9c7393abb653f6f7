/* Runs files through the fuzz target without libFuzzer: whole, cut short, and with each of the
   core's allocations failing in turn. Link with -Wl,--wrap=realloc. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__wrap_realloc(void *memory, size_t size);

enum { MOST_BYTES = 1 << 20, MOST_CUTS = 1024 };
static long allocations, failing = -1;

void *__wrap_realloc(void *memory, size_t size) {
    return allocations++ == failing ? NULL : __real_realloc(memory, size);
}

/* On an exact copy, so that the sanitiser sees a read past the end. */
static void run(const uint8_t *data, size_t size) {
    uint8_t *copy = malloc(size + !size);
    if (!copy) abort();
    memcpy(copy, data, size);
    allocations = 0;
    LLVMFuzzerTestOneInput(copy, size);
    free(copy);
}

int main(int count, char **paths) {
    static uint8_t data[MOST_BYTES];
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(paths[i], "rb");
        if (!file) return perror(paths[i]), 1;
        size_t size = fread(data, 1, sizeof data, file);
        fclose(file);
        failing = -1;
        for (size_t cut = 0; cut < size && cut < MOST_CUTS; cut += 2) run(data, cut);
        run(data, size);
        for (long total = allocations; ++failing < total;) run(data, size);
    }
    printf("%d modules are clean under the sanitisers\n", count - 1);
    return count < 2;
}
