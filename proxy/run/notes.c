#include "proxy/run/notes.h"

#include "journal/emit.h"
#include "proxy/run/component.h"

#define COUNTER_NOTE "note"

struct notes {
    int64_t last;
};

void run_note_begin(const struct run *run, struct buf *note, const char *type)
{
    emit_open(note, NULL, '{');
    emit_string(note, "type", type);
    emit_int(note, "seq", run_entry_count(run) - 1);
    emit_instant(note, "at", journal_now(&run->journal));
}

void run_note_end(struct run *run, struct buf *note)
{
    emit_close(note, '}');
    queue_put(run_queue(run), (struct fact_key){FACT_NOTE, NULL, ++run->notes->last}, note);
    component_save_counter(run, COUNTER_NOTE, run->notes->last);
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return component_load_counter(run, store, COUNTER_NOTE, &run->notes->last, fault);
}

const struct component notes_component = {
    .size = sizeof(struct notes),
    .load = load,
};
