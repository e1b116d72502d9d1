/* The steps in which an auditor exports the run and checks it offline. */
#include "proxy/base/terminal.h"
#include "proxy/console/report.h"
#include "proxy/demo/say.h"
#include "proxy/demo/story.h"

#include <errno.h>
#include <string.h>

#define KEY_NAME "key.pem"

static const char *const file_names[] = {ALL_FILE_NAMES};
/* The demo's run keeps no content and has no intents, and its server has no timestamp authority. */
static const enum export_file exported[] = {FILE_RECORD,         FILE_RECEIPT,  FILE_SIGNED_RECORD,
                                            FILE_SIGNED_RECEIPT, FILE_MANIFEST, FILE_CHECKPOINT,
                                            FILE_PROOF};

enum verdict {
    ALLOW = 0, /* These are cordon-verify's exit codes. */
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
        bool reached = remote_lists(remote_member(receipt, "reached"), "agents", name);

        if (reached != (story->exposed[role] && role != story->finding.source))
            ok = DEMO_FAIL("the receipt is wrong about whether the poison reached %s", name);
        if (reached)
            buf_printf(names, "%s%s", names->len > 0 ? " and " : "", name);
    }
    cJSON_Delete(receipt);
    return ok;
}

static bool save_export(const struct demo_story *story, const char *dir)
{
    bool ok = true;

    for (size_t i = 0; ok && i < COUNT_OF(exported); i++)
        ok = save(dir, file_names[exported[i]], &story->files[exported[i]]);
    return ok;
}

static bool fetch_export(struct demo_story *story, struct buf *key)
{
    const char *runs = story->stage.admin.url;
    struct demo_peer anyone = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < COUNT_OF(exported); i++) {
        const enum export_file file = exported[i];
        char path[32];

        snprintf(path, sizeof path, "/%s", file_names[file]);
        ok = demo_fetch(&story->stage.auditor, path, NULL, 200, &story->files[file]);
    }
    snprintf(anyone.url, sizeof anyone.url, "%.*s", (int)(strlen(runs) - strlen("/runs")), runs);
    return ok && demo_fetch(&anyone, "/key", NULL, 200, key);
}

bool demo_export(struct demo_story *story)
{
    struct buf key = {0};
    struct buf reached = {0};
    struct buf page = {0};
    bool ok = fetch_export(story, &key) && save_export(story, story->out_dir) &&
              save(story->out_dir, KEY_NAME, &key) &&
              demo_fetch(&story->stage.auditor, "/" REPORT_FILE_NAME, NULL, 200, &page) &&
              save(story->out_dir, REPORT_FILE_NAME, &page) &&
              reach_is_true(story, &story->files[FILE_RECEIPT], &reached);

    if (ok) {
        demo_say("export", "The signed export and the public key are in %s.", story->out_dir);
        demo_say("", "The receipt says that, once poisoned, %s reached %s.",
                 story->stage.team[story->finding.source].name, buf_text(&reached));
        demo_say("", "Its agent and first entry were our choice, so the verifier adds warnings.");
        demo_say("", "Open " REPORT_FILE_NAME " there to read it as a page.");
    }
    buf_free(&key);
    buf_free(&reached);
    buf_free(&page);
    return ok;
}

/* Runs cordon-verify on the export in `dir`, and tells `line` if the verdict is the one wanted. */
static bool judge(const struct demo_story *story, const char *dir, enum verdict wanted,
                  const char *label, const char *line)
{
    struct demo_child verifier;
    struct buf path = {0}, key = {0}, command = {0}, output = {0};

    buf_printf(&path, "%s%s", dir[0] == '-' ? "./" : "", dir);
    buf_printf(&key, "%s/" KEY_NAME, story->out_dir);
    const char *const argv[] = {"cordon-verify", buf_text(&path), "--key", buf_text(&key), NULL};
    bool ok = demo_child_start(&verifier, argv[0], argv);

    if (ok && demo_child_finish(&verifier, 0, &output) != (int)wanted)
        ok = DEMO_FAIL("cordon-verify did not %s %s\n%s", wanted == ALLOW ? "allow" : "deny",
                       buf_text(&path), buf_text(&output));
    for (const char *const *word = argv; *word != NULL; word++) {
        buf_add_text(&command, " ");
        terminal_add_word(&command, *word);
    }
    if (ok) {
        demo_say(label, "%s", line);
        if (wanted == ALLOW)
            demo_say("", "$%s", buf_text(&command));
        demo_quote(buf_text(&output));
    }
    buf_free(&path);
    buf_free(&key);
    buf_free(&command);
    buf_free(&output);
    return ok;
}

bool demo_verify(struct demo_story *story)
{
    return judge(story, story->out_dir, ALLOW, "verify", "One command checks all of it, offline:");
}

bool demo_tamper(struct demo_story *story)
{
    const char *scratch = buf_text(&story->stage.scratch);
    char *digest = strstr(buf_text(&story->files[FILE_RECORD]), story->finding.digest);

    if (digest == NULL)
        return DEMO_FAIL("the record does not hold the poisoned message");
    char *digit = digest + DIGEST_PREFIX_LEN;
    char honest = *digit;

    *digit = honest == '0' ? '1' : '0';
    bool saved = save_export(story, scratch);
    *digit = honest;
    return saved && judge(story, scratch, DENY, "tamper",
                          "A copy with one byte changed, to hide the first poisoned message, is "
                          "caught:");
}
