#include "proxy/run/inbox_body.h"

#include "journal/emit.h"
#include "proxy/run/component.h"
#include "proxy/run/inbox_drain.h"
#include "proxy/run/inbox_state.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    INLINE_BYTES = 16 * 1024,
    PIECE_BYTES = 256 * 1024, /* Stored bodies are cut to this, so it cannot change. */
    PIECE_NAME_SIZE = 24,
};

static struct chore_line line = CHORE_LINE(line);

/* The first piece has no name, and so a body that was stored whole is its own first piece. */
static struct fact_key piece_key(int64_t number, size_t offset, char name[PIECE_NAME_SIZE])
{
    name[0] = '\0';
    if (offset > 0)
        snprintf(name, PIECE_NAME_SIZE, "%zu", offset / PIECE_BYTES);
    return (struct fact_key){FACT_INBOX_BODY, name, number};
}

/* Returns the piece's size. */
static size_t write_piece(const struct inbox_upload *upload, int64_t number, size_t offset)
{
    const size_t left = upload->body->len - offset, len = left < PIECE_BYTES ? left : PIECE_BYTES;
    char name[PIECE_NAME_SIZE];

    queue_write(run_queue(upload->run),
                &(struct write){WRITE_FACT, .fact = {piece_key(number, offset, name),
                                                     buf_text(upload->body) + offset, len}});
    return len;
}

static void erase_piece(struct run *run, int64_t number, size_t offset)
{
    char name[PIECE_NAME_SIZE];

    queue_erase(run_queue(run), piece_key(number, offset, name));
}

bool inbox_body_read(struct store *store, int64_t run, int64_t number, size_t bytes,
                     struct buf *out, struct fault *fault)
{
    char name[PIECE_NAME_SIZE];

    if (!buf_reserve(out, bytes))
        return FAULT_NO_MEMORY(fault);
    for (size_t offset = 0; offset < bytes && out->len == offset; offset += PIECE_BYTES) {
        if (!store_read_value(store, run, piece_key(number, offset, name), out, fault))
            return false;
    }
    return true;
}

/* Records a body of this size as loose. NULL, with the queue broken, when memory runs out. */
static struct loose_body *make_loose(struct run *run, int64_t number, uint32_t sender, size_t bytes)
{
    struct loose_body *body = calloc(1, sizeof *body);
    struct buf value = {0};

    if (body == NULL) {
        queue_break(run_queue(run));
        return NULL;
    }
    *body = (struct loose_body){.number = number, .sender = sender};
    emit_open(&value, NULL, '{');
    emit_string(&value, "sender", run_agent_name(run, sender));
    emit_int(&value, "bytes", (int64_t)bytes);
    emit_close(&value, '}');
    queue_put(run_queue(run), (struct fact_key){FACT_INBOX_LOOSE, NULL, number}, &value);
    return body;
}

static void forget_loose(struct run *run, struct loose_body *body)
{
    queue_erase(run_queue(run), (struct fact_key){FACT_INBOX_LOOSE, NULL, body->number});
    free(body);
}

/* Its sender is charged for the bytes until they are erased. */
static void abandon(struct run *run, struct loose_body *body, size_t bytes)
{
    body->bytes = bytes;
    inbox_of(run, body->sender)->sent.bytes += bytes;
    SLIST_INSERT_HEAD(&run->inboxes->loose, body, link);
}

size_t inbox_body_release(struct run *run, const struct inbox_message *message)
{
    struct loose_body *body;

    if (message->bytes <= PIECE_BYTES) {
        erase_piece(run, message->body, 0);
        return message->bytes;
    }
    if ((body = make_loose(run, message->body, inbox_edge(message).from, message->bytes)) != NULL)
        abandon(run, body, message->bytes);
    inbox_drain_mark(run);
    return 0;
}

