#include "proxy/bridge/running.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/base/whole_file.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    HEX_SIZE = 2 * DIGEST_BYTES + 1
};

static bool digest_command(const cJSON *command, char hex[HEX_SIZE])
{
    struct digest digest;

    if (!canonical_digest(command, &digest))
        return false;
    hex_format(digest.bytes, DIGEST_BYTES, hex);
    return true;
}

void running_emit(const cJSON *commands, struct buf *out)
{
    const cJSON *command;

    emit_open(out, NULL, '{');
    cJSON_ArrayForEach (command, commands) {
        char hex[HEX_SIZE] = "";

        out->failed |= !digest_command(command, hex);
        emit_string(out, command->string, hex);
    }
    emit_close(out, '}');
}

static cJSON *read_digests(const char *data_folder)
{
    struct buf path = {0}, text = {0};
    cJSON *digests = NULL;

    buf_printf(&path, "%s/" RUNNING_COMMANDS_FILE, data_folder);
    if (whole_file_read(buf_text(&path), SIZE_MAX, &text) == 0 && !text.failed)
        digests = cJSON_Parse(buf_text(&text));
    buf_free(&text);
    buf_free(&path);
    return digests;
}

enum running_state running_compare(const char *data_folder, const cJSON *command)
{
    cJSON *digests = read_digests(data_folder);
    const char *running = stored_string(digests, command->string);
    enum running_state state = RUNNING_ABSENT;
    char hex[HEX_SIZE];

    if (digests == NULL || !digest_command(command, hex))
        state = RUNNING_UNKNOWN;
    else if (running != NULL)
        state = strcmp(running, hex) == 0 ? RUNNING_SAME : RUNNING_CHANGED;
    cJSON_Delete(digests);
    return state;
}
