/* Reads of a damaged record. In HOME's, session s has lost the second of its three lines. */
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <turnrecord.h>

#define TEXT(string) string, strlen(string)

static void expect_the_damage_named(tr_buffer *error) {
    assert(strstr(error->data, "desk~cc.s") && strstr(error->data, "corrupt interior journal line"));
    tr_buffer_free(error);
}

static void expect_the_sound_lines(tr_buffer *out) {
    assert(strstr(out->data, "word one") && strstr(out->data, "word three"));
    assert(!strstr(out->data, "word two"));
    tr_buffer_free(out);
}

static void a_read_writes_both_buffers(const tr_record *record) {
    tr_buffer out, error;
    assert(tr_record_search(record, TEXT("word"), NULL, 0, NULL, &out, &error) == TR_INCOMPLETE);
    expect_the_sound_lines(&out);
    expect_the_damage_named(&error);

    assert(tr_record_transcript(record, TEXT("s"), NULL, 0, NULL, &out, &error) == TR_INCOMPLETE);
    expect_the_sound_lines(&out);
    expect_the_damage_named(&error);

    assert(tr_record_search(record, TEXT("word"), NULL, 0, NULL, &out, NULL) == TR_INCOMPLETE);
    expect_the_sound_lines(&out);
}

static void a_thread_fails_once_after_its_sound_turns(const tr_record *record) {
    const char *texts[] = {"word one", "word three"};
    tr_buffer turn, error;
    tr_turns *turns;
    assert(tr_record_thread(record, TEXT("cc:session:s"), &turns, NULL) == TR_OK);
    for (int i = 0; i < 2; i++) {
        assert(tr_turns_next(turns, &turn, NULL) == TR_OK && strstr(turn.data, texts[i]));
        tr_buffer_free(&turn);
    }
    assert(tr_turns_next(turns, &turn, &error) == TR_CORRUPT_JOURNAL);
    expect_the_damage_named(&error);
    assert(tr_turns_next(turns, &turn, NULL) == TR_OK && turn.data == NULL);
    tr_turns_free(turns);
}

int main(void) {
    tr_record *record;
    assert(tr_record_open(NULL, 0, TEXT("desk"), &record, NULL) == TR_OK);
    a_read_writes_both_buffers(record);
    a_thread_fails_once_after_its_sound_turns(record);
    tr_record_free(record);
    puts("ok");
    return 0;
}
