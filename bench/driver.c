/* Times calls through libturnrecord, and prints a name and its seconds on each line. */
#include <assert.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <turnrecord.h>

#define TEXT(string) string, strlen(string)
#define CALL(function, ...) (assert(function(__VA_ARGS__, &out, NULL) == TR_OK), tr_buffer_free(&out))
#define REPORT(name, runs, calls, work)                                                            \
    do {                                                                                           \
        double times[runs];                                                                        \
        for (int run = 0; run < runs; run++) {                                                     \
            double started = now();                                                                \
            for (int count = 0; count < calls; count++) work;                                      \
            times[run] = (now() - started) / calls;                                                \
        }                                                                                          \
        qsort(times, runs, sizeof *times, ascending);                                              \
        printf("%s %g\n", name, times[runs / 2]);                                                  \
    } while (0)

static tr_buffer out;
static tr_record *record;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static char *read_file(const char *path) {
    enum { ROOM = 64 << 20 };
    char *text = calloc(ROOM, 1);
    assert(fread(text, 1, ROOM - 1, fopen(path, "r")) > 0);
    return text;
}

/* These calls, unlike SHA256(), do not look the algorithm up each time. */
static void bare_sha256(const char *text, size_t length) {
    unsigned char digest[32];
    SHA256_CTX state;
    SHA256_Init(&state), SHA256_Update(&state, text, length), SHA256_Final(digest, &state);
}

static void read_thread(const char *thread) {
    tr_turns *turns;
    assert(tr_record_thread(record, TEXT(thread), &turns, NULL) == TR_OK);
    tr_status status;
    while ((status = tr_turns_next(turns, &out, NULL)) == TR_OK && out.data) tr_buffer_free(&out);
    assert(status == TR_OK);
    tr_turns_free(turns);
}

static void append_note(int number) {
    char batch[256];
    sprintf(batch, "[{\"v\":1,\"ts\":\"t\",\"from\":\"bench\",\"kind\":\"note\",\"body\":{\"n\":%d},"
                   "\"provenance\":{\"source\":\"s\",\"fidelity\":\"verbatim\"}}]", number);
    CALL(tr_record_append, record, TEXT("bench~notes"), TEXT(batch), NULL);
}

static void operations(const char *thread, const char *turn) {
    char ids[128], *rows = read_file("rows");
    assert(tr_record_open(TEXT("record"), TEXT("bench"), &record, NULL) == TR_OK);
    REPORT("search", 9, 1, CALL(tr_record_search, record, TEXT("the"), NULL, 0, NULL));
    REPORT("show", 9, 1, CALL(tr_record_get, record, TEXT(turn)));
    REPORT("thread", 9, 1, read_thread(thread));
    REPORT("find", 9, 1,
           CALL(tr_record_call, record, TEXT("find"), TEXT("why does the parser crash"), NULL, 0, NULL));
    REPORT("conversation", 9, 1,
           CALL(tr_record_call, record, TEXT("conversation"), TEXT(thread), NULL, 0, NULL));
    REPORT("stats", 9, 1, CALL(tr_record_call, record, TEXT("stats"), NULL, 0, NULL, 0, NULL));
    REPORT("sessions", 9, 1, CALL(tr_record_sessions, record, NULL, 0, NULL));
    REPORT("restore", 9, 1, CALL(tr_record_transcript, record, TEXT(thread), NULL, 0, NULL));
    REPORT("append", 9, 1, append_note(run));
    REPORT("import", 1, 1, CALL(tr_record_import, record, TEXT(rows), TEXT("{\"kind\":\"aweb\"}"), NULL));
    REPORT("sync", 1, 1, CALL(tr_record_sync, record, TEXT("replica"), NULL, 0, NULL));
    REPORT("resync", 1, 1, CALL(tr_record_sync, record, TEXT("replica"), NULL, 0, NULL));
    sprintf(ids, "{\"ids\":[\"%s\"]}", turn);
    CALL(tr_record_forget, record, TEXT(ids), NULL);
    REPORT("compact", 1, 1, CALL(tr_record_compact, record, NULL));
}

int main(int argc, char **argv) {
    if (argc == 4) return operations(argv[2], argv[3]), 0;
    char *turn = read_file("line.json");
    size_t length = strlen(turn);
    REPORT("turn_id", 9, 20000, CALL(tr_turn_id, turn, length));
    REPORT("sha256", 9, 20000, bare_sha256(turn, length));
    return 0;
}
