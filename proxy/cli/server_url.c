#include "proxy/cli/server_url.h"

#include "proxy/base/atomic_file.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* It stays open, and so locked, for as long as the server runs. */
static struct atomic_file published;

bool server_url_publish(const char *folder, const char *url, struct fault *fault)
{
    if (!atomic_file_open(&published, folder, SERVER_URL_FILE, fault))
        return false;
    fprintf(published.file, "%s\n", url);
    return ((fflush(published.file) == 0 && flock(fileno(published.file), LOCK_EX) == 0) ||
            FAULT(fault, FAULT_UNAVAILABLE, "cannot write %s: %s", published.path.data,
                  strerror(errno))) &&
           atomic_file_publish(&published, fault);
}

void server_url_withdraw(void)
{
    struct stat own, named;

    /* Nodes on PostgreSQL may share a folder, and then the file may be another's by now. */
    if (published.file != NULL && fstat(fileno(published.file), &own) == 0 &&
        stat(published.path.data, &named) == 0 && own.st_ino == named.st_ino)
        unlink(published.path.data);
    atomic_file_close(&published);
    published = (struct atomic_file){0};
}

bool server_url_read(const char *folder, struct buf *url, struct fault *fault)
{
    struct buf path = {0};
    char line[512];
    FILE *file;
    bool ok;

    buf_printf(&path, "%s/" SERVER_URL_FILE, folder);
    file = fopen(buf_text(&path), "re");
    ok = file != NULL || errno == ENOENT ||
         FAULT(fault, FAULT_UNAVAILABLE, "cannot read %s: %s", buf_text(&path), strerror(errno));
    if (file != NULL) {
        if (flock(fileno(file), LOCK_SH | LOCK_NB) != 0 && fgets(line, sizeof line, file) != NULL)
            buf_add(url, line, strcspn(line, "\n"));
        fclose(file);
    }
    buf_free(&path);
    return ok;
}
