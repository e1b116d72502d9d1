#include "proxy/demo/demo.h"

#include "proxy/demo/say.h"
#include "proxy/demo/story.h"

#include <signal.h>
#include <stdlib.h>

static bool (*const steps[])(struct demo_story *story) = {
    demo_work_honestly,
    demo_plant_page,
    demo_spread_poison,
    demo_find_poison,
    demo_isolate,
    demo_send_while_isolated,
    demo_act_while_isolated,
    demo_restore_too_soon,
    demo_repair,
    demo_restore,
    demo_resume_work,
    demo_seal,
    demo_export,
    demo_verify,
    demo_tamper,
    demo_hold_payment,
};

static bool play(const char *out_dir, const sigset_t *live_until)
{
    struct demo_story story = {.out_dir = out_dir};
    bool ok = demo_stage_open(&story.stage);

    for (size_t i = 0; ok && i < COUNT_OF(steps); i++)
        ok = steps[i](&story);
    if (ok)
        demo_say("done", "The export in %s is verified.", out_dir);
    if (ok && live_until != NULL)
        ok = demo_go_live(&story.stage, live_until);
    for (int file = 0; file < FILE_ANY_COUNT; file++)
        buf_free(&story.files[file]);
    return demo_stage_close(&story.stage) && ok;
}

int demo_run(const char *out_dir, bool keep_running)
{
    static const int stoppers[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    sigset_t held;
    sigset_t usual;

    /* The story is short, so a signal waits until the stage has been cleared away. */
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(stoppers); i++)
        sigaddset(&held, stoppers[i]);
    pthread_sigmask(SIG_BLOCK, &held, &usual);
    bool ok = play(out_dir, keep_running ? &held : NULL);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
