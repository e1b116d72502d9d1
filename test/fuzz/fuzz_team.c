/* The team file, and a client's list of servers. One part, which is read as each. */
#include "proxy/team/survey.h"
#include "proxy/team/team_file.h"
#include "test/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

/* The fuzzer learns what comparisons see, so an input may come to hold this too. */
#define SECRET "zq-7f3a9c1e"

static void check_messages(const struct buf *messages, const struct buf *input)
{
    CHECK(strstr(buf_text(messages), SECRET) == NULL ||
          memchr(input->data, 'q', input->len) != NULL);
    for (size_t i = 0; i < messages->len; i++)
        CHECK((unsigned char)messages->data[i] >= ' ' || messages->data[i] == '\n');
}

static void read_as_team(const struct buf *input)
{
    struct team_file team = {0};
    struct buf errors = {0};
    const bool ok = team_file_read(as_file(input), &team, &errors);

    CHECK(ok == (errors.len == 0));
    CHECK(!ok || (team.alias != NULL && cJSON_IsObject(team.intents)));
    check_messages(&errors, input);
    check_messages(&team.warnings, input);
    team_file_free(&team);
    buf_free(&errors);
}

/* Nothing is started: the input serves as each server's list of tools too. */
static void read_as_client_file(const struct buf *input)
{
    cJSON *json = cJSON_Parse(buf_text(input));
    const cJSON *listed = cJSON_GetObjectItem(json, "tools"), *tool;
    struct buf messages = {0}, text = {0};
    struct document written = {.path = "written", .messages = &messages};
    struct client_file file = {0};
    struct draft draft = {0};

    if (client_file_read(as_file(input), &file, &messages)) {
        cJSON_ArrayForEach (tool, file.tools)
            draft_add_tool(&draft, tool, cJSON_IsArray(listed) ? listed : NULL);
        draft_write(&draft, "team", file.secrets, &text);
        CHECK(document_parse(&written, &text));
    }
    check_messages(&messages, input);
    document_free(&written);
    client_file_free(&file);
    draft_free(&draft);
    buf_free(&messages);
    buf_free(&text);
    cJSON_Delete(json);
}

void fuzz(struct buf parts[MOST_PARTS], size_t count)
{
    (void)count;
    setenv("S", SECRET, false);
    read_as_team(&parts[0]);
    read_as_client_file(&parts[0]);
}
