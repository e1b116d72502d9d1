#include "verifier/evidence/log_file.h"

#include "verifier/base/utf8.h"
#include "verifier/evidence/encoding.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

struct line {
    char text[2 * MOST_LEAF_BYTES];
    size_t len;
};

/* Drops what note_tidy would. A line too long for any leaf is cut. False at the end of the file. */
static bool read_line(FILE *file, struct line *line)
{
    int byte = EOF;

    for (line->len = 0;
         line->len < sizeof line->text && (byte = getc_unlocked(file)) != EOF && byte != '\n';)
        line->text[line->len++] = (char)byte;
    while (byte == '\n' && line->len > 0 &&
           (line->text[line->len - 1] == '\r' || isblank((unsigned char)line->text[line->len - 1])))
        line->len--;
    return byte != EOF || line->len > 0;
}

static bool starts_with(const struct line *line, const char *text)
{
    return line->len >= strlen(text) && memcmp(line->text, text, strlen(text)) == 0;
}

/* If so, it leaves the file at the first line. A log may have no leaves. */
static bool starts_as_log(FILE *file)
{
    struct line line;
    size_t mark;
    bool is_log;

    read_line(file, &line);
    mark = utf8_mark_len(line.text, line.len);
    memmove(line.text, line.text + mark, line.len -= mark);
    is_log = line.len > 0 ? starts_with(&line, LEAF_VERSION " ")
                          : read_line(file, &line) && starts_with(&line, LOG_ORIGIN_PREFIX);
    return is_log && fseek(file, (long)mark, SEEK_SET) == 0;
}

static bool is_regular(const char *path)
{
    struct stat info;

    return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

bool log_file_is(const char *path)
{
    const char *ending = strrchr(path, '.');
    const bool is_named = ending != NULL && strcasecmp(ending, ".txt") == 0;
    FILE *file = is_named && is_regular(path) ? fopen(path, "rbe") : NULL;
    const bool is_log = file != NULL && starts_as_log(file);

    if (file != NULL)
        (void)fclose(file);
    return is_log;
}

static void check_head(struct log_file *log, FILE *file, const struct merkle_log *tree,
                       struct finding *finding)
{
    const struct digest root = merkle_log_root(tree);
    struct buf text = {0};

    if (buf_reserve(&text, MOST_NOTE_BYTES + 1))
        text.len = fread(text.data, 1, MOST_NOTE_BYTES + 1, file);
    if (text.len <= MOST_NOTE_BYTES)
        note_tidy(&text);
    if (text.failed)
        finding_no_memory(finding);
    else if (text.len > MOST_NOTE_BYTES || strlen(text.data) != text.len)
        finding_set(finding, RULE_LOG_MALFORMED, FINDING_NO_ENTRY,
                    "what follows the empty line %" PRIu64 " is no checkpoint", tree->size + 1);
    else if (log_head_read(&log->head, text.data, log->keys, log->demands, RULE_LOG_MALFORMED,
                           RULE_LOG_SIGNATURE_INVALID, finding) == RULE_NONE &&
             (log->head.size != tree->size || !digest_equal(&log->head.root, &root)))
        finding_set(finding, RULE_LOG_ROOT_MISMATCH, FINDING_NO_ENTRY,
                    "its %" PRIu64 " leaves are not the %" PRIu64
                    " that were signed: one was changed, added, moved or left out",
                    tree->size, log->head.size);
    buf_free(&text);
}

/* Returns NULL, or else why there is no verdict. */
static const char *read_leaves(struct log_file *log, FILE *file, leaf_visitor *visit, void *context,
                               struct finding *finding)
{
    struct merkle_log tree = {0};
    struct line line;

    while (read_line(file, &line) && line.len > 0) {
        const char *problem;
        struct leaf leaf;

        if (!leaf_read(&leaf, line.text, line.len)) {
            finding_set(finding, RULE_LOG_MALFORMED, FINDING_NO_ENTRY,
                        "line %" PRIu64 " is no leaf", tree.size + 1);
            return NULL;
        }
        merkle_log_add(&tree, line.text, line.len);
        if ((problem = visit(context, &leaf, &tree)) != NULL)
            return problem;
    }
    check_head(log, file, &tree, finding);
    return finding->rule == RULE_NO_MEMORY ? "out of memory" : NULL;
}

static const char *encoding_of_log(const char *path)
{
    struct source source;
    const char *cause;

    source_open(&source, path);
    cause = encoding_of_note(&source);
    source_close(&source);
    return cause;
}

bool log_file_read(struct log_file *log, leaf_visitor *visit, void *context,
                   struct finding *finding)
{
    FILE *file = fopen(log->path, "rbe");
    const char *problem;

    if (file == NULL) {
        (void)snprintf(log->error, sizeof log->error, "cannot be opened: %s", strerror(errno));
        return false;
    }
    if (!is_regular(log->path))
        problem = "a log is read more than once, so it must be a regular file";
    else if (!starts_as_log(file))
        problem = "this is no log: save the answer to GET /v1/log.txt, as UTF-8";
    else if ((problem = read_leaves(log, file, visit, context, finding)) == NULL &&
             finding->rule != RULE_NONE)
        problem = encoding_of_log(log->path);
    if (ferror(file))
        problem = "cannot be read";
    (void)fclose(file);
    if (problem != NULL)
        (void)snprintf(log->error, sizeof log->error, "%s", problem);
    return problem == NULL;
}