size_t inbox_body_erase_loose(struct run *run)
{
    struct loose_body *body = SLIST_FIRST(&run->inboxes->loose);
    const size_t offset = body->bytes > 0 ? (body->bytes - 1) / PIECE_BYTES * PIECE_BYTES : 0;

    erase_piece(run, body->number, offset);
    inbox_of(run, body->sender)->sent.bytes -= body->bytes - offset;
    if ((body->bytes = offset) == 0) {
        SLIST_REMOVE_HEAD(&run->inboxes->loose, link);
        forget_loose(run, body);
    }
    return PIECE_BYTES;
}

static bool load_loose(void *run, const struct fact_key *key, const cJSON *value)
{
    const struct input in = {&(struct problem){0}, PROBLEM_MALFORMED};
    const uint32_t sender = input_agent(in, input_need(in, value, "sender"), run_names(run));
    const int64_t bytes = input_int(in, input_need(in, value, "bytes"), 0, INT32_MAX, 0);
    struct loose_body *body = input_ok(in) ? calloc(1, sizeof *body) : NULL;

    if (body == NULL)
        return false;
    *body = (struct loose_body){.number = key->number, .sender = sender};
    abandon(run, body, (size_t)bytes);
    return true;
}

bool inbox_body_load_loose(struct run *run, struct store *store, struct fault *fault)
{
    return component_load_facts(run, store, FACT_INBOX_LOOSE, load_loose, fault);
}

/* A seal or a rollover waits for the uploads that have begun, and the others wait for it. */
static bool must_wait(const struct inbox_upload *upload)
{
    return !upload->begun && inbox_holds_senders(upload->run);
}

bool inbox_upload_is_ready(const struct inbox_upload *upload)
{
    return !must_wait(upload) &&
           (upload->body->len <= INLINE_BYTES ||
            (upload->loose != NULL && upload->loose->bytes == upload->body->len));
}

static size_t write_next_piece(struct chore *chore)
{
    struct inbox_upload *upload = CONTAINER_OF(chore, struct inbox_upload, chore);
    struct run *run = upload->run;
    size_t written;

    if (upload->loose == NULL)
        upload->loose = make_loose(run, inbox_take_number(run), upload->sender, upload->body->len);
    if (upload->loose == NULL)
        return 0;
    inbox_drain_mark(run);
    written = write_piece(upload, upload->loose->number, upload->loose->bytes);
    upload->loose->bytes += written;
    return written;
}

static void piece_written(struct chore *chore, bool committed)
{
    struct inbox_upload *upload = CONTAINER_OF(chore, struct inbox_upload, chore);

    upload->advanced(upload, committed);
}

static void waited(struct waiter *waiter, bool ok)
{
    struct inbox_upload *upload = CONTAINER_OF(waiter, struct inbox_upload, waiter);

    upload->advanced(upload, ok);
}

void inbox_upload_advance(struct inbox_upload *upload)
{
    struct inboxes *inboxes = upload->run->inboxes;

    if (must_wait(upload)) {
        upload->waiter.done = waited;
        STAILQ_INSERT_TAIL(&inboxes->senders, &upload->waiter, link);
        inbox_drain(upload->run);
        return;
    }
    inboxes->uploads += !upload->begun;
    upload->begun = true;
    upload->chore = (struct chore){run_queue(upload->run), write_next_piece, .done = piece_written};
    chore_submit(&line, &upload->chore);
}

int64_t inbox_body_adopt(struct inbox_upload *upload, int64_t id)
{
    const int64_t number = upload->loose != NULL ? upload->loose->number : id;

    if (upload->loose != NULL)
        forget_loose(upload->run, upload->loose);
    else
        write_piece(upload, number, 0);
    upload->loose = NULL;
    return number;
}

void inbox_upload_end(struct inbox_upload *upload)
{
    if (!upload->begun)
        return;
    if (upload->loose != NULL)
        abandon(upload->run, upload->loose, upload->loose->bytes);
    upload->loose = NULL;
    upload->begun = false;
    upload->run->inboxes->uploads--;
    inbox_drain(upload->run);
}
