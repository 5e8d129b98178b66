/* The system calls that some operations cannot do without, on two threads, and nothing else.
 *
 *   floors look STREAMS [FOLDER...]   lists the journals and the folders, with a stat for each file
 *   floors store FOLDER COUNT         makes COUNT small files durably, each under its final name
 */
#define _GNU_SOURCE
#include <assert.h>
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#define syncfs(folder) sync()
#endif

static char **folders, *names[1 << 17];
static int count;
static atomic_int next;

static void on_two_threads(void *(*first)(void *), void *(*second)(void *)) {
    pthread_t other;
    assert(pthread_create(&other, NULL, second, NULL) == 0);
    first(NULL);
    pthread_join(other, NULL);
}

static void *stat_journals(void *unused) {
    struct stat state;
    for (int at; (at = next++) < count;) assert(stat(names[at], &state) == 0);
    return unused;
}

static int go_on(const char *path, const struct stat *state, int kind, struct FTW *place) {
    return 0;
}

static void *walk_folders(void *unused) {
    for (char **folder = folders; *folder; folder++) nftw(*folder, go_on, 16, FTW_PHYS);
    return stat_journals(unused);
}

static void look(void) {
    DIR *streams = opendir(".");
    for (struct dirent *entry; (entry = readdir(streams));)
        if (entry->d_name[0] != '.') assert(asprintf(&names[count++], "%s/journal.jsonl", entry->d_name) > 0);
    on_two_threads(stat_journals, walk_folders);
}

static void *write_drafts(void *unused) {
    static const char content[800];
    for (int at; (at = next++) < count;) {
        int file = open(names[at], O_WRONLY | O_CREAT | O_EXCL, 0600);
        assert(write(file, content, sizeof content) == sizeof content);
        close(file);
    }
    return unused;
}

static void *name_drafts(void *unused) {
    char name[64];
    for (int at; (at = next++) < count;) {
        snprintf(name, sizeof name, "%s-whole", names[at]);
        assert(rename(names[at], name) == 0);
    }
    return unused;
}

static void store(void) {
    for (int at = 0; at < count; at++) assert(asprintf(&names[at], "%02x/%d-%d", at % 256, getpid(), at) > 0);
    int folder = open(".", O_RDONLY);
    on_two_threads(write_drafts, write_drafts);
    syncfs(folder);
    next = 0;
    on_two_threads(name_drafts, name_drafts);
    syncfs(folder);
}

int main(int argc, char **argv) {
    assert(argc >= 3 && chdir(argv[2]) == 0);
    folders = argv + 3;
    if (strcmp(argv[1], "look") == 0) return look(), 0;
    count = atoi(argv[3]);
    return store(), 0;
}
