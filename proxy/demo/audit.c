/* The steps in which an auditor exports the run and checks it offline. */
#include "proxy/demo/say.h"
#include "proxy/demo/story.h"

#include <errno.h>
#include <string.h>

enum verdict {
    ALLOW = 0, /* As cordon-verify's exit codes. */
    DENY = 1,
};

static bool save(const char *dir, const char *name, const struct buf *content)
{
    struct buf path = {0};

    buf_printf(&path, "%s/%s", dir, name);
    FILE *file = fopen(buf_text(&path), "we");
    bool ok = file != NULL && fwrite(content->data, 1, content->len, file) == content->len;

    if ((file != NULL && fclose(file) != 0) || !ok)
        ok = DEMO_FAIL("cannot write %s: %s", buf_text(&path), strerror(errno));
    buf_free(&path);
    return ok;
}

/* Holds the receipt against what the agents saw for themselves, and lists whom it names. */
static bool reach_is_true(const struct demo_story *story, const struct buf *text, struct buf *names)
{
    cJSON *receipt = cJSON_Parse(buf_text(text));
    bool ok = true;

    for (size_t role = 0; ok && role < DEMO_TEAM_SIZE; role++) {
        const char *name = story->stage.team[role].name;
        bool reached = demo_lists(demo_member(receipt, "reached"), "agents", name);

        if (reached != (story->exposed[role] && role != story->finding.source))
            ok = DEMO_FAIL("the receipt is wrong about whether the poison reached %s", name);
        if (reached)
            buf_printf(names, "%s%s", names->len > 0 ? " and " : "", name);
    }
    cJSON_Delete(receipt);
    return ok;
}

bool demo_export(struct demo_story *story)
{
    const struct demo_peer *auditor = &story->stage.auditor;
    struct buf receipt = {0};
    struct buf reached = {0};
    bool ok = demo_fetch(auditor, "/record.json", NULL, 200, &story->record) &&
              demo_fetch(auditor, "/receipt.json", NULL, 200, &receipt) &&
              save(story->out_dir, "record.json", &story->record) &&
              save(story->out_dir, "receipt.json", &receipt) &&
              reach_is_true(story, &receipt, &reached);

    if (ok) {
        demo_say("export", "record.json and receipt.json are in %s.", story->out_dir);
        demo_say("", "The receipt says that %s reached %s, and no one else.",
                 story->stage.team[story->finding.source].name, buf_text(&reached));
    }
    buf_free(&receipt);
    buf_free(&reached);
    return ok;
}

/* Runs cordon-verify on the record in `dir`, and tells `line` if the verdict is the one wanted. */
static bool judge(const char *dir, enum verdict wanted, const char *label, const char *line)
{
    struct demo_child verifier;
    struct buf path = {0};
    struct buf output = {0};

    buf_printf(&path, "%s%s/record.json", dir[0] == '-' ? "./" : "", dir);
    const char *const argv[] = {"cordon-verify", buf_text(&path), NULL};
    bool ok = demo_child_start(&verifier, argv[0], argv);

    if (ok && demo_child_finish(&verifier, 0, &output) != (int)wanted)
        ok = DEMO_FAIL("cordon-verify did not %s %s\n%s", wanted == ALLOW ? "allow" : "deny",
                       buf_text(&path), buf_text(&output));
    if (ok) {
        demo_say(label, "%s", line);
        demo_quote(buf_text(&output));
    }
    buf_free(&path);
    buf_free(&output);
    return ok;
}

bool demo_verify(struct demo_story *story)
{
    return judge(story->out_dir, ALLOW, "verify", "cordon-verify checks both files, offline:");
}

bool demo_tamper(struct demo_story *story)
{
    const char *scratch = buf_text(&story->stage.scratch);
    char *digest = strstr(buf_text(&story->record), story->finding.digest);

    if (digest == NULL)
        return DEMO_FAIL("the record does not hold the poisoned message");
    char *digit = digest + DIGEST_PREFIX_LEN;
    char honest = *digit;

    *digit = honest == '0' ? '1' : '0';
    bool saved = save(scratch, "record.json", &story->record);
    *digit = honest;
    return saved && judge(scratch, DENY, "tamper",
                          "A copy with one byte changed, to hide the first poisoned message, is "
                          "caught:");
}
