#include "proxy/run/acts.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/identity/jwt.h"
#include "proxy/run/component.h"
#include "proxy/run/identities.h"
#include "verifier/base/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NO_BASE = -1 /* The run was made before facts were kept of acts, and has none yet. */
};

static const struct fact_key ids_key = {FACT_COUNTER, "act", 0};

struct acts {
    struct act_ids ids;
};

static const char *read_text(struct input in, const cJSON *body, const char *name)
{
    const char *text = input_string(in, input_get(body, name), "");

    return text[0] != '\0' ? text : NULL;
}

/* In a run that can have verified names, no name that a body gives may pass for one. */
static const char *read_authority(struct input in, const struct run *run, const cJSON *body)
{
    const char *name = read_text(in, body, "authority");

    if (name == NULL || !identities_has_roles(run) || strcasestr(name, VERIFIED_MARK) == NULL)
        return name;
    input_reject(in, input_get(body, "authority"),
                 "a name without \"" VERIFIED_MARK "\", which Cordon adds to a name from a JWT");
    return NULL;
}

/* A name that is too long for the journal loses its last characters, and keeps the mark. */
static const char *write_verified(const char *name, char out[ENTRY_TEXT_MAX + 1])
{
    char marked[JWT_TEXT_MAX + sizeof " " VERIFIED_MARK];
    size_t len = 0, room = ENTRY_TEXT_MAX - strlen(" " VERIFIED_MARK);

    for (size_t step, taken;
         name[len] != '\0' && (step = utf8_char_len(name + len, strlen(name + len))) > 0;
         len += step) {
        snprintf(marked, sizeof marked, "%.*s", (int)step, name + len);
        if ((taken = strlen(text_for_journal(marked, out))) > room)
            break;
        room -= taken;
    }
    snprintf(marked, sizeof marked, "%.*s " VERIFIED_MARK, (int)len, name);
    return text_for_journal(marked, out);
}

const char *act_write_authority(struct input in, const struct run *run, const struct token *by,
                                const cJSON *body, char out[ENTRY_TEXT_MAX + 1])
{
    const char *name;

    if (by != NULL && by->jwt != NULL)
        return write_verified(by->jwt->name, out);
    if (input_get(body, "authority") == NULL)
        return NULL;
    name = read_authority(in, run, body);
    return text_for_journal(name != NULL ? name : "", out);
}

struct act act_of_call(struct call *call, const cJSON *body, const char *kind)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    const struct jwt *jwt = call->token->jwt;

    return (struct act){.kind = kind,
                        .role = role_names[call->token->role],
                        .authority = jwt != NULL ? jwt->name : read_authority(in, call->run, body),
                        .subject = jwt != NULL ? jwt->subject : NULL,
                        .reason = read_text(in, body, "reason")};
}

struct act act_of_bare_call(struct call *call, const char *kind)
{
    const struct act act =
        act_of_call(call, call->request->body.len > 0 ? call_input(call, NULL) : NULL, kind);

    call->problem = (struct problem){0};
    return act;
}

void act_emit(struct buf *out, const struct act *act)
{
    emit_open(out, NULL, '{');
    emit_int(out, "id", act->id);
    emit_string(out, "act", act->kind);
    emit_string(out, "sentence", act->sentence);
    emit_string(out, "agent", act->agent);
    emit_instant(out, "at", act->at);
    emit_int(out, "seq", act->seq);
    emit_bool(out, "hasEntry", act->has_entry);
    emit_string(out, "role", act->role);
    emit_string(out, "authority", act->authority);
    if (act->subject != NULL) {
        emit_bool(out, "verified", true);
        emit_string(out, "subject", act->subject);
    }
    emit_string(out, "reason", act->reason);
    emit_bool(out, "fromEntries", act->from_entries);
    emit_close(out, '}');
}

static void save_ids(struct run *run)
{
    struct buf value = {0};

    emit_open(&value, NULL, '{');
    emit_int(&value, "base", run->acts->ids.base);
    emit_int(&value, "last", run->acts->ids.last);
    emit_close(&value, '}');
    queue_put(run_queue(run), ids_key, &value);
}

void acts_record(struct run *run, struct act act, const char *format, ...)
{
    struct act_ids *ids = &run->acts->ids;
    struct buf value = {0};
    char *sentence;
    va_list args;

    va_start(args, format);
    const int len = vasprintf(&sentence, format, args);
    va_end(args);
    if (len < 0) {
        queue_break(run_queue(run));
        return;
    }
    if (!act.has_entry) {
        act.seq = run_entry_count(run) - 1;
        act.at = journal_now(&run->journal);
    }
    if (ids->base == NO_BASE)
        ids->base = ids->last = act.seq - act.has_entry;
    act.id = ++ids->last;
    act.sentence = sentence;
    act_emit(&value, &act);
    queue_put(run_queue(run), (struct fact_key){FACT_ACT, NULL, act.id}, &value);
    save_ids(run);
    free(sentence);
}

static bool take_ids(void *context, const struct fact_key *key, const cJSON *value)
{
    struct act_ids *ids = context;

    (void)key;
    *ids = (struct act_ids){stored_int(value, "base", NO_BASE), stored_int(value, "last", NO_BASE)};
    return ids->base >= 0 && ids->last >= ids->base;
}

bool acts_read_ids(struct store *store, const struct run_row *row, struct act_ids *out,
                   struct fault *fault)
{
    *out = (struct act_ids){row->entries - 1, row->entries - 1};
    return stored_objects(store, row->key, ids_key, take_ids, out, fault);
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    run->acts->ids.base = NO_BASE;
    return stored_objects(store, run_row(run)->key, ids_key, take_ids, &run->acts->ids, fault);
}

const struct component acts_component = {
    .size = sizeof(struct acts),
    .create = save_ids,
    .load = load,
};
