/* The console's files, and GET /v1/token, by which it learns what a token opens. */
#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/console/assets.h"
#include "proxy/identity/jwt.h"

/* With no Trusted Types policy allowed, the browser refuses to read any string as markup. */
static const char policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

static void send_asset(struct call *call, const char *name)
{
    const char *text = asset_text(name);

    if (text == NULL) {
        problem_set(&call->problem, PROBLEM_NOT_FOUND, "the console has no file \"%s\"", name);
        call_fail(call);
        return;
    }
    buf_add_text(&call->answer, text);
    request_add_header(call->request, "Content-Security-Policy", policy);
    request_add_header(call->request, "X-Content-Type-Options", "nosniff");
    request_add_header(call->request, "Referrer-Policy", "no-referrer");
    request_reply(call->request, 200, asset_media_type(name), &call->answer);
}

void send_console(struct call *call)
{
    send_asset(call, "index.html");
}

void send_console_file(struct call *call)
{
    send_asset(call, call->path.parameters[0]);
}

void show_token(struct call *call)
{
    emit_open(&call->answer, NULL, '{');
    emit_string(&call->answer, "role", role_names[call->role]);
    emit_string(&call->answer, "runId", call->role != ROLE_ADMIN ? call->path.parameters[0] : NULL);
    if (call->jwt != NULL)
        emit_string(&call->answer, "name", call->jwt->name);
    emit_close(&call->answer, '}');
    call_reply(call, 200);
}
