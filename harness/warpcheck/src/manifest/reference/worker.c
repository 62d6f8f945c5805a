/* Serves calls to one C or C++ reference. worker.rs describes the protocol.
   Usage: worker TIMEOUT NAME... with one name for each argument. */

#include <fcntl.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* glue.h defines these, beside the reference. */
extern const char warpcheck_defined[3];
void warpcheck_call(int function, void **slots);

struct field {
    uint64_t size, is_wanted;
};

/* It follows every buffer, to show when the reference writes past an end. */
static const char canary[64] = "\xa5 nothing may change these bytes, which follow every buffer \xa5";
static const uint64_t success = 0;

static uint64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *receive(FILE *requests, uint64_t size) {
    void *slot = NULL;
    if (size == UINT64_MAX) return NULL;
    if (posix_memalign(&slot, 256, size + sizeof canary) != 0) abort();
    if (fread(slot, 1, size, requests) != size) exit(1);
    memcpy((char *)slot + size, canary, sizeof canary);
    return slot;
}

int main(int word_count, char **words) {
    const int timeout = atoi(words[1]), count = word_count - 2;
    char **names = words + 2;

    /* The channel arrives as standard input, where the reference must not find it. */
    FILE *requests = fdopen(dup(0), "rb"), *replies = fdopen(dup(0), "wb");
    dup2(open("/dev/null", O_RDONLY), 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    fwrite(&success, sizeof success, 1, replies);
    fwrite(warpcheck_defined, sizeof warpcheck_defined, 1, replies);

    uint64_t function;
    struct field fields[count + 1];
    void *slots[count + 1];
    struct pollfd channel = {.fd = fileno(requests), .events = POLLIN};
    while (fflush(replies) == 0) {
        poll(&channel, 1, -1);
        if (fread(&function, sizeof function, 1, requests) != 1) break;
        if (fread(fields, sizeof *fields, count, requests) != (size_t)count) return 1;
        for (int i = 0; i < count; i++) slots[i] = receive(requests, fields[i].size);

        /* The alarm ends a hung reference even when nobody is left to kill it. */
        alarm(timeout);
        const uint64_t start = nanoseconds();
        warpcheck_call((int)function, slots);
        const uint64_t elapsed = nanoseconds() - start;
        alarm(0);

        for (int i = 0; i < count; i++) {
            if (slots[i] && memcmp((char *)slots[i] + fields[i].size, canary, sizeof canary)) {
                fprintf(stderr, "it wrote past the end of `%s`\n", names[i]);
                _exit(1);
            }
        }
        fwrite(&success, sizeof success, 1, replies);
        fwrite(&elapsed, sizeof elapsed, 1, replies);
        for (int i = 0; i < count; i++) {
            if (fields[i].is_wanted) fwrite(slots[i], 1, fields[i].size, replies);
            free(slots[i]);
        }
    }
    return 0;
}
