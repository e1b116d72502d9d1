/* `cordon key`: shows the public key, and rotates the signing key. */
#include "proxy/base/atomic_file.h"
#include "proxy/cli/command.h"
#include "proxy/cli/key_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static struct {
    const char *data;
    const char *store;
    const char *supplied;
    bool rotate;
} options = {.data = DEFAULT_DATA};

static const struct flag flags[] = {
    DATA_FLAG(&options.data),
    STORE_FLAG(&options.store),
    SIGNING_KEY_FLAG(&options.supplied),
    {"--rotate", NULL, &flag_switch, &options.rotate,
     .help = "first replace the key, keeping its public half"},
    {0},
};

static bool rotate(struct key *key, struct store *store, struct fault *fault)
{
    char name[KEY_ID_SIZE + 32];

    snprintf(name, sizeof name, "retired-%s.pem", key->id);
    umask(S_IRWXG | S_IRWXO);
    if (!folder_make(options.data, fault) ||
        !key_file_write(options.data, name, key, false, fault) ||
        !key_file_make(options.data, store, fault))
        return false;
    fprintf(stderr, "Earlier exports verify with %s/%s\n", options.data, name);
    key_free(key);
    return signer_load(key, store, fault);
}

static int run(void)
{
    struct fault fault = {0};
    struct store *store = NULL;
    struct key key = {0};
    struct buf pem = {0};
    bool ok;

    if (options.rotate && options.supplied != NULL)
        return command_misused(&key_command, "a supplied key is rotated by replacing its file");
    signer_choose(options.store != NULL ? options.store : options.data, options.supplied);
    if (signer_is_stored())
        store = store_open(options.store, STORE_READ, &fault);
    if ((ok = fault.kind == FAULT_NONE && signer_load(&key, store, &fault) &&
              (!options.rotate || rotate(&key, store, &fault))))
        key_write(&key, false, &pem);
    ok = ok && (!pem.failed || FAULT_NO_MEMORY(&fault));
    fputs(buf_text(&pem), stdout);
    buf_free(&pem);
    key_free(&key);
    store_close(store);
    return ok ? EXIT_SUCCESS : command_failed("%s", fault.detail);
}

const struct command key_command = {
    .name = "key",
    .summary = "Print the public key that checks exports",
    .flags = flags,
    .run = run,
};
