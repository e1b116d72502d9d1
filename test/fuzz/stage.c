#include "test/fuzz/stage.h"

#include "proxy/api/handlers.h"
#include "proxy/http/address.h"
#include "proxy/http/headers.h"
#include "proxy/run/pools.h"
#include "proxy/run/snapshot.h"

#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

static struct run *created;
static unsigned last_status;

void __wrap_queue_write(struct write_queue *queue, const struct write *write)
{
}
void __wrap_queue_erase(struct write_queue *queue, struct fact_key key)
{
}
void __wrap_timer_start(struct timer *timer, int64_t delay_ms)
{
}
void __wrap_registry_load(const struct run_row *row, void *call)
{
}
void __wrap_log_with(int level, const void *fields, const char *format, ...)
{
}

void __wrap_queue_put(struct write_queue *queue, struct fact_key key, struct buf *value)
{
    if (strcmp(key.kind, FACT_HEADER) == 0)
        created = CONTAINER_OF(queue, struct run, journal.queue);
    CHECK(value->len == 0 || is_json(value));
    buf_free(value);
}

bool __wrap_store_read_facts(void)
{
    return true;
}

bool __wrap_store_read_facts_from(void)
{
    return true;
}

bool __wrap_store_read_value(void)
{
    return true;
}

bool __wrap_pools_disk_has_room(struct problem *problem)
{
    return true;
}

void __wrap_pools_submit(enum pool pool, struct job *job)
{
    job->work(job, NULL);
    job->done(job);
}

void __wrap_request_reply(struct request *request, unsigned status, const char *type,
                          struct buf *body)
{
    CHECK(status < 500);
    CHECK(type == NULL || is_json(body));
    last_status = status;
}

void __wrap_request_fail(struct request *request, const struct problem *problem)
{
    struct buf body = {0};

    problem_write(problem, &body);
    __wrap_request_reply(request, problem_status(problem), JSON_MEDIA_TYPE, &body);
    buf_free(&body);
}

unsigned stage_status(void)
{
    return last_status;
}

struct call *stage_call(struct run *run, struct token *token, struct buf body)
{
    struct request *request = calloc(1, sizeof *request);
    struct call *call = calloc(1, sizeof *call);

    CHECK(request != NULL && call != NULL);
    *request = (struct request){.method = "POST", .path = "/", .body = body};
    *call = (struct call){.request = request, .run = run, .token = token};
    last_status = 0;
    return call;
}

void stage_end(struct call *call)
{
    call_release(call);
    buf_free(&call->request->headers);
    free(call->request);
    free(call);
}

struct call *stage_create(struct buf settings)
{
    static struct token admin = {.role = ROLE_ADMIN};
    struct call *call = stage_call(NULL, &admin, settings);

    address_set("http://proxy.test");
    created = NULL;
    create_run(call);
    CHECK(last_status != 0 && (last_status == 201) == (created != NULL));
    call->run = created;
    return call;
}

struct call *stage_example(void)
{
    static char settings[] =
        "{\"runId\":\"r\",\"edges\":\"complete\",\"agents\":{"
        "\"a\":{\"policy\":{\"tools\":[\"t/read*\",\"t/res*\",\"t/sampling/*\"]}},"
        "\"b\":{\"url\":\"http://b.test/in\",\"protocol\":\"a2a\"}},"
        "\"tools\":{\"t\":{\"url\":\"http://t.test/\",\"protocol\":\"mcp\"}},\"snapshot\":["
        "\"sha256:139d544b821b13ebea14f1b0fe18577222e415c2966e3a3511c4196055232202\"]}";
    struct call *call = stage_create((struct buf){.data = settings, .len = sizeof settings - 1});
    const struct digest document = digest_of("doc", 3);
    struct buf documents = {0};

    CHECK(call->run != NULL);
    /* A run gets its snapshot back when it is loaded. */
    buf_add(&documents, &document, sizeof document);
    CHECK(snapshot_fill(call->run, &documents));
    return call;
}

void stage_headers(struct buf *headers, const char *lines)
{
    for (size_t len; *lines != '\0'; lines += len + (lines[len] != '\0')) {
        size_t name = strcspn(lines, ":\n");

        len = strcspn(lines, "\n");
        if (name > 0 && name < len)
            headers_add_counted(headers, lines, name, lines + name + 1, len - name - 1);
    }
}
