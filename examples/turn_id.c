/* Prints the id of the turn on standard input. */
#include <stdio.h>
#include <turnrecord.h>

int main(void) {
    static char turn[1 << 20];
    size_t length = fread(turn, 1, sizeof turn, stdin);
    tr_buffer id, error;
    if (tr_turn_id(turn, length, &id, &error) != TR_OK) {
        fprintf(stderr, "%s\n", error.data);
        tr_buffer_free(&error);
        return 1;
    }
    puts(id.data);
    tr_buffer_free(&id);
    return 0;
}
